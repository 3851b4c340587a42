"""The one test for "this segment stands out from the others"."""

from typing import NamedTuple

import numpy as np

from fairwatch.counts.chance import needed
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Bools, Floats

FALSE_OUTLIERS = 0.05
"""The chance that any of a column's segments is marked when none is unusual."""
NOTABLE_SPREAD = 0.04
_FEWEST_FOR_SPREAD = 5
_ORDINARY = 3.5
"""Segments within so many standard deviations of the middle one say what is usual."""
_MEDIAN_SQUARE = 0.455
"""Of a standard normal variable."""


class Estimates(NamedTuple):
    """One for each segment. NaN where it has nobody."""

    values: Floats
    variances: Floats


class Funnel(NamedTuple):
    """Spiegelhalter's, with random effects: segments may differ somewhat without standing out."""

    centre: float
    spread: float
    """The variance of the ordinary segments' true values."""
    segments: int
    is_uneven: bool
    """That spread is notable, and beyond chance."""

    def margin(self, variances: Floats, looks: int = 1) -> Floats:
        """How far from the others a segment must lie to stand out.

        Its noise has a chance to do that at each of so many `looks`, and its true value only one.
        """
        chance = FALSE_OUTLIERS / max(self.segments, 1)
        once = needed(chance)
        once *= 1 + (once**2 + 1) / (4 * max(self.segments - 1, 1))  # Few give a rough spread.
        return np.sqrt(needed(chance / looks) ** 2 * variances + once**2 * self.spread)

    def stand_out(self, found: Estimates, looks: int = 1) -> Bools:
        return np.abs(found.values - self.centre) > self.margin(found.variances, looks)

    def shrunk(self, found: Estimates) -> Floats:
        """Drawn towards the centre by their noise, an outlier by at most one standard error."""
        shift = (self.centre - found.values) * found.variances / (found.variances + self.spread)
        error = np.sqrt(found.variances)
        return found.values + np.where(self.stand_out(found), np.clip(shift, -error, error), shift)


def rates(hits: Counts, people: Counts) -> Estimates:
    """A small segment's own rate may understate its noise, and so may everybody's."""
    own, usual = (hits + 1) / (people + 2), (hits.sum() + 1) / (people.sum() + 2)
    return Estimates(
        share(hits, people), share(np.maximum(own * (1 - own), usual * (1 - usual)), people)
    )


def estimates(metric: Metric, ours: Counts, theirs: Counts) -> Estimates:
    """Of counts [segment, cell]: a rate, or for a comparison the mean difference of its rates."""
    values = variances = np.zeros(len(ours))
    for rate in metric.rates:
        one, other = (rates(count(c, rate.hits), count(c, rate.among)) for c in (ours, theirs))
        if not metric.is_comparison:
            return one
        values = values + (one.values - other.values) / len(metric.rates)
        variances = variances + (one.variances + other.variances) / len(metric.rates) ** 2
    return Estimates(values, variances)


def funnel(found: Estimates) -> Funnel:
    """Medians first set the unusual ones aside, or they would make each other look usual."""
    known = ~np.isnan(found.values + found.variances)
    if not known.any():
        return Funnel(np.nan, 0.0, 0, is_uneven=False)
    values, variances = found.values[known], found.variances[known]
    weights, order = 1 / variances, np.argsort(values)
    votes = np.minimum(weights, np.median(weights))[order]  # One large segment is not the typical.
    middle = values[order][np.searchsorted(votes.cumsum(), votes.sum() / 2)]
    squares, has_spread = (values - middle) ** 2, len(values) >= _FEWEST_FOR_SPREAD
    roughly = max(np.median(squares / _MEDIAN_SQUARE - variances), 0) * has_spread
    is_ordinary = squares <= _ORDINARY**2 * (variances + roughly)
    values, weights = values[is_ordinary], weights[is_ordinary]
    # DerSimonian and Laird's estimate, from the ordinary ones.
    freedom = len(values) - 1
    excess = weights @ (values - np.average(values, weights=weights)) ** 2 - freedom
    spread = 0.0
    if has_spread and excess > 0 and freedom:
        spread = float(excess / (weights.sum() - (weights**2).sum() / weights.sum()))
    centre = float(np.average(values, weights=1 / (1 / weights + spread)))
    is_uneven = spread > NOTABLE_SPREAD**2 and excess > 4 * (2 * freedom) ** 0.5 + 4
    return Funnel(centre, spread, len(variances), bool(is_uneven))
