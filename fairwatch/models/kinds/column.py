"""Scores or decisions that another system made."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec import UNSET

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults
from fairwatch.config.schema import ColumnKind, Name, Select, Word, Words
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import SELECTED, UNSCORED, UNSELECTED
from fairwatch.domain.labels import MISSING, NO, YES, twins
from fairwatch.domain.people import Categories, Ints, Scored
from fairwatch.models.kind import Fixed
from fairwatch.models.scorer import ScoreCache, Scorer, reasons
from fairwatch.support.language import N_


class Column(Fixed, frozen=True, kw_only=True, tag="column"):
    METHOD = N_(
        "Another system's results, read from a column. fairwatch does not know how they were made."
    )

    column: Name
    threshold: float | None = None
    select: Select = UNSET
    positive: Words = ()
    negative: Words = ()

    @property
    def gives_scores(self) -> bool:
        return not self.positive

    def columns(self) -> list[tuple[str, ColumnKind]]:
        return [(self.column, "number" if self.gives_scores else "category")]

    def faults(self, workspace: Workspace, place: str) -> Faults:
        if self.gives_scores == (self.threshold is None):
            yield f"{place} needs either threshold (for scores) or positive (for decisions)."
        if self.selects_below and not self.gives_scores:
            yield f"{place}: select needs a threshold. For decisions, use positive."
        if not math.isfinite(self.threshold or 0):
            yield f"{place}: threshold must be a finite number."

    def scorer(self, workspace: Workspace, name: str) -> Scorer:
        return ColumnScorer(workspace, self)


class ColumnScorer(Scorer):
    note = "Another system made this result. Its inputs and their weights are not known here."
    external = True

    def __init__(self, workspace: Workspace, model: Column) -> None:
        self.threshold, self.selects_below = model.threshold, model.selects_below
        self.inputs = dict(model.columns())
        self._workspace = workspace
        self._model = model

    def score(self, cache: ScoreCache) -> Scored:
        model, name = self._model, self._model.column
        texts = [f"{name} is missing", f"{name} is neither a positive nor a negative value"]
        if self.threshold is not None:
            score = cache.people.number(name)
            codes = np.isnan(score).view(np.int8)
            return self.decided(score, reasons(texts, codes))
        column = cache.people.category(name)
        decision = read_decisions(self._workspace, name, column, model.positive, model.negative)
        codes = np.where(decision == UNSCORED, np.where(column.holds(MISSING), 1, 2), 0)
        return Scored(np.full(len(decision), np.nan), decision, reasons(texts, codes))


def read_decisions(
    workspace: Workspace, name: str, column: Categories, positive: Words, negative: Words
) -> Ints:
    """A column of words as decisions.

    A missing word is unscored. So is one in neither list, if `negative` is given. A usual word for
    yes among `positive`, or for no among `negative`, brings the other usual spellings with it.
    """

    def labels(words: Iterable[Word], decision: int) -> dict[str, int]:
        return {twin: decision for word in words for twin in twins(workspace.label(name, word))}

    known = {MISSING: UNSCORED}
    known |= labels(YES if folded(positive) & set(YES) else (), SELECTED)
    known |= labels(NO if folded(negative) & set(NO) else (), UNSELECTED)
    known |= labels(negative, UNSELECTED) | labels(positive, SELECTED)
    other = UNSCORED if negative else UNSELECTED
    return column.lookup(np.array([known.get(label, other) for label in column.labels], np.int8))


KINDS = [Column]
