"""Scores or decisions that another system made."""

import math

import numpy as np
from msgspec import UNSET

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults
from fairwatch.config.schema import ColumnKind, Decisions, Name, Select, Words
from fairwatch.domain.people import Scored
from fairwatch.models.kind import Fixed
from fairwatch.models.observed import DecisionReader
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

    @property
    def decided_in(self) -> Decisions | None:
        return Decisions(self.column, self.positive, self.negative) if self.positive else None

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
        return DecisionReader(workspace, self.decided_in) if self.decided_in else ScoreReader(self)


class ScoreReader(Scorer):
    note, external = DecisionReader.note, True

    def __init__(self, model: Column) -> None:
        self.threshold, self.selects_below = model.threshold, model.selects_below
        self.inputs, self._column = dict(model.columns()), model.column

    def score(self, cache: ScoreCache) -> Scored:
        score = cache.people.number(self._column)
        codes = np.isnan(score).view(np.int8)
        return self.decided(score, reasons([f"{self._column} is missing"], codes))


KINDS = [Column]
