"""What every step works on: a workspace, its open store and a date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.names import Names
from fairwatch.config import Workspace
from fairwatch.config.feeds import Feed
from fairwatch.domain.fitted import Fitted
from fairwatch.models.model_set import ModelSet
from fairwatch.reports.drill_down import DrillDown
from fairwatch.reports.words import Words
from fairwatch.storage import counts, models, state
from fairwatch.storage.opening import open_store
from fairwatch.storage.people import Reader
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import spellings


class Context:
    def __init__(self, workspace: Workspace, store: Store, as_of: date) -> None:
        self.workspace, self.store, self.as_of = workspace, store, as_of
        self.drill_down = DrillDown(workspace)
        self._history: History | None = None

    def versions(self) -> list[Fitted]:
        configured = self.workspace.config.models
        return [fitted for fitted in models.versions(self.store) if fitted.name in configured]

    def feeds(self) -> list[Feed]:
        in_use = {item for fitted in self.versions() for item in fitted.features.items()}
        return self.workspace.feeds(sorted(in_use))

    def models(self) -> ModelSet:
        return ModelSet(self.workspace, self.versions())

    def waiting_models(self) -> list[str]:
        ready = self.models().names
        return [name for name in self.workspace.config.models if name not in ready]

    def reader(self) -> Reader:
        return Reader(self.store, self.workspace, self.feeds()[0], self.as_of)

    def names(self) -> Names:
        return Names(self.workspace, spellings(self.store))

    def words(self) -> Words:
        """For stored facts. It needs no counts."""
        disclosure = replace(self.workspace.disclosure, coarse=state.COARSE.read(self.store))
        return Words(self.workspace, disclosure)

    def history(self) -> History:
        """The counts as they are when it is first asked for, which all later steps share."""
        if self._history is None:
            self._history = History(
                self.workspace,
                self.as_of,
                models=self.models().names,
                names=self.names(),
                references=state.REFERENCES.read(self.store),
                by_period=counts.by_period(self.store, self.workspace.config.period),
                read=partial(counts.read, self.store),
            )
        return self._history

    def as_counted(self) -> "Context":
        """With the date for which the stored counts were made."""
        return Context(self.workspace, self.store, state.AS_OF.read(self.store) or self.as_of)


@contextmanager
def working_on(workspace: Workspace, purpose: str, as_of: date | None) -> Iterator[Context]:
    """For work that loads what is new. It makes the store if there is none."""
    with open_store(workspace, purpose, create=True) as store:
        context = Context(workspace, store, as_of or workspace.now().date())
        try:
            yield context
        finally:
            context.drill_down.stop()


@contextmanager
def as_last_run(workspace: Workspace, purpose: str) -> Iterator[Context]:
    """For work on what the last run left."""
    with open_store(workspace, purpose) as store:
        yield Context(workspace, store, workspace.now().date()).as_counted()
