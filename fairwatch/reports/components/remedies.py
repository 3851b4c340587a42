"""The lines of fairwatch.toml that lead to a fix, and what each width of the limits costs."""

import shlex
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from fairwatch.counts.chance import CHANCE, needed, signed_root
from fairwatch.counts.history import History
from fairwatch.counts.intervals import share
from fairwatch.counts.measure import count
from fairwatch.counts.steps import basis_of
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, DateRange, day_name
from fairwatch.limits.bounds import widened
from fairwatch.limits.in_force import held_to
from fairwatch.models.kinds.within_limits import newest_rules
from fairwatch.models.rules.scoring import rule_of
from fairwatch.models.rules.search import FRONTIER
from fairwatch.reports.numbers import axis_text, from_to, limit_text
from fairwatch.reports.report import Report
from fairwatch.reports.svg import Chart, Plot, Series, line_chart
from fairwatch.support import toml
from fairwatch.support.language import _, number

BEFORE_A_BREACH, FEWEST_BEFORE = timedelta(days=91), 100
MOVED = 0.05
"""A total that has moved by less than this part of itself is taken to be the same."""

Frontiers = dict[str, list[tuple[float, float]]]
"""By model: widths of the limits, with the change against the base."""


class WayIntoUse(NamedTuple):
    export: str
    change: str
    is_observed: bool
    """Whether issued decisions will show what came of it."""


def way_into_use(report: Report, model: str, other: str) -> WayIntoUse:
    history, change = (
        report.history,
        {"from": report.history.as_of + DAY, "use": other, "reason": "..."},
    )
    lines = toml.table(f"[[models.{toml.key(model)}.changes]]", change)
    if report.workspace.timelines[model].phases[-1].days[0] > history.as_of:
        lines += "\n# " + _(
            "A later change is planned. Say there too whose decisions count, with use."
        )
    export = shlex.join(["fairwatch", "export", "rules", "--model", other])
    return WayIntoUse(export, lines, basis_of(history, model, None) == "observed")


def line_to_review(alert: Alert, other: str) -> str:
    words = "fairwatch", "export", "review", "--alert", alert.id, "--model", other
    return shlex.join([*words, "-o", "review.csv"])


def lines_to_fit(report: Report, alert: Alert) -> str:
    """Two rules on the score in use, fitted on the people since a breach began."""
    workspace, last = report.workspace, report.history.as_of - DAY
    source = workspace.timelines[alert.model].on(last).source
    table = {
        "kind": "within-limits",
        "base": workspace.config.models[source].rests_on or source,
        "learn_from": min(alert.first, last - 27 * DAY),
        "learn_until": last,
    }
    as_before = _share_before(report.history.whole, alert)
    suffix = (
        f"_{last:%Y_%m_%d}" if {"remedy", "blind_remedy"} & set(workspace.config.models) else ""
    )
    tables = {f"remedy{suffix}": table, f"blind_remedy{suffix}": table | {"blind": True}}
    return "\n\n".join(
        toml.table(f"[models.{name}]", keys) + as_before for name, keys in tables.items()
    )


def _share_before(history: History, alert: Alert) -> str:
    """A line that selects as many as before the breach, if that moved the total. Else nothing."""
    spans = (alert.first - BEFORE_A_BREACH, alert.first - DAY), (alert.first, alert.last)
    counts = (history.counts_on(alert.model, EVERYONE, days)[0] for days in spans)
    before, since = ((count(each, cells.CHOSEN), count(each, cells.SCORED)) for each in counts)
    if min(before[0], before[1] - before[0]) < FEWEST_BEFORE or not since[1]:
        return ""
    was, now = float(share(*before)), float(share(*since))
    if abs(now - was) < MOVED * was or abs(signed_root(*before, *since)) < needed(CHANCE):
        return ""
    remark = _("as before the breach; since then %(share)s were selected", share=number(now, ".0%"))
    return f"\nshare = {min(float(f'{was:.2g}'), 0.99)}  # {remark}"


def frontiers(report: Report) -> list[tuple[str, str, Chart]]:
    """A title, a subtitle and a chart for the rules that were fitted on the same people."""
    together: dict[tuple[str, DateRange, bool], Frontiers] = {}
    for name, fitted in newest_rules(report.versions).items():
        rule, base = rule_of(fitted.parameters), fitted.settings["base"]
        if rule.frontier and {name, base} <= set(report.history.current_models):
            own = together.setdefault((base, (fitted.since, fitted.until), rule.has_outcomes), {})
            own[name] = [(times, merit - rule.base_merit) for times, merit in rule.frontier]
    return [_frontier(report, rules, *key) for key, rules in together.items()]


def _frontier(
    report: Report,
    rules: Frontiers,
    base: str,
    days: DateRange,
    has_outcomes: bool,
) -> tuple[str, str, Chart]:
    limits = held_to(report.workspace, base, (days[1] + DAY, date.max))[:1]
    ticks = [
        (np.log(times), limit_text(METRICS[limit.metric], widened(limit, times), unit=False))
        for limit in limits
        for times in (0.25, 0.5, 1.0, 2.0)
    ]
    series = [
        Series(
            np.array([dict(points).get(t, np.nan) for t in FRONTIER]).round(4), style=f"s{i % 6}"
        )
        for i, points in enumerate(rules.values())
    ]
    plot = Plot(
        np.log(FRONTIER),
        ticks,
        series,
        axis_text(METRICS["spd"]),
        baseline=0,
        marks=[(0, _("as set"))],
    )
    legend = [(line.style, name) for line, name in zip(series, rules, strict=True)]
    subtitle = _(
        "In points against %(model)s, as fitted on %(days)s. All limits are scaled together, and "
        "the axis shows the first. Where a line ends, no rule exists.",
        model=base,
        days=from_to(*map(day_name, days)),
    )
    title = (
        _("Accuracy against the limit")
        if has_outcomes
        else _("Unchanged decisions against the limit")
    )
    return title, subtitle, Chart(line_chart(plot), legend)
