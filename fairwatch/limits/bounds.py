"""Where a figure lies against the bounds of a limit."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from msgspec import structs

from fairwatch.config.schema import Limit
from fairwatch.counts.chance import needed, signed_root
from fairwatch.counts.intervals import Counts, Z, share
from fairwatch.counts.measure import Measured, count
from fairwatch.domain.figures import Figure
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Floats

ROUNDING = 1e-12
"""0.4 - 0.3 is a hair over 0.1 in binary, and yet on the limit."""


class Bounds(Protocol):
    @property
    def low(self) -> float | None: ...

    @property
    def high(self) -> float | None: ...


def ends(limit: Bounds) -> tuple[float, float]:
    return -np.inf if limit.low is None else limit.low, np.inf if limit.high is None else limit.high


def outside(limit: Bounds, low: Any, high: Any) -> Bools:
    """Whether all of the range from `low` to `high` is past the limit. False for NaN."""
    least, most = ends(limit)
    return (high < least - ROUNDING) | (low > most + ROUNDING)


def is_outside(limit: Bounds, found: Measured | Figure) -> Bools:
    """By its value or, where outcomes are missing by decision, by all that they allow."""
    low, high = (np.where(found.is_bounded, end, found.value) for end in (found.low, found.high))
    return outside(limit, low, high)


def is_inside(limit: Bounds, found: Measured) -> Bools:
    """With its whole interval. False for NaN."""
    least, most = ends(limit)
    return (found.low >= least - ROUNDING) & (found.high <= most + ROUNDING)


def errors_outside(limit: Bounds, found: Measured) -> Floats:
    """By how many standard errors a value is past the limit. 0 inside it."""
    return np.nan_to_num(_errors_from(found, np.clip(np.nan_to_num(found.value), *ends(limit))))


def is_beyond_chance(
    metric: Metric,
    limit: Bounds,
    found: Measured,
    sides: Counts,
    chances: Any,
    *,
    is_segment: bool = False,
) -> Bools:
    """Whether a value outside its limit is further from parity than chance takes it.

    `sides` end in [the group and the reference, cell]. Where there is no parity inside the limit,
    as for a rate, only a segment's value is doubted. It must be that far past the limit.
    """
    if metric.parity is None or outside(limit, metric.parity, metric.parity):
        return (errors_outside(limit, found) >= needed(chances)) | (not is_segment)
    distance = _errors_from(found, metric.parity)
    if metric.has_evidence and metric.has_reference:
        by_rate = [
            signed_root(*(count(sides[..., at, :], c) for at in (0, 1) for c in (r.hits, r.among)))
            for r in metric.rates
        ]
        distance = np.where(found.is_bounded, distance, np.abs(sum(by_rate)) / len(by_rate) ** 0.5)
    return distance >= needed(chances)


def _errors_from(found: Measured, value: Any) -> Floats:
    """As the interval's nearer end gives them. Bounds can be certain."""
    margin = np.where(found.value > value, found.value - found.low, found.high - found.value)
    distance = Z * share(np.abs(found.value - value), margin)
    is_certain = found.is_bounded & ((found.low > value) | (found.high < value))
    return np.where(is_certain, np.inf, distance)


def widened(limit: Limit, times: float) -> Limit:
    """So many times as far from parity. A rate has no parity, and stays."""
    metric = METRICS[limit.metric]
    if metric.parity is None:
        return limit
    low, high = (
        None
        if end is None
        else float(np.clip(metric.parity + times * (end - metric.parity), *metric.bounds))
        for end in (limit.low, limit.high)
    )
    return structs.replace(limit, within=None, min=low, max=high)


def narrowest(limits: Sequence[Limit]) -> Limit | None:
    """Several limits on one metric, as one."""
    if not limits:
        return None
    return Limit(
        limits[0].metric,
        min=max((limit.low for limit in limits if limit.low is not None), default=None),
        max=min((limit.high for limit in limits if limit.high is not None), default=None),
        first=max(limit.days[0] for limit in limits),
        false_alarms=max(limit.false_alarms for limit in limits),
    )
