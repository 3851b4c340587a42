"""Logistic regression: the benchmark that the mitigations start from."""

from fairwatch.models.design import Design
from fairwatch.models.kind import Fit, TrainingData
from fairwatch.models.linear import LinearLearner, linear_parameters, regress
from fairwatch.support.language import N_


class Logistic(LinearLearner, frozen=True, tag="logistic"):
    METHOD = N_("Logistic regression with balanced class weights, and no mitigation.")

    def fit(self, data: TrainingData) -> Fit:
        design = Design.of(data, self)
        intercept, coefficients, cautions = regress(design.x, design.y, design.balanced())
        return linear_parameters(design, intercept, coefficients), cautions


KINDS = [Logistic]
