"""The trend report."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairwatch.alerts.fairness import Comparison, covered
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import most_pressing_first
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.reports import data_quality
from fairwatch.reports.alert_lists import alert_grid, badge, timeline
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import limit_text
from fairwatch.reports.first_screen import first_screen
from fairwatch.reports.group_tables import group_grids, observed_grid, performance_grid
from fairwatch.reports.parts import Figure, Grid
from fairwatch.reports.trends import Trends

MOST_CHARTS = 12
MOST_MODELS = 8


def overview(briefing: Briefing) -> dict[str, Any]:
    has_data, has_outcomes = bool(briefing.history.starts), briefing.workspace.config.outcomes
    models = briefing.main_models[:MOST_MODELS] if has_data else []
    trends = Trends(briefing)
    judged = models if has_outcomes else []
    plain = briefing.workspace.plain_attributes
    return first_screen(briefing) | {
        "limits": list(_limit_sections(briefing, trends)) if models else [],
        "rates": [trends.by_group(m, a, "selection_rate") for m in models[:1] for a in plain[:4]],
        "span": briefing.span_name(WHOLE) if has_data else "",
        "observed": observed_grid(briefing) if has_data and has_outcomes else None,
        "latest": _latest_groups(briefing, models[0]) if models else None,
        "groups": {model: list(group_grids(briefing, model, WHOLE)) for model in models},
        "performance": [performance_grid(briefing, model, WHOLE) for model in judged[:1]],
        "performance_charts": [
            trends.metric(model, EVERYONE, 0, name)
            for model in judged[:1]
            for name in ("accuracy", "auc")
        ],
        "heat": data_quality.heat_map(briefing),
        "quality_charts": data_quality.charts(briefing, trends) if has_data else [],
        "quality": list(data_quality.grids(briefing)) if has_data else [],
        "timeline": timeline(briefing),
        "all_alerts": alert_grid(briefing, most_pressing_first(briefing.alerts)),
    }


def _latest_groups(briefing: Briefing, model: str) -> tuple[str, list[Grid]] | None:
    """The whole history can hide what the last period shows."""
    complete = np.flatnonzero(briefing.history.complete)
    if len(complete) < 2:
        return None
    span = slice(complete[-1], complete[-1] + 1)
    return briefing.span_name(span), list(group_grids(briefing, model, span))


def _limit_sections(briefing: Briefing, trends: Trends) -> Iterator[dict[str, Any]]:
    """Comparisons with open alerts come first, then the largest groups."""
    history = briefing.history
    shown = Limit("spd", models=tuple(briefing.main_models))
    for limit in briefing.workspace.config.limits or (shown,):
        metric, is_set = METRICS[limit.metric], limit is not shown
        alerts = {
            Comparison(a.model, a.attribute, history.groups[a.attribute].index(a.group)): a
            for a in reversed(briefing.open_alerts)
            if (a.kind, a.metric, a.low, a.high)
            == ("fairness", limit.metric, limit.low, limit.high)
        }
        sizes = {attribute: history.people(attribute, WHOLE) for attribute in history.attributes}
        comparisons = sorted(
            covered(history, limit),
            key=lambda c: (
                c not in alerts,
                c in alerts and not alerts[c].breached,
                -sizes[c.attribute][c.group],
            ),
        )
        charts: list[Figure | None] = [
            trends.metric(
                *c,
                limit.metric,
                limit if is_set else None,
                badge(alerts[c]) if c in alerts else None,
            )
            for c in comparisons[:MOST_CHARTS]
        ]
        yield {
            "metric": metric,
            "limit": limit_text(metric, limit) if is_set else "",
            "charts": charts,
            "more": len(comparisons[MOST_CHARTS:]),
        }
