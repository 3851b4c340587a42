"""All the models that can score now, side by side."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.config import Workspace
from fairwatch.config.workspace import LONG_TERM
from fairwatch.domain.cells import SELECTED, UNCOVERED, UNSCORED, UNSELECTED
from fairwatch.domain.findings import Flip
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import CASEWORKERS
from fairwatch.domain.people import Bools, Categories, Days, Ints, People, Scored
from fairwatch.domain.periods import DateRange, overlap
from fairwatch.domain.rule import Rule
from fairwatch.models.eras import Era, Reading, eras_of, rules_of
from fairwatch.models.explanation import Explanation, explain
from fairwatch.models.kinds.formula import FormulaScorer
from fairwatch.models.scorer import ScoreCache, Scorer, assembled, undecided
from fairwatch.models.versions import Version, usable_versions
from fairwatch.models.whatif import as_reference

TIERS = ("A", "B", "C", "unscored")
YOUNGEST_IN_C = 25


class Scoring:
    """Of some people. Each is decided by what was in force on the day that they registered."""

    def __init__(self, size: int, parts: Sequence[tuple[Era, Ints | slice, ScoreCache]]) -> None:
        self._size, self._parts = size, parts

    def score(self, name: str) -> Scored:
        """The decisions that limits judge: the issued ones, where they were delivered."""
        return self._each(lambda era, cache: era.score(cache, name))

    def by_rule(self, name: str) -> Scored:
        """What should have been decided."""
        return self._each(lambda era, cache: era.by_rule(cache, name))

    def issued(self, name: str) -> Ints | None:
        """None if the model has no column of issued decisions on these people's days."""
        if not any(era.issued_in.get(name) for era, _rows, _cache in self._parts):
            return None
        return self._each(
            lambda era, cache: era.issued(cache, name) or undecided(len(cache.people), UNCOVERED)
        ).decision

    def is_observed(self, name: str) -> Bools:
        """Whose decision is read from a column, or is missing there."""
        found = np.zeros(self._size, bool)
        for era, rows, cache in self._parts:
            found[rows] = era.is_observed(cache, name)
        return found

    def reached(self, name: str) -> Bools:
        """Who came as far as the model's stage."""
        found = np.ones(self._size, bool)
        for era, rows, cache in self._parts:
            if (reached := era.reached(cache, name)) is not None:
                found[rows] = reached
        return found

    def _each(self, result: Callable[[Era, ScoreCache], Scored]) -> Scored:
        return assembled(self._size, [(rows, result(era, c)) for era, rows, c in self._parts])


class ModelSet:
    def __init__(
        self,
        workspace: Workspace,
        versions: Sequence[Fitted],
        as_of: date = date.max,
        reading: Reading | None = None,
    ) -> None:
        self._workspace, self.reading = workspace, reading or Reading()
        self._eras = eras_of(workspace, versions, self.reading)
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
        if workspace.judges_caseworkers:
            self.rules[CASEWORKERS] = self._rules_of_caseworkers()
        self.needs_id_hash = any(
            v.scorer.randomised for each in usable.values() for v in each if v.base
        )

    def _rules_of_caseworkers(self) -> list[Rule]:
        """Their decisions are read from a column. They begin anew when the model's do."""
        overseen = [name for name in self._workspace.overseen_models if name in self.rules]
        rules = self.rules[overseen[0]] if len(overseen) == 1 else []
        rules = rules or [Rule(first=date.min, last=date.max, source=CASEWORKERS)]
        return [structs.replace(rule, is_observed=True) for rule in rules]

    def on(self, people: People) -> "Scoring":
        parts = [(era, rows, ScoreCache(people[rows])) for era, rows in self._by_era(people)]
        return Scoring(len(people), parts)

    def score(self, people: People, names: Iterable[str] | None = None) -> dict[str, Scored]:
        scoring = self.on(people)
        return {name: scoring.score(name) for name in (self.rules if names is None else names)}

    def by_rule(self, people: People, name: str) -> Scored:
        return self.on(people).by_rule(name)

    def as_it_stands(self, people: People, name: str, day: date) -> Scored:
        """By the rule of that day, whenever these people registered, even if it learned on them."""
        return self._era_on(day).by_rule(ScoreCache(people), name)

    def version_on(self, name: str, day: date) -> Version | None:
        return self._era_on(day).versions.get(name)

    def _era_on(self, day: date) -> Era:
        return next(era for era in self._eras if day <= era.days[1])

    def undelivered(self, name: str, days: DateRange) -> list[object]:
        """All about a model's issued decisions that bears on these days, besides the rows."""
        return [
            (part, era.issued_in[name], [overlap(gap, part) for gap in era.undelivered(name)])
            for era in self._eras
            if era.issued_in.get(name) and (part := overlap(era.days, days))
        ]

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
        return era.scorer(name)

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
        before, after = self.on(people), self.on(as_reference(self._workspace, people, spec))
        flips = []
        for name in names:
            old, new = before.by_rule(name).decision, after.by_rule(name).decision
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
