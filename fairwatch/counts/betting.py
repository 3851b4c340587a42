"""Daily bets against a linear claim about rates, which cannot win on average while it holds."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.counts.missing import completed, depends_on_decision, is_exposed
from fairwatch.domain import cells
from fairwatch.domain.claim import Claim
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Days, Floats, Ints

CARRY_DAYS = 14
"""The longest span over which days are pooled while one of the groups has nobody."""
HEAD_START = 120
"""The days that the first look stands for: a gap may have been there before anyone looked."""
LONGEST_WAIT = 365
STAKES = np.array([0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 0.95])[:, None]

_MEMORY, _DISPERSION_MEMORY, _COVERAGE_MEMORY = 28, 365, 91
"""The steps from which rates and their dispersion are guessed, and the days for coverage."""
_LOST = -100.0
_FIRST_GUESSES = np.array([0.02, 0.15, 0.5, 0.85, 0.98])
_DISPERSION_PRIOR = 2
"""So many steps' worth of belief that people are independent."""
_DISPERSION_NOISE = 0.05
"""So much of an excess is overlooked, or noise in the estimate would slow independent data."""
_LARGEST_NOISE, _REAL_STEP = 12, 30
"""A squared difference counts as at most so many usual ones. Past the second, the gap has moved."""
_USUAL_LOG = -0.8
"""The mean log of a squared normal variable that is taken as at least 0.1."""


class Looks(NamedTuple):
    """Days, pooled so that every rate has somebody in each step."""

    first: Ints
    last: Ints
    """Positions among the days."""
    waits: Floats
    """The days since the step before."""
    lowest: Floats
    highest: Floats
    """[hits and people, rate, step], with missing outcomes set to either extreme if need be."""


def pooled(metric: Metric, days: Days, group: Counts, reference: Counts) -> Looks:
    lowest, highest = _extremes(metric, days, group, reference)
    first: Ints = np.arange(len(days))
    last = first
    if not (among := np.minimum(lowest[1], highest[1])).all():
        first, last = _step_ends(days, among)
        totals = (running_totals(counts) for counts in (lowest, highest))
        lowest, highest = (each[..., last + 1] - each[..., first] for each in totals)
    waits = np.diff(days[last].astype(int), prepend=days[last[:1]].astype(int) - HEAD_START)
    return Looks(first, last, np.minimum(waits, LONGEST_WAIT).astype(float), lowest, highest)


def winnings(claim: Claim, steps: Looks) -> Floats:
    """Running totals of the log e-values against a claim, [stake, step + 1]."""
    if not claim.can_fail() or not len(steps.last):
        return running_totals(np.full((len(STAKES), len(steps.last)), _LOST))
    hits, among = np.where(claim.weights[:, None] > 0, steps.lowest, steps.highest)
    guess = (_recent(hits, _MEMORY) + 0.5) / (_recent(among, _MEMORY) + 1)
    logs = _log_e_values(claim.weights, _onto_boundary(claim, guess), hits, among)
    # The first step has no past to guess its rates from, so it spreads its bet over several.
    centres = _onto_boundary(claim, np.tile(_FIRST_GUESSES, (len(hits), 1)))
    first = (np.repeat(counts[:, :1], len(_FIRST_GUESSES), axis=1) for counts in (hits, among))
    spread = _log_e_values(claim.weights, centres, *first)
    logs[:, 0] = np.logaddexp.reduce(spread, axis=1) - np.log(len(_FIRST_GUESSES))
    return running_totals(logs / dispersion(claim.weights, hits, among))


def dispersion(weights: Floats, hits: Floats, among: Floats) -> Floats:
    """For each step: how many times more the earlier ones varied than independent people would.

    It is never under 1. Differences between neighbours are used, which a lasting gap leaves alone.
    """
    rates = (_recent(hits, _MEMORY) + hits + 0.5) / (_recent(among, _MEMORY) + among + 1)
    variance = weights**2 @ (rates * (1 - rates) / among)
    expected = variance[1:] + variance[:-1]
    ratios, precision = np.diff(weights @ (hits / among)) ** 2 / expected, 1 / expected

    def mean_so_far(values: Floats, prior: float) -> Floats:
        """Of the steps up to each, with the larger ones counting more."""
        total, weight, steps = (
            _recent(each, _DISPERSION_MEMORY) + each
            for each in (values * precision, precision, np.ones(len(values)))
        )
        return (total / weight * steps + prior * _DISPERSION_PRIOR) / (steps + _DISPERSION_PRIOR)

    logs = np.log(np.maximum(ratios, 0.1)) - _USUAL_LOG
    usual = np.maximum(np.exp(np.append(0, mean_so_far(logs, 0))[:-1]), 1)
    noise = np.where(ratios > _REAL_STEP * usual, usual, np.minimum(ratios, _LARGEST_NOISE * usual))
    found = mean_so_far(noise, 1)
    return np.maximum(np.concat([[1, 1], found])[: hits.shape[1]] - _DISPERSION_NOISE, 1)


def running_totals(values: Floats) -> Floats:
    """Entry i along the last axis is the sum of the values before i."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=totals[..., 1:])
    return totals


def trailing(days: Days, values: Counts, length: int) -> Floats:
    """For each day, the sum over it and the days just before. `values` run over days first."""
    totals = np.concat([np.zeros((1, *values.shape[1:])), values.cumsum(axis=0)])
    return totals[1:] - totals[np.searchsorted(days, days - np.timedelta64(length - 1, "D"))]


def trailing_people(people: Counts, values: Counts, enough: Floats | float) -> Floats:
    """The same over as few days as hold `enough` people. Over none where that is NaN."""
    totals = np.concat([np.zeros((1, *values.shape[1:])), values.cumsum(axis=0)])
    so_far, position = np.append(0, people.cumsum()), np.arange(len(people))
    begins = np.searchsorted(so_far, so_far[1:] - enough, side="right") - 1
    return totals[1:] - totals[np.clip(begins, 0, position + 1)]


def _recent(values: Floats, memory: int) -> Floats:
    """For each step, the sum of so many steps before it."""
    totals = running_totals(values)[..., :-1]
    totals[..., memory:] -= totals[..., : max(totals.shape[-1] - memory, 0)].copy()
    return totals


def _extremes(metric: Metric, days: Days, group: Counts, reference: Counts) -> list[Floats]:
    sides, is_uneven = (group, reference), np.zeros(len(days), bool)
    if any(map(is_exposed, metric.rates)) and any(
        count(side, cells.MISSING).any() for side in sides
    ):
        for side in sides:
            is_uneven |= depends_on_decision(trailing(days, side, _COVERAGE_MEMORY))

    def table(*, highest: bool) -> Floats:
        columns = []
        for side, rate in product(sides, metric.rates):
            if is_uneven.any():
                side = np.where(is_uneven[:, None], completed(rate, side, highest=highest), side)
            columns.append([count(side, rate.hits), count(side, rate.among)])
        return np.array(columns, float).swapaxes(0, 1)

    lowest = table(highest=False)
    return [lowest, table(highest=True) if is_uneven.any() else lowest]


def _step_ends(days: Days, among: Floats) -> tuple[Ints, Ints]:
    index = np.arange(len(days))
    # A step can end on a day if it starts no later than `latest` and no earlier than `earliest`.
    latest = np.maximum.accumulate(np.where(among > 0, index, -1), axis=1).min(axis=0)
    earliest = np.searchsorted(days, days - np.timedelta64(CARRY_DAYS - 1, "D"))
    can_end = np.flatnonzero(latest >= earliest)
    ends = [-1]
    for day, needs in zip(can_end.tolist(), latest[can_end].tolist(), strict=True):
        if needs > ends[-1]:
            ends.append(day)
    last = np.array(ends[1:], dtype=int)
    first = np.maximum(np.array(ends[:-1], dtype=int) + 1, earliest[last])
    return first, last


def _onto_boundary(claim: Claim, rates: Floats) -> Floats:
    """Move rates towards the extreme on the boundary's far side, so that they stay in [0, 1]."""
    weights = claim.weights[:, None]
    excess = (weights * rates).sum(axis=0) - claim.bound
    way = ((weights > 0) != (excess > 0)) - rates
    return rates + way * np.minimum(-excess / (weights * way).sum(axis=0), 1)


def _log_e_values(weights: Floats, centres: Floats, hits: Floats, among: Floats) -> Floats:
    """[stake, step]. Each person contributes a factor of `1 + bet * (hit - centre)`."""
    bets = weights[:, None] / among
    # The floor keeps the bet finite where a centre of 0 or 1 makes it impossible to lose.
    worst_loss = np.abs(bets) * np.maximum(np.where(bets > 0, centres, 1 - centres), 1e-3)
    bets /= worst_loss.max(axis=0)
    logs = np.zeros((len(STAKES), hits.shape[1]))
    for bet, centre, k, n in zip(bets, centres, hits, among, strict=True):
        logs += k * np.log(1 + STAKES * (bet * (1 - centre)))
        logs += (n - k) * np.log(1 - STAKES * (bet * centre))
    return logs
