"""The estimates of `estimates`, for one model and attribute of a history."""

import math
from functools import cache

import numpy as np

from fairwatch.analysis.counts.counter import BAND
from fairwatch.analysis.counts.estimates import Backtest, backtest, can_estimate, estimate
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import Measured
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import length

WINDOWS = {"day": 180, "week": 26, "month": 6, "quarter": 4, "year": 2}
"""How many periods with outcomes the scores are calibrated on."""


def is_estimated(history: History, metric: str) -> bool:
    outcomes = history.workspace.config.outcomes
    return bool(outcomes and outcomes.horizon.count and can_estimate(METRICS[metric]))


def outlook(history: History, model: str, attribute: str) -> "Outlook":
    return history.derived(Outlook, model, attribute)


class Outlook:
    def __init__(self, history: History, model: str, attribute: str) -> None:
        outcomes = history.workspace.config.outcomes
        assert outcomes
        self._counts = history.split(BAND, model, attribute).counts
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
        """For the periods that are not yet due, from all outcomes known today."""
        counts, reference = self._sides(metric, group)
        return estimate(METRICS[metric], counts, group=0, reference=reference, window=self._window)

    def track_record(self, metric: str, group: int) -> Backtest:
        return self._backtest(metric, *self._sides(metric, group))

    def _as_first_seen(self, metric: str, group: int) -> Measured:
        """Each period's estimate on the day that it ended. Later outcomes never change it."""
        counts, reference = self._sides(metric, group)
        by_outcome = counts.reshape(*counts.shape[:-1], 3, 4)
        by_outcome[..., cells.UNKNOWN] += by_outcome[..., cells.WAITING]
        by_outcome[..., cells.WAITING] = 0
        return self._backtest(metric, by_outcome.reshape(counts.shape), reference).estimate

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
