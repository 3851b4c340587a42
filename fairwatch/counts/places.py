"""Where a gap sits: which segments stand out from the others, and by how much."""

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
_FEWEST_FOR_SPREAD = 10
_FEWEST_FOR_QUARTILES = 5
_NORMAL_QUARTILES = 1.349
"""How many standard deviations lie between a normal variable's quartiles."""
_TRIMMED, _TRIMMED_VARIANCE = 0.1, 0.678
"""The share at either end that is drawn in, and the variance of a normal variable after that."""


class Estimates(NamedTuple):
    """One for each segment. NaN where it has nobody."""

    values: Floats
    variances: Floats


class Funnel(NamedTuple):
    centre: float
    spread: float
    """The variance of the ordinary segments' true values."""
    needed: float
    """The standard errors from the centre that make an outlier."""
    is_outlier: Bools
    shrunk: Floats


def rates(hits: Counts, people: Counts) -> Estimates:
    """A small segment's own rate may understate its noise, and so may everybody's."""
    own, usual = (hits + 1) / (people + 2), (hits.sum() + 1) / (people.sum() + 2)
    return Estimates(
        share(hits, people), share(np.maximum(own * (1 - own), usual * (1 - usual)), people)
    )


def gaps(metric: Metric, ours: Counts, theirs: Counts) -> Estimates:
    """The mean difference of a metric's rates, of counts [segment, cell]."""
    values = variances = np.zeros(len(ours))
    for rate in metric.rates:
        one, other = (rates(count(c, rate.hits), count(c, rate.among)) for c in (ours, theirs))
        values = values + (one.values - other.values) / len(metric.rates)
        variances = variances + (one.variances + other.variances) / len(metric.rates) ** 2
    return Estimates(values, variances)


def are_uneven(found: Estimates) -> bool:
    """Whether the true values differ, beyond chance and by more than `NOTABLE_SPREAD`."""
    values, weights = (
        each[~np.isnan(found.values + found.variances)]
        for each in (found.values, 1 / found.variances)
    )
    squares, freedom = (
        weights @ (values - np.average(values, weights=weights)) ** 2,
        len(values) - 1,
    )
    spread = (squares - freedom) / (weights.sum() - (weights**2).sum() / weights.sum())
    return bool(squares > freedom + 4 * (2 * freedom) ** 0.5 + 4 and spread > NOTABLE_SPREAD**2)


def usual_spread(found: Estimates, direction: float) -> float:
    """The variance of the true values, from their quartiles.

    The quartile in `direction` counts no more than the other one, so that bad segments do not
    make each other usual.
    """
    known = ~np.isnan(found.values + found.variances)
    if known.sum() < _FEWEST_FOR_QUARTILES:
        return 0.0
    good, middle, bad = np.quantile(direction * found.values[known], [0.25, 0.5, 0.75])
    deviation = min(bad - good, 2 * (middle - good)) / _NORMAL_QUARTILES
    return max(float(deviation**2 - np.median(found.variances[known])), 0)


def funnel(found: Estimates, *, columns: int = 1) -> Funnel:
    """Spiegelhalter's, with random effects: segments may differ somewhat without being outliers.

    Each value is shrunk towards the centre by its noise, an outlier by at most one error.
    """
    known = ~np.isnan(found.values + found.variances)
    values, variances = found.values[known], found.variances[known]
    weights, order = 1 / variances, np.argsort(values)
    votes = np.minimum(weights, np.median(weights))[order]  # One large segment is not the typical.
    middle = values[order][np.searchsorted(votes.cumsum(), votes.sum() / 2)]
    distances = (values - middle) * np.sqrt(weights)
    spread, limit = 0.0, float(needed(FALSE_OUTLIERS / len(values) / columns))
    if len(values) >= _FEWEST_FOR_SPREAD:
        drawn_in = np.clip(distances, *np.quantile(distances, [_TRIMMED, 1 - _TRIMMED]))
        excess = (drawn_in**2).sum() / _TRIMMED_VARIANCE - (len(values) - 1)
        spread = max(excess / (weights.sum() - (weights**2).sum() / weights.sum()), 0)
    is_ordinary = np.abs(values - middle) <= limit * np.sqrt(variances + spread)
    centre = float(np.average(values[is_ordinary], weights=1 / (variances + spread)[is_ordinary]))
    is_outlier = np.abs(found.values - centre) > limit * np.sqrt(found.variances + spread)
    shift = (centre - found.values) * found.variances / (found.variances + spread)
    error = np.sqrt(found.variances)
    shrunk = found.values + np.where(is_outlier, np.clip(shift, -error, error), shift)
    return Funnel(centre, float(spread), limit, is_outlier, shrunk)
