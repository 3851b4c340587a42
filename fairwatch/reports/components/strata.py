"""Is a gap explained by something legitimate? The comparison within strata."""

from typing import NamedTuple

import numpy as np

from fairwatch.counts.conditional import is_reversal
from fairwatch.counts.history import WHOLE
from fairwatch.counts.measure import Measured, measure
from fairwatch.counts.splits import STRATUM
from fairwatch.domain.metrics import METRICS
from fairwatch.limits.scope import Comparison
from fairwatch.reports.report import Report

MOST_COMPARISONS, MOST_STRATA = 6, 30


class Stratum(NamedTuple):
    name: str
    rates: tuple[Measured, Measured]
    """The group's and the reference's."""
    gap: Measured


class LikeForLike(NamedTuple):
    about: Comparison
    overall: dict[str, Measured]
    is_reversal: bool
    strata: list[Stratum]
    omits_some: bool
    extent: tuple[float, float]


def all_like_for_like(report: Report) -> list[LikeForLike]:
    comparisons = report.comparisons(report.main_models)[:MOST_COMPARISONS]
    return [found for about in comparisons if (found := like_for_like(report, about))]


def like_for_like(report: Report, about: Comparison) -> LikeForLike | None:
    """None without strata, or where they may not be shown."""
    history, conditional = report.history, report.workspace.config.conditional
    if not conditional or not about.group:
        return None
    overall = {
        name: history.measure(about.model, about.attribute, name, WHOLE).at(about.group)
        for name in ("spd", "conditional_spd", "cdd")
    }
    if not history.disclosure.shows(overall["conditional_spd"]):
        return None
    labels, counts = history.split(STRATUM, about.model, about.attribute)
    sides = counts[:, [about.group, 0]].sum(axis=0)
    rates, gaps = measure(METRICS["selection_rate"], sides), measure(METRICS["spd"], *sides)
    sizes = np.where(history.disclosure.shows(gaps), rates.n.sum(axis=0), 0)
    shown = sorted(history.disclosure.largest(sizes, MOST_STRATA))

    def name(label: str) -> str:
        parts = label.split(" & ")
        if len(parts) != len(conditional.on):
            return label
        return " & ".join(map(history.names.value, conditional.on, parts))

    return LikeForLike(
        about,
        overall,
        is_reversal(*sides),
        [Stratum(name(labels[i]), (rates.at((0, i)), rates.at((1, i))), gaps.at(i)) for i in shown],
        len(shown) < len(labels),
        (min([-0.05, *gaps.low[shown]]), max([0.05, *gaps.high[shown]])),
    )
