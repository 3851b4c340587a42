"""What every step works on: a workspace, its open store and a date."""

from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain

import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.config.columns import feeds_of
from fairwatch.config.feeds import Feed
from fairwatch.counts.history import History
from fairwatch.counts.names import Names
from fairwatch.counts.respelling import respelled
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import plain_id
from fairwatch.domain.ledger import FormerSpellings
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.domain.verdict import Verdict
from fairwatch.limits.in_force import in_force
from fairwatch.limits.judge import judge
from fairwatch.models.eras import Reading
from fairwatch.models.model_set import ModelSet
from fairwatch.models.observed import days_without
from fairwatch.models.versions import columns_read
from fairwatch.policy.snapshot import with_edited_spellings
from fairwatch.reports.drill_down import DrillDown
from fairwatch.reports.words import Words
from fairwatch.storage import alerts, counts, days, models, state
from fairwatch.storage.people import Reader
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import spellings


class Context:
    def __init__(self, workspace: Workspace, store: Store, as_of: date) -> None:
        self.workspace, self.store, self.as_of = workspace, store, as_of
        self.drill_down = DrillDown(workspace)
        self._history: History | None = None
        self._models: tuple[object, ModelSet] | None = None

    def versions(self) -> list[Fitted]:
        configured = self.workspace.config.models
        return [fitted for fitted in models.versions(self.store) if fitted.name in configured]

    def feeds(self) -> list[Feed]:
        in_use = {item for v in self.versions() for item in columns_read(self.workspace, v).items()}
        keeps_ids = state.KEEPS_IDS.read(self.store)
        return [replace(f, keeps_ids=keeps_ids) for f in feeds_of(self.workspace, sorted(in_use))]

    def stored_id(self, typed: str) -> str:
        return typed.strip() if state.KEEPS_IDS.read(self.store) else plain_id(typed)

    def models(self) -> ModelSet:
        """They are made again when a version is added, or rows with issued decisions change."""
        versions, columns = self.versions(), set(chain(*self.workspace.issued_columns.values()))
        rows = [day.revision for day in days.through(self.store, self.as_of)] if columns else []
        if not self._models or self._models[0] != (len(versions), rows):
            gaps = {c: days_without(c, self.reader().filled_by_day(c.column)) for c in columns}
            reading = Reading(self.former_spellings, gaps)
            model_set = ModelSet(self.workspace, versions, self.as_of, reading)
            self._models = (len(versions), rows), model_set
        return self._models[1]

    @cached_property
    def former_spellings(self) -> list[FormerSpellings]:
        """Those on record, and the last run's if they have been edited since."""
        record, former = state.ON_RECORD.read(self.store), state.FORMER_SPELLINGS.read(self.store)
        return with_edited_spellings(former, record, self.workspace, self.as_of)

    def waiting_models(self) -> list[str]:
        return self.models().untrained

    def reader(self) -> Reader:
        today = self.workspace.spellings
        edited = {
            column
            for former in self.former_spellings
            for column in today.keys() | former.spellings.keys()
            if today.get(column) != former.spellings.get(column)
        }
        return Reader(self.store, self.workspace, self.feeds()[0], self.as_of, edited)

    def names(self) -> Names:
        return Names(self.workspace, spellings(self.store))

    def words(self) -> Words:
        """For stored facts. It needs no counts."""
        return Words(self.workspace)

    def history(self) -> History:
        """The counts as they are when it is first asked for, which all later steps share."""
        if self._history is None:
            self._history = self._read_history(ALWAYS, ALWAYS, None)
        return self._history

    def history_of(self, days: DateRange) -> History:
        """The counts of exactly these days."""
        whole = self.history()
        if len(whole.days[whole.day_span(*days)]) == len(whole.days):
            return whole
        starts = whole.starts[whole.periods_within(days)]
        periods = min(starts, default=date.max), max(starts, default=date.min)
        return self._read_history(days, periods, whole)

    def _read_history(self, days: DateRange, periods: DateRange, whole: History | None) -> History:
        workspace, store, kept_from = self.workspace, self.store, state.KEPT_FROM.read(self.store)

        def spelled(table: pa.Table) -> pa.Table:
            return respelled(workspace, table, kept_from) if kept_from > date.min else table

        def read(table: str, **where: str) -> pa.Table:
            if table == "segments":  # Its rows are whole blocks.
                return counts.read(store, table, ALWAYS, **where)
            return spelled(
                counts.read(store, table, days if table == "counts" else periods, **where)
            )

        return History(
            workspace,
            self.as_of,
            rules=self.models().rules,
            names=self.names(),
            references=state.REFERENCES.read(store),
            by_period=spelled(counts.by_period(store, workspace.config.period, days)),
            read=read,
            part_of=whole,
        )

    def verdicts(self) -> list[Verdict]:
        """As they stand with the stored alerts."""
        return judge(self.history(), in_force(self.workspace), alerts.all_alerts(self.store))

    def as_counted(self) -> "Context":
        """With the date for which the stored counts were made."""
        return Context(self.workspace, self.store, state.AS_OF.read(self.store) or self.as_of)
