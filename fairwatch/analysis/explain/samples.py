"""Bounded samples of rows, as spans of days.

They end with a complete period, so that most nights find the same samples as the night before.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np

from fairwatch.analysis.drift.reference import DEFAULT_PERIODS
from fairwatch.counts.history import History
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.load import StoredDay
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, People
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.domain.reference import POPULATION

MOST_ROWS = 100_000
MOST_DAYS = 366
DAYS_BEFORE_AN_ALERT = 183
DAYS_FOR_ADVICE, FEWEST_DAYS_FOR_ADVICE = 91, 14
LATEST_PERIODS = {"day": 28, "week": 6, "month": 2, "quarter": 1, "year": 1}


class Samples:
    def __init__(self, history: History, days: Sequence[StoredDay]) -> None:
        self._history, self._days = history, days
        self._complete = self._last_end(history.complete) or history.as_of
        self.recent = self._within(date.min, self._complete)
        self.judged = self._within(date.min, self._last_end(history.due) or date.min)
        """The most recent people whose outcomes are due."""

    @property
    def latest(self) -> DateRange | None:
        """The last complete periods alone, where `recent` would dilute a new fault in them."""
        history = self._history
        starts = history.starts[history.span(date.min, self._complete)][
            -LATEST_PERIODS[history.period] :
        ]
        found = self._within(starts[0], self._complete) if starts else None
        if not (found and self.recent):
            return None
        return found if 2 * (found[1] - found[0]) <= self.recent[1] - self.recent[0] else None

    def then_and_now(self) -> tuple[DateRange | None, DateRange | None]:
        """The drift reference of the model in use, and the latest periods after it."""
        history = self._history
        of_scores = (
            ref for model in history.main_models[:1] for ref in history.score_references(model)
        )
        reference = next(of_scores, history.references.get(POPULATION))
        if not reference:
            return None, None
        later = history.starts[history.span(reference.last + DAY, self._complete)]
        latest = later[-DEFAULT_PERIODS[history.period] :]
        now = self._within(latest[0], self._complete) if latest else None
        return self._within(reference.first, reference.last), now

    def before_and_during(self, alert: Alert) -> tuple[DateRange | None, DateRange | None]:
        end = self._last_end(self._history.judged(METRICS[alert.metric])) or date.min
        last = alert.last
        if isinstance(alert.facts, GapFacts) and alert.facts.unverified_from:
            last = min(last, alert.facts.last_day)
        during = self._within(alert.first, end if alert.first <= end < last else last)
        return self._within(alert.first - DAYS_BEFORE_AN_ALERT * DAY, alert.first - DAY), during

    def for_advice(
        self, breach: date | None, rule: date
    ) -> tuple[DateRange | None, DateRange | None]:
        """The latest days under the rule that began then, and the latest with outcomes.

        During a breach they reach up to yesterday, and little further back than its start.
        """
        yesterday = self._history.as_of - DAY
        latest, judged = self._within(rule, yesterday if breach else self._complete), self.judged
        if breach:
            judged = self._within(date.min, self._history.settled)
        if latest:
            first = min(breach or date.min, latest[1] - (FEWEST_DAYS_FOR_ADVICE - 1) * DAY)
            latest = self._within(
                max(first, rule, latest[1] - (DAYS_FOR_ADVICE - 1) * DAY), latest[1]
            )
        return latest, judged

    def revisions(self, *samples: DateRange | None, outcomes: bool) -> list[object]:
        """They change with the samples' rows and, if asked, with their due outcomes."""
        due = self._history.workspace.due_through(self._history.as_of) if outcomes else date.min
        return [
            day.revisions(due)
            for first, last in filter(None, samples)
            for day in self._days
            if first <= day.day <= last
        ]

    def _last_end(self, periods: Bools) -> date | None:
        return self._history.ends[np.flatnonzero(periods)[-1]] if periods.any() else None

    def _within(self, first: date, last: date) -> DateRange | None:
        """The latest days that a sample has room for, and at least one."""
        within = [day for day in reversed(self._days) if first <= day.day <= last]
        within = [day for day in within if (within[0].day - day.day).days < MOST_DAYS]
        if not within:
            return None
        fitting = np.searchsorted(np.cumsum([day.people for day in within]), MOST_ROWS, "right")
        return within[max(int(fitting) - 1, 0)].day, within[0].day


def thinned(people: People) -> People:
    """A single day may hold a whole snapshot."""
    if len(people) <= MOST_ROWS:
        return people
    return people[people.draw(0, "sample") < MOST_ROWS / len(people)]
