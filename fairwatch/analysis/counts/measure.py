"""A metric's value, interval and size, from arrays whose last axis holds the twelve cells."""

from typing import Any, NamedTuple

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
from fairwatch.domain.metrics import SELECTION, Metric, Rate
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.support.language import _


class Measured(NamedTuple):
    """NaN marks what cannot be computed; `why_undefined` gives the reason."""

    value: Floats
    low: Floats
    high: Floats
    n: Counts
    """The group's people who enter the metric."""
    smallest: Counts
    """The smallest denominator behind the value, the reference's included. Pages withhold by it."""

    def at(self, index: Any) -> "Measured":
        return Measured(*(part[index] for part in self))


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
    ours = [rate_of(rate, group) for rate in metric.rates]
    sizes = [count(group, rate.among) for rate in metric.rates]
    n = np.sum(sizes, axis=0)
    if reference is None:
        ends = [2 * end / (1 + end) for end in ours[0]] if metric.form == "f1" else ours[0]
        return Measured(ends[0], ends[1], ends[2], n, n)
    theirs = [rate_of(rate, reference) for rate in metric.rates]
    sizes += [count(reference, rate.among) for rate in metric.rates]
    if metric.form == "difference":
        found = mean_difference(group=ours, reference=theirs)
    else:
        found = rate_ratio(group=ours[0], reference=theirs[0])
        if metric.form == "scaled_ratio":
            found = Interval(*(scale_ratio(end) for end in found))
        else:
            found = Interval(*(np.where(np.isinf(found.value), np.nan, end) for end in found))
    return Measured(*found, n, np.min(np.broadcast_arrays(*sizes), axis=0))


def measure_groups(metric: Metric, counts: Counts) -> Measured:
    """Of counts that end in [group, cell], with the reference as the first group."""
    return measure(metric, counts, counts[..., :1, :] if metric.is_comparison else None)


def is_unbounded(metric: Metric, group: Counts, reference: Counts) -> Bools:
    """Where a ratio has no value because only the reference's rate is 0. It is above any limit."""
    ours, theirs = (rate_of(metric.rates[0], side).value for side in (group, reference))
    return (ours > 0) & (theirs == 0)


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


def why_undefined(metric: Metric, counts: Counts) -> NDArray[np.object_]:
    """The first reason that applies for each value of `measure_groups`; "" where none does."""
    reference = counts[..., :1, :]
    reasons = [(count(counts, cells.ALL) == 0, _("nobody in the group"))]
    if metric.is_comparison:
        reasons.append((count(reference, cells.ALL) == 0, _("nobody in the reference")))
    if metric.needs_outcomes:
        reasons.append((count(counts, cells.DUE) == 0, _("outcomes are not yet due")))
    for rate in metric.rates:
        text = _("no %(who)s in the group", who=_(rate.who))
        reasons.append((count(counts, rate.among) == 0, text))
    for rate in metric.rates if metric.is_comparison else ():
        text = _("no %(who)s in the reference", who=_(rate.who))
        reasons.append((count(reference, rate.among) == 0, text))
    if metric.form in ("ratio", "scaled_ratio"):
        (rate,) = metric.rates
        neither = _("no %(who)s %(what)s", who=_(rate.who), what=_(rate.what))
        not_theirs = _("no %(who)s in the reference %(what)s", who=_(rate.who), what=_(rate.what))
        if rate == SELECTION:
            neither = _("nobody was selected")
            not_theirs = _("nobody in the reference was selected")
        none = count(reference, rate.hits) == 0
        reasons.append((none & (count(counts, rate.hits) == 0), neither))
        if metric.form == "ratio":
            reasons.append((none, not_theirs))
    conditions, texts = zip(*reasons, strict=True)
    return np.array([*texts, ""], object)[np.select(conditions, range(len(texts)), len(texts))]
