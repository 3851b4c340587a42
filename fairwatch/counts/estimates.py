"""Error rates of cohorts whose outcomes are not yet due, from how earlier cohorts turned out.

Counts are [period, group, score band, cell], with a row for every period of the calendar. The
estimate assumes that people of one group, band and decision turn out as such people lately did.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from fairwatch.counts.intervals import Counts, Z, share
from fairwatch.counts.measure import Measured, count, measure
from fairwatch.counts.missing import depends_on_decision, is_exposed
from fairwatch.domain import cells
from fairwatch.domain.cells import NEGATIVE, POSITIVE, UNKNOWN, WAITING
from fairwatch.domain.metrics import BASE, METRICS, Metric
from fairwatch.domain.people import Bools, Floats, Ints

FEWEST_OUTCOMES = 30
"""The known outcomes that each side needs in the window before anything is estimated."""

RECORD_WINDOWS = 4
"""The track record reaches back so many windows."""
_SHORT_RECORD = 5
"""Squared errors one period ahead count so many times while there are few at the real lag."""
_PRIOR = 4.0
"""How many people's worth of weight a thin band takes from the wider rate."""


class TrackRecord(Struct, frozen=True):
    """How estimates did, over the periods with an estimate, a carried value and the truth."""

    periods: int
    error: float | None
    """The mean absolute error of the estimates."""
    carried_error: float | None
    coverage: float | None
    """The share of the intervals that held the truth."""


class Backtest(NamedTuple):
    """Arrays over periods; NaN where a period is not wholly due or had too little before it."""

    estimate: Measured
    carried: Floats
    truth: Floats
    summary: TrackRecord


def can_estimate(metric: Metric) -> bool:
    return metric.needs_outcomes and metric.form in ("rate", "f1", "difference")


def estimate(
    metric: Metric, counts: Counts, *, group: int, reference: int | None, window: int, lag: int = 1
) -> Measured:
    """Each period's value once its outcomes are in, with a 95% interval for that very value.

    Outcomes already known count as they are. NaN where nobody is waiting, or where the last
    `window` periods with outcomes hold too few. The sizes are the expected ones. `lag` is how many
    periods outcomes take.
    """
    sides = [group] if reference is None else [group, reference]
    found = _predict(metric, _by_decision(counts[:, sides]), counts, sides, window=window, lag=0)
    return _widened(metric, found, _Past(metric, counts, sides, window).excess(lag))


def backtest(
    metric: Metric, counts: Counts, *, group: int, reference: int | None, window: int, lag: int
) -> Backtest:
    """What would have been said of each past period, knowing only those `lag` or more before it."""
    assert lag >= 1
    past = _Past(metric, counts, [group] if reference is None else [group, reference], window)
    due, truth = past.due, past.truth
    excess = np.append(np.zeros(lag), past.excess(lag))[: len(truth)]
    estimated = _widened(metric, past.estimated(lag), excess)
    known = np.flatnonzero(~np.isnan(truth))
    earlier = np.searchsorted(known, np.arange(len(truth)) - lag, side="right")
    carried = np.where(due, np.append(np.nan, truth[known])[earlier], np.nan)
    judged = ~np.isnan(estimated.value + carried + truth)
    summary = TrackRecord(0, None, None, None)
    if judged.any():
        summary = TrackRecord(
            int(judged.sum()),
            float(np.abs(estimated.value - truth)[judged].mean()),
            float(np.abs(carried - truth)[judged].mean()),
            float(((estimated.low <= truth) & (truth <= estimated.high))[judged].mean()),
        )
    return Backtest(estimated, carried, truth, summary)


def calibration(counts: Counts) -> Measured:
    """The share with a positive outcome, [group, score band], over all the periods given."""
    return measure(METRICS["base_rate"], counts.sum(axis=0))


class _Past:
    """The periods whose outcomes are in, and how far estimates of them were off."""

    def __init__(self, metric: Metric, counts: Counts, sides: list[int], window: int) -> None:
        people = _by_decision(counts[:, sides])
        self.due, self._window = ~_is_waiting(people), window
        found = measure(metric, *counts[:, sides].sum(axis=2).swapaxes(0, 1))
        self.truth = np.where(self.due & np.logical_not(found.is_bounded), found.value, np.nan)
        blind = np.zeros_like(people)
        blind[self.due, ..., WAITING] = people[self.due].sum(axis=-1)
        self.estimated = cache(
            lambda lag, periods=None: _predict(
                metric, blind[:periods], counts[:periods], sides, window=window, lag=lag
            )
        )

    def excess(self, lag: int) -> Floats:
        """For each period: by how much the squared errors up to it passed what intervals allowed.

        Looking one period ahead gives a record long before the real lag does.
        """
        excess, judged = self._excess(self.estimated(lag))
        early = np.count_nonzero(judged < self._window / 2)
        if lag > 1 and early:
            stand_in = _SHORT_RECORD * self._excess(self.estimated(1, early))[0]
            excess[:early] = np.maximum(excess[:early], stand_in)
        return excess

    def _excess(self, estimated: Measured) -> tuple[Floats, Ints]:
        allowed = ((estimated.high - estimated.low) / (2 * Z)) ** 2
        beyond = (estimated.value - self.truth[: len(allowed)]) ** 2 - allowed
        judged = np.flatnonzero(~np.isnan(beyond))
        totals = np.append(0, beyond[judged].cumsum())
        end = np.searchsorted(judged, np.arange(len(beyond)), side="right")
        begin = np.maximum(end - RECORD_WINDOWS * self._window, 0)
        return np.maximum(totals[end] - totals[begin], 0) / np.maximum(end - begin, 1), end


def _widened(metric: Metric, found: Measured, excess: Floats) -> Measured:
    """Outcomes move with seasons and the economy, in ways that only past errors tell of."""
    margin = np.maximum(found.high - found.value, found.value - found.low)
    margin = np.sqrt(margin**2 + Z**2 * excess)
    low, high = np.clip([found.value - margin, found.value + margin], *metric.bounds)
    return found._replace(low=low, high=high)


def _by_decision(counts: Counts) -> Counts:
    """Split the last axis into [decision, outcome], without the unscored: no rate counts them."""
    return cells.by_decision(counts)[..., : cells.UNSCORED, :]


def _is_waiting(people: Counts) -> Bools:
    return people[..., WAITING].sum(axis=(1, 2, 3)) > 0


def _predict(
    metric: Metric, people: Counts, counts: Counts, sides: list[int], *, window: int, lag: int
) -> Measured:
    """Complete `people`, [period, side, band, decision, outcome], from the outcomes in `counts`."""
    assert can_estimate(metric)
    periods = np.flatnonzero(_is_waiting(people))
    past, everyone = _recent(counts, sides, periods - lag, window)
    known = past[..., NEGATIVE] + past[..., POSITIVE]
    due = known + past[..., UNKNOWN]
    positive = _chance_of_positive(past, everyone)
    recorded = (known + _PRIOR * np.nan_to_num(share(_total(known), _total(due)))) / (due + _PRIOR)

    waiting = people[periods, ..., WAITING]
    table = cells.by_decision(np.zeros((len(periods), len(sides), len(cells.ALL))))
    table[:, :, :2] = people[periods].sum(axis=2)
    table[:, :, :2, POSITIVE] += (waiting * recorded * positive).sum(axis=2)
    table[:, :, :2, NEGATIVE] += (waiting * recorded * (1 - positive)).sum(axis=2)
    expected = cells.as_cells(table)
    point = measure(metric, *expected.swapaxes(0, 1))

    slopes = _by_decision(_slopes(metric, expected))[:, :, None]
    if_positive, if_negative = slopes[..., POSITIVE], slopes[..., NEGATIVE]
    from_outcome = (if_positive - if_negative) ** 2 * positive * (1 - positive)
    from_record = (if_positive * positive + if_negative * (1 - positive)) ** 2
    from_record *= recorded * (1 - recorded)
    chance = waiting * (recorded * from_outcome + from_record)
    fitting = waiting**2.0 * (
        recorded**2 * from_outcome / np.maximum(known, 1) + from_record / np.maximum(due, 1)
    )
    margin = Z * np.sqrt((chance + fitting).sum(axis=(1, 2, 3)))

    enough = (known.sum(axis=(2, 3)) >= FEWEST_OUTCOMES).all(axis=1)
    if any(map(is_exposed, metric.rates)):
        enough &= ~depends_on_decision(cells.as_cells(past.sum(axis=2))).any(axis=1)
    ends, sizes = np.full((3, len(people)), np.nan), np.zeros((2, len(people)), int)
    found = np.clip([point.value, point.value - margin, point.value + margin], *metric.bounds)
    ends[:, periods[enough]] = found[:, enough]
    sizes[:, periods[enough]] = np.rint([point.n, point.smallest])[:, enough]
    return Measured(ends[0], ends[1], ends[2], sizes[0], sizes[1])


def _recent(counts: Counts, sides: list[int], until: Counts, window: int) -> tuple[Counts, Counts]:
    """The sides' and everyone's counts in the last `window` periods with outcomes, up to each."""
    everyone = counts.sum(axis=1, keepdims=True)
    usable = np.flatnonzero(count(everyone.sum(axis=(1, 2)), BASE.among))
    both = _by_decision(np.concatenate([counts[:, sides], everyone], axis=1))[usable]
    totals = np.concatenate([np.zeros((1, *both.shape[1:]), both.dtype), both.cumsum(axis=0)])
    end = np.searchsorted(usable, until, side="right")
    recent = totals[end] - totals[np.maximum(end - window, 0)]
    return recent[:, :-1], recent[:, -1:]


def _chance_of_positive(past: Counts, everyone: Counts) -> Floats:
    """By side, band and decision. A thin band leans on everyone's, moved to its side's level."""
    hits, known = everyone[..., POSITIVE], everyone[..., POSITIVE] + everyone[..., NEGATIVE]
    by_decision = (hits.sum(axis=2, keepdims=True) + 0.5) / (known.sum(axis=2, keepdims=True) + 1)
    common = (hits + by_decision) / (known + 1)
    hits, known = past[..., POSITIVE], past[..., POSITIVE] + past[..., NEGATIVE]
    spread = common * (1 - common)
    log_odds = _total(hits - known * common) / (_total(known * spread) + 1)
    prior = common / (common + (1 - common) * np.exp(-log_odds.clip(-5, 5)))
    return (hits + _PRIOR * prior) / (known + _PRIOR)


def _total(values: Counts) -> Counts:
    return values.sum(axis=(2, 3), keepdims=True)


def _slopes(metric: Metric, expected: Floats) -> Floats:
    """How far one more person in each cell moves the metric, up to the sign of the side."""
    slopes = np.zeros_like(expected)
    for rate in metric.rates:
        among = count(expected, rate.among)[..., None]
        value = share(count(expected, rate.hits)[..., None], among)
        step = share(np.isin(cells.ALL, rate.hits) - value * np.isin(cells.ALL, rate.among), among)
        slopes += step * 2 / (1 + value) ** 2 if metric.form == "f1" else step
    return slopes / len(metric.rates)
