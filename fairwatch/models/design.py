"""Training rows as a matrix of distinct, weighted profiles."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairwatch.domain.cells import POSITIVE
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Floats, Ints, People
from fairwatch.models.encoding import Feature
from fairwatch.models.kind import Learner, ProtectingLearner, ProtectingPostProcessor, TrainingData

FEWEST_IN_A_FURTHER_GROUP, MOST_GROUPS = 100, 20
"""Balancing a smaller group's noise would cost everybody else accuracy."""
MAX_CELLS = 16_000_000
"""The largest matrix to fit on: 128 MB. Beyond it, a sample is taken."""


@dataclass(frozen=True)
class Sides:
    """The groups that a mitigation balances."""

    labels: tuple[str, ...]
    """The reference, and then the others from the largest down."""
    side: Ints
    """For each person: a position in `labels`, or the one after the last."""

    @classmethod
    def of(cls, data: TrainingData, model: ProtectingLearner | ProtectingPostProcessor) -> Self:
        """The first two must be large enough to name, and hold both outcomes."""
        workspace = data.workspace
        attribute, groups = workspace.attributes[model.protect], data.people.groups[model.protect]
        counts = np.bincount(
            groups.codes * 2 + data.people.outcome, minlength=2 * len(groups.labels)
        )
        sizes = dict(zip(groups.labels, counts.reshape(-1, 2).tolist(), strict=True))
        disclosure, smallest = workspace.disclosure, workspace.disclosure.min_size
        if model.group is not None:
            others = [workspace.label(attribute.column, model.group)]
        else:
            others = [label for label in sizes if label not in (attribute.reference, MISSING)]
            others.sort(key=lambda label: -sum(sizes[label]))
            if not (others and disclosure.allows(sum(sizes[others[0]]))):
                raise FairwatchError(
                    f"{model.protect} has no group of {smallest} or more people to balance with "
                    f'"{attribute.reference}"'
                )
        if others[0] == attribute.reference:
            raise FairwatchError(f'its group "{others[0]}" is the reference of {model.protect}')
        for label in (attribute.reference, others[0]):
            if not disclosure.allows(sum(sizes.get(label, ()))):
                raise FairwatchError(f'{model.protect} "{label}" has fewer than {smallest} people')
            if not min(sizes[label]):
                raise FairwatchError(f'everyone of {model.protect} "{label}" has the same outcome')
        further = [
            label
            for label in others[1:MOST_GROUPS]
            if sum(sizes[label]) >= FEWEST_IN_A_FURTHER_GROUP
            and disclosure.allows(min(sizes[label]))
        ]
        labels = (attribute.reference, others[0], *further)
        sides = [labels.index(label) if label in labels else len(labels) for label in groups.labels]
        return cls(labels, groups.lookup(sides))


@dataclass(frozen=True)
class Design:
    """Row i stands for `count[i]` people with the same features, outcome and side."""

    features: list[Feature]
    x: Floats
    y: Ints
    side: Ints
    count: Floats

    @classmethod
    def of(
        cls,
        data: TrainingData,
        model: Learner,
        sides: Sides | None = None,
        max_rows: int = MAX_CELLS,
    ) -> Self:
        people, disclosure = data.people, data.workspace.disclosure
        features = [
            Feature.learn(people, name, kind, disclosure)
            for name, kind in model.feature_kinds(data.workspace).items()
        ]
        width = sum(feature.width for feature in features)
        if not width:
            smallest = disclosure.min_size
            raise FairwatchError(f"no feature has a value that {smallest} or more people share")
        side = sides.side if sides else np.zeros(len(people), int)
        keys = [people.outcome, side, *(_key(feature, people) for feature in features)]
        rows, count = distinct_profiles(keys, min(max_rows, MAX_CELLS // width))
        profiles = people[rows]
        x = np.hstack([feature.columns(profiles) for feature in features])
        return cls(features, x, (profiles.outcome == POSITIVE).astype(int), side[rows], count)

    def balanced(self) -> Floats:
        """Weights under which both outcomes count equally. They add up to the number of people."""
        totals = np.bincount(self.y, self.count, minlength=2)
        return self.count * self.count.sum() / (2 * totals[self.y])


def distinct_profiles(keys: list[Ints], max_rows: int) -> tuple[Ints, Floats]:
    """A row for each distinct combination of the non-negative `keys`, and how many share it.

    If there are more than `max_rows`, only the first people count. As people are in the order of
    their id hashes, that is a sample. The first two keys, outcome and side, keep every combination.
    """
    combined: Ints = np.zeros(len(keys[0]), np.int64)
    span = 1
    for key in keys:
        size = int(key.max()) + 1
        if span * size >= 2**62:
            combined, span = ranks(combined), len(combined)
        combined, span = combined * size + key, span * size
    _, rows, count = np.unique(combined, return_index=True, return_counts=True)
    if len(rows) <= max_rows:
        return rows, count.astype(float)
    sampled = np.arange(len(combined)) < np.partition(rows, max_rows)[max_rows]
    sampled[np.unique(keys[0] * (int(keys[1].max()) + 1) + keys[1], return_index=True)[1]] = True
    _, rows, count = np.unique(combined[sampled], return_index=True, return_counts=True)
    return np.flatnonzero(sampled)[rows], count.astype(float)


def ranks(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _key(feature: Feature, people: People) -> Ints:
    if feature.kind == "number":
        return ranks(people.number(feature.name))
    return feature.states(people)
