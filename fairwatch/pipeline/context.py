"""What every step works on: a workspace, its open store and a date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from fairwatch.analysis.counts.names import Names
from fairwatch.config import Workspace
from fairwatch.config.feeds import Feed
from fairwatch.domain.fitted import Fitted
from fairwatch.storage import counts, models
from fairwatch.storage.store import Store, open_store
from fairwatch.storage.vocabulary import spellings

if TYPE_CHECKING:
    from fairwatch.analysis.counts.history import History
    from fairwatch.models import ModelSet
    from fairwatch.storage.people import Reader


@dataclass(frozen=True)
class Context:
    """NumPy and Arrow are imported only when a method needs them: a quiet night needs neither."""

    workspace: Workspace
    store: Store
    as_of: date

    def versions(self) -> list[Fitted]:
        configured = self.workspace.config.models
        return [fitted for fitted in models.versions(self.store) if fitted.name in configured]

    def feeds(self) -> list[Feed]:
        in_use = {item for fitted in self.versions() for item in fitted.features.items()}
        return self.workspace.feeds(sorted(in_use))

    def panel(self) -> "ModelSet":
        from fairwatch.models import ModelSet

        return ModelSet(self.workspace, self.versions())

    def reader(self) -> "Reader":
        from fairwatch.storage.people import Reader

        return Reader(self.store, self.workspace, self.feeds()[0], self.as_of)

    def names(self) -> Names:
        return Names(self.workspace, spellings(self.store))

    def history(self) -> "History":
        from fairwatch.analysis.counts.history import History

        return History(
            self.workspace,
            self.as_of,
            models=self.panel().names,
            names=self.names(),
            by_period=counts.by_period(self.store, self.workspace.config.period),
            read=partial(counts.read, self.store),
        )


def as_counted(workspace: Workspace, store: Store) -> Context:
    """With the date for which the stored counts were made."""
    return Context(workspace, store, store.recall("as_of", date, workspace.now().date()))


@contextmanager
def as_last_run(workspace: Workspace, purpose: str) -> Iterator[Context]:
    """For commands that look at what the last run left."""
    with open_store(workspace, purpose) as store:
        yield as_counted(workspace, store)
