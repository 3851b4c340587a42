"""All the models that can score now, side by side."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.workspace import LONG_TERM
from fairwatch.domain.cells import SELECTED, UNCOVERED, UNSCORED, UNSELECTED
from fairwatch.domain.findings import Flip
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Categories, Ints, People, Scored
from fairwatch.models.explanation import Explanation, explain
from fairwatch.models.kinds.formula import FormulaScorer
from fairwatch.models.scorer import ScoreCache
from fairwatch.models.versions import usable_versions
from fairwatch.models.whatif import as_reference

TIERS = ("A", "B", "C", "unscored")
YOUNGEST_IN_C = 25


class ModelSet:
    def __init__(self, workspace: Workspace, versions: Sequence[Fitted]) -> None:
        self._workspace = workspace
        self._versions = usable_versions(workspace, versions)
        self.names = list(self._versions)
        """In the configuration's order. A trained model with no usable version is absent."""
        self.needs_id_hash = any(
            version.scorer.randomised for version in chain(*self._versions.values())
        )

    def score(self, people: People, names: Iterable[str] | None = None) -> dict[str, Scored]:
        """Each person is scored by the highest version whose training ended before their day."""
        cache = ScoreCache(people)
        return {name: self._score(cache, name) for name in (self.names if names is None else names)}

    def version_numbers(self, people: People, name: str) -> Ints:
        """The version that scores each person: 0 for none, and for formulas and columns."""
        numbers = np.array([0, *(version.number or 0 for version in self._versions[name])])
        return numbers.take(self._positions(people, name) + 1)

    def _positions(self, people: People, name: str) -> Ints:
        positions = np.full(len(people), -1, np.int16)
        for position, version in enumerate(self._versions[name]):
            positions[people.day > np.datetime64(version.until)] = position
        return positions

    def _score(self, cache: ScoreCache, name: str) -> Scored:
        size, first = len(cache.people), self._versions[name][0]
        if first.number is None:
            return cache.scored(first.scorer)
        positions = self._positions(cache.people, name)
        score, decision = np.full(size, np.nan), np.full(size, UNCOVERED, np.int8)
        texts, codes = [""], np.zeros(size, np.int32)
        for position, version in enumerate(self._versions[name]):
            rows = positions == position
            if rows.all():
                return cache.scored(version.scorer)
            if rows.any():
                scored = cache.scored(version.scorer)
                np.copyto(score, scored.score, where=rows)
                np.copyto(decision, scored.decision, where=rows)
                if scored.reason:
                    np.copyto(codes, scored.reason.codes + len(texts), where=rows)
                    texts += scored.reason.labels
        return Scored(score, decision, Categories.of(texts, codes) if texts[1:] else None)

    def tiers(self, people: People, scored: dict[str, Scored]) -> Categories | None:
        """Groups A, B and C, or None without `[tiers]` or while its model is waiting.

        Someone is "unscored" only if a missing score or age leaves their group open.
        """
        workspace, tiers = self._workspace, self._workspace.config.tiers
        if not tiers or tiers.model not in self._versions:
            return None
        cache = ScoreCache(people)
        decision = (scored.get(tiers.model) or self._score(cache, tiers.model)).decision
        if tiers.column:
            long_term = people.number(tiers.column)
        else:
            formula = FormulaScorer(workspace, workspace.formulas[LONG_TERM], tiers.below)
            long_term = cache.scored(formula).score
        age, rest = people.number("age"), decision == UNSELECTED
        groups = [
            decision == SELECTED,
            rest & ((age < YOUNGEST_IN_C) | (long_term >= tiers.below)),
            rest & (age >= YOUNGEST_IN_C) & (long_term < tiers.below),
        ]
        return Categories(np.select(groups, [0, 1, 2], 3).astype(np.int32), TIERS)

    def explain(self, person: People) -> list[Explanation]:
        """`person` holds one row."""
        explanations = []
        for name, versions in self._versions.items():
            position = self._positions(person, name).item()
            version = versions[position] if position >= 0 else None
            explanations.append(explain(self._workspace, name, version, person))
        return explanations

    def flips(self, people: People, attribute: str) -> list[Flip]:
        """For a plain attribute. Models that rest on another system's column are left out."""
        spec, group = self._workspace.attributes[attribute], people.groups[attribute]
        others = ~group.holds(spec.reference)
        people, group = people[others], group[others]
        names = [
            name
            for name, versions in self._versions.items()
            if not any(version.scorer.external for version in versions)
        ]
        before = self.score(people, names)
        after = self.score(as_reference(self._workspace, people, spec), names)
        flips = []
        for name in names:
            old, new = before[name].decision, after[name].decision
            both = (old < UNSCORED) & (new < UNSCORED)
            counts = [
                np.bincount(group.codes[rows], minlength=len(group.labels)).tolist()
                for rows in (both, both & (new > old), both & (new < old))
            ]
            flips += [
                Flip(name, attribute, label, size, gain, lose)
                for label, size, gain, lose in zip(group.labels, *counts, strict=True)
                if size
            ]
        return flips


def apply(workspace: Workspace, versions: Sequence[Fitted], people: People) -> dict[str, Scored]:
    """Every model's newest version on `people`, whatever their dates: for a held-out split."""
    cache = ScoreCache(people)
    usable = usable_versions(workspace, versions)
    return {name: cache.scored(versions[-1].scorer) for name, versions in usable.items()}
