"""95% intervals from counts, for whole arrays at once. An empty denominator gives NaN."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwatch.domain.people import Floats

Z = 1.959963984540054
Counts = NDArray[Any]


class Interval(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def share(part: Counts | float, whole: Counts | float) -> Floats:
    """`part / whole`, or NaN where `whole` is 0."""
    return part / np.where(np.asarray(whole) == 0, np.nan, whole)


def wilson(hits: Counts, among: Counts, z: Floats | float = Z) -> Interval:
    rate = share(hits, among)
    centre = (hits + z**2 / 2) / (among + z**2)
    margin = z * np.sqrt(hits * (1 - rate) + z**2 / 4) / (among + z**2)
    return Interval(
        rate,
        np.where(rate == 0, 0.0, centre - margin),
        np.where(rate == 1, 1.0, centre + margin),
    )


def mean_difference(*, group: Sequence[Interval], reference: Sequence[Interval]) -> Interval:
    """The mean of `group[i] - reference[i]`, by MOVER. For one pair this is Newcombe's interval."""
    pairs = list(zip(group, reference, strict=True))
    value = np.mean([g.value - r.value for g, r in pairs], axis=0)
    below = sum((g.value - g.low) ** 2 + (r.high - r.value) ** 2 for g, r in pairs)
    above = sum((g.high - g.value) ** 2 + (r.value - r.low) ** 2 for g, r in pairs)
    return Interval(value, value - np.sqrt(below) / len(pairs), value + np.sqrt(above) / len(pairs))


def rate_ratio(*, group: Interval, reference: Interval) -> Interval:
    """By MOVER (Donner and Zou). Infinite where only the reference's rate is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = group.value / reference.value
        low, high = _lowest_ratio(group, reference), 1 / _lowest_ratio(reference, group)
    undefined = np.isnan(value)
    return Interval(value, np.where(undefined, np.nan, low), np.where(undefined, np.nan, high))


def _lowest_ratio(top: Interval, bottom: Interval) -> Floats:
    product = top.value * bottom.value
    a = top.low * (2 * top.value - top.low)
    b = bottom.high * (2 * bottom.value - bottom.high)
    return np.where(top.value == 0, 0.0, a / (product + np.sqrt(np.maximum(product**2 - a * b, 0))))


def auc_interval(auc: Floats, *, positives: Counts, negatives: Counts) -> Interval:
    """Newcombe's score interval on Hanley and McNeil's variance. It stays wide at an AUC of 1."""
    half = (positives + negatives) / 2 - 1
    ends = []
    for edge in (0.0, 1.0):
        inside, outside = auc, np.full_like(auc, edge)
        for _ in range(30):
            t = (inside + outside) / 2
            spread = t * (1 - t) * (1 + half * (1 - t) / (2 - t) + half * t / (1 + t))
            accepted = (t - auc) ** 2 * positives * negatives <= Z**2 * spread
            inside, outside = np.where(accepted, t, inside), np.where(accepted, outside, t)
        ends.append(inside)
    return Interval(auc, *ends)
