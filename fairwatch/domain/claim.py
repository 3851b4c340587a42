"""One side of a limit, as a linear claim about rates."""

from typing import NamedTuple

import numpy as np

from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Floats


class Claim(NamedTuple):
    """`weights @ rates <= bound`, with the group's rates before the reference's."""

    weights: Floats
    bound: float

    @classmethod
    def at_most(cls, metric: Metric, limit: float) -> "Claim":
        if not metric.is_comparison:
            return cls(np.ones(1), limit / (2 - limit) if metric.form == "f1" else limit)
        if metric.is_in_points:
            return cls(np.repeat([1.0, -1.0], len(metric.rates)) / len(metric.rates), limit)
        if metric.form == "scaled_ratio":
            return cls(np.array([1.0, -1 - limit] if limit <= 0 else [1 - limit, -1.0]), 0.0)
        return cls(np.array([1.0, -limit] if limit <= 1 else [1 / limit, -1.0]), 0.0)

    def opposite(self) -> "Claim":
        return Claim(-self.weights, -self.bound)

    def can_fail(self) -> bool:
        return bool(np.maximum(self.weights, 0).sum() > self.bound)


def claims_of(metric: Metric, low: float | None, high: float | None) -> list[Claim]:
    claims = [] if high is None else [Claim.at_most(metric, high)]
    return claims + ([] if low is None else [Claim.at_most(metric, low).opposite()])
