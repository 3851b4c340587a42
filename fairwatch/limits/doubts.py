"""Counts that cannot give an all-clear, however small their gap.

They make no verdict "within", end no watch and resolve no breach.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairwatch.config.schema import Limit
from fairwatch.counts.chance import differs
from fairwatch.counts.direction import in_ratio_order
from fairwatch.counts.history import History
from fairwatch.counts.impact import best_treated
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.claim import claims_of
from fairwatch.domain.labels import MISSING
from fairwatch.domain.metrics import Rate
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.verdict import Grounds
from fairwatch.limits.bounds import ROUNDING, Bounds, widened
from fairwatch.limits.scope import Scope

UNEVENLY_SCORED = 0.1
"""Where the shares of unscored people are this far apart, the scored are not like for like."""
MANY_UNGROUPED = 0.1
"""Fewer people without a known group raise no doubt."""
_NARROWER = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01)

_Extremes = tuple[Floats, Floats]
"""The lowest and the highest that a rate could be."""


class Doubts:
    """About one scope, for counts that end in [group, cell], on a day or an array of them."""

    def __init__(self, history: History, scope: Scope, counts: Counts, on: Any) -> None:
        self._scope, (_model, attribute, group) = scope, scope.about
        self._everyone, self._ours = counts.sum(axis=-2), counts[..., group, :]
        self._sides = (
            [self._ours, counts[..., 0, :]] if scope.metric.is_comparison else [self._ours]
        )
        if scope.metric.form == "impact" and (selection := history.workspace.selection):
            eligible = history.may_be_benchmark(attribute, on, scope.limits)
            best = best_treated(counts, eligible, selection, but=group)[..., None, None]
            theirs = np.take_along_axis(counts, best, axis=-2)[..., 0, :]
            self._sides = list(in_ratio_order(selection, self._ours, theirs))
        labels = history.groups[attribute]
        is_missing = np.array([MISSING in label for label in labels])
        is_hiding = (
            is_missing
            & ~is_missing[group]
            & ~history.workspace.left_out(scope.limits, attribute, labels, on)
        )
        self._ungrouped = (counts * is_hiding[..., None]).sum(axis=-2)

    def all(self) -> dict[Grounds, Bools]:
        return {
            "unscored": self.are_unevenly_scored(),
            "uncrossable": self.cannot_cross(self._scope),
            "ungrouped": self.may_hide_a_breach(),
        }

    def any(self) -> Bools:
        return np.any(list(self.all().values()), axis=0)

    def are_unevenly_scored(self) -> Bools:
        has_reference = self._scope.metric.has_reference
        sides = self._sides if has_reference else [self._ours, self._everyone - self._ours]
        ours, theirs = ((count(side, cells.NOT_SCORED), count(side, cells.ALL)) for side in sides)
        return (np.abs(share(*ours) - share(*theirs)) >= UNEVENLY_SCORED) & differs(*ours, *theirs)

    def cannot_cross(self, limit: Bounds) -> Bools:
        """Whether the limit would hold whoever had got which decision, with the same totals."""
        metric = self._scope.metric
        if not metric.is_comparison or metric.name == "cdd":  # That is no gap between two rates.
            return np.zeros(self._ours.shape[:-1], bool)

        def extremes(side: Counts, rate: Rate) -> _Extremes:
            hits, people = count(self._everyone, rate.hits), count(side, rate.among)
            others = count(self._everyone, rate.among) - people
            return share(np.maximum(hits - others, 0), people), share(
                np.minimum(hits, people), people
            )

        ranges = [extremes(side, rate) for side in self._sides for rate in metric.rates]
        return self._excess(limit, ranges) <= ROUNDING

    def narrower(self) -> list[Limit | None]:
        """For each: the widest of a few narrower limits that could be crossed."""
        own = Limit(self._scope.metric.name, min=self._scope.low, max=self._scope.high)
        limits = [widened(own, times) for times in _NARROWER]
        can_cross = np.array([~self.cannot_cross(limit) for limit in limits]).T
        return [limits[row.argmax()] if row.any() else None for row in can_cross]

    def may_hide_a_breach(self) -> Bools:
        """Whether the people without a known group are many, and could put it outside the limit."""
        metric, ungrouped = self._scope.metric, self._ungrouped
        part = share(count(ungrouped, metric.among), count(self._everyone, metric.among))
        if not metric.is_daily:
            return part >= MANY_UNGROUPED

        def extremes(side: Counts, rate: Rate) -> _Extremes:
            hits, people = count(side, rate.hits), count(side, rate.among)
            more = count(ungrouped, rate.hits)
            misses = count(ungrouped, rate.among) - more
            return share(hits, people + misses), share(hits + more, people + more)

        ranges = [extremes(side, rate) for side in self._sides for rate in metric.rates]
        return (part >= MANY_UNGROUPED) & (self._excess(self._scope, ranges) > ROUNDING)

    def _excess(self, limit: Bounds, ranges: Sequence[_Extremes]) -> Floats:
        """How far past the limit these rates could take it at worst. NaN if one has nobody."""
        by_claim = [
            sum(
                weight * (highest if weight > 0 else lowest)
                for weight, (lowest, highest) in zip(claim.weights, ranges, strict=True)
            )
            - claim.bound
            for claim in claims_of(self._scope.metric, limit.low, limit.high)
        ]
        return np.max(by_claim, axis=0)
