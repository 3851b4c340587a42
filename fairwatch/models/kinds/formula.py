"""Scoring with a coefficient file."""

import math
from pathlib import Path

import numpy as np
from msgspec import UNSET

from fairwatch.config import SHIPPED_FORMULAS, Workspace
from fairwatch.config.formula import Band, Formula, Input
from fairwatch.config.schema import AMAS_THRESHOLD, Name, Select, Share
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Floats, People, Scored
from fairwatch.models.kind import Fixed
from fairwatch.models.scorer import (
    INTERCEPT,
    ParameterTable,
    ScoreCache,
    Scorer,
    Term,
    probability,
    reasons,
    shown,
    steps_from,
)
from fairwatch.support import language
from fairwatch.support.language import N_, _


class Formulaic(Fixed, frozen=True, kw_only=True):
    METHOD = N_("A logistic formula with fixed coefficients. Nothing is learned from this data.")

    threshold: Share = AMAS_THRESHOLD
    select: Select = UNSET

    def formula_file(self, workspace_root: Path) -> Path:
        return SHIPPED_FORMULAS / f"{self.kind}.toml"

    def scorer(self, workspace: Workspace, name: str) -> Scorer:
        return FormulaScorer(
            workspace, workspace.formulas[name], self.threshold, self.selects_below
        )

    def tables(self, workspace: Workspace, name: str) -> list[ParameterTable]:
        formula = workspace.formulas[name]
        rows = [(INTERCEPT, "", formula.intercept)]
        for input, spec in formula.inputs.items():
            conditions = [
                _("if %(input)s is %(label)s", input=other, label=value)
                for other, value in spec.only_for.items()
            ]
            rows += [
                (input, ", ".join([language.label(value), *conditions]), c)
                for value, c in _listed(spec)
            ]
        caption = _("Coefficients, in natural log odds")
        if formula.log_base == 10:
            caption = _("Coefficients, in base-10 log odds")
        return [ParameterTable(caption, (_("Input"), _("Value"), _("Coefficient")), rows)]


class AmasYouth(Formulaic, frozen=True, tag="amas-youth"): ...


class Amas2018(Formulaic, frozen=True, tag="amas-2018"): ...


class Coefficients(Formulaic, frozen=True, kw_only=True, tag="coefficients"):
    file: Name

    def formula_file(self, workspace_root: Path) -> Path:
        return workspace_root / self.file


class FormulaScorer(Scorer):
    note = "The terms add up to the score's natural log odds."

    def __init__(
        self, workspace: Workspace, formula: Formula, threshold: float, below: bool = False
    ) -> None:
        self.threshold, self.selects_below = threshold, below
        self.inputs = {name: spec.kind for name, spec in formula.inputs.items()}
        self._formula = formula
        self._label = workspace.label
        self._to_natural = math.log(10) if formula.log_base == 10 else 1.0
        self._coefficients = {
            name: {workspace.label(name, value): c for value, c in spec.coefficients.items()}
            for name, spec in formula.inputs.items()
        }

    def score(self, cache: ScoreCache) -> Scored:
        people = cache.people
        total = np.full(len(people), self._formula.intercept)
        codes = np.zeros(len(people), np.int16)
        texts: list[str] = []
        for name, kind in self.inputs.items():
            term = self._term(people, name)
            total += term
            rows = np.flatnonzero(np.isnan(term))
            rows = rows[codes[rows] == 0]
            if kind == "number":
                missing = np.isnan(people.number(name)[rows])
                uncovered = f"{name} is outside the model's population"
            else:
                missing = people.category(name)[rows].holds(MISSING)
                uncovered = f"{name} has a value with no known coefficient"
            texts += [f"{name} is missing", uncovered]
            codes[rows] = len(texts) - missing
        score = probability(total * self._to_natural)
        return self.decided(score, reasons(texts, codes))

    def _term(self, people: People, name: str) -> Floats:
        """In the file's own log base; NaN where the input leaves a person unscored."""
        spec = self._formula.inputs[name]
        if spec.kind == "category":
            column, known = people.category(name), self._coefficients[name]
            other = math.nan if spec.otherwise is None else spec.otherwise
            term = column.lookup(
                [known.get(key, math.nan if key == MISSING else other) for key in column.labels]
            )
        elif spec.per_unit is not None:
            term = people.number(name) * spec.per_unit
        else:
            term = _banded(people.number(name), spec.bands)
        for other_name, value in spec.only_for.items():
            applies = people.category(other_name).holds(self._label(other_name, value))
            term = np.where(applies, term, 0.0)
        return term

    def terms(self, person: People) -> list[Term]:
        terms = [Term(INTERCEPT, "", self._formula.intercept * self._to_natural)]
        for name, kind in self.inputs.items():
            term = float(self._term(person, name)[0]) * self._to_natural
            terms.append(Term(name, shown(person, name, kind), None if math.isnan(term) else term))
        return terms

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        spec = self._formula.inputs[name]
        if spec.kind == "category":
            return [label for label in self._coefficients[name] if label != MISSING]
        number = float(person.number(name)[0])
        edges = [edge for band in spec.bands for edge in (band.min, band.below) if edge is not None]
        return [*edges, *steps_from(number)]


def _banded(numbers: Floats, bands: tuple[Band, ...]) -> Floats:
    """The coefficient of the first band that holds each number."""
    position = np.zeros(len(numbers), np.int16)
    for number, band in enumerate(bands, 1):
        inside = numbers >= (-math.inf if band.min is None else band.min)
        inside &= numbers < (math.inf if band.below is None else band.below)
        position += (inside & (position == 0)) * np.int16(number)
    return np.array([math.nan, *(band.coefficient for band in bands)]).take(position)


def _listed(spec: Input) -> list[tuple[str, float]]:
    rows = list(spec.coefficients.items())
    for band in spec.bands:
        low = "" if band.min is None else _("from %(number)s", number=language.number(band.min))
        high = (
            "" if band.below is None else _("under %(number)s", number=language.number(band.below))
        )
        both = _("%(first)s to %(last)s", first=low, last=high) if low and high else ""
        rows.append((both or low or high or _("any"), band.coefficient))
    optional = ((_("any other"), spec.otherwise), (_("per unit"), spec.per_unit))
    return rows + [(value, c) for value, c in optional if c is not None]


KINDS = [AmasYouth, Amas2018, Coefficients]
