"""A metric's value, interval and size, from arrays whose last axis holds the twelve cells."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwatch.counts.intervals import (
    Counts,
    Interval,
    auc_interval,
    mean_difference,
    rate_ratio,
    share,
    wilson,
)
from fairwatch.counts.missing import completed, depends_on_decision, is_exposed, reweighted
from fairwatch.domain import cells
from fairwatch.domain.figures import Figure
from fairwatch.domain.metrics import SELECTION, Metric, Rate
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.support.language import _


class Measured(NamedTuple):
    """NaN marks what cannot be computed; `notes_on` gives the reason."""

    value: Floats
    low: Floats
    high: Floats
    n: Counts
    """The group's people who enter the metric."""
    smallest: Counts
    """The smallest denominator behind the value, the reference's included. Pages withhold by it."""

    is_bounded: Any = False
    """Outcomes are missing by decision, so `low` and `high` take in all that those allow."""

    def at(self, index: Any) -> "Measured":
        is_bounded = np.broadcast_to(self.is_bounded, self.value.shape)
        return Measured(*(part[index] for part in (*self[:5], is_bounded)))

    def figure(self) -> Figure:
        """One value, as it is stored."""
        value, low, high = map(float, (self.value, self.low, self.high))
        return Figure(value, low, high, int(self.smallest), bool(self.is_bounded))


def count(counts: Counts, which: cells.Cells) -> Counts:
    total = counts[..., which[0]] + np.int64(0)
    for cell in which[1:]:  # Several times quicker than a sum along so short an axis.
        total += counts[..., cell]
    return total


def tally(
    decision: Ints, outcome: Ints, *keys: tuple[Ints, int], weights: Counts | None = None
) -> Counts:
    """Count people by each key (codes, size) and by cell. Uncovered people are left out.

    With `weights` it adds those up instead: the people whom a row stands for, or an amount.
    """
    shape = [*(size for _, size in keys), cells.SLOTS]
    index = np.zeros(len(decision), np.intp)
    for codes, size in (*keys, (cells.cell_of(decision, outcome), cells.SLOTS)):
        index *= size
        index += codes
    sums = np.bincount(index, weights, int(np.prod(shape))).reshape(shape)[..., : len(cells.ALL)]
    return sums if weights is None else sums.astype(np.result_type(weights.dtype, np.int64))


def rate_of(rate: Rate, counts: Counts) -> Interval:
    return wilson(count(counts, rate.hits), count(counts, rate.among))


def measure(metric: Metric, group: Counts, reference: Counts | None = None) -> Measured:
    """Any metric of one or two sides' counts. `reference` broadcasts against `group`."""
    sides = [group] if reference is None else [group, reference]
    sizes = [count(side, rate.among) for side in sides for rate in metric.rates]
    n = np.sum(sizes[: len(metric.rates)], axis=0)
    smallest = n if reference is None else np.min(np.broadcast_arrays(*sizes), axis=0)
    found = _combined(metric, [[rate_of(rate, side) for rate in metric.rates] for side in sides])
    if not any(map(is_exposed, metric.rates)):
        return Measured(*found, n, smallest)
    is_uneven = np.any(np.broadcast_arrays(*map(depends_on_decision, sides)), axis=0)
    if is_uneven.any():
        pairs = zip(_bounded(metric, sides), found, strict=True)
        found = Interval(*(np.where(is_uneven, bounded, plain) for bounded, plain in pairs))
    return Measured(*found, n, smallest, is_uneven)


def _combined(metric: Metric, rates: Sequence[Sequence[Interval]]) -> Interval:
    """From the group's rates and, for a comparison, the reference's."""
    ours, *theirs = rates
    if not theirs:
        return (
            Interval(*(2 * end / (1 + end) for end in ours[0])) if metric.form == "f1" else ours[0]
        )
    if metric.form == "difference":
        return mean_difference(group=ours, reference=theirs[0])
    found = rate_ratio(group=ours[0], reference=theirs[0][0])
    if metric.form == "scaled_ratio":
        return Interval(*(scale_ratio(end) for end in found))
    return Interval(*(np.where(np.isinf(found.value), np.nan, end) for end in found))


def _bounded(metric: Metric, sides: Sequence[Counts]) -> Interval:
    def extreme(*, highest: bool) -> Interval:
        turns = zip(sides, (highest, not highest), strict=False)
        return _combined(
            metric,
            [
                [rate_of(r, completed(r, side, highest=up)) for r in metric.rates]
                for side, up in turns
            ],
        )

    likely = [[rate_of(rate, reweighted(side)) for rate in metric.rates] for side in sides]
    low, high = extreme(highest=False).low, extreme(highest=True).high
    lowest, highest = metric.bounds
    return Interval(_combined(metric, likely).value, np.fmax(low, lowest), np.fmin(high, highest))


def measure_groups(metric: Metric, counts: Counts) -> Measured:
    """Of counts that end in [group, cell], with the reference as the first group."""
    assert metric.form != "impact"
    return measure(metric, counts, counts[..., :1, :] if metric.is_comparison else None)


def is_unbounded(metric: Metric, group: Counts, reference: Counts) -> Bools:
    """Where a ratio has no value because only the reference's rate is 0. It is above any limit."""
    ours, theirs = (rate_of(metric.rates[0], side).value for side in (group, reference))
    return (ours > 0) & (theirs == 0)


def outcome_sizes(counts: Counts) -> tuple[Counts, Counts]:
    """The scored people with a positive outcome, and with a negative one."""
    return count(counts, cells.TP + cells.FN), count(counts, cells.FP + cells.TN)


def measure_auc(auc: Floats, counts: Counts, name: str = "auc") -> Measured:
    auc = 1 - auc if name == "auc_reversed" else auc
    positives, negatives = outcome_sizes(counts)
    found = auc_interval(auc, positives=positives, negatives=negatives)
    known, is_uneven = positives + negatives, depends_on_decision(counts)
    # A pair with a missing outcome may be ranked either way. There are most where the two
    # outcomes are as even as they can be.
    missing = count(counts, cells.MISSING)
    fewer = np.minimum(np.minimum(positives, negatives) + missing, (known + missing) / 2)
    seen = np.where(is_uneven, share(positives * negatives, fewer * (known + missing - fewer)), 1)
    value = np.where(is_uneven & np.isnan(reweighted(counts)).any(axis=-1), np.nan, auc)
    high = np.where(is_uneven, found.high * seen + 1 - seen, found.high)
    return Measured(value, found.low * seen, high, known, known, is_uneven)


def scale_ratio(ratio: Floats) -> Floats:
    """`dis` from `di`."""
    return np.where(ratio > 1, 1 - 1 / np.maximum(ratio, 1), ratio - 1)


def notes_on(metric: Metric, found: Measured, counts: Counts) -> NDArray[np.object_]:
    """Why each undefined value of these counts is undefined, and which values are bounded."""
    if metric.form == "auc":
        both = np.all(outcome_sizes(counts), axis=0)
        otherwise: Any = np.where(
            both, _("the model gives no scores"), _("all outcomes are the same")
        )
    elif metric.form == "impact":
        otherwise = _("no other group can be the benchmark, or only this one has nobody selected")
    else:
        otherwise = _("no stratum holds what the comparison needs")
    reasons = _why_undefined(metric, counts)
    bounded = _("outcomes are missing by decision; low and high allow for that")
    return np.where(
        np.isnan(found.value),
        np.where(reasons == "", otherwise, reasons),
        np.where(found.is_bounded, bounded, ""),
    )


def _why_undefined(metric: Metric, counts: Counts) -> NDArray[np.object_]:
    """The first reason that applies for each value of `measure_groups`; "" where none does."""
    reference = counts[..., :1, :]
    reasons = [(count(counts, cells.ALL) == 0, _("nobody in the group"))]
    if metric.has_reference:
        reasons.append((count(reference, cells.ALL) == 0, _("nobody in the reference")))
    if metric.needs_outcomes:
        reasons.append((count(counts, cells.DUE) == 0, _("outcomes are not yet due")))
    if any(map(is_exposed, metric.rates)):
        blind = depends_on_decision(counts) & np.isnan(reweighted(counts)).any(axis=-1)
        blind = blind | blind[..., :1] if metric.has_reference else blind
        reasons.append((blind, _("outcomes are known for one decision only")))
    for rate in metric.rates:
        text = _("no %(who)s in the group", who=_(rate.who))
        reasons.append((count(counts, rate.among) == 0, text))
    for rate in metric.rates if metric.has_reference else ():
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
    if metric.form == "impact":
        nobody = count(counts, cells.CHOSEN).sum(axis=-1, keepdims=True) == 0
        reasons.append((nobody, _("nobody was selected")))
    conditions, texts = zip(*reasons, strict=True)
    return np.array([*texts, ""], object)[np.select(conditions, range(len(texts)), len(texts))]
