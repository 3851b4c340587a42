"""Equalized odds (Hardt, Price and Srebro 2016)."""

import numpy as np

from fairwatch.domain.cells import SELECTED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Categories, Floats, Scored
from fairwatch.models.derived import DerivedScorer
from fairwatch.models.design import Sides
from fairwatch.models.kind import (
    Fit,
    ProtectingPostProcessor,
    StoredVersion,
    TrainingData,
)
from fairwatch.models.scorer import ParameterTable, Scorer
from fairwatch.support.language import N_, _

UNCHANGED = {"unselected": 0.0, "selected": 1.0}


class EqualizedOdds(ProtectingPostProcessor, frozen=True, tag="equalized-odds"):
    METHOD = N_(
        "Some of the base model's decisions are reversed by lot, at rates that give the groups "
        "the same true and false positive rates in the training data (Hardt, Price and Srebro, "
        "2016)."
    )

    def fit(self, data: TrainingData) -> Fit:
        from scipy.linalg import block_diag
        from scipy.optimize import linprog

        assert data.base
        sides = Sides.of(data, self)
        groups, key = (
            len(sides.labels),
            (sides.side * 2 + data.people.outcome) * 2 + data.base.decision,
        )
        counts = np.bincount(key, minlength=4 * groups + 4).reshape(-1, 2, 2)[:groups]
        # The false and the true positive rate of each group are linear in its two chances.
        rates = block_diag(*(counts / counts.sum(axis=2, keepdims=True))).reshape(groups, 2, -1)
        apart = (rates[1:] - rates[0]).reshape(-1, 2 * groups)
        found = linprog(
            rates[0, 0] - rates[0, 1], A_eq=apart, b_eq=np.zeros(len(apart)), bounds=(0, 1)
        )
        chances = np.abs(found.x).reshape(-1, 2).tolist()
        by_group = {
            label: {"selected": selected, "unselected": unselected}
            for label, (unselected, selected) in zip(sides.labels, chances, strict=True)
        }
        return {"groups": list(sides.labels), "rates": by_group}, []

    def load(self, stored: StoredVersion) -> Scorer:
        return LotScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        columns = (_("Group"), _("If the base selects"), _("If it does not"))
        rates = fitted.parameters["rates"].items()
        rows = [(group, rate["selected"], rate["unselected"]) for group, rate in rates]
        return [ParameterTable(_("Chance of being selected"), columns, rows)]


class LotScorer(DerivedScorer):
    randomised = True
    note = (
        "The base model's decision and the person's group set a chance of being selected. A lot "
        "that depends only on the id and the seed then decides. There is no score."
    )

    def line_of(self, group: str) -> tuple[float, float, float]:
        rates = self.parameters["rates"].get(group, UNCHANGED)
        return (
            self.base.threshold or 0.0,
            round(rates["selected"], 9),
            round(rates["unselected"], 9),
        )

    def chances(self, groups: Categories, base: Scored) -> Floats:
        rates = [self.parameters["rates"].get(label, UNCHANGED) for label in groups.labels]
        chances = np.array([(rate["unselected"], rate["selected"]) for rate in rates]).ravel()
        return chances.round(9).take(groups.codes * np.int32(2) + (base.decision == SELECTED))


KINDS = [EqualizedOdds]
