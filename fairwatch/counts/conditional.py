"""Selection gaps among like people, from counts of shape [..., stratum, cell]."""

import numpy as np

from fairwatch.counts.intervals import Counts, Z, share
from fairwatch.counts.measure import Measured, count, measure
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Floats

_Share = tuple[Counts, Counts]
"""Hits, and the people they are among, in each stratum."""


def measure_stratified(metric: Metric, group: Counts, reference: Counts) -> Measured:
    """`conditional_spd` or `cdd`; NaN where no stratum is usable.

    A stratum is usable if it holds both groups and, for `cdd`, both decisions.
    """
    assert metric.form == "stratified"
    group, reference = np.broadcast_arrays(group, reference)
    k_g, n_g = count(group, cells.CHOSEN), count(group, cells.SCORED)
    k_r, n_r = count(reference, cells.CHOSEN), count(reference, cells.SCORED)
    first, second = (k_g, n_g), (k_r, n_r)
    if metric.name == "cdd":
        first, second = (n_g - k_g, n_g - k_g + n_r - k_r), (k_g, k_g + k_r)
    usable = (n_g > 0) & (n_r > 0) & (first[1] > 0) & (second[1] > 0)
    value, error = _weighted_difference(
        (first[0] * usable, first[1] * usable), (second[0] * usable, second[1] * usable)
    )
    n = (n_g * usable).sum(axis=-1)
    return Measured(
        value,
        np.maximum(value - Z * error, -1),
        np.minimum(value + Z * error, 1),
        n,
        np.minimum(n, (n_r * usable).sum(axis=-1)),
    )


def is_reversal(group: Counts, reference: Counts) -> bool:
    """Whether the intervals of the plain and the like-for-like gap lie on opposite sides of 0."""
    plain = measure(METRICS["spd"], group.sum(axis=0), reference.sum(axis=0))
    alike = measure_stratified(METRICS["conditional_spd"], group, reference)
    return bool(plain.high < 0 < alike.low or alike.high < 0 < plain.low)


def _weighted_difference(first: _Share, second: _Share) -> tuple[Floats, Floats]:
    """The difference of two shares, averaged over strata by size, and its standard error."""
    size = first[1] + second[1]
    total = size.sum(axis=-1)
    n_1, n_2 = np.maximum(first[1], 1), np.maximum(second[1], 1)
    value = share((size * (first[0] / n_1 - second[0] / n_2)).sum(axis=-1), total)
    apart = _spread(*first) / n_1 + _spread(*second) / n_2
    # Keeping only usable strata adds variance to tiny ones, which a permutation variance includes.
    pooled = (first[0] + second[0]) / np.maximum(size, 1)
    permuted = pooled * (1 - pooled) * (1 / n_1 + 1 / n_2) * size / np.maximum(size - 1, 1)
    variance = np.maximum(*((size**2.0 * each).sum(axis=-1) for each in (apart, permuted)))
    # Half a person more in the thinnest place allows for the skew of small counts.
    step = (size / np.minimum(n_1, n_2)).max(axis=-1, initial=0)
    return value, share(np.sqrt(variance + step**2 / 2), total)


def _spread(hits: Counts, among: Counts) -> Floats:
    """p(1 - p) in each stratum. Two people at the overall rate keep a thin stratum's above 0."""
    overall = (hits.sum(axis=-1, keepdims=True) + 2) / (among.sum(axis=-1, keepdims=True) + 4)
    rate = (hits + 2 * overall) / (among + 2)
    return rate * (1 - rate) / (1 - among / (among + 2.0) ** 2)
