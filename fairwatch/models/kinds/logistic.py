"""Logistic regression: the benchmark that the mitigations start from."""

from fairwatch.domain.fitted import Fitted
from fairwatch.models.design import Design
from fairwatch.models.kind import (
    Fit,
    Learner,
    StoredVersion,
    TrainingData,
)
from fairwatch.models.linear import LinearScorer, coefficient_tables, linear_parameters, regress
from fairwatch.models.scorer import ParameterTable, Scorer
from fairwatch.support.language import N_


class Logistic(Learner, frozen=True, tag="logistic"):
    METHOD = N_("Logistic regression with balanced class weights, and no mitigation.")

    def fit(self, data: TrainingData) -> Fit:
        design = Design.of(data, self)
        intercept, coefficients, cautions = regress(design.x, design.y, design.balanced())
        return linear_parameters(design, intercept, coefficients), cautions

    def load(self, stored: StoredVersion) -> Scorer:
        return LinearScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        return coefficient_tables(fitted)


KINDS = [Logistic]
