"""The overview: the verdict, then trends, groups, drift, data quality and the alerts."""

from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from fairwatch.alerts.kinds.unscored import unscored_lines
from fairwatch.alerts.kinds.volume import volume_lines
from fairwatch.alerts.steps import step_of
from fairwatch.analysis.drift.columns import Drift, Move, drifts_of
from fairwatch.config.schema import Limit
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.missing import depends_on_decision
from fairwatch.domain.alert import Alert
from fairwatch.domain.reference import POPULATION
from fairwatch.limits.scope import Comparison, comparison_of, covered
from fairwatch.reports.components.strata import all_like_for_like
from fairwatch.reports.components.verdict import remarks, verdict_rows
from fairwatch.reports.pages import brief
from fairwatch.reports.report import Report

MOST_CHARTS = 12
HEAT_PERIODS = 26
TIMELINE_ROWS = 15


class Watched(NamedTuple):
    """The comparisons under one limit."""

    metric: str
    limit: Limit | None
    charted: list[tuple[Comparison, Alert | None]]
    more: int


class HeatRow(NamedTuple):
    drift: Drift
    styles: list[str]
    move: Move | None
    """The largest in the latest period, if that has drifted."""


class AlertTimeline(NamedTuple):
    first: date
    rows: list[tuple[Alert, float, float, float]]
    """Where each was opened, breached and ended, in percent of the width."""


def values(report: Report) -> dict[str, Any]:
    history = report.history
    complete = np.flatnonzero(history.complete).tolist()
    heat_periods = complete[-HEAT_PERIODS:] if POPULATION in history.references else []
    quality = [unscored_lines(history, model) for model in report.main_models[:1]]
    return brief.values(report) | {
        "present_step": report.main_models and step_of(history, report.main_models[0], None),
        "remarks": list(remarks(report.verdicts)),
        "verdict_rows": list(verdict_rows(report, report.verdicts)),
        "has_uneven_outcomes": any(
            depends_on_decision(history.counts(model, span=WHOLE)).any()
            for model in report.main_models
        ),
        "reversals": [found for found in all_like_for_like(report) if found.is_reversal],
        "watched": list(_watched(report)) if report.main_models else [],
        "heat_periods": heat_periods,
        "heat": [
            _heat_row(history, drift, heat_periods)
            for drift in drifts_of(history)
            if heat_periods and _is_shown(history, drift, heat_periods)
        ],
        "reference": history.references.get(POPULATION),
        "quality": [volume_lines(history), *quality] if history.starts else [],
        "timeline": _timeline(report),
    }


def _watched(report: Report) -> Iterator[Watched]:
    """Comparisons with breaches come first, then those with watches, then the largest groups."""
    history, limits = report.history, report.limits or report.workspace.config.limits
    sizes = {attribute: history.people(attribute, WHOLE) for attribute in history.attributes}
    for limit in limits or [Limit("spd", models=tuple(report.main_models))]:
        alerts = {
            comparison_of(history, a): a
            for a in reversed(report.open_alerts)
            if a.kind == "fairness"
            and (a.metric, a.low, a.high) == (limit.metric, limit.low, limit.high)
        }
        pairs = [
            (about, alerts.get(about))
            for model in history.workspace.models_under(limit)
            for about in covered(history, limit, model)
        ]
        pairs = [pair for pair in pairs if pair[0].model in history.current_models] or pairs
        pairs.sort(key=lambda pair: -sizes[pair[0].attribute][pair[0].group])
        pairs.sort(key=lambda pair: (not pair[1], not (pair[1] and pair[1].breached)))
        yield Watched(
            limit.metric, limit if limits else None, pairs[:MOST_CHARTS], len(pairs[MOST_CHARTS:])
        )


def _is_shown(history: History, drift: Drift, periods: list[int]) -> bool:
    """A score that a model no longer has is shown only if it drifted."""
    if drift.kind != "score":
        return True
    is_current = drift.source in history.current_models and drift.days[1] == date.max
    return is_current or bool(drift.drifted[periods].any())


def _heat_row(history: History, drift: Drift, periods: list[int]) -> HeatRow:
    def style(period: int) -> str:
        distance, people = drift.distance[period], drift.counts[period].sum()
        if drift.reference.start <= period < drift.reference.stop:
            return "reference"
        if np.isnan(distance) or not history.disclosure.allows(people):
            return "none"
        if drift.is_seasonal[period]:
            return "seasonal"
        if drift.drifted[period]:
            return "drifted"
        return "near" if distance >= history.workspace.config.drift.min_distance / 2 else "steady"

    styles = list(map(style, periods))
    moves = drift.moves(slice(periods[-1], periods[-1] + 1), history.disclosure)
    return HeatRow(drift, styles, moves[0] if moves and styles[-1] == "drifted" else None)


def _timeline(report: Report) -> AlertTimeline:
    alerts = [alert for alert in report.alerts if not (alert.is_void or alert.part_of)][
        :TIMELINE_ROWS
    ]
    alerts.sort(key=lambda alert: alert.opened, reverse=True)
    last = report.history.as_of
    first = min([last, *(alert.opened for alert in alerts), *report.history.starts[-24:][:1]])

    def place(day: date | None) -> float:
        return round(100 * (min(day or last, last) - first).days / max((last - first).days, 1), 1)

    return AlertTimeline(
        first, [(a, place(a.opened), place(a.breached), place(a.resolved)) for a in alerts]
    )
