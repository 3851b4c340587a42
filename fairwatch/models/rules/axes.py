"""Choosing the columns that a rule reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.labels import fold
from fairwatch.domain.people import People
from fairwatch.models.rules.demands import MOST_GROUPS, large_labels
from fairwatch.models.rules.division import Axis, cells_of, count_cells, round_edges

MOST_CELLS = 1_000
_PEOPLE_A_CELL, _MOST_BLIND_CELLS = 150, 250
_BANDS, _LABELS = 6, 12
_TELLING = 0.002
"""A feature must explain this much more of who is in which group, beyond chance."""


def group_axes(workspace: Workspace, limits: Sequence[Limit], people: People) -> list[Axis]:
    """The groups under the limits. Small and excepted ones stay with the reference."""
    axes = []
    for name in workspace.plain_attributes:
        own = [
            limit
            for limit in limits
            for under in workspace.attributes_under(limit)
            if name in (under, *workspace.attributes[under].of)
        ]
        labels = [
            label
            for label in large_labels(workspace, people.groups[name], None, MOST_GROUPS)
            if label != workspace.attributes[name].reference
            and not all(workspace.excepts(limit, name, label) for limit in own)
        ]
        if labels:
            axes.append(Axis(name, tuple(sorted(labels)), is_group=True))
    return axes


def feature_axes(workspace: Workspace, groups: Sequence[Axis], people: People) -> list[Axis]:
    """For a blind rule: the features that go most with the groups, while their cells stay large."""
    most = min(len(people) // _PEOPLE_A_CELL, _MOST_BLIND_CELLS)
    people = people[:: len(people) // 200_000 + 1]
    members = [axis.places(people) == at for axis in groups for at in range(len(axis.labels))]
    options, chosen, explained = list(_features(workspace, people)), list[Axis](), 0.0

    def explains(axes: list[Axis]) -> float:
        cell = cells_of(axes, people)
        sizes, found = np.bincount(cell), 0.0
        for member in members:
            rate = member.mean()
            squares = (np.bincount(cell, member) - sizes * rate) ** 2 / np.maximum(sizes, 1)
            found += squares.sum() / max(rate * (1 - rate), 1e-9) - 2 * np.count_nonzero(sizes)
        return found / len(people)

    while options := [axis for axis in options if count_cells([*chosen, axis]) <= most]:
        gains = [explains([*chosen, axis]) for axis in options]
        if max(gains) < explained + _TELLING:
            break
        chosen.append(options.pop(int(np.argmax(gains))))
        explained = max(gains)
    return chosen


def require_room(axes: Sequence[Axis]) -> None:
    if count_cells(axes) > MOST_CELLS:
        raise FairwatchError(
            f"{', '.join(axis.name for axis in axes)} make {count_cells(axes):,} combinations, "
            f"past the limit of {MOST_CELLS:,}. Merge groups with [values]"
        )


def is_protected(workspace: Workspace, name: str) -> bool:
    columns = {fold(attribute.column) for attribute in workspace.attributes.values()}
    return name in workspace.attributes or fold(name) in columns


def _features(workspace: Workspace, people: People) -> Iterator[Axis]:
    for name, kind in workspace.features.items():
        if is_protected(workspace, name):
            continue
        if kind == "category":
            labels = large_labels(workspace, people.category(name), None, _LABELS)
            if len(labels) > 1:  # The commonest needs no name: it goes with all the others.
                yield Axis(name, tuple(sorted(labels[1:])))
        elif len(known := people.number(name)[~np.isnan(people.number(name))]):
            edges = sorted(-edge for edge in round_edges(-known, _BANDS))
            if edges := [
                edge for edge in edges if workspace.disclosure.allows((known < edge).sum())
            ]:
                yield Axis(name, edges=tuple(edges))
