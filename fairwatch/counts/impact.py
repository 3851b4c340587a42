"""Each group's selection rate against the best-treated group's, as the four-fifths rule takes it.

Arrays end in [group]. `named` is False for the groups that hold a missing value.
"""

from statistics import NormalDist

import numpy as np

from fairwatch.counts.intervals import Counts, Interval, Z, rate_ratio, share, wilson
from fairwatch.domain.metrics import SMALLEST_BENCHMARK, Selection
from fairwatch.domain.people import Bools, Ints


def benchmarks(people: Counts, named: Bools) -> Bools:
    """The groups that may be the best-treated one."""
    return (
        named & (people > 0) & (people >= SMALLEST_BENCHMARK * people.sum(axis=-1, keepdims=True))
    )


def best_treated(hits: Counts, people: Counts, among: Bools, selection: Selection) -> Ints:
    rates = np.nan_to_num(share(hits, people)) * (1 if selection == "benefit" else -1)
    return np.where(among, rates, -np.inf).argmax(axis=-1)


def impact_ratios(
    hits: Counts, people: Counts, named: Bools, selection: Selection
) -> tuple[Interval, Counts]:
    """With the people of the smaller side.

    The best of several groups looks better than it is, so the upper end allows for their number.
    """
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
    best = best_treated(hits, people, eligible, selection)[..., None]
    has_rival = (eligible.sum(axis=-1, keepdims=True) > eligible) & (
        hits.sum(axis=-1, keepdims=True) > 0
    )
    value, low, high = np.where(has_rival & (people > 0) & np.isfinite(ends[0]), ends, np.nan)
    return Interval(value, low, high), np.minimum(people, np.take_along_axis(people, best, axis=-1))


def _ratio(ours: Interval, theirs: Interval, selection: Selection) -> Interval:
    if selection == "benefit":
        return rate_ratio(group=ours, reference=theirs)
    return rate_ratio(group=theirs, reference=ours)
