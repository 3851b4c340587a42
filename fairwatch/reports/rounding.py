"""Rounding a figure as far as its people need, and never across a limit."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from fairwatch.config.schema import Limit
from fairwatch.counts.intervals import wilson
from fairwatch.domain.disclosure import SMALL, Disclosure
from fairwatch.domain.metrics import Metric

FOUR_FIFTHS = Limit("impact_ratio", min=0.8)
_NOISE = 1e-12


class Rounded(NamedTuple):
    value: float
    digits: int
    side: int = 0
    """1 or -1 if the true value lies over or under this one, which is then a limit."""
    step: float = 0.0
    """With a `side`: what it would have been rounded to."""
    is_edge: bool = False
    """It stands for every share from here to none, or to all."""


class Rounding:
    """`n` is the number of people that a figure rests on."""

    def __init__(self, disclosure: Disclosure, limits: Iterable[Limit]) -> None:
        self.disclosure, self._ends = disclosure, defaultdict[str, list[tuple[float, int]]](list)
        for limit in [*limits, FOUR_FIFTHS]:
            ends = ((limit.low, -1), (limit.high, 1))
            self._ends[limit.metric] += [(end, outward) for end, outward in ends if end is not None]

    def of(
        self, metric: Metric, value: float, n: float, how: Callable[[float], int] = round
    ) -> Rounded:
        is_ratio = metric.is_comparison and not metric.is_in_points
        step = self.disclosure.precision(n / 4 if is_ratio else n)  # One person moves it further.
        is_percent = metric.is_in_points or metric.form == "rate"
        step, value = step if is_percent else max(step, 0.01), float(value)
        digits = int(step < 0.01) if is_percent else 2
        if not math.isfinite(value):
            return Rounded(value, digits)
        shown = Rounded(how(round(value / step, 9)) * step, digits)
        if how is round and (edge := _edge(metric, value, shown, step, is_small=n < SMALL)):
            return edge
        for end, outward in self._ends.get(metric.name, ()):
            is_outside = outward * (value - end) > _NOISE
            if is_outside != (outward * (shown.value - end) > _NOISE):
                side = 0 if abs(value - end) <= _NOISE else outward if is_outside else -outward
                exact = f"{end * 100 if is_percent else end:g}".partition(".")[2]
                return Rounded(end, max(len(exact), 0 if is_percent else 2), side, step)
        return shown

    def ends_of(
        self, metric: Metric, low: float, high: float, n: float, value: Rounded | None = None
    ) -> tuple[Rounded, Rounded]:
        """Rounded outward. Beside an edge, they are the same whichever share it stands for."""
        if value and value.is_edge and n < SMALL:
            is_low, (lowest, highest) = value.value < 0.5, metric.bounds
            low, high = (
                (lowest, max(high, value.value)) if is_low else (min(low, value.value), highest)
            )
            if not metric.is_comparison:
                around = wilson(np.array(value.value * n), np.array(n))
                low, high = min(low, float(around.low)), max(high, float(around.high))
        return self.of(metric, low, n, math.floor), self.of(metric, high, n, math.ceil)


def _edge(
    metric: Metric, value: float, shown: Rounded, step: float, *, is_small: bool
) -> Rounded | None:
    """Of a small group, none looks like one. Of a large one, few must not look like none."""
    (lowest, highest), reach = metric.bounds, 2 * step if metric.is_in_points else step
    edge = min(max(value, lowest + reach), highest - reach)
    is_near = min(value - lowest, highest - value) <= reach + _NOISE
    looks_extreme = lowest < value < highest and not lowest < shown.value < highest
    return (
        Rounded(edge, shown.digits, is_edge=True)
        if is_near and (is_small or looks_extreme)
        else None
    )
