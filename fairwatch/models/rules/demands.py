"""What the limits ask of a rule, as claims about the rates of some of the people."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.counts.batch import as_one_batch, counted
from fairwatch.counts.names import Names
from fairwatch.domain.claim import Claim, claims_of
from fairwatch.domain.labels import EVERYONE, fold
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Bools, Categories, Floats, Ints, People, Scored
from fairwatch.limits.in_force import on_trial
from fairwatch.limits.judge import judge
from fairwatch.limits.scope import scopes_of

FEWEST = 30
"""A smaller group's rates are too uncertain to steer by. It gets the reference's thresholds."""
MOST_GROUPS, MOST_SEGMENTS = 30, 10
_CLEARLY = 3.0
"""Standard errors past a limit, from which a segment gets thresholds of its own."""
_BASE = "base"
FEWEST_INSIDE, MOST_INSIDE = 100, 8
"""Gaps inside a group are kept between its largest parts."""


class Demand(NamedTuple):
    metric: Metric
    claim: Claim
    sides: tuple[Bools, ...]
    """In the order of the claim's rates."""
    is_inner: bool = False
    """It is about a gap inside one group, which may stay as wide as the base has it."""


def large_labels(
    workspace: Workspace, column: Categories, weights: Floats | None, most: int
) -> list[str]:
    sizes = np.bincount(column.codes, weights, len(column.labels))
    return [
        column.labels[at] for at in workspace.disclosure.largest(sizes, most) if sizes[at] >= FEWEST
    ]


class Demands:
    """For the people whom a rule is fitted on, with its base's decisions."""

    def __init__(
        self, workspace: Workspace, limits: list[Limit], people: People, decision: Ints
    ) -> None:
        scored = {_BASE: Scored(np.full(len(people), np.nan), decision)}
        names = Names(workspace, [])
        self._history = counted(names, workspace, *as_one_batch(people), scored, limits)
        self.segments: dict[str, list[str]] = {}
        """By column: those in which the judge finds the base outside a limit, the worst first."""
        verdicts = judge(self._history, on_trial(limits, _BASE))
        self.attributes = {v.attribute for v in verdicts if v.standing == "watch"}
        """Those for which it finds that anywhere."""
        for verdict in sorted(verdicts, key=lambda verdict: -verdict.errors_outside):
            is_clear = verdict.standing == "watch" and verdict.errors_outside >= _CLEARLY
            if verdict.by and is_clear and verdict.smallest >= FEWEST:
                worse = self.segments.get(verdict.by, [])
                self.segments[verdict.by] = list(dict.fromkeys([*worse, fold(verdict.segment)]))[
                    :MOST_SEGMENTS
                ]

    def of(self, limits: list[Limit], people: People, weights: Floats) -> Iterator[Demand]:
        """Of everybody, and inside those `segments`. Each row stands for `weights` persons."""
        history = self._history
        for scope in scopes_of(history, on_trial(limits, _BASE)):
            metric, attribute, grid = scope.metric, scope.about.attribute, history.grid(scope.by)
            groups = people.groups.get(attribute) or Categories.of(
                [EVERYONE], np.zeros(len(people), int)
            )
            for label in self.segments.get(scope.by, ()) if scope.by else [""]:
                at = grid.labels.index(label)
                inside = people.group_or_category(scope.by).holds(label) if scope.by else True
                large = large_labels(history.workspace, groups, weights * inside, MOST_GROUPS)
                pairs = scope.pairs(history, history.as_of, grid.people(attribute)[at])
                for pair in pairs if scope.segments[at] else ():
                    labels = [
                        history.groups[attribute][group]
                        for group in pair[: 1 + metric.is_comparison]
                    ]
                    if set(labels) <= set(large):
                        sides = tuple(groups.holds(each) & inside for each in labels)
                        yield from (
                            Demand(metric, claim, sides)
                            for claim in claims_of(metric, scope.low, scope.high)
                        )

    def inside_groups(
        self, limits: list[Limit], people: People, weights: Floats
    ) -> Iterator[Demand]:
        """The comparisons of everybody once more, inside each group of another attribute.

        Otherwise a rule could close the gap for foreigners by sparing only the men among them.
        """
        workspace = self._history.workspace
        parts = [
            people.groups[name].holds(label)
            for name in workspace.plain_attributes
            for label in large_labels(workspace, people.groups[name], weights, MOST_INSIDE)
        ]
        undivided = [structs.replace(limit, by=None) for limit in limits]
        for demand, part in product(self.of(undivided, people, weights), parts):
            sides = tuple(side & part for side in demand.sides)
            is_large = all(weights @ side >= FEWEST_INSIDE for side in sides)
            if is_large and sides[1:] and not np.array_equal(sides, demand.sides):
                yield demand._replace(sides=sides, is_inner=True)
