"""One person's result, term by term, and the single changes that would alter it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import UNCOVERED, UNSCORED
from fairwatch.domain.labels import fold
from fairwatch.domain.people import Categories, People
from fairwatch.domain.rule import Basis
from fairwatch.models.eras import Era
from fairwatch.models.scorer import ScoreCache, Scorer, Term, shown
from fairwatch.models.whatif import with_column


@dataclass(frozen=True)
class Alternative:
    """With `input` at `value` and all else the same, the result would be this."""

    input: str
    value: str
    score: float | None
    decision: int


@dataclass(frozen=True)
class Explanation:
    model: str
    decision: int
    """One of `cells.UNSELECTED`, `SELECTED`, `UNSCORED` and `UNCOVERED`."""
    version: int | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    """Why there is no decision."""
    note: str = ""
    """How to read the terms."""
    terms: tuple[Term, ...] = ()
    changes: tuple[Alternative, ...] = ()
    tried: tuple[str, ...] = ()
    """The inputs whose other values were tried."""
    is_external: bool = False
    uses: str = ""
    """The model whose rule it follows, if that is another."""
    basis: Basis = "calculated"
    """Of `decision`."""
    by_rule: int | None = None
    """What the rule gives, where another decision was issued and no lot explains that."""
    by_lot: bool = False


def explain(workspace: Workspace, name: str, era: Era, person: People) -> Explanation:
    if name not in era.phases:
        return Explanation(name, UNCOVERED, reason="registered outside the model's from and until")
    if name not in era.versions:
        reason = "registered before the end of the model's training span"
        return Explanation(name, UNCOVERED, reason=reason)
    cache = ScoreCache(person)
    scored = era.score(cache, name)
    decision, by_rule = int(scored.decision[0]), int(era.by_rule(cache, name).decision[0])
    if decision == UNCOVERED:
        earlier = workspace.stage_of(name, era.days[0])
        return Explanation(name, UNCOVERED, reason=f"not among those whom {earlier} selected")
    basis: Basis = "observed" if era.is_observed(cache, name)[0] else "calculated"
    reason = scored.reason.labels[scored.reason.codes[0]] if scored.reason else ""
    version, scorer = era.versions[name], era.scorer(name)
    if not (version and scorer):
        return Explanation(name, decision, reason=reason, basis=basis)
    changeable = _changeable(workspace) if decision == by_rule else ()
    by_lot = scored.by_lot is not None and bool(scored.by_lot[0])
    options = {
        name: values
        for name in (() if decision == UNSCORED else scorer.inputs)
        if fold(name) in changeable and (values := scorer.alternatives(person, name))
    }
    return Explanation(
        name,
        decision,
        version.number,
        _score(scored.score[0]),
        scorer.threshold,
        reason,
        scorer.note,
        tuple(scorer.terms(person)),
        tuple(_changes(workspace, scorer, person, decision, options)),
        tuple(options),
        scorer.external,
        "" if version.name == name else version.name,
        basis,
        None if by_lot or decision in (by_rule, UNSCORED) else by_rule,
        by_lot,
    )


def _changes(
    workspace: Workspace,
    scorer: Scorer,
    person: People,
    decision: int,
    options: Mapping[str, list[str] | list[float]],
) -> Iterator[Alternative]:
    """Every category that alters the decision, and the nearest such number on each side."""
    for name, values in options.items():
        kind = scorer.inputs[name]
        copies = person[np.zeros(len(values), np.intp)]
        column = np.array(values) if kind == "number" else Categories.of(list(map(str, values)))
        copies = with_column(workspace, copies, name, column)
        scored = ScoreCache(copies).scored(scorer)
        rows = np.flatnonzero(scored.decision == 1 - decision)
        if kind == "number":
            distance = copies.number(name) - np.nan_to_num(person.number(name)[0])
            sides = (rows[distance[rows] < 0], rows[distance[rows] >= 0])
            rows = np.array([s[np.abs(distance[s]).argmin()] for s in sides if len(s)], np.intp)
        for row in rows:
            value = shown(copies[row : row + 1], name, kind)
            yield Alternative(name, value, _score(scored.score[row]), 1 - decision)


def _changeable(workspace: Workspace) -> frozenset[str]:
    if workspace.config.changeable is not None:
        return folded(workspace.config.changeable)
    inputs = (item for formula in workspace.formulas.values() for item in formula.inputs.items())
    return frozenset(fold(name) for name, spec in inputs if spec.changeable)


def _score(score: float) -> float | None:
    return None if math.isnan(score) else float(score)
