"""Fair logistic regression (Zafar and others 2017)."""

import numpy as np

from fairwatch.config.schema import Weight
from fairwatch.domain.fitted import Caution
from fairwatch.domain.people import Floats
from fairwatch.models.design import Design, Sides
from fairwatch.models.kind import Fit, ProtectingLearner, TrainingData
from fairwatch.models.linear import NOT_CONVERGED, LinearLearner, linear_parameters, regress
from fairwatch.support.language import N_


class FairLogistic(
    ProtectingLearner, LinearLearner, frozen=True, kw_only=True, tag="fair-logistic"
):
    METHOD = N_(
        "Logistic regression with balanced class weights, under a bound on the covariance between "
        "the group and the distance to the decision boundary (Zafar and others, 2017)."
    )

    bound: Weight = 0.0

    def fit(self, data: TrainingData) -> Fit:
        sides = Sides.of(data, self)
        design = Design.of(data, self, sides)
        # Each group's covariance is linear in the coefficients: it is their product with a row.
        rows = []
        for group in range(1, len(sides.labels)):
            both, is_ours = design.count * np.isin(design.side, (0, group)), design.side == group
            both /= both.sum()
            rows.append((both * (is_ours - both @ is_ours)) @ design.x)
        directions = np.array(rows)
        intercept, coefficients, cautions = regress(design.x, design.y, design.balanced())
        if np.abs(directions @ coefficients).max() > self.bound + 1e-12:
            intercept, coefficients, cautions = _bounded(
                design, directions, self.bound, coefficients
            )
        parameters = linear_parameters(design, intercept, coefficients)
        extras = {
            "groups": list(sides.labels),
            "covariance": float(max(directions @ coefficients, key=abs)),
        }
        return parameters | extras, cautions


def _bounded(
    design: Design, directions: Floats, bound: float, start: Floats
) -> tuple[float, Floats, list[Caution]]:
    """`regress`, among the coefficients whose products with `directions` are within the bound."""
    from scipy.linalg import null_space
    from scipy.optimize import minimize
    from scipy.special import expit

    weights, people = design.balanced(), design.count.sum()
    lengths = np.maximum(np.linalg.norm(directions, axis=1), 1e-12)
    # In this basis the first variables are the scaled covariances, and the others leave them alone.
    basis = np.hstack([np.linalg.pinv(directions / lengths[:, None]), null_space(directions)])

    def loss(point: Floats) -> tuple[float, Floats]:
        coefficients = basis @ point[1:]
        log_odds = design.x @ coefficients + point[0]
        value = weights @ (np.logaddexp(0, log_odds) - design.y * log_odds)
        errors = weights * (expit(log_odds) - design.y)
        gradient = np.append(errors.sum(), (errors @ design.x + coefficients) @ basis)
        return (value + coefficients @ coefficients / 2) / people, gradient / people

    free = basis[:, len(lengths) :]
    bounds = [
        (None, None),
        *((-end, end) for end in bound / lengths),
        *[(None, None)] * free.shape[1],
    ]
    found = minimize(
        loss,
        np.concat([np.zeros(1 + len(lengths)), start @ free]),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": 2000, "ftol": 1e-13, "gtol": 1e-7},
    )
    return float(found.x[0]), basis @ found.x[1:], [] if found.success else [NOT_CONVERGED]


KINDS = [FairLogistic]
