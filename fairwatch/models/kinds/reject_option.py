"""Reject option classification (Kamiran, Karim and Zhang 2012)."""

from typing import NamedTuple

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults
from fairwatch.config.schema import Share
from fairwatch.domain.cells import SELECTED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Categories, Floats, Ints, Scored
from fairwatch.models.derived import NO_SOLUTION, DerivedScorer
from fairwatch.models.design import Sides
from fairwatch.models.kind import (
    Fit,
    ModelKind,
    Parameters,
    ProtectingPostProcessor,
    StoredVersion,
    TrainingData,
)
from fairwatch.models.scorer import ParameterTable, Scorer
from fairwatch.support.language import N_, _


class RejectOption(ProtectingPostProcessor, frozen=True, kw_only=True, tag="reject-option"):
    METHOD = N_(
        "Where the base model's score is near its threshold, the group that it selects less often "
        "is selected and the other is not (Kamiran, Karim and Zhang, 2012)."
    )

    within: Share = 0.05

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        base = workspace.config.models[self.base]
        if isinstance(base, ModelKind) and not base.gives_scores:
            yield f'{place} needs scores, and "{self.base}" gives only decisions.'

    def fit(self, data: TrainingData) -> Fit:
        assert data.base
        assert data.base_scorer
        sides, (scores, threshold) = Sides.of(data, self), _upwards(data.base_scorer, data.base)
        outcome = data.people.outcome
        groups = [
            _Group(np.sort(scores[own & (outcome == 1)]), np.sort(scores[own & (outcome == 0)]))
            for own in (sides.side == side for side in range(len(sides.labels)))
        ]
        reference, protected = groups[:2]
        parameters: Parameters = {"groups": list(sides.labels), "shifts": {}}
        margins = _margins(scores - threshold)
        sign = 1 if protected.rate(threshold) <= reference.rate(threshold) else -1
        theirs, ours = threshold + sign * margins, threshold - sign * margins
        is_close = np.abs(protected.rate(ours) - reference.rate(theirs)) <= self.within + 1e-12
        hits = protected.selected(ours) + reference.selected(theirs)
        # Selecting nobody, or everybody, closes any gap.
        is_close &= ~np.isin(hits.sum(axis=0), [0, sum(map(len, [*reference, *protected]))])
        if not is_close.any():
            return parameters, [NO_SOLUTION]
        merit = hits[0] / (outcome == 1).sum() - hits[1] / (outcome == 0).sum()
        shifts = [sign * margins[np.where(is_close, merit, -np.inf).argmax()]]
        shifts.append(-shifts[0])
        wanted, either_way = (
            reference.rate(threshold + shifts[0]),
            np.stack([margins, -margins]).T.ravel(),
        )
        for group in groups[2:]:
            excess = np.abs(group.rate(threshold + either_way) - wanted) - self.within
            shifts.append(either_way[np.maximum(excess, 0).argmin()])
        return parameters | {"shifts": dict(zip(sides.labels, map(float, shifts), strict=True))}, []

    def load(self, stored: StoredVersion) -> Scorer:
        return MarginScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        rows = list(fitted.parameters["shifts"].items())
        return [
            ParameterTable(
                _("How much harder selection is made, on the scale of the base model's score"),
                (_("Group"), _("Shift")),
                rows,
            )
        ]


def _upwards(scorer: Scorer, scored: Scored) -> tuple[Floats, float]:
    """Scores and threshold, with their signs turned if that puts the selected above it."""
    assert scorer.threshold is not None
    sign = -1 if scorer.selects_below else 1
    return sign * scored.score, sign * scorer.threshold


class _Group(NamedTuple):
    """The sorted scores of its people with each outcome."""

    positives: Floats
    negatives: Floats

    def selected(self, thresholds: Floats | float) -> Ints:
        return np.array([len(side) - np.searchsorted(side, thresholds, "right") for side in self])

    def rate(self, thresholds: Floats | float) -> Floats:
        return self.selected(thresholds).sum(axis=0) / sum(map(len, self))


def _margins(distances: Floats) -> Floats:
    """Every one that gives other decisions, rising from 0: each score's own, and those between."""
    own = np.unique(np.append(np.abs(distances), 0))
    return np.sort(np.concat([own, own + np.diff(own, append=2 * own[-1] + 1) / 2]))


class MarginScorer(DerivedScorer):
    note = (
        "The base model's score is held to a threshold that is moved for each group. "
        "There is no score besides the base's."
    )

    def line_of(self, group: str) -> tuple[float, float, float]:
        shift = self.parameters["shifts"].get(group, 0.0)
        return (
            (self.base.threshold or 0.0) + (-shift if self.base.selects_below else shift),
            1.0,
            0.0,
        )

    def chances(self, groups: Categories, base: Scored) -> Floats:
        if self.base.threshold is None:
            return (base.decision == SELECTED) * 1.0
        (scores, threshold), shifts = _upwards(self.base, base), self.parameters["shifts"]
        thresholds = groups.lookup([threshold + shifts.get(label, 0.0) for label in groups.labels])
        return np.where(scores > thresholds, 1.0, 0.0)


KINDS = [RejectOption]
