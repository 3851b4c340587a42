"""Simulated job seekers under 25. The shares are assumptions, tuned to the AMAS study's figures."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs
from numpy.random import Generator

from fairwatch.config import shipped_formula
from fairwatch.config.formula import Formula
from fairwatch.config.schema import AMAS_THRESHOLD
from fairwatch.domain.people import Bools, Days, Floats, Ints

Traits = dict[str, Ints]
"""A number a person for each column: a position in `LABELS`, or the value itself."""

OFFICES = {
    "Lakeside": (1, 0.03),
    "Hill Country": (2, 0.04),
    "Market Town": (3, 0.12),
    "Old Mill": (3, 0.13),
    "Riverside": (3, 0.15),
    "City North": (4, 0.19),
    "City South": (4, 0.18),
    "City West": (4, 0.16),
}
"""Made-up offices, with their region type and their share of registrations."""

LABELS: dict[str, Sequence[str | None]] = {
    "gender": ("male", "female"),
    "citizenship": ("austria", "eu", "third_country"),
    "education": ("compulsory", "apprenticeship", "matura_plus"),
    "care_duties": ("no", "yes"),
    "health_impairment": ("no", "yes", None),
    "occupation": ("service", "production"),
    "region_type": ("1", "2", "3", "4"),
    "measures": ("none", "supportive", "training", "subsidised"),
    "office": tuple(OFFICES),
    "amas_group": ("B", "A", None),
    "caseworker_group": ("B", "A"),
    "support": ("none", "counselling", "training"),
    "reemployed": ("no", "yes"),
}

SEASON = np.array([1.3, 1.0, 0.95, 0.95, 0.85, 0.8, 0.95, 0.9, 1.0, 1.0, 1.0, 1.3])
"""Registrations a day in each calendar month, relative to the year's mean."""


def population(
    n: int, seed: int = 0, *, since: date = date(2023, 1, 1), until: date = date(2024, 12, 31)
) -> pa.Table:
    """`n` simulated registrations in date order, with AMAS's columns and `reemployed`."""
    rng = np.random.default_rng(seed)
    calendar, weights = seasonal_days(since, until)
    days = calendar.repeat(rng.multinomial(n, weights / weights.sum()))
    return registrations(rng, days, draw_traits(rng, n))


def seasonal_days(since: date, until: date) -> tuple[Days, Floats]:
    """Every day of the span, and how busy it is."""
    days = np.arange(np.datetime64(since), np.datetime64(until) + 1)
    return days, SEASON[days.astype("datetime64[M]").astype(int) % 12]


def draw_traits(rng: Generator, n: int) -> Traits:
    """What is known of people on the day they register."""
    female = _pick(rng, n, [0.58, 0.42])
    citizenship = _pick(rng, n, [0.66, 0.14, 0.20])
    schooling = [[0.51, 0.37, 0.12], [0.48, 0.16, 0.36], [0.64, 0.25, 0.11], [0.61, 0.10, 0.29]]
    education = _pick(rng, n, schooling, female + 2 * (citizenship == 2))
    early_leavers = [0.04, 0.09, 0.13, 0.16, 0.15, 0.11, 0.09, 0.08, 0.075, 0.07, 0.005]
    graduates = [0, 0, 0.02, 0.18, 0.24, 0.15, 0.12, 0.10, 0.095, 0.09, 0.005]
    age = 15 + _pick(rng, n, [early_leavers, graduates], education > 0)
    adult = age >= 20
    carers = [[0.99, 0.01], [0.92, 0.08], [0.96, 0.04], [0.77, 0.23]]
    cases = [[0.62, 0.24, 0.09, 0.05], [0.26, 0.25, 0.19, 0.30]]
    measures = [[0.80, 0.01, 0.14, 0.05], [0.62, 0.02, 0.26, 0.10]]
    return {
        "gender": female,
        "age": age,
        "citizenship": citizenship,
        "education": education,
        "care_duties": _pick(rng, n, carers, female + 2 * adult),
        "health_impairment": _pick(rng, n, [0.875, 0.11, 0.015]),
        "occupation": _pick(rng, n, [[0.52, 0.48], [0.86, 0.14]], female),
        "prior_cases": _pick(rng, n, cases, adult),
        "measures": _pick(rng, n, measures, adult),
        "office": _pick(rng, n, [share for _, share in OFFICES.values()]),
    }


def registrations(
    rng: Generator, days: Days, traits: Traits, without_region: Bools | None = None
) -> pa.Table:
    """The people with their ids, and with what became of them.

    With `without_region`, it holds the group that the system issued too. Those people were scored
    by `formula_without_region`, and the others by AMAS.
    """
    n = len(days)
    regions = np.array([region - 1 for region, _ in OFFICES.values()], np.int8)
    traits = traits | {"region_type": regions.take(traits["office"])}
    amas = shown = _log_odds(shipped_formula("amas-youth"), traits)
    if without_region is not None:
        shown = np.where(without_region, _log_odds(formula_without_region(), traits), amas)
    proposed = shown > np.log(AMAS_THRESHOLD / (1 - AMAS_THRESHOLD))
    # Caseworkers mostly follow the model. Offices differ in how readily they overrule an A.
    overruled = np.where(proposed, np.linspace(0.08, 0.30, len(OFFICES))[traits["office"]], 0.02)
    in_a = proposed ^ (rng.random(n) < overruled)
    support = _pick(rng, n, [[0.35, 0.40, 0.25], [0.85, 0.13, 0.02]], in_a)
    prospects = (
        -1.38
        + 0.41 * amas
        + 0.53 * (traits["education"] > 0)
        + 0.37 * traits["gender"]
        + 0.24 * traits["prior_cases"]
        + 0.06 * support
    )
    if without_region is not None:
        traits |= {"amas_group": np.where(_is_scored(traits), proposed, 2)}
    traits |= {
        "caseworker_group": in_a.astype(np.int8),
        "support": support,
        "reemployed": (prospects > rng.logistic(size=n)).astype(np.int8),
    }
    long_term = 1 / (1 + np.exp(-prospects - rng.normal(1.0, 0.4, n)))
    columns: dict[str, Any] = {
        "id": pa.array(np.arange(1, n + 1)).cast(pa.string()),
        "registered_on": days,
    }
    for name, values in traits.items():
        columns[name] = pa.array(LABELS[name]).take(values) if name in LABELS else values
    return pa.table(columns | {"long_term_chance": long_term.round(2)})


def formula_without_region() -> Formula:
    """AMAS, with every region rated as the cities are."""
    amas = shipped_formula("amas-youth")
    return structs.replace(
        amas,
        title="AMAS without the region",
        provenance="Made up for the demo: AMAS's coefficients, with everybody in a city.",
        intercept=round(amas.intercept + amas.inputs["region_type"].coefficients["4"], 6),
        inputs={name: spec for name, spec in amas.inputs.items() if name != "region_type"},
    )


def _is_scored(traits: Traits) -> Bools:
    """AMAS has no coefficient for the others."""
    return (
        (traits["age"] < 25)
        & (traits["health_impairment"] != LABELS["health_impairment"].index(None))
        & (traits["measures"] != LABELS["measures"].index("supportive"))
    )


def _log_odds(formula: Formula, traits: Traits) -> Floats:
    """The score as the simulated offices see it. A value with no coefficient counts as 0."""
    total = np.full(len(traits["age"]), formula.intercept)
    for name, spec in formula.inputs.items():
        if spec.bands:
            positions = np.digitize(traits[name], [band.min or 0 for band in spec.bands]) - 1
            term = np.take([band.coefficient for band in spec.bands], positions)
        else:
            term = np.take([spec.coefficients.get(x or "", 0) for x in LABELS[name]], traits[name])
        total += term * traits["gender"] if spec.only_for else term
    return total * np.log(10)


def _pick(rng: Generator, n: int, shares: Any, row: Ints | Bools | None = None) -> Ints:
    """A position drawn by `shares`: one list for everyone, or the list at each person's `row`."""
    edges = np.cumsum(np.atleast_2d(shares), axis=1)[:, :-1]
    draws, picked = rng.random(n), np.zeros(n, np.int8)
    for edge in edges.T:
        picked += draws >= (edge[0] if row is None else edge.take(row))
    return picked
