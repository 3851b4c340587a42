"""A metric's value, interval and size, from arrays whose last axis holds the twelve cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwatch.analysis.counts.intervals import (
    Counts,
    Interval,
    auc_interval,
    mean_difference,
    rate_ratio,
    wilson,
)
from fairwatch.domain import cells
from fairwatch.domain.metrics import Metric, Rate
from fairwatch.domain.people import Floats, Ints


class Measured(NamedTuple):
    """NaN marks what cannot be computed; `why_undefined` gives the reason."""

    value: Floats
    low: Floats
    high: Floats
    n: Counts
    """The group's people who enter the metric."""
    smallest: Counts
    """The smallest denominator behind the value, the reference's included. Pages withhold by it."""


def count(counts: Counts, which: cells.Cells) -> Counts:
    total = counts[..., which[0]] + np.int64(0)
    for cell in which[1:]:  # Several times quicker than a sum along so short an axis.
        total += counts[..., cell]
    return total


def tally(decision: Ints, outcome: Ints, *keys: tuple[Ints, int]) -> Counts:
    """Count people by each key (codes, size) and by cell. Uncovered people are left out."""
    shape = [size for _, size in keys]
    index = np.zeros(len(decision), np.intp)
    for codes, size in keys:
        index *= size
        index += codes
    index *= 16
    index += decision * 4 + outcome
    return np.bincount(index, minlength=int(np.prod(shape)) * 16).reshape(*shape, 16)[..., :12]


def rate_of(rate: Rate, counts: Counts) -> Interval:
    return wilson(count(counts, rate.hits), count(counts, rate.among))


def measure(metric: Metric, group: Counts, reference: Counts | None = None) -> Measured:
    """Any metric but `auc` and the stratified ones. `reference` broadcasts against `group`."""
    own = [rate_of(rate, group) for rate in metric.rates]
    sizes = [count(group, rate.among) for rate in metric.rates]
    n = np.sum(sizes, axis=0)
    if reference is None:
        ends = [2 * end / (1 + end) for end in own[0]] if metric.form == "f1" else own[0]
        return Measured(ends[0], ends[1], ends[2], n, n)
    theirs = [rate_of(rate, reference) for rate in metric.rates]
    sizes += [count(reference, rate.among) for rate in metric.rates]
    if metric.form == "difference":
        found = mean_difference(group=own, reference=theirs)
    else:
        found = rate_ratio(group=own[0], reference=theirs[0])
        if metric.form == "scaled_ratio":
            found = Interval(*(scale_ratio(end) for end in found))
        else:
            found = Interval(*(np.where(np.isinf(found.value), np.nan, end) for end in found))
    return Measured(*found, n, np.min(np.broadcast_arrays(*sizes), axis=0))


def outcome_sizes(counts: Counts) -> tuple[Counts, Counts]:
    """The scored people with a positive outcome, and with a negative one."""
    return count(counts, cells.TP + cells.FN), count(counts, cells.FP + cells.TN)


def measure_auc(auc: Floats, counts: Counts) -> Measured:
    positives, negatives = outcome_sizes(counts)
    found = auc_interval(auc, positives=positives, negatives=negatives)
    return Measured(*found, positives + negatives, positives + negatives)


def scale_ratio(ratio: Floats) -> Floats:
    """`dis` from `di`."""
    return np.where(ratio > 1, 1 - 1 / np.maximum(ratio, 1), ratio - 1)


def why_undefined(
    metric: Metric, group: Counts, reference: Counts | None = None
) -> NDArray[np.object_]:
    """The first reason that applies for each value that cannot be computed; "" for the others."""
    sides = {"the group": group} | ({} if reference is None else {"the reference": reference})
    reasons = [(count(c, cells.ALL) == 0, f"nobody in {side}") for side, c in sides.items()]
    if metric.needs_outcomes:
        reasons.append((count(group, cells.DUE) == 0, "outcomes are not yet due"))
    for side, counts in sides.items():
        reasons += [
            (count(counts, rate.among) == 0, f"no {rate.who} in {side}") for rate in metric.rates
        ]
    if reference is not None and metric.form in ("ratio", "scaled_ratio"):
        none = count(reference, cells.CHOSEN) == 0
        reasons.append((none & (count(group, cells.CHOSEN) == 0), "nobody was selected"))
        if metric.form == "ratio":
            reasons.append((none, "nobody in the reference was selected"))
    choice = np.select([applies for applies, _ in reasons], range(len(reasons)), len(reasons))
    return np.array([*(text for _, text in reasons), ""], dtype=object)[choice]
