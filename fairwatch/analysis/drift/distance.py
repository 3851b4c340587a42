"""Whether two sets of counts differ: by how much, and whether chance could explain it."""

import numpy as np

from fairwatch.counts.chance import g_statistic
from fairwatch.counts.intervals import Counts, share
from fairwatch.domain.people import Bools, Floats

FALSE_ALARMS = 0.01
"""The chance, in a period without any shift, that some column passes the test."""


_CELLS_AT_ONCE = 100_000
"""Of periods and labels. A few periods hold few of a column's thousands of labels."""
_STAKES = (0.1, 0.4, 0.9)


def compare(
    counts: Counts, reference: Counts, *, columns: int, min_distance: float
) -> tuple[Floats, Bools]:
    """Distance and verdict for each period of one among `columns` columns."""
    false_alarms = FALSE_ALARMS / columns / 2
    distance, significant = np.full(len(counts), np.nan), np.zeros(len(counts), bool)
    step = max(_CELLS_AT_ONCE // max(counts.shape[1], 1), 1)
    for first in range(0, len(counts), step):
        periods = slice(first, first + step)
        sides = np.stack([side[periods] for side in np.broadcast_arrays(counts, reference)])
        now, usual = sides[..., sides.any(axis=(0, 1))]
        distance[periods] = jensen_shannon(now, usual)
        significant[periods] = beyond_chance(now, usual, false_alarms)
        significant[periods] |= _replacement(now, usual) > -np.log(false_alarms)
    return distance, (distance >= min_distance) & significant


def jensen_shannon(current: Counts, reference: Counts) -> Floats:
    """The distance, in natural logs, along the last axis. From 0 (alike) to 0.83 (disjoint)."""
    from scipy.spatial.distance import jensenshannon

    with np.errstate(invalid="ignore"):
        distance = jensenshannon(*np.broadcast_arrays(current, reference), axis=-1)
    # For equal shares, rounding can leave SciPy with the root of a number just under 0.
    has_people = current.any(axis=-1) & reference.any(axis=-1)
    return np.where(has_people, np.nan_to_num(distance), np.nan)


def _replacement(current: Counts, reference: Counts) -> Floats:
    """The log evidence that labels have come or gone, which pooling the rare ones would hide.

    Without a shift, each of a label's people falls on either side by that side's size. Every label
    bets that they all fall on one, in a way that cannot win on average.
    """
    current, reference = np.broadcast_arrays(current, reference)
    both = current + reference
    part = np.clip(np.nan_to_num(share(current.sum(-1), both.sum(-1))), 1e-9, 1 - 1e-9)[..., None]
    odds = np.where(reference == 0, -both * np.log(part), -both * np.log1p(-part))
    odds = np.where((current == 0) | (reference == 0), odds - np.log(2), -np.inf)
    by_stake = [
        np.where(both > 0, np.logaddexp(np.log1p(-stake), np.log(stake) + odds), 0).sum(axis=-1)
        for stake in _STAKES
    ]
    return np.logaddexp.reduce(by_stake, axis=0) - np.log(len(_STAKES))


def beyond_chance(current: Counts, reference: Counts, false_alarms: float) -> Bools:
    """A G-test of [period, label] against [label], with Williams' correction.

    Labels with fewer than five people expected on either side are tested as one.
    """
    from scipy.special import chdtrc

    table = np.stack(np.broadcast_arrays(current, reference)).astype(float)
    sizes = table.sum(axis=-1, keepdims=True)
    total = sizes.sum(axis=0)
    rare = table.sum(axis=0) * sizes.min(axis=0) < 5 * total
    table = np.concat([table * ~rare, (table * rare).sum(axis=-1, keepdims=True)], axis=-1)
    g, freedom = g_statistic(table)
    return chdtrc(freedom, g) < false_alarms
