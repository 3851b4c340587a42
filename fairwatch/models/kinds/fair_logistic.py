"""Fair logistic regression (Zafar and others 2017)."""

import numpy as np

from fairwatch.config.schema import Weight
from fairwatch.domain.fitted import Caution
from fairwatch.domain.people import Floats
from fairwatch.models.design import NEITHER, Design, Sides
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
        both = design.count * (design.side != NEITHER)
        both /= both.sum()
        # The covariance is linear in the coefficients: it is their product with this vector.
        direction = (both * (design.side - both @ design.side)) @ design.x
        intercept, coefficients, cautions = regress(design.x, design.y, design.balanced())
        covariance = direction @ coefficients
        if abs(covariance) > self.bound + 1e-12:
            # The loss is convex, so the best permitted model lies on the bound that was crossed.
            target = np.sign(covariance) * self.bound
            intercept, coefficients, cautions = _on_plane(design, direction, target, coefficients)
        parameters = linear_parameters(design, intercept, coefficients)
        extras = {"groups": list(sides.labels), "covariance": float(direction @ coefficients)}
        return parameters | extras, cautions


def _on_plane(
    design: Design, direction: Floats, target: float, start: Floats
) -> tuple[float, Floats, list[Caution]]:
    """`regress`, among the coefficients whose product with `direction` is `target`."""
    from scipy.optimize import minimize
    from scipy.special import expit

    weights, people = design.balanced(), design.count.sum()
    normal = direction / (direction @ direction)

    def onto_plane(free: Floats) -> Floats:
        return free - normal * (direction @ free - target)

    def loss(point: Floats) -> tuple[float, Floats]:
        coefficients = onto_plane(point[1:])
        log_odds = design.x @ coefficients + point[0]
        value = weights @ (np.logaddexp(0, log_odds) - design.y * log_odds)
        errors = weights * (expit(log_odds) - design.y)
        slope = errors @ design.x + coefficients
        gradient = np.append(errors.sum(), slope - direction * (normal @ slope))
        return (value + coefficients @ coefficients / 2) / people, gradient / people

    options = {"maxiter": 2000, "ftol": 1e-13, "gtol": 1e-7}
    found = minimize(loss, np.append(0.0, start), jac=True, method="L-BFGS-B", options=options)
    return float(found.x[0]), onto_plane(found.x[1:]), [] if found.success else [NOT_CONVERGED]


KINDS = [FairLogistic]
