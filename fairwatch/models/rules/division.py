"""How a rule divides people: into cells by a few columns, and into bands by their score."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np
from msgspec import Struct

from fairwatch.domain.labels import fold, twins
from fairwatch.domain.people import Floats, Ints, People, rank_among


class Axis(Struct, frozen=True, omit_defaults=True):
    """One column that a rule reads. Its last place holds all other labels, or missing numbers."""

    name: str
    labels: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    """Of a number. Each begins a band."""
    is_group: bool = False

    @property
    def size(self) -> int:
        return len(self.edges) + 2 if self.edges else len(self.labels) + 1

    def places(self, people: People) -> Ints:
        if self.edges:
            numbers = people.number(self.name)
            return np.where(np.isnan(numbers), self.size - 1, rank_among(numbers, self.edges))
        column = people.groups[self.name] if self.is_group else people.category(self.name)
        known = {label: at for at, label in enumerate(self.labels)}
        known = {twin: at for label, at in known.items() for twin in twins(fold(label))} | known
        return column.lookup([known.get(label, self.size - 1) for label in column.labels])

    def ends(self, place: int) -> tuple[float | None, float | None]:
        """Of a number's band: from the first, to under the second."""
        edges = [None, *self.edges, None]
        return edges[place], edges[place + 1]


def cells_of(axes: Sequence[Axis], people: People) -> Ints:
    cells = np.zeros(len(people), np.intp)
    for axis in axes:
        cells = cells * axis.size + axis.places(people)
    return cells


def all_cells(axes: Sequence[Axis]) -> list[tuple[int, ...]]:
    """Each cell's place on each axis."""
    return list(product(*(range(axis.size) for axis in axes)))


def count_cells(axes: Sequence[Axis]) -> int:
    return prod(axis.size for axis in axes)


def leaders(axes: Sequence[Axis], sizes: Floats, fewest: int) -> Ints:
    """For each cell, the one whose thresholds it takes.

    A small cell follows the largest that shares its rarest label, so no threshold rests on a few.
    """
    places, leader = np.array(all_cells(axes), int).reshape(len(sizes), -1), np.arange(len(sizes))
    totals = [np.bincount(column, sizes) for column in places.T]
    for cell in np.flatnonzero(sizes < fewest):
        held = [
            (total[at], i) for i, (total, at) in enumerate(zip(totals, places[cell], strict=True))
        ]
        axis = min((each for each in held if each[0] >= fewest), default=(0, None))[1]
        alike = True if axis is None else places[:, axis] == places[cell, axis]
        leader[cell] = (sizes * alike).argmax()
    while (leader[leader] != leader).any():
        leader = leader[leader]
    return leader


def round_edges(values: Floats, most: int) -> list[float]:
    """Quantiles, each rounded up a little: easier to read, and not any one person's value."""
    edges = np.unique(np.quantile(values, np.arange(1, most) / most, method="lower"))
    edges = edges[np.diff(edges, append=np.inf) > 1e-9 * np.abs(edges)]  # Equal, but for noise.
    if len(edges) < 2:
        return edges.tolist()
    gaps = np.diff(edges)
    scale = 10.0 ** -np.floor(
        np.log10(np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) / 2)
    )
    rounded = [float(f"{edge:.12g}") for edge in np.ceil(edges * scale - 1e-6) / scale]
    return np.unique(np.maximum(rounded, edges)).tolist()
