"""The trend report: is anything wrong, for whom, since when, and is the data fresh?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.alert import Alert, most_pressing_first
from fairwatch.alerts.fairness import Comparison, covered
from fairwatch.analysis.history import WHOLE
from fairwatch.config.schema import Limit
from fairwatch.labels import EVERYONE
from fairwatch.metrics import METRICS
from fairwatch.periods import day_name
from fairwatch.reports import data_quality, strata
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import limit_text, pick
from fairwatch.reports.group_tables import group_grids, observed_grid, performance_grid
from fairwatch.reports.parts import Cell, Figure, Grid, Tone
from fairwatch.reports.trends import Trends
from fairwatch.reports.wording import listed, plural

MOST_CHARTS = 12
MOST_MODELS = 8
TIMELINE_ROWS, LISTED_ALERTS = 15, 500


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    title: str
    text: str


def overview(briefing: Briefing) -> dict[str, Any]:
    _history, has_data = briefing.history, bool(briefing.history.starts)
    models = briefing.main_models[:MOST_MODELS] if has_data else []
    trends, unjudged = Trends(briefing), _unjudged(briefing)
    judged = models if briefing.workspace.config.outcomes else []
    plain = briefing.workspace.plain_attributes
    return {
        "verdict": _verdict(briefing, unjudged),
        "open": [(alert, badge(alert), briefing.handling(alert)) for alert in briefing.open_alerts],
        "tiles": list(_tiles(briefing)),
        "notices": [
            *unjudged,
            *strata.reversals(briefing),
            *briefing.model_notes(),
            *_future(briefing),
        ],
        "limits": list(_limit_sections(briefing, trends)) if models else [],
        "rates": [trends.by_group(m, a, "selection_rate") for m in models[:1] for a in plain[:4]],
        "span": briefing.span_name(WHOLE) if has_data else "",
        "observed": observed_grid(briefing)
        if has_data and briefing.workspace.config.outcomes
        else None,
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
        "timeline": _timeline(briefing),
        "all_alerts": alert_grid(briefing, most_pressing_first(briefing.alerts)),
    }


def _latest_groups(briefing: Briefing, model: str) -> tuple[str, list[Grid]] | None:
    """The whole history can hide what the last period shows."""
    complete = np.flatnonzero(briefing.history.complete)
    if len(complete) < 2:
        return None
    span = slice(complete[-1], complete[-1] + 1)
    return briefing.span_name(span), list(group_grids(briefing, model, span))


def badge(alert: Alert) -> Cell:
    if alert.resolved:
        return Cell(
            "Closed" if alert.closed else f"Resolved {alert.level}", tone="muted", href=alert.page
        )
    text = {"fairness": alert.level.capitalize(), "drift": "Drift", "data": "Data fault"}[
        alert.kind
    ]
    return Cell(text, tone=alert.level, href=alert.page)


def alert_grid(briefing: Briefing, alerts: list[Alert]) -> Grid:
    rows = [
        [
            Cell(alert.headline, alert.id, href=alert.page),
            badge(alert).text,
            *(
                day_name(day) if day else "–"
                for day in (alert.opened, alert.breached, alert.resolved)
            ),
        ]
        for alert in alerts[:LISTED_ALERTS]
    ]
    more = "`fairwatch export alerts` lists the older ones." * (len(alerts) > LISTED_ALERTS)
    return Grid(
        "Every alert", ["Alert", "State", "Opened", "Breach", "Resolved"], rows, more, prose=True
    )


def _verdict(briefing: Briefing, unjudged: list[str]) -> Verdict:
    alerts = briefing.open_alerts
    fairness = [alert for alert in alerts if alert.kind == "fairness"]
    breaches = [alert for alert in fairness if alert.breached]
    faults = [alert for alert in alerts if alert.kind == "data"]
    also = " The data needs attention too, so the figures may be incomplete." * bool(faults)

    def whom(found: list[Alert]) -> str:
        groups = list(
            dict.fromkeys(
                "everyone" if a.attribute == EVERYONE else f"{a.attribute} “{a.group_name}”"
                for a in found
            )
        )
        named = groups if len(groups) <= 3 else [*groups[:2], plural(len(groups) - 2, "more group")]
        return f"{listed(named)}, since {day_name(min(alert.first for alert in found))}"

    if breaches:
        title = (
            "A limit is breached" if len(breaches) == 1 else f"{len(breaches)} breaches are open"
        )
        return Verdict(
            "breach",
            title,
            f"The evidence shows a gap outside the limit for {whom(breaches)}.{also}",
        )
    if faults:
        text = "Until that is put right, the absence of a fairness breach proves little."
        return Verdict("breach", "The data needs attention", text)
    if fairness:
        text = f"A value was outside its limit for {whom(fairness)}. That may be chance."
        return Verdict("watch", "No breach, but something to watch", text)
    if not briefing.workspace.config.limits:
        text = "Gaps are measured below, but nothing is judged. Add [[limits]] to fairwatch.toml."
        return Verdict("muted", "No limits are set", text)
    if unjudged:
        return Verdict(
            "muted", "No alert, but not every limit can be judged", "See the notes below."
        )
    drifted = " The people who register have changed, though." * bool(alerts)
    return Verdict("ok", "No limit is crossed", f"No fairness alert is open.{drifted}")


def _unjudged(briefing: Briefing) -> list[str]:
    """Where the latest period says nothing, silence is not safety."""
    history, notes = briefing.history, []
    for limit in briefing.workspace.config.limits:
        metric = METRICS[limit.metric]
        if why := _why_unjudged(briefing, limit):
            notes.append(
                f"The limit on the {metric.title.lower()} ({metric.name}) "
                f"has no current value: {why}."
            )
    for model in briefing.main_models if history.complete.any() else ():
        found = pick(history.measure(model, EVERYONE, "selection_rate"), (history.complete, 0))
        if briefing.figures.is_shown(found)[-1] and found.value[-1] in (0, 1):
            notes.append(
                f"{model} selected {'everybody' if found.value[-1] else 'nobody'} in the latest "
                f"{history.period}, so the absence of a gap says nothing. Check its threshold."
            )
    return notes


def _why_unjudged(briefing: Briefing, limit: Limit) -> str:
    history, needs_outcomes = briefing.history, METRICS[limit.metric].needs_outcomes
    periods = np.flatnonzero(history.due if needs_outcomes else history.complete)
    if not len(periods):
        return "no period has all its outcomes due" if needs_outcomes else "no period is complete"
    has_value, lost = False, []
    for model, attribute, group in covered(history, limit):
        shown = briefing.figures.is_shown(history.measure(model, attribute, limit.metric))
        own = shown[periods, group]
        has_value |= own[-1]
        if not own[-1] and own[:-1].sum() > len(own) / 2:
            lost.append(f"“{history.names.group(attribute, history.groups[attribute][group])}”")
    whom = listed(list(dict.fromkeys(lost))[:5]) if has_value else "any group large enough to show"
    latest = briefing.span_name(slice(periods[-1], periods[-1] + 1))
    return whom and f"in {latest} it cannot be computed for {whom}"


def _future(briefing: Briefing) -> Iterator[str]:
    if briefing.future:
        people = briefing.figures.people(briefing.future)
        yield f"Registrations with a later date than this report's are not counted yet: {people}."


def _tiles(briefing: Briefing) -> Iterator[tuple[str, Cell]]:
    history = briefing.history
    for feed in briefing.feeds:
        late = feed.is_overdue(history.as_of)
        state = "Overdue" if late else "On time" if feed.reaches else "Waiting"
        yield (
            feed.feed.capitalize(),
            Cell(state, str(feed), "breach" if late else "ok" if feed.reaches else ""),
        )
    if history.starts:
        people = briefing.figures.people(history.people(span=WHOLE)[0])
        yield (
            "Monitored",
            Cell(
                f"{people} people".capitalize(),
                f"registered since {day_name(history.days[0].item())}",
            ),
        )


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


def _timeline(briefing: Briefing) -> dict[str, Any] | None:
    alerts = [alert for alert in most_pressing_first(briefing.alerts) if not alert.closed]
    if not alerts:
        return None
    alerts = sorted(alerts[:TIMELINE_ROWS], key=lambda alert: alert.opened, reverse=True)
    first, last = alerts[-1].opened, briefing.history.as_of
    first = min([first, *briefing.history.starts[-24:][:1]])

    def place(day: Any) -> float:
        return round(100 * (min(day, last) - first).days / max((last - first).days, 1), 1)

    rows = [
        (
            alert,
            *(
                place(day or alert.resolved or last)
                for day in (alert.opened, alert.breached, alert.resolved)
            ),
        )
        for alert in alerts
    ]
    return {"first": day_name(first), "last": day_name(last), "rows": rows}
