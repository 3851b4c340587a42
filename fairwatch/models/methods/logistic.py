"""Logistic regression: the benchmark that the mitigations start from."""

from fairwatch.config.schema import Logistic
from fairwatch.models.design import Design
from fairwatch.models.linear import LinearScorer, coefficient_tables, linear_parameters, regress
from fairwatch.models.methods import Parameters, TrainingData

METHOD = "Logistic regression with balanced class weights, and no mitigation."

load = LinearScorer
tables = coefficient_tables


def fit(data: TrainingData, model: Logistic) -> tuple[Parameters, list[str]]:
    design = Design.of(data, model)
    intercept, coefficients, warnings = regress(design.x, design.y, design.balanced())
    return linear_parameters(design, intercept, coefficients), warnings
