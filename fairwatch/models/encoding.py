"""Features as numbers for trained models.

Every column is centred on the training data, so zeros stand for the average person. A value that
training did not see often enough is given zeros: it neither helps nor harms, and is never named.
"""

from typing import Self

import numpy as np
from msgspec import Struct

from fairwatch.config.schema import ColumnKind
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.labels import MISSING, fold, twins
from fairwatch.domain.people import Floats, Ints, People
from fairwatch.models.scorer import steps_from

MAX_LABELS = 200
MAX_DEVIATIONS = 20.0
"""A number further from the mean is taken to be this far, so that a typo cannot overflow."""
USUAL_DEVIATIONS = 3.0
LARGEST = 1e100
"""Squares of larger numbers could overflow."""


class Feature(Struct, frozen=True, omit_defaults=True):
    """A category is one column a label. A number is one, and a second if often missing."""

    name: str
    kind: ColumnKind
    shares: dict[str, float]
    """The labels that have a column, with their share of the training data."""
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def learn(cls, people: People, name: str, kind: ColumnKind, disclosure: Disclosure) -> Self:
        if kind == "category":
            column = people.category(name)
            counts = np.bincount(column.codes, minlength=len(column.labels))
            common = sorted(disclosure.largest(counts, MAX_LABELS))
            return cls(name, kind, {column.labels[i]: int(counts[i]) / len(people) for i in common})
        numbers = people.number(name)
        known = np.sort(numbers[~np.isnan(numbers)]).clip(-LARGEST, LARGEST)
        missing = len(numbers) - len(known)
        shares = {MISSING: missing / len(numbers)} if disclosure.allows(missing) else {}
        if not disclosure.allows(len(known)) or known[0] == known[-1]:
            return cls(name, kind, shares, deviation=0.0)
        return cls(name, kind, shares, float(known.mean()), float(known.std()))

    @property
    def width(self) -> int:
        return len(self.shares) + (self.kind == "number")

    def states(self, people: People) -> Ints:
        """For each person, a row of `state_columns`."""
        if self.kind == "number":
            return np.isnan(people.number(self.name)).view(np.int8)
        return people.category(self.name).lookup(self._positions(people))

    def lookup(self, people: People, table: Floats) -> Floats:
        """`table` has an entry for each state on its last axis. This has one for each person."""
        if self.kind == "number":
            return table.take(self.states(people), axis=-1)
        codes = people.category(self.name).codes
        return table.take(self._positions(people), axis=-1).take(codes, axis=-1)

    def _positions(self, people: People) -> list[int]:
        known = {label: i for i, label in enumerate(self.shares)}
        positions = {twin: i for label, i in known.items() for twin in twins(fold(label))} | known
        return [positions.get(key, len(known)) for key in people.category(self.name).labels]

    def state_columns(self) -> Floats:
        """The label columns in each state: each label and any other; or present and missing."""
        shares = np.array(list(self.shares.values()))
        if self.kind == "number":
            return np.array([-shares, 1 - shares])
        return np.vstack([np.eye(len(shares)) - shares, np.zeros(len(shares))])

    def standardised(self, people: People) -> Floats:
        """0 where missing, and throughout for a number that did not vary in training."""
        if not self.deviation:
            return np.zeros(len(people))
        with np.errstate(over="ignore"):
            numbers = (people.number(self.name) - self.mean) / self.deviation
        return np.where(np.isnan(numbers), 0.0, numbers.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS))

    def columns(self, people: People) -> Floats:
        """A number's own column comes last."""
        labels = self.state_columns()[self.states(people)]
        if self.kind == "category":
            return labels
        return np.column_stack([labels, self.standardised(people)])

    def alternatives(self, person: People) -> list[str] | list[float]:
        if self.kind == "category":
            return [label for label in self.shares if label != MISSING]
        reach = USUAL_DEVIATIONS * self.deviation
        steps = steps_from(float(person.number(self.name)[0]))
        return [step for step in steps if abs(step - self.mean) <= reach]


def by_feature(features: list[Feature], values: Floats) -> list[Floats]:
    """Split the last axis, which has an entry for each column."""
    return np.split(values, np.cumsum([feature.width for feature in features])[:-1], axis=-1)
