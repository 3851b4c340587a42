"""Whether chance alone explains how far a comparison is from parity."""

from statistics import NormalDist
from typing import Any

import numpy as np

from fairwatch.counts.intervals import Counts, Z, share
from fairwatch.counts.measure import Measured, count
from fairwatch.domain.metrics import Metric, Rate
from fairwatch.domain.people import Floats


def needed(chances: Any) -> Floats:
    """The distance, in standard errors, that chance passes so often on either side."""
    different, places = np.unique(np.maximum(chances, 1e-15), return_inverse=True)
    return np.array([-NormalDist().inv_cdf(chance / 2) for chance in different])[places]


def from_parity(metric: Metric, found: Measured, ours: Counts, reference: Counts) -> Floats:
    """In standard errors. `found` is the metric of these counts."""
    assert metric.parity is not None
    by_interval = from_value(found, metric.parity)
    if not (metric.has_evidence and metric.has_reference):
        return by_interval
    each = [_signed_root(rate, ours, reference) for rate in metric.rates]
    return np.where(found.is_bounded, by_interval, np.abs(sum(each)) / len(each) ** 0.5)


def from_value(found: Measured, value: Any) -> Floats:
    """In standard errors, as the interval's nearer end gives them. Bounds can be certain."""
    margin = np.where(found.value > value, found.value - found.low, found.high - found.value)
    distance = Z * share(np.abs(found.value - value), margin)
    return np.where(
        found.is_bounded & ((found.low > value) | (found.high < value)), np.inf, distance
    )


def _signed_root(rate: Rate, ours: Counts, theirs: Counts) -> Floats:
    """Of the G statistic, with Williams' correction. Its tails hold for few people, unlike z's."""
    (k, n), (other_k, other_n) = (
        (count(side, rate.hits), count(side, rate.among)) for side in (ours, theirs)
    )
    people, hits = n + other_n, k + other_k

    def entropy(*parts: Counts) -> Floats:
        return np.sum(
            [part * np.log(np.maximum(part, 1)) for part in np.broadcast_arrays(*parts)], axis=0
        )

    table = entropy(k, n - k, other_k, other_n - other_k, people)
    g = 2 * np.maximum(table - entropy(n, other_n, hits, people - hits), 0)
    rows, columns = (share(people, a) + share(people, people - a) - 1 for a in (n, hits))
    williams = 1 + share(rows * columns, 6 * people)
    return np.nan_to_num(np.sign(k * other_n - other_k * n) * np.sqrt(g / williams))
