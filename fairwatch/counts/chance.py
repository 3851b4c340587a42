"""Whether chance alone explains a difference between counts."""

from statistics import NormalDist
from typing import Any

import numpy as np

from fairwatch.counts.intervals import Counts, share
from fairwatch.domain.people import Bools, Floats, Ints

NOTABLE = 0.05
"""The smallest difference between two shares that is worth an alert."""
CHANCE = 0.001


def needed(chances: Any) -> Floats:
    """The distance, in standard errors, that chance passes so often on either side."""
    different, places = np.unique(np.maximum(chances, 1e-15), return_inverse=True)
    return np.array([-NormalDist().inv_cdf(chance / 2) for chance in different])[places]


def g_statistic(table: Counts) -> tuple[Floats, Ints]:
    """Of [one side and the other, ..., label], with Williams' correction; and its freedom."""

    def entropy(counts: Counts) -> Floats:
        return counts * np.log(np.where(counts > 0, counts, 1))

    sides, labels = table.sum(axis=-1), table.sum(axis=0)
    total = sides.sum(axis=0)
    joint = entropy(table).sum(axis=(0, -1)) + entropy(total)
    g = 2 * np.maximum(joint - entropy(sides).sum(axis=0) - entropy(labels).sum(axis=-1), 0)
    freedom = np.maximum((labels > 0).sum(axis=-1) - 1, 1)
    columns = np.nansum(share(total[..., None], labels), axis=-1) - 1
    williams = 1 + share(columns * (share(total, sides).sum(axis=0) - 1), 6 * total * freedom)
    return np.nan_to_num(g / williams), freedom


def signed_root(hits: Counts, among: Counts, other_hits: Counts, other_among: Counts) -> Floats:
    """How many standard errors one share is above another. Unlike z, it holds for few people."""
    k, n, other_k, other_n = np.broadcast_arrays(hits, among, other_hits, other_among)
    table = np.array([[k, n - k], [other_k, other_n - other_k]], float)
    return np.sign(k * other_n - other_k * n) * np.sqrt(g_statistic(np.moveaxis(table, 1, -1))[0])


def differs(
    hits: Counts, among: Counts, other_hits: Counts, other_among: Counts, tests: int = 1
) -> Bools:
    """Notably, and beyond chance."""
    apart = np.abs(share(hits, among) - share(other_hits, other_among)) >= NOTABLE
    distance = np.abs(signed_root(hits, among, other_hits, other_among))
    return apart & (distance > needed(CHANCE / tests))
