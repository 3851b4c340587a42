"""The audit record: limits, results by group, alerts and what was done, for one span."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from fairwatch.analysis.counts.measure import measure
from fairwatch.domain.labels import MISSING
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.components.groups import Row
from fairwatch.reports.numbers import Cell
from fairwatch.reports.report import Report
from fairwatch.support.language import _

FOUR_FIFTHS = 0.8


class ImpactRatios(NamedTuple):
    highest: str
    rows: list[Row]


def values(report: Report, span: slice) -> dict[str, Any]:
    history = report.history
    if not history.starts[span]:
        return {"days": None}
    first, last = history.starts[span][0], min(history.ends[span][-1], history.as_of)
    return {
        "span": span,
        "days": (first, last),
        "impact_ratios": partial(_impact_ratios, report, span),
        "alerts": [
            alert
            for alert in report.alerts
            if min(alert.first, alert.opened) <= last and (alert.resolved or date.max) >= first
        ],
    }


def _impact_ratios(report: Report, span: slice, model: str, attribute: str) -> ImpactRatios | None:
    """Each group's selection rate against the highest, as four-fifths audits set it out."""
    history, show = report.history, report.show
    counts = history.counts(model, attribute, span)
    rates = measure(METRICS["selection_rate"], counts)
    candidates = [
        group
        for group, label in enumerate(history.groups[attribute])
        if history.disclosure.shows(rates.at(group)) and MISSING not in label
    ]
    if not candidates:
        return None
    highest = max(candidates, key=lambda group: rates.value[group])
    ratios, rows = measure(METRICS["di"], counts, counts[highest]), list[Row]()
    for group, name in report.shown_groups(attribute):
        ratio = show.cell(METRICS["di"], ratios.at(group))
        if not ratio.tone and group == highest:
            ratio = Cell("1.00", _("the highest rate"))
        elif not ratio.tone and ratios.value[group] < FOUR_FIFTHS - 1e-12:
            sub = _("%(interval)s, under four fifths", interval=ratio.sub)
            ratio = replace(ratio, sub=sub, tone="watch")
        rate = show.cell(METRICS["selection_rate"], rates.at(group))
        rows.append([name, show.people(rates.n[group]), rate, ratio])
    return ImpactRatios(history.group_name(attribute, highest), rows)
