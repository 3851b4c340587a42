"""What the limits ask of a rule, as claims about the rates of some of the people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.domain import cells
from fairwatch.domain.claim import Claim, claims_of
from fairwatch.domain.labels import MISSING
from fairwatch.domain.metrics import METRICS, SMALLEST_BENCHMARK, Metric
from fairwatch.domain.people import Bools, Categories, Floats, Ints, People

FEWEST = 30
"""A smaller group's rates are too uncertain to steer by. It gets the reference's thresholds."""
MOST_GROUPS, MOST_SEGMENTS = 30, 10
_CLEARLY = 3.0
"""Standard errors past a limit, from which a segment gets thresholds of its own."""


class Demand(NamedTuple):
    limit: int
    """Its position among the limits."""
    metric: Metric
    claim: Claim
    sides: tuple[Bools, ...]


def limits_of(workspace: Workspace, models: Sequence[str]) -> list[Limit]:
    """Those that will last, and that cover these models or the ones in use."""
    own = [x for x in workspace.config.limits if not x.models or set(x.models) & set(models)]
    last = max((limit.days[1] for limit in own), default=None)
    return [limit for limit in own if limit.days[1] == last]


def widened(limit: Limit, times: float) -> Limit:
    """So many times as far from parity. A rate has no parity, and stays."""
    metric = METRICS[limit.metric]
    if metric.parity is None:
        return limit
    low, high = (
        None
        if end is None
        else float(np.clip(metric.parity + times * (end - metric.parity), *metric.bounds))
        for end in (limit.low, limit.high)
    )
    return structs.replace(limit, within=None, min=low, max=high)


def large_labels(
    workspace: Workspace, column: Categories, weights: Floats | None, most: int
) -> list[str]:
    sizes = np.bincount(column.codes, weights, len(column.labels))
    return [
        column.labels[at] for at in workspace.disclosure.largest(sizes, most) if sizes[at] >= FEWEST
    ]


def demands_of(
    workspace: Workspace,
    limits: Sequence[Limit],
    people: People,
    weights: Floats,
    segments: dict[str, list[str]],
) -> Iterator[Demand]:
    """Of everybody, and inside these segments. Each of `people` stands for `weights` persons."""
    for number, limit in enumerate(limits):
        metric, places = METRICS[limit.metric], [np.ones(len(people), bool)]
        if limit.by:
            places += map(people.group_or_category(limit.by).holds, segments.get(limit.by, ()))
        for inside in places:
            for sides in _sides(workspace, limit, people, weights * inside):
                for claim in claims_of(metric, limit.low, limit.high):
                    yield Demand(number, metric, claim, tuple(side & inside for side in sides))


def failing_segments(
    workspace: Workspace, limits: Sequence[Limit], people: People, decision: Ints
) -> dict[str, list[str]]:
    """By column: those in which these decisions are clearly outside a limit, the worst first."""
    worst: dict[str, Floats] = {}
    cell = decision * 4 + people.outcome
    for limit in limits:
        if not limit.by:
            continue
        metric, column = METRICS[limit.metric], people.group_or_category(limit.by)
        size = len(column.labels)
        for sides in _sides(workspace, limit, people, np.ones(len(people))):
            hits, among = (
                np.array(
                    [
                        np.bincount(
                            column.codes[side & np.isin(cell, getattr(rate, which))], minlength=size
                        )
                        for side in sides
                        for rate in metric.rates
                    ]
                )
                for which in ("hits", "among")
            )
            rates = (hits + 1) / (among + 2)
            for claim in claims_of(metric, limit.low, limit.high):
                error = np.sqrt(claim.weights**2 @ (rates * (1 - rates) / (among + 2)))
                excess = (claim.weights @ rates - claim.bound) / error
                excess *= among.min(axis=0) >= max(FEWEST, workspace.disclosure.min_size)
                worst[limit.by] = np.maximum(worst.get(limit.by, 0), excess)
    return {
        by: [
            people.group_or_category(by).labels[at]
            for at in np.argsort(-excess)[:MOST_SEGMENTS]
            if excess[at] >= _CLEARLY
        ]
        for by, excess in worst.items()
    }


def _sides(
    workspace: Workspace, limit: Limit, people: People, weights: Floats
) -> Iterator[tuple[Bools, ...]]:
    """In the order of a claim's rates."""
    metric = METRICS[limit.metric]
    if not metric.is_comparison and not limit.groups:
        yield (np.ones(len(people), bool),)
    for name in workspace.attributes_under(limit):
        column, reference = people.groups[name], workspace.attributes[name].reference
        members = {
            g: column.holds(g) for g in large_labels(workspace, column, weights, MOST_GROUPS)
        }
        for group, ours in members.items():
            if workspace.excepts(limit, name, group):
                continue
            if not metric.is_comparison:
                yield (ours,)
            elif metric.has_reference:
                if group != reference and reference in members:
                    yield ours, members[reference]
            else:
                for other, theirs in members.items():
                    is_large = weights[theirs].sum() >= SMALLEST_BENCHMARK * weights.sum()
                    if other != group and MISSING not in other and is_large:
                        yield (ours, theirs) if workspace.selection == "benefit" else (theirs, ours)


def in_rate(which: cells.Cells, selected: Floats | float, positive: Floats) -> Floats:
    """The chance of being in these cells, from those of selection and of a positive outcome."""
    chances = {
        cells.TP[0]: selected * positive,
        cells.FP[0]: selected * (1 - positive),
        cells.FN[0]: (1 - selected) * positive,
        cells.TN[0]: (1 - selected) * (1 - positive),
    }
    return sum((chance for cell, chance in chances.items() if cell in which), 0 * positive)
