"""The lines of fairwatch.toml that lead to a fix, and what each width of the limits costs."""

from datetime import date

import numpy as np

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
from fairwatch.support.language import _

Frontiers = dict[str, list[tuple[float, float]]]
"""By model: widths of the limits, with the change against the base."""


def lines_to_use(report: Report, model: str, other: str) -> str:
    change = {"from": report.history.as_of + DAY, "use": other, "reason": "..."}
    lines = toml.table(f"[[models.{toml.key(model)}.changes]]", change)
    if report.workspace.timelines[model].phases[-1].days[0] <= report.history.as_of:
        return lines
    return f"{lines}\n# " + _(
        "A later change is planned. Say there too whose decisions count, with use."
    )


def lines_to_fit(report: Report, model: str, since: date) -> str:
    """Two rules on the score in use, fitted on the people since a breach began.

    They aim well inside the limits, since a gap just inside takes long to be shown to be.
    """
    workspace, last = report.workspace, report.history.as_of - DAY
    source = workspace.timelines[model].on(last).source
    table = {
        "kind": "within-limits",
        "base": workspace.config.models[source].rests_on or source,
        "aim": 0.5,
        "learn_from": min(since, last - 27 * DAY),
        "learn_until": last,
    }
    suffix = (
        f"_{last:%Y_%m_%d}" if {"remedy", "blind_remedy"} & set(workspace.config.models) else ""
    )
    return "\n\n".join(
        [
            toml.table(f"[models.remedy{suffix}]", table),
            toml.table(f"[models.blind_remedy{suffix}]", table | {"blind": True}),
        ]
    )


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
