"""Registrations in memory, column by column: what models score and what is folded into counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.labels import fold
from fairwatch.domain.periods import DateRange

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Days = NDArray[np.datetime64]


@dataclass(frozen=True)
class Categories:
    """A column of labels: row i holds `labels[codes[i]]`.

    Labels are folded keys, distinct and sorted. `MISSING` is a label like any other, and a label
    may have no rows.
    """

    codes: Ints
    labels: tuple[str, ...]

    @classmethod
    def of(cls, labels: Sequence[str], codes: Ints | None = None) -> Self:
        """From one label a row or, with `codes`, from labels that may repeat and be unsorted."""
        distinct = sorted(set(labels))
        position = {label: i for i, label in enumerate(distinct)}
        recode = np.array([position[label] for label in labels], dtype=np.int32)
        return cls(recode if codes is None else recode.take(codes), tuple(distinct))

    def __getitem__(self, rows: Ints | Bools | slice) -> "Categories":
        return Categories(self.codes[rows], self.labels)

    def holds(self, label: str) -> Bools:
        return self.codes == (self.labels.index(label) if label in self.labels else -1)

    def lookup(self, values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
        """For each row, the entry of `values` that stands at its label's position."""
        return np.asarray(values).take(self.codes)


def among_days(days: Days, ranges: Iterable[DateRange]) -> Bools:
    found = np.zeros(days.shape, bool)
    for first, last in ranges:
        found |= (days >= np.datetime64(first)) & (days <= np.datetime64(last))
    return found


def crossed(columns: Sequence[Categories]) -> Categories:
    """The combinations that occur, labelled "a & b"."""
    both = columns[0]
    for column in columns[1:]:
        width = len(column.labels)
        pairs, codes = distinct(
            both.codes * np.int64(width) + column.codes, len(both.labels) * width
        )
        labels = [f"{both.labels[p // width]} & {column.labels[p % width]}" for p in pairs.tolist()]
        both = Categories.of(labels, codes)
    return both


def distinct(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """`np.unique(keys, return_inverse=True)` for keys in `range(size)`, mostly without a sort."""
    if size > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(size, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1).take(keys)


def rank_among(values: Floats, edges: Sequence[float]) -> Ints:
    """How many of a few edges each value has reached. Several times faster than a binary search."""
    codes = np.zeros(len(values), np.uint8)
    for edge in edges:
        codes += (values >= edge).view(np.uint8)
    return codes


@dataclass(frozen=True)
class People:
    """Registrations without their ids. `categories` and `numbers` are keyed by folded name."""

    day: Days
    outcome: Ints
    """One of `cells.NEGATIVE`, `POSITIVE`, `UNKNOWN` (due, but absent) and `WAITING` (not due)."""
    categories: dict[str, Categories] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)
    """NaN where missing."""
    groups: dict[str, Categories] = field(default_factory=dict)
    """Each person's group, by the attribute's name in the configuration."""
    id_hash: NDArray[np.uint64] | None = None
    """A stable hash of the id. It is costly, so it is read only for work that calls `draw`."""
    person_hash: NDArray[np.uint64] | None = None
    """The same of the person, where one may register several times."""

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: Ints | Bools | slice) -> "People":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)  # Once, instead of once for each column.
        return People(
            self.day[rows],
            self.outcome[rows],
            {name: column[rows] for name, column in self.categories.items()},
            {name: column[rows] for name, column in self.numbers.items()},
            {name: column[rows] for name, column in self.groups.items()},
            *(
                None if hashes is None else hashes[rows]
                for hashes in (self.id_hash, self.person_hash)
            ),
        )

    def observed(self) -> Ints:
        """The true outcomes as if they were decisions: selected if positive, unscored if absent."""
        return np.minimum(self.outcome, UNSCORED)

    def category(self, name: str) -> Categories:
        return self.categories[fold(name)]

    def group_or_category(self, name: str) -> Categories:
        """Where the configuration names a column, a `[groups]` table serves too."""
        return self.groups[name] if name in self.groups else self.category(name)

    def number(self, name: str) -> Floats:
        return self.numbers[fold(name)]

    def once_each(self) -> "People":
        """One registration of each person, chosen by its id."""
        if self.person_hash is None or self.id_hash is None:
            return self
        order = np.argsort(self.id_hash)
        return self[order[np.unique(self.person_hash[order], return_index=True)[1]]]

    def repeats(self) -> float:
        """By how much a rate's variance grows if each person's registrations are alike."""
        if self.person_hash is None or not len(self):
            return 1.0
        return float((np.unique(self.person_hash, return_counts=True)[1] ** 2).sum() / len(self))

    def draw(self, seed: int, purpose: str, *, by_person: bool = False) -> Floats:
        """A number in [0, 1) for each row, from its id or person, the seed and the purpose."""
        hashes = self.person_hash if by_person and self.person_hash is not None else self.id_hash
        assert hashes is not None
        salt = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
        mixed = hashes ^ salt
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        return (mixed >> np.uint64(11)) / 2.0**53


def as_written(column: str) -> str:
    """The key in `People.categories` of a column's folded texts, before `[values]` maps them."""
    return f"@text:{fold(column)}"


def together(a: People, b: People) -> People:
    def both(x: Categories, y: Categories) -> Categories:
        return Categories.of(x.labels + y.labels, np.concat([x.codes, y.codes + len(x.labels)]))

    return People(
        np.concat([a.day, b.day]),
        np.concat([a.outcome, b.outcome]),
        {name: both(column, b.categories[name]) for name, column in a.categories.items()},
        {name: np.concat([column, b.numbers[name]]) for name, column in a.numbers.items()},
        {name: both(column, b.groups[name]) for name, column in a.groups.items()},
        *(
            None if x is None or y is None else np.concat([x, y])
            for x, y in ((a.id_hash, b.id_hash), (a.person_hash, b.person_hash))
        ),
    )


@dataclass(frozen=True)
class Scored:
    """One model's verdict on some people, row for row."""

    score: Floats
    """NaN where there is none: the person is unscored, or the model gives decisions only."""
    decision: Ints
    """One of `cells.UNSELECTED`, `SELECTED`, `UNSCORED` and `UNCOVERED`."""
    reason: Categories | None = None
    """Why a person is unscored; "" for the others. It names columns, never a person's values."""
    ranking: Floats | None = None
    """The score with its sign turned, where low scores predict the positive outcome."""
    by_lot: Bools | None = None
    """Whom a lot decides. None is nobody."""

    def __getitem__(self, rows: Ints | Bools) -> "Scored":
        ranking, by_lot = self.ranking, self.by_lot
        return Scored(
            self.score[rows],
            self.decision[rows],
            self.reason and self.reason[rows],
            None if ranking is None else ranking[rows],
            None if by_lot is None else by_lot[rows],
        )

    @property
    def rank_by(self) -> Floats:
        return self.score if self.ranking is None else self.ranking
