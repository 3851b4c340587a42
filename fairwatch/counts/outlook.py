"""The estimates of `estimates`, for one model and attribute of a history."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from fairwatch.counts.estimates import (
    Backtest,
    TrackRecord,
    backtest,
    can_estimate,
    estimate,
)
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import length
from fairwatch.domain.reference import Reference
from fairwatch.domain.rule import rule_on

WINDOWS = {"day": 180, "week": 26, "month": 6, "quarter": 4, "year": 2}
"""How many periods with outcomes the scores are calibrated on."""


def is_estimated(history: History, metric: str) -> bool:
    outcomes = history.workspace.config.outcomes
    return bool(
        outcomes and outcomes.horizon.count and not history.by and can_estimate(METRICS[metric])
    )


def outlook(history: History, model: str, attribute: str) -> "Outlook":
    return history.derived(Outlook, model, attribute)


class Outlook:
    """Outcomes under one score say nothing of another, so each period is estimated from its own.

    A period in which the score changed has no estimate.
    """

    def __init__(self, history: History, model: str, attribute: str) -> None:
        self._periods, people = len(history.starts), history.counts(model).sum(axis=(1, 2))
        self._scores: list[tuple[Bools, _OneScore]] = []
        for reference in history.score_references(model):
            alone = history.bands(model, reference).counts.sum(axis=(1, 2, 3)) == people
            counts = history.bands(*_longest_known(history, model, reference), attribute).counts
            self._scores.append((alone & (people > 0), _OneScore(history, counts)))

    def now(self, metric: str, group: int) -> Measured:
        """For the periods that are not yet due, from all outcomes known today."""
        return self._joined(lambda score: score.now(metric, group))

    def as_first_seen(self, metric: str, group: int) -> Measured:
        """Each period's estimate on the day that it ended. Later outcomes never change it."""
        return self._joined(lambda score: score.as_first_seen(metric, group))

    def track_record(self, metric: str, group: int) -> TrackRecord:
        """Of the latest score."""
        records = (score.track_record(metric, group).summary for _, score in self._scores[-1:])
        return next(records, TrackRecord(0, None, None, None))

    def _joined(self, estimated: Callable[["_OneScore"], Measured]) -> Measured:
        ends, sizes = np.full((3, self._periods), np.nan), np.zeros((2, self._periods), int)
        joined = Measured(ends[0], ends[1], ends[2], sizes[0], sizes[1])
        for periods, score in self._scores:
            for whole, part in zip(joined[:5], estimated(score)[:5], strict=True):
                whole[periods] = part[periods]
        return joined


def _longest_known(history: History, model: str, reference: Reference) -> tuple[str, Reference]:
    """A model that is put into use has often been scored beside the old one for long."""
    rule = rule_on(history.rules[model], reference.since)
    if rule and rule.source != model and rule.source in history.models:
        theirs = [r for r in history.score_references(rule.source) if r.since <= reference.since]
        era = [r for r in history.rules[model] if r.scores == rule.scores]
        if theirs and all(other.source == rule.source for other in era):
            return rule.source, theirs[-1]
    return model, reference


class _OneScore:
    def __init__(self, history: History, counts: Counts) -> None:
        outcomes = history.workspace.config.outcomes
        assert outcomes
        self._counts = counts = counts.copy()
        arriving = cells.by_decision(counts)[history.arriving]  # Early outcomes would mislead.
        arriving[..., cells.WAITING] = arriving.sum(axis=-1)
        arriving[..., : cells.WAITING] = 0
        self._everyone = self._counts.sum(axis=1)
        self._window = WINDOWS[history.period]
        horizon, period = outcomes.horizon, length(history.period)
        if horizon.months and period.months:
            lag = horizon.months / period.months
        else:
            uneven_months = 3 if horizon.months or period.months else 0
            lag = (horizon.days + uneven_months) / period.days
        self.lag = math.ceil(lag)
        """When a period ends, the one this many before it is wholly due."""
        self.now, self.as_first_seen = cache(self._now), cache(self._as_first_seen)

    def _now(self, metric: str, group: int) -> Measured:
        counts, reference = self._sides(metric, group)
        return estimate(
            METRICS[metric],
            counts,
            group=0,
            reference=reference,
            window=self._window,
            lag=max(self.lag, 1),
        )

    def track_record(self, metric: str, group: int) -> Backtest:
        return self._backtest(metric, *self._sides(metric, group))

    def _as_first_seen(self, metric: str, group: int) -> Measured:
        counts, reference = self._sides(metric, group)
        by_outcome = cells.by_decision(counts)
        by_outcome[..., cells.UNKNOWN] += by_outcome[..., cells.WAITING]
        by_outcome[..., cells.WAITING] = 0
        return self._backtest(metric, cells.as_cells(by_outcome), reference).estimate

    def _backtest(self, metric: str, counts: Counts, reference: int | None) -> Backtest:
        return backtest(
            METRICS[metric], counts, group=0, reference=reference, window=self._window, lag=self.lag
        )

    def _sides(self, metric: str, group: int) -> tuple[Counts, int | None]:
        """The group, the reference and the rest, so that many groups cost no more each."""
        compared = METRICS[metric].is_comparison
        sides = self._counts[:, [group, 0] if compared else [group]]
        rest = self._everyone - sides.sum(axis=1)
        return np.concat([sides, rest[:, None]], axis=1), 1 if compared else None
