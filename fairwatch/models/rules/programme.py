"""The linear programme that chooses each cell's threshold.

Its variables are the weights of every threshold in every cell, so a higher score never has a lower
chance. A solution mixes thresholds, which takes a lot, in no more cells than limits are tight.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairwatch.domain.cells import FN, FP, TN, TP, Cells
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.models.rules.demands import Demand

CHANCE_OUTSIDE, _MOST_TIGHT = 0.05, 4
"""Limits are tightened until true gaps are this unlikely to pass. Few are tight at once."""
_MOST_MARGIN = 0.8
"""The part of the way from a limit to parity that tightening may take."""
ROUNDS = 6
_TOLERANCE = 0.25
"""Of a standard error, by which a tightened limit or the share may be missed."""
_SEGMENT_MAY_MOVE = 0.01
_TO_SPARE_A_LOT = 0.25
"""To do without a lot, a rule may go past its aim by this part of the way to the real limit."""


@dataclass(frozen=True)
class Entries:
    """Each entry stands for `weight` people who are alike."""

    cell: Ints
    band: Ints
    shape: tuple[int, int]
    weight: Floats
    known: Floats
    """The people with a known outcome, also from before the span."""
    chance: Floats
    """Of a positive outcome, smoothed. Steering by the outcomes would fit their noise."""
    outcome: Floats
    """As it is known, or else its chance."""
    selected: Bools
    """By the base."""
    gain: Floats
    """What selecting one of them is worth."""
    segments: Sequence[Bools]
    """Each keeps its part of the selected people, so that no places move between offices."""


class Solution(NamedTuple):
    weights: Floats
    """Of the thresholds, [cell, threshold]."""
    chances: Floats
    """Of each entry."""
    margin: float
    """The part of the wanted margin for chance that it has."""


class _Reading(NamedTuple):
    """Of a demand, under some decisions."""

    excess: float
    error: float
    margin: float
    """By how much it is to be tightened, for chance."""
    spare: float
    """What the aim leaves unused of the real limit, beyond the margin."""
    slopes: Floats
    """How `excess` moves with each entry's chance of selection."""


class Programme:
    def __init__(
        self, sample: Entries, demands: Sequence[Demand], share: float | None, aim: float
    ) -> None:
        """The demands are of limits that are `aim` times the real ones."""
        self._sample, self._demands, self._share, self._aim = sample, demands, share, aim
        outer = (each for each in demands if not each.is_inner)
        compared = {(each.metric, *(side.tobytes() for side in each.sides)) for each in outer}
        tight = min(max(len(compared), 1), _MOST_TIGHT)
        self._z = NormalDist().inv_cdf(1 - CHANCE_OUTSIDE / tight)
        self._selected = self._by_threshold(sample.weight)

    def solve(self, *, rounds: int = ROUNDS) -> Solution | None:
        """With as much of the margin as is possible."""
        for margin in (1.0, 0.5, 0.0):
            if (found := self._settled(margin, rounds)) is not None:
                weights = self._with_few_lots(found, margin)
                return Solution(weights, self.chances(weights), margin)
        return None

    def widened_by(self, demand: Demand, chances: Floats) -> Demand | None:
        """If these chances open or widen that gap: the demand that they do not."""
        after = self._read(demand, chances)
        if after.excess <= after.error:
            return None
        before = max(self._read(demand, self._sample.selected.astype(float)).excess, 0)
        claim = demand.claim._replace(bound=demand.claim.bound + before)
        return demand._replace(claim=claim) if after.excess - before > after.error else None

    def chances(self, weights: Floats) -> Floats:
        """Of each entry. Threshold t selects the bands from t on."""
        return weights.cumsum(axis=1)[self._sample.cell, self._sample.band].clip(0, 1)

    def _settled(self, margin: float, rounds: int) -> Floats | None:
        """Each round takes the rates as linear around the last, and corrects for the smoothing."""
        chances = self._sample.selected.astype(float)
        tried: list[tuple[float, int, Floats]] = []
        for _ in range(rounds):
            if (weights := self._best_near(chances, margin)) is None:
                break
            chances = self.chances(weights)
            tried.append((self._miss(chances, margin), len(tried), weights))
            if len(tried) > 1 and tried[-1][0] <= _TOLERANCE:
                return weights
        if not tried or self._miss(self.chances(min(tried)[2]), 0) > _TOLERANCE:
            return None
        return min(tried)[2]

    def _best_near(self, chances: Floats, margin: float) -> Floats | None:
        from scipy.optimize import linprog
        from scipy.sparse import csr_array, eye_array, kron, vstack

        sample, rows, bounds = self._sample, [], list[float]()
        people, (cells, thresholds) = sample.weight.sum(), self._selected.shape
        for demand in self._demands:
            reading = self._read(demand, chances)
            rows.append(self._by_threshold(reading.slopes).ravel())
            bounds.append(
                float(reading.slopes @ chances) - reading.excess - margin * reading.margin
            )
        for weight, wanted in self._shares_inside():
            row = self._by_threshold(weight).ravel()
            rows += [row, -row]
            bounds += [wanted + _SEGMENT_MAY_MOVE, _SEGMENT_MAY_MOVE - wanted]
        fixed, totals = [kron(eye_array(cells), np.ones((1, thresholds)))], [1.0] * cells
        if self._share is not None:
            fixed.append(csr_array(self._selected.reshape(1, -1) / people))
            totals.append(self._share)
        # Where thresholds select the same people, the one nearest the base's is taken.
        usual = np.abs(self._selected.sum(axis=0) - sample.weight @ sample.selected).argmin()
        cost = 1e-5 * np.abs(np.arange(thresholds) - usual) - self._by_threshold(
            sample.weight * sample.gain
        )
        found = linprog(
            cost.ravel(), np.array(rows) if rows else None, bounds or None, vstack(fixed), totals
        )
        return (
            np.where(found.x > 1e-7, found.x, 0).reshape(cells, thresholds)
            if found.success
            else None
        )

    def _with_few_lots(self, weights: Floats, margin: float) -> Floats:
        """Try one threshold in place of a mixture or, failing that, a lot in one band alone."""
        allowed = max(self._miss(self.chances(weights), margin), _TOLERANCE)
        for cell in np.flatnonzero(np.count_nonzero(weights, axis=1) > 1):
            selected = self._selected[cell]
            wanted = weights[cell] @ selected
            wider = min(int(np.flatnonzero(selected >= wanted - 1e-9)[-1]), len(selected) - 2)
            part = (wanted - selected[wider + 1]) / max(selected[wider] - selected[wider + 1], 1e-9)
            for chance in (round(part), round(1 - part), part):
                trial = weights.copy()
                trial[cell] = 0
                trial[cell, wider : wider + 2] = chance, 1 - chance
                if self._miss(self.chances(trial), margin, _TO_SPARE_A_LOT) <= allowed:
                    weights = trial
                    break
        return weights

    def _miss(self, chances: Floats, margin: float, leeway: float = 0) -> float:
        """The most standard errors by which a tightened limit, or the share, is missed.

        `leeway` is the part of what the aim leaves unused that may be taken.
        """
        readings = (self._read(demand, chances) for demand in self._demands)
        misses = [
            (each.excess + margin * each.margin - leeway * each.spare) / each.error
            for each in readings
        ]
        if (share := self._share) is not None:
            weight = self._sample.weight
            error = max((share * (1 - share) / weight.sum()) ** 0.5, 0.02 * share, 1e-9)
            misses.append(abs(weight @ chances / weight.sum() - share) / error - leeway)
        for weight, wanted in self._shares_inside():
            misses.append(
                abs(float(weight @ chances) - wanted) / _SEGMENT_MAY_MOVE - 1 - 4 * leeway
            )
        return max(misses, default=0)

    def _shares_inside(self) -> Iterator[tuple[Floats, float]]:
        """For each segment: its entries' weights, which sum to 1, and the share to select there."""
        sample = self._sample
        if self._share is None:
            return
        usual = float(np.average(sample.selected, weights=sample.weight))
        for rows in sample.segments:
            weight = sample.weight * rows / (sample.weight @ rows)
            own = float(weight @ sample.selected)
            if self._share <= usual:
                yield weight, own * self._share / max(usual, 1e-9)
            else:
                yield weight, 1 - (1 - own) * (1 - self._share) / (1 - usual)

    def _read(self, demand: Demand, chances: Floats) -> _Reading:
        sample, values, variances, slopes = self._sample, [], [], np.zeros(len(chances))
        pairs = (
            (np.flatnonzero(side), rate) for side in demand.sides for rate in demand.metric.rates
        )
        for factor, (rows, rate) in zip(demand.claim.weights, pairs, strict=True):
            weight = sample.weight[rows]
            people = _expected_table(weight, chances[rows], sample.outcome[rows])
            in_hits, in_among = _in_table(rate.hits), _in_table(rate.among)
            hits, among = float((people * in_hits).sum()), float((people * in_among).sum())
            value, among = hits / max(among, 1e-9), max(among, 1.0)
            if_not, if_selected = factor * (in_hits - value * in_among) / among
            negative, positive = if_selected - if_not  # What selecting such a person adds.
            slopes[rows] += weight * (negative + (positive - negative) * sample.chance[rows])
            seen = among * (
                min(sample.known[rows].sum() / weight.sum(), 1) if rate.needs_outcomes else 1
            )
            smoothed = (value * seen + 2) / (seen + 4)
            values.append(value)
            variances.append(smoothed * (1 - smoothed) / (seen + 4))
        weights, bound = demand.claim
        to_parity = bound - weights.sum() * np.mean(values)
        error = float(np.sqrt(weights**2 @ variances))
        margin, spare = 0.0 if demand.is_inner else self._z * error, 0.0
        if len(demand.sides) > 1 and to_parity >= 0:
            # What the aim leaves unused of the real limit already serves as a margin.
            real = to_parity / self._aim
            lacking = min(margin, _MOST_MARGIN * real) - (real - to_parity)
            margin, spare = max(lacking, 0), max(-lacking, 0)
        return _Reading(float(weights @ values - bound), error, margin, spare, slopes)

    def _by_threshold(self, values: Floats) -> Floats:
        """[cell, threshold]: the sum over the entries that it selects. The last selects nobody."""
        (cells, bands), sample = self._sample.shape, self._sample
        sums = np.bincount(sample.cell * (bands + 1) + sample.band, values, cells * (bands + 1))
        return sums.reshape(cells, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]


def _expected_table(weight: Floats, selected: Floats, positive: Floats) -> Floats:
    """People by [decision, outcome], from each entry's chances of selection and of a positive."""
    chosen = weight * selected
    tp = chosen @ positive
    fp, fn = chosen.sum() - tp, weight @ positive - tp
    return np.array([[weight.sum() - tp - fp - fn, fn], [fp, tp]])


def _in_table(which: Cells) -> Floats:
    """1 where such a table holds these cells."""
    return np.array([[cell in which for (cell,) in row] for row in ((TN, FN), (FP, TP))], float)
