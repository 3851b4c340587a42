"""Breaches from daily counts, by a Shiryaev-Roberts e-detector (Shin, Ramdas and Rinaldo).

Each side of a limit is a linear claim about rates. Every day bets against the claim, in a way that
cannot win on average while the claim holds. A breach opens when the winnings pass a threshold, and
resolves when bets against the opposite claim do.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import count
from fairwatch.domain.breach import Breach, Side
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Days, Floats, Ints

CARRY_DAYS = 14
"""The longest span over which days are pooled while one of the groups has nobody."""
FALSE_RESOLUTIONS = 0.05
"""The yearly chance that a breach resolves while the gap sits on the limit."""

_STAKES = np.array([0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 0.95])[:, None]
_MEMORY = 28
_LOST = -100.0
_FIRST_GUESSES = np.array([0.02, 0.15, 0.5, 0.85, 0.98])


class _Claim(NamedTuple):
    """`weights @ rates <= bound`, with the group's rates before the reference's."""

    weights: Floats
    bound: float

    def opposite(self) -> "_Claim":
        return _Claim(-self.weights, -self.bound)

    def can_fail(self) -> bool:
        return bool(np.maximum(self.weights, 0).sum() > self.bound)


class _Steps(NamedTuple):
    """Days, pooled so that every rate has somebody in each step. Counts are [rate, step]."""

    first: Ints
    last: Ints
    hits: Floats
    among: Floats


def find_breaches(
    metric: Metric,
    *,
    low: float | None,
    high: float | None,
    days: Days,
    group: Counts,
    reference: Counts,
    false_alarms: Floats,
    on_record: Sequence[Breach] = (),
) -> list[Breach]:
    """Every breach of one comparison, oldest first. No date depends on data from after it.

    `days` are sorted and may have gaps; `group` and `reference` are [day, cell]. `false_alarms` is
    the comparison's share of the yearly chance of a false breach, on each day. The breaches
    `on_record` are taken as they are, and the search goes on from the last of them.
    """
    assert metric.has_evidence
    days = days.astype("datetime64[D]")
    steps = _pool(metric, days, group, reference)
    if not len(steps.last):
        return []
    limits: dict[Side, float | None] = {"low": low, "high": high}
    found: list[Breach] = []
    for side, limit in limits.items():
        if limit is not None:
            claim = _at_most(metric, limit)
            search = _Search(side, claim if side == "high" else claim.opposite(), steps, days)
            recorded = [breach for breach in on_record if breach.side == side]
            found += search.breaches(np.log(365 / false_alarms[steps.last]), recorded)
    return sorted(found, key=lambda breach: breach.breached)


class _Search:
    """On one side of a limit: by turns for evidence against the claim, and for it."""

    def __init__(self, side: Side, claim: _Claim, steps: _Steps, days: Days) -> None:
        self._side, self._claim, self._steps = side, claim, steps
        self._firsts, self._lasts = days[steps.first], days[steps.last]

    def breaches(self, threshold: Floats, recorded: Sequence[Breach]) -> Iterator[Breach]:
        start = 0
        for breach in recorded:
            breach = breach if breach.resolved else self._followed(breach)
            yield breach
            start = self._step_after(breach.resolved or date.max)
        outside = _winnings(self._claim, self._steps)
        while (opened := _first_alarm(outside, threshold, start)) is not None:
            since = self._firsts[_likeliest_start(outside, start, opened)].item()
            breach = self._followed(Breach(self._side, since, self._lasts[opened].item(), None))
            yield breach
            start = self._step_after(breach.resolved or date.max)

    @cached_property
    def _inside(self) -> Floats:
        return _winnings(self._claim.opposite(), self._steps)

    def _step_after(self, day: date) -> int:
        return int(np.searchsorted(self._lasts, np.datetime64(day), side="right"))

    def _followed(self, breach: Breach) -> Breach:
        """With its resolution, or else with how near that is."""
        start, last = self._step_after(breach.breached), len(self._lasts) - 1
        needed = math.log(365 / FALSE_RESOLUTIONS)
        resolved = _first_alarm(self._inside, np.full(last + 1, needed), start)
        breach = Breach(breach.side, breach.since, breach.breached, None)
        if resolved is not None:
            return structs.replace(breach, resolved=self._lasts[resolved].item())
        if start > last:
            return breach
        runs = self._inside[:, -1:] - self._inside[:, start:-1]
        gathered = float(np.logaddexp.reduce(runs, axis=None)) - math.log(len(_STAKES))
        if gathered <= 0:
            return breach
        began = self._firsts[_likeliest_start(self._inside, start, last)]
        days = int((self._lasts[last] - began).astype(int)) + 1
        days_left = math.ceil(days * (needed - gathered) / gathered)
        return structs.replace(breach, progress=gathered / needed, days_left=days_left)


def _at_most(metric: Metric, limit: float) -> _Claim:
    if metric.form == "difference":
        return _Claim(np.repeat([1.0, -1.0], len(metric.rates)) / len(metric.rates), limit)
    if metric.form == "ratio":
        return _Claim(np.array([1.0, -limit] if limit <= 1 else [1 / limit, -1.0]), 0.0)
    return _Claim(np.array([1.0, -1 - limit] if limit <= 0 else [1 - limit, -1.0]), 0.0)


def _pool(metric: Metric, days: Days, group: Counts, reference: Counts) -> _Steps:
    rates = [(side, rate) for side in (group, reference) for rate in metric.rates]
    hits = np.array([count(side, rate.hits) for side, rate in rates], dtype=float)
    among = np.array([count(side, rate.among) for side, rate in rates], dtype=float)
    index = np.arange(len(days))
    if among.all():
        return _Steps(index, index, hits, among)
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
    hits, among = _totals(hits), _totals(among)
    return _Steps(
        first, last, hits[:, last + 1] - hits[:, first], among[:, last + 1] - among[:, first]
    )


def _totals(values: Floats) -> Floats:
    """Entry i of each row is the sum of the values before i."""
    totals = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=totals[:, 1:])
    return totals


def _winnings(claim: _Claim, steps: _Steps) -> Floats:
    """Running totals of the log e-values against a claim, [stake, step + 1]."""
    if not claim.can_fail():
        return _totals(np.full((len(_STAKES), len(steps.last)), _LOST))
    # The first step has no past to guess its rates from, so it spreads its bet over several.
    extra = len(_FIRST_GUESSES) - 1
    index = np.maximum(np.arange(-extra, len(steps.last)), 0)
    since = np.maximum(index - _MEMORY, 0)
    hits, among = (
        totals.take(index, axis=1) - totals.take(since, axis=1)
        for totals in (_totals(steps.hits), _totals(steps.among))
    )
    guess = (hits + 0.5) / (among + 1)
    guess[:, : extra + 1] = _FIRST_GUESSES
    logs = _log_e_values(
        claim.weights,
        _onto_boundary(claim, guess),
        steps.hits.take(index, axis=1),
        steps.among.take(index, axis=1),
    )
    logs[:, extra] = np.logaddexp.reduce(logs[:, : extra + 1], axis=1) - np.log(extra + 1)
    return _totals(logs[:, extra:])


def _onto_boundary(claim: _Claim, rates: Floats) -> Floats:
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
    logs = np.zeros((len(_STAKES), hits.shape[1]))
    for bet, centre, k, n in zip(bets, centres, hits, among, strict=True):
        logs += k * np.log(1 + _STAKES * (bet * (1 - centre)))
        logs += (n - k) * np.log(1 - _STAKES * (bet * centre))
    return logs


def _first_alarm(winnings: Floats, threshold: Floats, start: int) -> int | None:
    """The first step at which `M = (M + 1) * E`, begun at `start`, passes the threshold."""
    if start >= len(threshold):
        return None
    before, after = winnings[:, start:-1], winnings[:, start + 1 :]
    # M is a sum of runs, so it is at most their number times the best. That settles most calls.
    best_run = (after - np.minimum.accumulate(before, axis=1)).max(axis=0)
    possible = np.flatnonzero(best_run + np.log(np.arange(len(best_run)) + 1) >= threshold[start:])
    if not len(possible):
        return None
    certain = np.flatnonzero(best_run - np.log(len(_STAKES)) > threshold[start:])
    end = (certain[0] if len(certain) else possible[-1]) + 1
    possible = possible[possible < end]
    logs = after[:, possible] + np.logaddexp.accumulate(-before[:, :end], axis=1)[:, possible]
    mean = np.logaddexp.reduce(logs, axis=0) - np.log(len(_STAKES))
    passed = possible[mean >= threshold[start + possible]]
    return start + int(passed[0]) if len(passed) else None


def _likeliest_start(winnings: Floats, start: int, alarm: int) -> int:
    runs = winnings[:, alarm + 1, None] - winnings[:, start : alarm + 1]
    return start + int(np.logaddexp.reduce(runs, axis=0).argmax())
