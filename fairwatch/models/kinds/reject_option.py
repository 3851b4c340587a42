"""Reject option classification (Kamiran, Karim and Zhang 2012)."""

import math

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults
from fairwatch.config.schema import Share
from fairwatch.domain.cells import SELECTED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Bools, Floats, Ints, People, Scored
from fairwatch.models import aif
from fairwatch.models.derived import NO_SOLUTION, DerivedScorer
from fairwatch.models.design import PROTECTED, REFERENCE, Sides, distinct_profiles, ranks
from fairwatch.models.kind import (
    Fit,
    ModelKind,
    Parameters,
    PostProcessor,
    StoredVersion,
    TrainingData,
)
from fairwatch.models.scorer import ParameterTable, Scorer
from fairwatch.support.language import N_, _

MAX_PROFILES = 50_000


class RejectOption(PostProcessor, frozen=True, kw_only=True, tag="reject-option"):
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
        keys = [data.people.outcome, sides.side, ranks(scores)]
        rows, count = distinct_profiles(keys, MAX_PROFILES)
        side, outcome, scores = sides.side[rows], data.people.outcome[rows], scores[rows]

        def gap(margin: float) -> float:
            """The selection gap, with `margin` in the protected group's favour."""
            protected = np.average(scores > threshold - margin, weights=count * (side == PROTECTED))
            reference = np.average(scores > threshold + margin, weights=count * (side == REFERENCE))
            return float(protected - reference)

        favoured = PROTECTED if gap(0) <= 0 else REFERENCE
        margin = _search(side, outcome, scores, count, threshold, favoured, self.within)
        margin *= 1 if favoured == PROTECTED else -1
        parameters: Parameters = {"groups": list(sides.labels), "shifts": {}}
        if abs(gap(margin)) > self.within + 1e-12:
            return parameters, [NO_SOLUTION]
        parameters["shifts"] = {sides.labels[REFERENCE]: margin, sides.labels[PROTECTED]: -margin}
        return parameters, []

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


def _search(
    side: Ints,
    outcome: Ints,
    scores: Floats,
    count: Floats,
    threshold: float,
    favoured: int,
    within: float,
) -> float:
    """Among 50 margins, the most accurate one that brings the gap within bounds, if any does."""
    # AIF360 needs scores between 0 and 1, and a column's may be on any scale.
    low, high = min(0.0, scores.min()), max(1.0, scores.max())
    scaled = (threshold - low) / (high - low)
    if not 0 < scaled < math.nextafter(1, 0):
        return 0.0
    with aif.quietly():
        from aif360.algorithms.postprocessing import RejectOptionClassification

        truth = aif.dataset(side, outcome, count)
        scored = truth.copy()
        scored.scores = (scores[:, None] - low) / (high - low)
        found = RejectOptionClassification(
            unprivileged_groups=[{"side": favoured}],
            privileged_groups=[{"side": 1 - favoured}],
            low_class_thresh=scaled,
            high_class_thresh=math.nextafter(scaled, 1),
            num_class_thresh=1,
            metric_lb=-within,
            metric_ub=within,
        ).fit(truth, scored)
    return float(found.ROC_margin * (high - low))


class MarginScorer(DerivedScorer):
    note = (
        "The base model's score is held to a threshold that is moved for each of two groups. "
        "There is no score besides the base's."
    )

    def selects(self, people: People, base: Scored) -> Bools:
        if self.base.threshold is None:
            return base.decision == SELECTED
        groups, shifts = people.groups[self.settings["protect"]], self.parameters["shifts"]
        scores, threshold = _upwards(self.base, base)
        return scores > groups.lookup(
            [threshold + shifts.get(label, 0.0) for label in groups.labels]
        )


KINDS = [RejectOption]
