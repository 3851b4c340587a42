"""What every model offers once it is ready to score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairwatch.config.schema import ColumnKind
from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Categories, Floats, Ints, People, Scored

INTERCEPT = "(intercept)"


@dataclass(frozen=True)
class Term:
    """One input of one person."""

    input: str
    value: str
    contribution: float | None = None
    """In natural log odds. None where the model is not a sum, or has no coefficient for it."""


@dataclass(frozen=True)
class ParameterTable:
    """A model's numbers, ready to print."""

    caption: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str | float, ...]]


class Scorer(ABC):
    """A formula, a column or one version of a trained model.

    A person's result never depends on the others in the batch, down to the last bit. That rules
    out matrix products and `sum` over an axis, whose order of addition varies with the shape.
    """

    inputs: dict[str, ColumnKind]
    note: str
    """How to read `terms`."""
    threshold: float | None = None
    selects_below = False
    randomised = False
    external = False
    """It rests on another system's result, so nobody can ask what a changed input would do."""

    has_merged_values = False
    """`[values]` now makes one of several that it tells apart, so its table is ambiguous."""
    line_depends_on: Sequence[str] = ()
    """What its threshold or its chances differ by."""

    @abstractmethod
    def score(self, cache: "ScoreCache") -> Scored: ...

    def decided(self, score: Floats, reason: Categories | None = None) -> Scored:
        assert self.threshold is not None
        selected = score < self.threshold if self.selects_below else score > self.threshold
        decision = selected.view(np.int8)
        decision[np.isnan(score)] = UNSCORED
        return Scored(score, decision, reason, self.ranking(score))

    def ranking(self, score: Floats) -> Floats | None:
        return -score if self.selects_below else None

    def nearness(self, cache: "ScoreCache") -> Floats:
        """Higher is nearer to selection, whatever the lot. NaN where there is no score."""
        score = cache.scored(self).score
        return -score if self.selects_below else score

    def terms(self, person: People) -> list[Term]:
        return [Term(name, shown(person, name, kind)) for name, kind in self.inputs.items()]

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        """Values of the input `name` that are worth trying in place of this person's."""
        return []


class ScoreCache:
    """People and the results worked out so far, so that a base model is scored once."""

    def __init__(self, people: People) -> None:
        self.people = people
        self._results: dict[Scorer, Scored] = {}

    def scored(self, scorer: Scorer) -> Scored:
        if scorer not in self._results:
            self._results[scorer] = scorer.score(self)
        return self._results[scorer]


def probability(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def reasons(texts: list[str], codes: Ints) -> Categories:
    """Code 0 is no reason, and code i is `texts[i - 1]`."""
    return Categories.of(["", *texts], codes)


def shown(person: People, name: str, kind: ColumnKind) -> str:
    if kind == "category":
        column = person.category(name)
        return column.labels[column.codes[0]]
    number = person.number(name)[0]
    return MISSING if np.isnan(number) else f"{number:.12g}"


def steps_from(number: float) -> list[float]:
    """Numbers ever further from `number` on both sides, whole if it is, and of the same sign."""
    steps = np.outer(10.0 ** np.arange(-4, 7), np.arange(10, 100)).ravel().round(4)
    if number.is_integer():
        steps = np.arange(1.0, 100).tolist() + steps[steps >= 100].tolist()
    values = np.concatenate([number - np.array(steps), number + np.array(steps)]).round(10)
    return values[(values >= 0) | (number < 0)].tolist()


def assembled(size: int, parts: Sequence[tuple[Ints | slice, Scored]]) -> Scored:
    """From several results, each with its rows. Where two have a row, the later one counts."""
    if len(parts) == 1:
        return parts[0][1]
    score, ranking, decision = np.empty(size), np.empty(size), np.empty(size, np.int8)
    texts, codes, by_lot = [""], np.zeros(size, np.int32), np.zeros(size, bool)
    for rows, scored in parts:
        score[rows], ranking[rows], decision[rows] = scored.score, scored.rank_by, scored.decision
        by_lot[rows] = False if scored.by_lot is None else scored.by_lot
        codes[rows] = scored.reason.codes + len(texts) if scored.reason else 0
        texts += scored.reason.labels if scored.reason else ()
    reason = Categories.of(texts, codes) if texts[1:] else None
    return Scored(score, decision, reason, ranking, by_lot if by_lot.any() else None)


def undecided(size: int, decision: int, reason: str = "") -> Scored:
    """Everybody is `UNSCORED`, or everybody is `UNCOVERED`."""
    texts = Categories.of([reason], np.zeros(size, np.int8)) if reason else None
    return Scored(np.full(size, np.nan), np.full(size, decision, np.int8), texts)


def by_chance(base: Scored, chances: Floats, lot: Floats | float) -> Scored:
    """Those whose lot is under their chance are selected. The base's unscored people stay so."""
    is_scored = base.decision != UNSCORED
    decision = np.where(is_scored, lot < chances, UNSCORED).astype(np.int8)
    return replace(base, decision=decision, by_lot=is_scored & (chances > 0) & (chances < 1))
