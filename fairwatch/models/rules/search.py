"""From people, limits and columns to a rule, with what it costs and what stands in its way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.counts.direction import aims_at_negatives
from fairwatch.counts.measure import tally
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Floats, Ints, People
from fairwatch.limits.bounds import widened
from fairwatch.models.design import distinct_profiles
from fairwatch.models.linear import regress
from fairwatch.models.rules import axes as choice
from fairwatch.models.rules.demands import FEWEST, Demand, Demands
from fairwatch.models.rules.division import Axis, cells_of, count_cells, leaders, round_edges
from fairwatch.models.rules.programme import ROUNDS, Entries, Programme, Solution
from fairwatch.models.scorer import probability

FRONTIER = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
"""The limits are also tried at so many times their width."""
_MOST_BANDS, _MOST_VARIABLES = 200, 20_000
_NARROWER, _ATTEMPTS = 0.25, 5

Steps = list[tuple[float | None, float]]
"""Rising thresholds, each with the chance of selection above it. None lies under every score."""


class Thresholds(Struct, frozen=True):
    """A rule, as a version stores it. Its scores are turned so that the selected lie above."""

    axes: list[Axis]
    steps: list[Steps]
    """By cell. Empty if there is no rule."""
    share: float
    by_lot: float = 0.0
    """The share of people whom a lot decides."""
    has_outcomes: bool = False
    base_merit: float = 1.0
    merit: float = 1.0
    frontier: list[tuple[float, float]] = []
    """Widths of the limits, with the share of decisions that are right or else unchanged."""


class TrainingPeople(NamedTuple):
    """A rule is for people like the recent ones. The others only lend their outcomes."""

    workspace: Workspace
    people: People
    scores: Floats
    decision: Ints
    is_recent: Bools


class Task:
    """What does not depend on the columns that a rule reads."""

    def __init__(self, sample: TrainingPeople, limits: Sequence[Limit]) -> None:
        workspace, people, _scores, decision, is_recent = self.learns_from = sample
        self.recent, self.has_outcomes = people[is_recent], _has_outcomes(people.outcome, decision)
        self.limits = [limit for limit in limits if self._can_keep(limit)]
        self.demands = Demands(workspace, self.limits, self.recent, decision[is_recent])
        self.groups = choice.group_axes(workspace, self.limits, self.recent)

    def _can_keep(self, limit: Limit) -> bool:
        metric = METRICS[limit.metric]
        return metric.is_daily and (self.has_outcomes or not metric.needs_outcomes)


class Found(NamedTuple):
    solution: Solution
    keeps_inner: bool
    """It opens no gap inside a group."""


class Search:
    def __init__(self, task: Task, axes: Sequence[Axis]) -> None:
        """For the rule that reads these columns."""
        workspace, people, scores, decision, is_recent = task.learns_from
        self.has_outcomes, self.limits = task.has_outcomes, task.limits
        self._demands, self._groups, self.axes = task.demands, task.groups, list(axes)
        self._segmented = set(workspace.segmentations)
        choice.require_room(self.axes)
        self._edges = self._score_edges(scores[is_recent], decision[is_recent])
        cell, band = cells_of(self.axes, people), np.searchsorted(self._edges, scores)
        sizes = np.bincount(cell[is_recent], minlength=count_cells(self.axes)).astype(float)
        leader = leaders(self.axes, sizes, max(FEWEST, workspace.disclosure.min_size))
        self._leader = np.unique(leader, return_inverse=True)[1]
        keys = [people.outcome, decision, is_recent.view(np.int8), cell, band]
        keys += [column.codes for column in people.groups.values()]
        keys += [
            Axis(by, tuple(labels), is_group=by in people.groups).places(people)
            for by, labels in self._demands.segments.items()
        ]
        rows, count = distinct_profiles(keys, len(people))
        self._people = people[rows]
        self._sample = self._sampled(
            self._leader[cell[rows]],
            band[rows],
            decision[rows] == cells.SELECTED,
            count,
            is_recent[rows],
        )

    def solve(self, share: float, aim: float, rounds: int = ROUNDS) -> Found | None:
        """For limits that are `aim` times the real ones. Gaps inside groups are held to them too.

        Without outcomes no such gap buys any accuracy, so those are first held to narrower ones.
        """
        if not (free := self._programme(self.limits, share, aim).solve(rounds=rounds)):
            return None
        for times in (
            (aim, max(aim, 1)) if self.has_outcomes else (_NARROWER * aim, aim, max(aim, 1))
        ):
            inner = [widened(limit, times) for limit in self.limits]
            if solution := self._without_inner_gaps(free, inner, share, aim, rounds):
                return Found(solution, keeps_inner=True)
        return Found(free, keeps_inner=False)

    def by_lot(self, solution: Solution) -> float:
        return self._mean((solution.chances > 1e-6) & (solution.chances < 1 - 1e-6))

    def rule(self, solution: Solution, share: float, aim: float) -> Thresholds:
        """With what other limits would cost."""
        frontier = []
        for times in FRONTIER:
            if times == aim:
                frontier.append((times, self.merit(solution.chances)))
            elif other := self.solve(share, times, rounds=2):
                frontier.append((times, self.merit(other.solution.chances)))
        return Thresholds(
            self.axes,
            [self._steps(solution.weights[leader]) for leader in self._leader],
            share,
            self.by_lot(solution),
            self.has_outcomes,
            self.merit(self._sample.selected.astype(float)),
            self.merit(solution.chances),
            frontier,
        )

    def conflict(self, share: float, aim: float) -> tuple[list[Limit], bool]:
        """The fewest limits that no rule keeps together, and whether the share is to blame too."""
        kept = list(self.limits)
        needs_share = self._programme(kept, None, aim).solve() is not None
        for limit in self.limits:
            others = [each for each in kept if each is not limit]
            if self._programme(others, share if needs_share else None, aim).solve() is None:
                kept = others
        return kept, needs_share

    def _without_inner_gaps(
        self, free: Solution, inner: list[Limit], share: float, aim: float, rounds: int
    ) -> Solution | None:
        """Most of those demands hold by themselves, so each is added only once it has failed."""
        solution: Solution | None = free
        programme, added = self._programme(self.limits, share, aim), list[Demand]()
        for _attempt in range(_ATTEMPTS):
            if not solution or solution.margin < free.margin:
                return None
            demands = self._demands.inside_groups(inner, self._people, self._sample.weight)
            failed = list(
                filter(None, (programme.widened_by(d, solution.chances) for d in demands))
            )
            if not failed:
                return solution
            programme = self._programme(self.limits, share, aim, added := added + failed)
            solution = programme.solve(rounds=rounds)
        return None

    def _score_edges(self, scores: Floats, decision: Ints) -> list[float]:
        """A band reaches up to its edge. One edge parts those whom the base selects."""
        bands = int(np.clip(_MOST_VARIABLES // count_cells(self.axes), 20, _MOST_BANDS))
        chosen, others = scores[decision == cells.SELECTED], scores[decision != cells.SELECTED]
        # Each side gets its own quantiles, so that a small share of selected people has fine bands.
        edges = {
            edge for side in (chosen, others) if len(side) for edge in round_edges(side, bands // 2)
        }
        if len(chosen) and len(others) and (top := others.max()) < chosen.min():
            between = (float(f"{(top + chosen.min()) / 2:.{digits}g}") for digits in range(1, 18))
            if not any(top <= edge < chosen.min() for edge in edges):
                edges.add(next((edge for edge in between if top <= edge < chosen.min()), top))
        return sorted(edge for edge in edges if edge < scores.max())

    def _sampled(
        self, cell: Ints, band: Ints, selected: Bools, count: Floats, is_recent: Bools
    ) -> Entries:
        outcome, bands = self._people.outcome, len(self._edges) + 1
        is_known, sizes = outcome <= cells.POSITIVE, np.bincount(band, count, bands)
        rank = ((sizes.cumsum() - sizes / 2 + 0.5) / (sizes.sum() + 1))[band]
        chance = np.full(len(band), 0.5)
        # Of two changes, the one nearer the base's threshold is the smaller.
        gain = np.where(selected, 1.0, -1.0) + 0.1 * rank
        self._correct = selected * 1.0
        if self.has_outcomes:
            chance = self._smoothed(np.log(rank / (1 - rank)), count * is_known)
            # If the base gives everybody one decision, its upper half stands for the selected.
            upper = selected if np.ptp(selected * 1) else rank > 0.5
            gain, self._correct = 2 * chance - 1, np.where(is_known, outcome, chance)
            if aims_at_negatives(tally(upper * 1, outcome, weights=count)):
                gain, self._correct = -gain, 1 - self._correct
        return Entries(
            cell,
            band,
            (int(self._leader.max()) + 1, bands),
            count * is_recent,
            count * is_known,
            chance,
            np.where(is_known, outcome, chance),
            selected,
            gain,
            self._segments(count * is_recent),
        )

    def _segments(self, weight: Floats) -> list[Bools]:
        """Those, such as offices, that the rule tells apart."""
        places = (axis for axis in self.axes if axis.name in self._segmented and not axis.is_group)
        inside = (axis.places(self._people) == at for axis in places for at in range(axis.size))
        return [rows for rows in inside if weight @ rows >= 2 * FEWEST]

    def _smoothed(self, level: Floats, known: Floats) -> Floats:
        """Logistic regression on the score's level, bent in a few places, and on the labels."""
        columns = [level, *(np.maximum(level - knot, 0) for knot in (-2, -0.7, 0.7, 2))]
        for axis in dict.fromkeys([*self._groups, *self.axes]):
            places = axis.places(self._people)
            columns += [0.5 * (places == at) for at in range(axis.size - 1)]
            columns += [0.1 * level * (places == at) for at in range(axis.size - 1)]
        x, rows = np.column_stack(columns), known > 0
        intercept, slopes, _ = regress(x[rows], self._people.outcome[rows], known[rows])
        return probability(intercept + x @ slopes)

    def _programme(
        self, limits: list[Limit], share: float | None, aim: float, inner: Sequence[Demand] = ()
    ) -> Programme:
        aimed = [widened(limit, aim) for limit in limits]
        demands = [*self._demands.of(aimed, self._people, self._sample.weight), *inner]
        return Programme(
            self._sample, [each for each in demands if each.claim.can_fail()], share, min(aim, 1)
        )

    def merit(self, chances: Floats) -> float:
        """The share of decisions that are right or, without outcomes, unchanged."""
        right = self._correct
        return self._mean(chances * right + (1 - chances) * (1.0 - right))

    def _mean(self, values: Floats | Bools) -> float:
        return float(np.average(values, weights=self._sample.weight))

    def _steps(self, weights: Floats) -> Steps:
        thresholds, chances = [None, *self._edges], weights.cumsum().round(4).clip(0, 1)
        rises = np.flatnonzero(np.diff(chances[:-1], prepend=0) > 0)
        return [(thresholds[at], float(chances[at])) for at in rises]


def _has_outcomes(outcome: Ints, decision: Ints) -> bool:
    """Those of one decision alone do not say what the others would have been."""
    known = outcome <= cells.POSITIVE
    sides = [known & (decision == side) for side in np.unique(decision)]
    sides += [outcome == cells.POSITIVE, outcome == cells.NEGATIVE]
    return all(side.sum() >= 10 for side in sides)
