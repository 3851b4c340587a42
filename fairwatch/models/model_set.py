"""All the models that can score now, side by side."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.workspace import LONG_TERM
from fairwatch.domain.cells import SELECTED, UNSCORED, UNSELECTED
from fairwatch.domain.findings import Flip
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Categories, Days, Ints, People, Scored
from fairwatch.models.eras import Era, eras_of, rules_of
from fairwatch.models.explanation import Explanation, explain
from fairwatch.models.kinds.formula import FormulaScorer
from fairwatch.models.scorer import ScoreCache, Scorer
from fairwatch.models.versions import usable_versions
from fairwatch.models.whatif import as_reference

TIERS = ("A", "B", "C", "unscored")
YOUNGEST_IN_C = 25


class ModelSet:
    def __init__(
        self, workspace: Workspace, versions: Sequence[Fitted], as_of: date = date.max
    ) -> None:
        self._workspace = workspace
        self._eras = eras_of(workspace, versions)
        self._firsts = np.array([era.days[0] for era in self._eras], "datetime64[D]")
        usable = usable_versions(workspace, versions)
        self.untrained = [name for name in workspace.config.models if name not in usable]
        self.rules = {
            name: rules_of(self._eras, name)
            for name, timeline in workspace.timelines.items()
            if name in usable and timeline.days[0] <= as_of
        }
        self.names = list(self.rules)
        """In the configuration's order, without those that are untrained or have yet to begin."""
        self.needs_id_hash = any(
            v.scorer.randomised for each in usable.values() for v in each if v.base
        )

    def score(self, people: People, names: Iterable[str] | None = None) -> dict[str, Scored]:
        """Each person is scored by what was in force on the day that they registered."""
        parts = [(era, rows, ScoreCache(people[rows])) for era, rows in self._by_era(people)]
        return {
            name: _assembled(
                len(people), [(rows, era.score(cache, name)) for era, rows, cache in parts]
            )
            for name in (self.names if names is None else names)
        }

    def version_numbers(self, people: People, name: str) -> Ints:
        """The version that scores each person: 0 for none, and for formulas and columns."""
        versions = (era.versions.get(name) for era in self._eras)
        numbers = np.array([(version and version.number) or 0 for version in versions])
        return numbers.take(self._positions(people.day))

    def _positions(self, days: Days) -> Ints:
        return np.searchsorted(self._firsts, days, side="right") - 1

    def _by_era(self, people: People) -> list[tuple[Era, Ints | slice]]:
        if len(self._eras) == 1 or not len(people):
            return [(self._eras[-1], slice(None))]
        first, last = self._positions(np.array([people.day.min(), people.day.max()]))
        if first == last:
            return [(self._eras[first], slice(None))]
        positions = self._positions(people.day)
        return [(self._eras[i], np.flatnonzero(positions == i)) for i in np.unique(positions)]

    def tiers(self, people: People, scored: dict[str, Scored]) -> Categories | None:
        """Groups A, B and C, or None without `[tiers]` or while its model is waiting.

        Someone is "unscored" only if a missing score or age leaves their group open.
        """
        workspace, tiers = self._workspace, self._workspace.config.tiers
        if not tiers or tiers.model not in self.names:
            return None
        decision = (scored.get(tiers.model) or self.score(people)[tiers.model]).decision
        if tiers.column:
            long_term = people.number(tiers.column)
        else:
            formula = FormulaScorer(workspace, workspace.formulas[LONG_TERM], tiers.below)
            long_term = ScoreCache(people).scored(formula).score
        age, rest = people.number("age"), decision == UNSELECTED
        groups = [
            decision == SELECTED,
            rest & ((age < YOUNGEST_IN_C) | (long_term >= tiers.below)),
            rest & (age >= YOUNGEST_IN_C) & (long_term < tiers.below),
        ]
        return Categories(np.select(groups, [0, 1, 2], 3).astype(np.int32), TIERS)

    def explain(self, person: People) -> list[Explanation]:
        """`person` holds one row."""
        ((era, _),) = self._by_era(person)
        return [explain(self._workspace, name, era, person) for name in self.names]

    def scorer_for(self, person: People, name: str) -> Scorer | None:
        """What decided for this one person."""
        ((era, _),) = self._by_era(person)
        version = era.versions.get(name)
        return version.scorer if version else None

    def rerunnable(self, people: People) -> list[str]:
        """The models that can be asked about these people with other inputs."""
        external = {
            name
            for era, _ in self._by_era(people)
            for name, version in era.versions.items()
            if version and version.scorer.external
        }
        return [name for name in self.names if name not in external]

    def flips(self, people: People, attribute: str) -> list[Flip]:
        """For a plain attribute. Models that rest on another system's column are left out."""
        spec, group = self._workspace.attributes[attribute], people.groups[attribute]
        others = ~group.holds(spec.reference)
        people, group = people[others], group[others]
        names = self.rerunnable(people)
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


def _assembled(size: int, parts: Sequence[tuple[Ints | slice, Scored]]) -> Scored:
    """From the results of several eras, each with its rows."""
    if len(parts) == 1:
        return parts[0][1]
    score, ranking, decision = np.empty(size), np.empty(size), np.empty(size, np.int8)
    texts, codes = [""], np.zeros(size, np.int32)
    for rows, scored in parts:
        score[rows], ranking[rows], decision[rows] = scored.score, scored.rank_by, scored.decision
        if scored.reason:
            codes[rows] = scored.reason.codes + len(texts)
            texts += scored.reason.labels
    return Scored(score, decision, Categories.of(texts, codes) if texts[1:] else None, ranking)


def apply(workspace: Workspace, versions: Sequence[Fitted], people: People) -> dict[str, Scored]:
    """Every model's newest version on `people`, whatever their dates: for a held-out split."""
    cache = ScoreCache(people)
    usable = usable_versions(workspace, versions)
    return {name: cache.scored(versions[-1].scorer) for name, versions in usable.items()}
