"""Scores or decisions that another system made."""

from collections.abc import Iterable

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.schema import Column, Word, Words
from fairwatch.config.workspace import folded
from fairwatch.domain.cells import SELECTED, UNSCORED, UNSELECTED
from fairwatch.domain.labels import MISSING, NO, YES
from fairwatch.domain.people import Categories, Ints, Scored
from fairwatch.models.scorer import ScoreCache, Scorer, decide, reasons

METHOD = "Another system's results, read from a column. fairwatch does not know how they were made."


class ColumnScorer(Scorer):
    note = "Another system made this result. Its inputs and their weights are not known here."
    external = True

    def __init__(self, workspace: Workspace, model: Column) -> None:
        self.threshold = model.threshold
        self.inputs = {model.column: "category" if model.positive else "number"}
        self._workspace = workspace
        self._model = model

    def score(self, cache: ScoreCache) -> Scored:
        model, name = self._model, self._model.column
        texts = [f"{name} is missing", f"{name} is neither a positive nor a negative value"]
        if self.threshold is not None:
            score = cache.people.number(name)
            codes = np.isnan(score).view(np.int8)
            return Scored(score, decide(score, self.threshold), reasons(texts, codes))
        column = cache.people.category(name)
        decision = read_decisions(self._workspace, name, column, model.positive, model.negative)
        codes = (decision == UNSCORED) * (2 - column.holds(MISSING))
        return Scored(np.full(len(decision), np.nan), decision, reasons(texts, codes))


def read_decisions(
    workspace: Workspace, name: str, column: Categories, positive: Words, negative: Words
) -> Ints:
    """A column of words as decisions.

    A missing word is unscored. So is one in neither list, if `negative` is given. A usual word for
    yes among `positive`, or for no among `negative`, brings the other usual spellings with it.
    """

    def labels(words: Iterable[Word], decision: int) -> dict[str, int]:
        return {workspace.label(name, word): decision for word in words}

    known = {MISSING: UNSCORED}
    known |= labels(YES if folded(positive) & set(YES) else (), SELECTED)
    known |= labels(NO if folded(negative) & set(NO) else (), UNSELECTED)
    known |= labels(negative, UNSELECTED) | labels(positive, SELECTED)
    other = UNSCORED if negative else UNSELECTED
    return np.array([known.get(label, other) for label in column.labels], np.int8).take(
        column.codes
    )
