"""How long a gap takes to become a breach at today's volume, by simulating the detector."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairwatch.counts.detector import Detector, Pair
from fairwatch.counts.direction import is_gain
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Floats
from fairwatch.domain.periods import DAY, holds
from fairwatch.limits.scope import Scope, scopes_of

WIDTHS = (1.25, 1.5, 2.0, 3.0)
"""The gaps that are tried, in multiples of the limit's distance from parity."""
LONGEST = 730
_QUIET_DAYS, _RUNS, _VOLUME_DAYS = 90, 15, 182


class Detection(NamedTuple):
    model: str
    metric: str
    attribute: str
    group: str
    by: str
    """With a column, it is of a segment of middling size."""
    gap: float
    """The metric's true value."""
    days: int | None
    """The median, from the gap's start to the breach, with any wait for outcomes. None if that is
    over `LONGEST` days of registrations."""


def detection_times(history: History) -> Iterator[Detection]:
    """For the largest and the smallest group of each attribute under a limit."""
    outcomes = history.workspace.config.outcomes
    for scope in _telling(history):
        metric, (model, attribute, group) = scope.metric, scope.about
        (volume, step), chance = _volume(history, scope), float(scope.chances[-1])
        if metric.form == "impact":  # Its share is divided among the possible benchmarks.
            chance /= max(len(history.groups[attribute]) - 1, 1)
        wait = outcomes.horizon.days if outcomes and metric.needs_outcomes else 0
        for gap, simulation in _simulations(history, scope, volume) if chance else ():
            days, name = simulation.median_days(step, chance), history.group_name(attribute, group)
            yield Detection(
                model, metric.name, attribute, name, scope.by, gap, days and days + wait
            )


def _telling(history: History) -> Iterator[Scope]:
    alike: dict[object, dict[int, Scope]] = {}
    for scope in scopes_of(history):
        _model, attribute, group = scope.about
        is_current = holds([scope.days], history.as_of)
        if is_current and scope.metric.has_evidence and history.may_name(attribute, group):
            key = scope.by, scope.about[:2], scope.metric, scope.low, scope.high
            alike.setdefault(key, {}).setdefault(group, scope)
    for by_group in alike.values():
        scopes = sorted(
            by_group.values(),
            key=lambda scope: -history.people(scope.about.attribute)[:, scope.about.group].sum(),
        )
        yield from dict.fromkeys([scopes[0], scopes[-1]])


def _volume(history: History, scope: Scope) -> tuple[Floats, int]:
    """The mean counts [side, cell] of one delivery, and the days from one to the next."""
    last = history.last_with_people(scope.about.model, scope.judged_days(history))
    days, (model, attribute, group) = (last - _VOLUME_DAYS * DAY, last), scope.about
    other = history.counterpart(model, attribute, scope.metric, group, days)
    counts, dates = history.counts_on(model, attribute, days), history.days[history.day_span(*days)]
    if scope.by:
        each = history.grid(scope.by).counts_on(model, attribute, days)
        sizes = each.sum(axis=(1, 2))
        counts = counts * np.median(sizes[sizes > 0]) / sizes.sum() if sizes.any() else counts * 0
    step = round(np.diff(dates).astype(int).mean()) if len(dates) > 1 else LONGEST
    # Weekends leave days out, which a step of one day does not.
    deliveries = ((dates[-1] - dates[0]).astype(int) + step) / step if len(dates) else 1
    return counts[[group, other]] / deliveries, step


class _Simulation(NamedTuple):
    metric: Metric
    low: float | None
    high: float | None
    before: Floats
    after: Floats
    """[side, cell]: the mean counts of a delivery."""

    def median_days(self, step: int, chance: float) -> int | None:
        rng, quiet = np.random.default_rng(0), math.ceil(_QUIET_DAYS / step)
        means = np.array([self.before] * quiet + [self.after] * math.ceil(LONGEST / step))
        days = np.datetime64("2000-01-01") + step * np.arange(len(means))
        start, waits = days[quiet].item(), []
        for _run in range(_RUNS):
            counts: Counts = rng.poisson(means)
            pairs = [Pair(counts[:, 0], counts[:, 1], np.full(len(days), chance))]
            detector = Detector(self.metric, low=self.low, high=self.high, days=days, pairs=pairs)
            found = detector.breaches()
            later = ((b.breached - start).days + step for b in found if b.breached >= start)
            waits.append(next(later, math.inf))
        median = np.median(waits)
        return int(median) if median <= LONGEST else None


def _simulations(
    history: History, scope: Scope, volume: Floats
) -> Iterator[tuple[float, _Simulation]]:
    """From parity to each gap that rates allow, on the side of the limit that has more of them."""
    metric, low, high = scope.metric, scope.low, scope.high
    if not all(count(volume, rate.among).all() for rate in metric.rates):
        return
    assert metric.parity is not None
    is_turned = metric.form == "impact" and not is_gain(
        history.workspace.selection or "benefit", True
    )
    tested = METRICS["di"] if metric.form == "impact" else metric
    if is_turned and scope.low:
        low, high = None, 1 / scope.low
    before, sides = _with_gap(tested, volume, metric.parity), []
    for end in (scope.high, scope.low):
        if end is None or end == metric.parity:
            continue
        gaps = (round(metric.parity + width * (end - metric.parity), 6) for width in WIDTHS)
        afters = (
            (gap, _with_gap(tested, volume, 1 / gap if is_turned else gap))
            for gap in gaps
            if metric.bounds[0] < gap < metric.bounds[1]
        )
        sides.append([(gap, after) for gap, after in afters if (after >= 0).all()])
    for gap, after in max(sides, key=len, default=[]):
        yield gap, _Simulation(tested, low, high, before, after)


def _with_gap(metric: Metric, volume: Floats, value: float) -> Floats:
    """The group's people moved between cells. A count is negative if no rate gives that value."""
    moved = volume.copy()
    for rate in metric.rates:
        theirs = count(volume[1], rate.hits) / count(volume[1], rate.among)
        if metric.form == "difference":
            ours = theirs + value
        elif metric.form == "scaled_ratio":
            ours = theirs * (1 + value) if value <= 0 else theirs / (1 - value)
        else:
            ours = theirs * value
        people, misses = count(volume[0], rate.among), sorted(set(rate.among) - set(rate.hits))
        for which, share in ((list(rate.hits), ours), (misses, 1 - ours)):
            weights = volume[:, which].sum(axis=0) + 1e-12
            moved[0, which] = people * share * weights / weights.sum()
    return moved
