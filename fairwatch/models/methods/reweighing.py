"""Reweighing (Calders, Kamiran and Pechenizkiy 2009)."""

import numpy as np

from fairwatch.config.schema import Reweighing
from fairwatch.domain.cells import NEGATIVE, OUTCOMES, POSITIVE
from fairwatch.domain.fitted import Fitted
from fairwatch.models import aif
from fairwatch.models.design import Design, Sides
from fairwatch.models.linear import LinearScorer, coefficient_tables, linear_parameters, regress
from fairwatch.models.methods import Parameters, TrainingData
from fairwatch.models.scorer import ParameterTable

METHOD = (
    "Logistic regression with balanced class weights, on training data weighted so that the "
    "outcome is independent of the group (Calders and others, 2009)."
)


def fit(data: TrainingData, model: Reweighing) -> tuple[Parameters, list[str]]:
    sides = Sides.of(data, model)
    side, outcome = np.divmod(np.arange(6), 2)
    people = np.bincount(sides.side * 2 + data.people.outcome, minlength=6)
    with aif.quietly():
        from aif360.algorithms.preprocessing import Reweighing as Weigher

        cells = Weigher(**aif.GROUPS).fit_transform(
            aif.dataset(side, outcome, people.astype(float))
        )
    weights = (cells.instance_weights / np.maximum(people, 1)).reshape(3, 2)
    design = Design.of(data, model, sides)
    intercept, coefficients, warnings = regress(
        design.x, design.y, design.balanced() * weights[design.side, design.y]
    )
    table = [
        {
            "group": label,
            "outcome": OUTCOMES[y],
            "weight": float(weights[position, y]),
            "people": int(people[position * 2 + y]),
        }
        for position, label in enumerate(sides.labels)
        for y in (POSITIVE, NEGATIVE)
    ]
    parameters = linear_parameters(design, intercept, coefficients)
    return parameters | {"groups": list(sides.labels), "weights": table}, warnings


def tables(fitted: Fitted) -> list[ParameterTable]:
    columns = ("group", "outcome", "weight")
    rows = [tuple(row[column] for column in columns) for row in fitted.parameters["weights"]]
    return [
        *coefficient_tables(fitted),
        ParameterTable("Weights of the training data", columns, rows),
    ]


load = LinearScorer
