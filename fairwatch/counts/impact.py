"""Each group's selection rate against the best-treated group's, as the four-fifths rule takes it.

Arrays end in [group]. `named` is False for the groups that nobody is held to, such as those with
a missing value.
"""

from statistics import NormalDist

import numpy as np

from fairwatch.counts.direction import in_ratio_order, is_gain
from fairwatch.counts.intervals import Counts, Interval, Z, rate_ratio, share, wilson
from fairwatch.counts.measure import Measured, count
from fairwatch.domain import cells
from fairwatch.domain.metrics import SMALLEST_BENCHMARK, Selection
from fairwatch.domain.people import Bools, Ints


def benchmarks(people: Counts, named: Bools) -> Bools:
    """The groups that may be the best-treated one."""
    return (
        named & (people > 0) & (people >= SMALLEST_BENCHMARK * people.sum(axis=-1, keepdims=True))
    )


def best_treated(counts: Counts, named: Bools, selection: Selection, but: int = -1) -> Ints:
    """Among those that may be the benchmark, `but` for one group. Counts end in [group, cell]."""
    people = count(counts, cells.SCORED)
    among = benchmarks(people, named) & (np.arange(people.shape[-1]) != but)
    rates = np.nan_to_num(share(count(counts, cells.CHOSEN), people))
    return np.where(among, rates if is_gain(selection, True) else -rates, -np.inf).argmax(axis=-1)


def measure_impact(counts: Counts, named: Bools, selection: Selection) -> Measured:
    """The best of several groups looks better than it is, so the upper end allows for them all."""
    hits, people = count(counts, cells.CHOSEN), count(counts, cells.SCORED)
    eligible = benchmarks(people, named)
    rivals = np.maximum(eligible.sum(axis=-1, keepdims=True) - eligible, 1)
    quantiles = [
        NormalDist().inv_cdf(1 - 0.025 / n) for n in range(1, int(rivals.max(initial=1)) + 1)
    ]
    z, ends = np.take(quantiles, rivals - 1), np.full((3, *people.shape), np.nan)
    for other in np.flatnonzero(eligible.reshape(-1, people.shape[-1]).any(axis=0)):
        theirs = hits[..., [other]], people[..., [other]]
        usual, wide = (
            _ratio(wilson(hits, people, q), wilson(*theirs, q), selection) for q in (Z, z)
        )
        pair = np.array([usual.value, usual.low, wide.high])
        pair[..., other] = 1
        ends = np.fmin(ends, np.where(eligible[..., [other]], pair, np.nan))
    best = best_treated(counts, named, selection)[..., None]
    has_rival = (eligible.sum(axis=-1, keepdims=True) > eligible) & (
        hits.sum(axis=-1, keepdims=True) > 0
    )
    value, low, high = np.where(has_rival & (people > 0) & np.isfinite(ends[0]), ends, np.nan)
    smallest = np.minimum(people, np.take_along_axis(people, best, axis=-1))
    return Measured(value, low, high, people, smallest)


def _ratio(ours: Interval, theirs: Interval, selection: Selection) -> Interval:
    top, bottom = in_ratio_order(selection, ours, theirs)
    return rate_ratio(group=top, reference=bottom)
