"""Learning fair representations (Zemel and others 2013), then logistic regression.

The objective is AIF360's. Its optimiser is not used: it ignores weights, and estimates the gradient
one parameter at a time, so it stops long before it converges.
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from fairwatch.config.schema import Weight
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Floats, People, Scored
from fairwatch.models.design import Design, Sides
from fairwatch.models.encoding import by_feature
from fairwatch.models.kind import Fit, ProtectingLearner, StoredVersion, TrainingData
from fairwatch.models.linear import NOT_CONVERGED, LearnedScorer, regress
from fairwatch.models.scorer import ParameterTable, ScoreCache, Scorer, Term, probability
from fairwatch.support.language import N_, _

MAX_PROFILES = 20_000
MAX_ITERATIONS = 1000
SMOOTHING = 1e-3
"""Rounds off the parity term's corner at 0, where a quasi-Newton search would stall."""


class Lfr(ProtectingLearner, frozen=True, kw_only=True, tag="lfr"):
    METHOD = N_(
        "People are described by their nearness to a few prototypes, chosen to keep the outcome "
        "and to hide the group (Zemel and others, 2013). Logistic regression with balanced class "
        "weights then scores that description."
    )

    k: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    ax: Weight = msgspec.field(default=0.01, name="Ax")
    ay: Weight = msgspec.field(default=1.0, name="Ay")
    az: Weight = msgspec.field(default=1.0, name="Az")

    def fit(self, data: TrainingData) -> Fit:
        from scipy.optimize import minimize
        from threadpoolctl import threadpool_limits

        sides = Sides.of(data, self)
        design = Design.of(data, self, sides, MAX_PROFILES)
        k, width = self.k, design.x.shape[1]
        rng = np.random.default_rng(data.seed)
        start = np.append(rng.uniform(size=k), rng.uniform(-0.5, 0.5, k * width))
        with threadpool_limits(1):  # Another order of addition would lead to another local optimum.
            found = minimize(
                Objective(design, self, len(sides.labels)),
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=[(1e-6, 1 - 1e-6)] * k + [(None, None)] * (k * width),
                options={"maxiter": MAX_ITERATIONS, "ftol": 1e-7},
            )
        prototypes = found.x[k:].reshape(k, width)
        represented = _shares(_distances(design.x, prototypes)).T @ prototypes
        intercept, coefficients, cautions = regress(represented, design.y, design.balanced())
        parameters = {
            "encoding": msgspec.to_builtins(design.features),
            "groups": list(sides.labels),
            "prototypes": prototypes.tolist(),
            "log_odds": (intercept + prototypes @ coefficients).tolist(),
        }
        return parameters, cautions if found.success else [NOT_CONVERGED]

    def load(self, stored: StoredVersion) -> Scorer:
        return PrototypeScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        rows = [
            (str(number), value) for number, value in enumerate(fitted.parameters["log_odds"], 1)
        ]
        return [
            ParameterTable(
                _("Prototypes, in natural log odds"), (_("Prototype"), _("Coefficient")), rows
            )
        ]


class Objective:
    """The loss and its gradient at a point: each prototype's outcome, then the prototypes."""

    def __init__(self, design: Design, model: Lfr, groups: int) -> None:
        rows = design.side < groups
        self.model, self.x, self.y = model, design.x[rows], design.y[rows]
        count, side = design.count[rows], design.side[rows]
        members = count[:, None] * (side[:, None] == np.arange(groups))
        members /= members.sum(axis=0)
        self.for_outcome = count / count.sum()
        self.for_input = 2 * members.mean(axis=1) / self.x.shape[1]
        self.for_parity = members[:, 1:] - members[:, :1]
        self.input_size = self.for_input @ (self.x**2).sum(axis=1)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        model, x, y, k = self.model, self.x, self.y, self.model.k
        outcomes, prototypes = point[:k], point[k:].reshape(k, -1)
        distances = _distances(x, prototypes)
        shares = _shares(distances)

        products, rebuilt = prototypes @ x.T, prototypes @ prototypes.T @ shares
        weighted = shares * self.for_input
        input_loss = self.input_size + (weighted * (rebuilt - 2 * products)).sum()
        predicted = outcomes @ shares
        outcome_loss = -self.for_outcome @ np.log(np.where(y, predicted, 1 - predicted))
        gaps = shares @ self.for_parity
        sizes = np.hypot(gaps, SMOOTHING)
        loss = model.ax * input_loss + model.ay * outcome_loss + model.az * sizes.mean()

        by_predicted = model.ay * self.for_outcome * (predicted - y) / (predicted * (1 - predicted))
        by_share = (
            2 * model.ax * self.for_input * (rebuilt - products)
            + np.outer(outcomes, by_predicted)
            + model.az / gaps.size * (gaps / sizes) @ self.for_parity.T
        )
        pull = shares * (by_share - (shares * by_share).sum(axis=0)) / distances
        by_prototype = (
            (pull - 2 * model.ax * weighted) @ x
            - pull.sum(axis=1, keepdims=True) * prototypes
            + 2 * model.ax * weighted @ shares.T @ prototypes
        )
        return float(loss), np.append(shares @ by_predicted, by_prototype)


def _distances(x: Floats, prototypes: Floats) -> Floats:
    """A row for each prototype."""
    from scipy.spatial.distance import cdist

    return np.maximum(cdist(prototypes, x), 1e-12)


def _shares(distances: Floats) -> Floats:
    nearness = np.exp(distances.min(axis=0) - distances)
    return nearness / sum(nearness)


class PrototypeScorer(LearnedScorer):
    note = (
        "The inputs act together, through the person's nearness to each prototype, so no input has "
        "a term of its own. The prototypes' terms add up to the score's natural log odds."
    )

    def __init__(self, stored: StoredVersion) -> None:
        super().__init__(stored)
        self._log_odds = np.array(self.parameters["log_odds"])[:, None]
        self._parts = []
        prototypes = by_feature(self.features, np.array(self.parameters["prototypes"]))
        for feature, part in zip(self.features, prototypes, strict=True):
            apart = (part[:, None, : len(feature.shares)] - feature.state_columns()) ** 2
            by_state = np.array([[math.fsum(state) for state in row] for row in apart])
            self._parts.append((feature, by_state, part[:, -1:]))

    def _shares(self, people: People) -> Floats:
        people = self.as_fitted(people)
        squares = np.zeros((len(self._log_odds), len(people)))
        for feature, by_state, centres in self._parts:
            squares += feature.lookup(people, by_state)
            if feature.kind == "number":
                squares += np.square(feature.standardised(people) - centres)
        return _shares(np.sqrt(squares))

    def score(self, cache: ScoreCache) -> Scored:
        score = probability(np.asarray(sum(self._shares(cache.people) * self._log_odds)))
        return self.decided(score)

    def terms(self, person: People) -> list[Term]:
        shares = zip(self._shares(person)[:, 0], self._log_odds[:, 0], strict=True)
        return super().terms(person) + [
            Term(f"(prototype {number})", f"{share:.1%}", float(share * log_odds))
            for number, (share, log_odds) in enumerate(shares, 1)
        ]


KINDS = [Lfr]
