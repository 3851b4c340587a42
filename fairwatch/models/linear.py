"""Logistic regression on encoded features: fitting it, and scoring with the result."""

import math
import warnings
from collections.abc import Iterator

import msgspec
import numpy as np

from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.labels import MISSING, OTHER
from fairwatch.domain.people import Floats, Ints, People, Scored
from fairwatch.models.design import Design
from fairwatch.models.encoding import Feature, by_feature
from fairwatch.models.kind import Learner, Parameters, StoredVersion
from fairwatch.models.scorer import (
    INTERCEPT,
    ParameterTable,
    ScoreCache,
    Scorer,
    Term,
    probability,
    shown,
)
from fairwatch.support.language import _, number

NOT_CONVERGED = Caution("not_converged")


def regress(x: Floats, y: Ints, weights: Floats) -> tuple[float, Floats, list[Caution]]:
    """Intercept, coefficients and cautions, under scikit-learn's default penalty."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(x, y, weights)
    failed = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return float(model.intercept_[0]), model.coef_[0], [NOT_CONVERGED] if failed else []


def linear_parameters(design: Design, intercept: float, coefficients: Floats) -> Parameters:
    return {
        "encoding": msgspec.to_builtins(design.features),
        "intercept": intercept,
        "coefficients": coefficients.tolist(),
    }


class LinearLearner(Learner, frozen=True):
    """A kind whose `fit` returns `linear_parameters`."""

    def load(self, stored: StoredVersion) -> Scorer:
        return LinearScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        return coefficient_tables(fitted)


class LearnedScorer(Scorer):
    """A model over encoded features. It scores everyone."""

    def __init__(self, stored: StoredVersion) -> None:
        self.threshold, self.selects_below = stored.threshold, stored.selects_below
        self.parameters = stored.fitted.parameters
        self.features = _features(self.parameters)
        self.inputs = {feature.name: feature.kind for feature in self.features}
        labels = {
            each.name: sorted(each.shares, key=each.shares.__getitem__, reverse=True)
            for each in self.features
            if each.kind == "category"
        }
        reading = stored.as_fitted(labels)
        self.as_fitted, self.has_merged_values = reading.of, reading.has_merged

    def ranking(self, score: Floats) -> None:
        """Its score is the chance of a positive outcome, whichever side is selected."""

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        return next(f for f in self.features if f.name == name).alternatives(person)


class LinearScorer(LearnedScorer):
    note = (
        "The terms add up to the score's natural log odds. The intercept is the average person of "
        "the training data, and each term is a difference from that person."
    )

    def __init__(self, stored: StoredVersion) -> None:
        super().__init__(stored)
        self._parts = _parts(self.parameters)

    def _contributions(self, people: People) -> Iterator[Floats]:
        people = self.as_fitted(people)
        for feature, by_state, slope in self._parts:
            term = feature.lookup(people, by_state)
            yield term + slope * feature.standardised(people) if slope else term

    def score(self, cache: ScoreCache) -> Scored:
        total = np.full(len(cache.people), self.parameters["intercept"])
        for term in self._contributions(cache.people):
            total += term
        return self.decided(probability(total))

    def terms(self, person: People) -> list[Term]:
        return [Term(INTERCEPT, "", self.parameters["intercept"])] + [
            Term(feature.name, shown(person, feature.name, feature.kind), float(term[0]))
            for feature, term in zip(self.features, self._contributions(person), strict=True)
        ]


def coefficient_tables(fitted: Fitted) -> list[ParameterTable]:
    rows = [(INTERCEPT, "", fitted.parameters["intercept"])]
    for feature, by_state, slope in _parts(fitted.parameters):
        values = [*feature.shares, _("any other")]
        if feature.kind == "number":
            values = [_("present"), MISSING] if feature.shares else []
            if feature.deviation:
                per_unit = float(slope / feature.deviation)
                rows.append(
                    (
                        feature.name,
                        _("per unit above %(mean)s", mean=number(feature.mean)),
                        per_unit,
                    )
                )
        rows += [(feature.name, value, float(by_state[i])) for i, value in enumerate(values)]
    caption = _("Coefficients, in natural log odds, relative to the average person")
    return [ParameterTable(caption, (_("Input"), _("Value"), _("Coefficient")), rows)]


def weights_of(fitted: Fitted) -> Iterator[tuple[str, str, float]]:
    """Input, value and weight. Those that apply to a person add up to the score's log odds."""
    yield INTERCEPT, "", fitted.parameters["intercept"]
    for feature, by_state, slope in _parts(fitted.parameters):
        values, weights = [*feature.shares, OTHER], by_state.tolist()
        if feature.kind == "number":
            per_unit = float(slope / feature.deviation) if feature.deviation else 0.0
            values = ["(per unit)", "(present)", MISSING]
            weights = [per_unit, weights[0] - per_unit * feature.mean, weights[1]]
        yield from ((feature.name, *pair) for pair in zip(values, weights, strict=True))


def _features(parameters: Parameters) -> list[Feature]:
    return msgspec.convert(parameters["encoding"], list[Feature])


def _parts(parameters: Parameters) -> list[tuple[Feature, Floats, float]]:
    """Each feature with its term in each state, and a number's slope for one deviation."""
    features, parts = _features(parameters), []
    coefficients = by_feature(features, np.array(parameters["coefficients"]))
    for feature, weights in zip(features, coefficients, strict=True):
        terms = feature.state_columns() * weights[: len(feature.shares)]
        by_state = np.array([math.fsum(row) for row in terms])
        parts.append((feature, by_state, weights[-1] if feature.kind == "number" else 0.0))
    return parts
