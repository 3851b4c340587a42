"""Bounded samples of rows, as spans of days.

They end with a complete period, so that most nights find the same samples as the night before.
"""

from datetime import date
from functools import cache

import numpy as np

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.drift.columns import POPULATION, score_column
from fairwatch.domain.alert import Alert
from fairwatch.domain.findings import DateRange
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import People
from fairwatch.domain.periods import DAY
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import DEFAULT_PERIODS, stored_references
from fairwatch.storage import days
from fairwatch.support.digest import digest

MOST_ROWS = 100_000
MOST_DAYS = 366
DAYS_BEFORE_AN_ALERT = 183


class Samples:
    def __init__(self, context: Context, history: History) -> None:
        self._context, self._history = context, history
        self._days = days.through(context.store, context.as_of)
        self._complete = self._last_end(outcomes=False) or context.as_of
        self.recent = self._within(date.min, self._complete)
        self.judged = self._within(date.min, self._last_end(outcomes=True) or date.min)
        """The most recent people whose outcomes are due."""
        self.people = cache(self._read)

    def then_and_now(self) -> tuple[DateRange | None, DateRange | None]:
        """The drift reference of the model in use, and the latest periods after it."""
        history, references = self._history, stored_references(self._context.store)
        keys = [*map(score_column, history.workspace.main_models[:1]), POPULATION]
        reference = next((references[key] for key in keys if key in references), None)
        if not reference:
            return None, None
        later = history.starts[history.span(reference.last + DAY, self._complete)]
        latest = later[-DEFAULT_PERIODS[history.period] :]
        now = self._within(latest[0], self._complete) if latest else None
        return self._within(reference.first, reference.last), now

    def before_and_during(self, alert: Alert) -> tuple[DateRange | None, DateRange | None]:
        end = self._last_end(outcomes=METRICS[alert.metric].needs_outcomes) or date.min
        during = self._within(alert.first, end if alert.first <= end < alert.last else alert.last)
        return self._within(alert.first - DAYS_BEFORE_AN_ALERT * DAY, alert.first - DAY), during

    def revision(self, *samples: DateRange | None, outcomes: bool) -> str:
        """Changes with the samples' rows and, if asked, with their due outcomes."""
        due = self._context.workspace.due_through(self._context.as_of) if outcomes else date.min
        return digest(
            [
                (day.day, day.revision, day.outcome_revision if day.day <= due else None)
                for first, last in filter(None, samples)
                for day in self._days
                if first <= day.day <= last
            ]
        )

    def _last_end(self, *, outcomes: bool) -> date | None:
        periods = np.flatnonzero(self._history.due if outcomes else self._history.complete)
        return self._history.ends[periods[-1]] if len(periods) else None

    def _within(self, first: date, last: date) -> DateRange | None:
        """The latest days that a sample has room for, and at least one."""
        within = [day for day in reversed(self._days) if first <= day.day <= last]
        within = [day for day in within if (within[0].day - day.day).days < MOST_DAYS]
        if not within:
            return None
        fitting = np.searchsorted(np.cumsum([day.people for day in within]), MOST_ROWS, "right")
        return within[max(int(fitting) - 1, 0)].day, within[0].day

    def _read(self, sample: DateRange, *, outcomes: bool) -> People:
        people = self._context.reader().read(*sample, id_hash=True, outcomes=outcomes)
        if len(people) > MOST_ROWS:  # A single day may hold a whole snapshot.
            people = people[people.draw(0, "sample") < MOST_ROWS / len(people)]
        return people
