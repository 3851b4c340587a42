"""Reweighing (Calders, Kamiran and Pechenizkiy 2009)."""

import numpy as np

from fairwatch.domain.cells import NEGATIVE, OUTCOMES, POSITIVE
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Floats, Ints
from fairwatch.models import aif
from fairwatch.models.design import Design, Sides
from fairwatch.models.kind import Fit, ProtectingLearner, TrainingData
from fairwatch.models.linear import LinearLearner, coefficient_tables, linear_parameters, regress
from fairwatch.models.scorer import ParameterTable
from fairwatch.support.language import N_, _


class Reweighing(ProtectingLearner, LinearLearner, frozen=True, tag="reweighing"):
    METHOD = N_(
        "Logistic regression with balanced class weights, on training data weighted so that the "
        "outcome is independent of the group (Calders and others, 2009)."
    )

    def fit(self, data: TrainingData) -> Fit:
        sides = Sides.of(data, self)
        size = len(sides.labels) + 1
        people = np.bincount(sides.side * 2 + data.people.outcome, minlength=2 * size).reshape(
            -1, 2
        )
        weights = _weights(people)
        design = Design.of(data, self, sides)
        intercept, coefficients, cautions = regress(
            design.x, design.y, design.balanced() * weights[design.side, design.y]
        )
        table = [
            {
                "group": label,
                "outcome": OUTCOMES[y],
                "weight": float(weights[position, y]),
                "people": int(people[position, y]),
            }
            for position, label in enumerate(sides.labels)
            for y in (POSITIVE, NEGATIVE)
        ]
        parameters = linear_parameters(design, intercept, coefficients)
        return parameters | {"groups": list(sides.labels), "weights": table}, cautions

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        outcomes = {"positive": _("positive"), "negative": _("negative")}
        weights = fitted.parameters["weights"]
        rows = [(row["group"], outcomes[row["outcome"]], row["weight"]) for row in weights]
        columns = (_("Group"), _("Outcome"), _("Weight"))
        table = ParameterTable(_("Weights of the training data"), columns, rows)
        return [*coefficient_tables(fitted), table]


def _weights(people: Ints) -> Floats:
    """Both are [side, outcome]. The last side is not balanced, and keeps the weight 1.

    AIF360 knows two sides. A group's weights are the same however the rest is divided.
    """
    side, outcome = np.indices(people.shape).reshape(2, -1)
    weights = np.ones(people.shape)
    with aif.quietly():
        from aif360.algorithms import preprocessing

        for group in range(len(people) - 1):
            against_rest = aif.dataset((side == group).astype(int), outcome, people.ravel())
            fitted = preprocessing.Reweighing(**aif.GROUPS).fit(against_rest)
            weights[group, [NEGATIVE, POSITIVE]] = fitted.w_up_unfav, fitted.w_up_fav
    return weights


KINDS = [Reweighing]
