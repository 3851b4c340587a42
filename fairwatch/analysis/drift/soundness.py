"""An outage inside the reference span must not make every sound period look like drift."""

import numpy as np

from fairwatch.counts.chance import NOTABLE, differs
from fairwatch.counts.intervals import Counts, share
from fairwatch.domain.people import Bools

_TIMES, _TIMES_MISSING = 10, 2
"""A value is foreign to a period in which it is so many times rarer."""
_MOST_LABELS = 30


def usual_counts(counts: Counts, reference: slice, is_missing: Bools) -> Counts:
    """The reference's people by label, from [period, label]. `is_missing` marks "no value".

    An outage may touch all of the reference's periods. The next one then says how few lack a value.
    """
    usual = counts[reference][_sound_periods(counts[reference], is_missing)].sum(axis=0)
    later = counts[reference.stop :][:1].sum(axis=0)
    ours, theirs = ((side[is_missing].sum(), side.sum()) for side in (usual, later))
    if differs(*ours, *theirs) and _TIMES_MISSING * share(*theirs) <= share(*ours) < 1:
        times = share(*theirs) / share(*ours) * (1 - share(*ours)) / (1 - share(*theirs))
        return np.where(is_missing, np.rint(usual * times), usual).astype(int)
    return usual


def _sound_periods(counts: Counts, is_missing: Bools) -> Bools:
    """Which of these periods show no outage.

    In an outage, people have no value, or one that a sound period hardly has. Where two periods
    are foreign to each other, the faulty one is that with more people on a single value.
    """
    people = counts.sum(axis=1, keepdims=True)
    shares = np.nan_to_num(share(counts, people))
    large = np.argsort(-shares.max(axis=0, initial=0))[:_MOST_LABELS]
    large = large[shares[:, large].max(axis=0, initial=0) >= NOTABLE]
    ours, theirs = counts[:, None, large], counts[None, :, large]
    times = np.where(is_missing[large], _TIMES_MISSING, _TIMES)
    is_foreign = shares[:, None, large] >= times * shares[None, :, large]
    is_foreign &= differs(ours, people[:, None], theirs, people[None], max(ours.size, 1))
    has_foreign, fullest = is_foreign.any(axis=-1), shares.max(axis=1, initial=0)
    is_faulty = (has_foreign & (~has_foreign.T | (fullest[:, None] > fullest))).any(axis=1)
    return ~is_faulty if counts[~is_faulty].any() else np.ones(len(counts), bool)
