"""The audit record: limits, results by group, alerts and what was done, for one span."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from fairwatch.alerts.steps import sole_step
from fairwatch.config.schema import Limit
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.impact import best_treated, measure_impact
from fairwatch.counts.measure import count, measure
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import StepName
from fairwatch.domain.labels import CASEWORKERS, EVERYONE
from fairwatch.domain.ledger import LedgerEntry, WrittenRecord
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, DateRange, joined, overlap, ranges_from
from fairwatch.domain.rule import Rule
from fairwatch.domain.verdict import count_standings
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.in_force import in_force
from fairwatch.limits.judge import judge
from fairwatch.reports.components.groups import GroupTables, Row
from fairwatch.reports.components.verdict import verdict_rows
from fairwatch.reports.numbers import Cell
from fairwatch.reports.report import Report
from fairwatch.reports.rounding import FOUR_FIFTHS
from fairwatch.support.digest import digest
from fairwatch.support.language import _, number

MOST_PARTS = 6
"""Up to so many spans with one rule and the same limits get results of their own."""


class ImpactRatios(NamedTuple):
    benchmark: str
    rows: list[Row]


class Results(NamedTuple):
    """Of one model, on its days in use or on some with one rule and the same limits."""

    model: str
    days: DateRange
    rule: Rule | None
    step: StepName | None
    """None if some days have issued decisions and some do not."""
    tables: GroupTables
    impact_ratios: dict[str, ImpactRatios | None]


def values(report: Report, days: DateRange) -> dict[str, Any]:
    """`report` holds the counts of exactly these days."""
    if not report.history.starts:
        return {"days": None}
    (first, last), rules, limits = days, report.rules_in(days), in_force(report.workspace, days)
    verdicts = judge(report.history, in_force(report.workspace), report.alerts, over=days)
    return {
        "days": days,
        "rules": rules,
        "limits": limits,
        "standings": count_standings(verdicts),
        "unrecorded": sum(verdict.grounds == "interval" for verdict in verdicts),
        "verdict_rows": list(verdict_rows(report, verdicts, is_record=True)),
        "results": list(_results(report, rules, limits)),
        "changes": [e for e in report.ledger if first <= e.effective <= last or _restates(e, days)],
        "earlier": [],
        "totals": {model: _totals(report, model, rules) for model in report.main_models},
        "alerts": [
            alert
            for alert in report.alerts
            if min(alert.first, alert.opened) <= last and (alert.resolved or date.max) >= first
            if _bears_on(report.history, alert)
        ],
    }


def since_earlier_records(
    report: Report, days: DateRange
) -> Iterator[tuple[WrittenRecord, list[LedgerEntry], bool | None]]:
    """Each record that shares days with this one, what has been restated since it was written,
    and whether its counts are still the same, if that is known."""
    for earlier in report.records:
        span = earlier.first, earlier.last
        place = earlier.by, earlier.segment
        if place == (report.history.by, report.history.segment) and (shared := overlap(span, days)):
            restated = [e for e in report.ledger[earlier.entries :] if _restates(e, shared)]
            is_same = counts_digest(report.of_days(span)) == earlier.counts
            yield earlier, restated, is_same if earlier.counts else None


def counts_digest(report: Report) -> str:
    history = report.history
    models = [model for model in sorted(history.main_models) if history.counts(model).any()]
    return digest(
        [
            (model, attribute, group, counts)
            for model in models
            for attribute in sorted(history.attributes)
            for group, counts in zip(
                history.groups[attribute],
                history.counts(model, attribute, WHOLE).tolist(),
                strict=True,
            )
        ]
    )


def _totals(report: Report, model: str, rules: Sequence[tuple[str, DateRange, Rule]]) -> list[int]:
    """Those scored, those unscored and all others, which add up to the registrations."""
    history, in_use = report.history, joined(days for name, days, _rule in rules if name == model)
    counts = sum(
        (history.counts_on(model, EVERYONE, days)[0] for days in in_use),
        np.zeros(len(cells.ALL), int),
    )
    parts = [count(counts, cells.SCORED), count(counts, cells.NOT_SCORED)]
    parts.append(history.people(span=WHOLE)[0] - counts.sum())
    return history.disclosure.head_counts_of_parts(np.array(parts)).tolist()


def _bears_on(history: History, alert: Alert) -> bool:
    return not (history.by and alert.by) or (alert.by, alert.segment) == (
        history.by,
        history.segment,
    )


def _restates(entry: LedgerEntry, days: DateRange) -> bool:
    return entry.restates and entry.effective <= days[1]


def _results(
    report: Report,
    rules: Sequence[tuple[str, DateRange, Rule]],
    limits: Sequence[tuple[Limit, str, DateRange]],
) -> Iterator[Results]:
    models = report.main_models
    if report.workspace.judges_caseworkers and CASEWORKERS in report.history.models:
        models = [*models, CASEWORKERS]
    for model in models:
        edges = {d for _, name, (a, b) in limits if name == model for d in (a, b + DAY)}
        own = [
            (part, rule)
            for name, (first, last), rule in rules
            if name == model
            for part in ranges_from([first, *sorted(d for d in edges if first < d <= last)], last)
        ]
        parts: list[tuple[DateRange, Rule | None]] = [
            (days, None) for days in joined(d for d, _ in own)
        ]
        if report.workspace.is_caseworkers(model):
            parts = [(days, None) for days in joined(days for _model, days, _rule in rules)]
        if len(parts) < len(own) <= MOST_PARTS:
            parts += own
        for days, rule in parts:
            part = report.of_days(days)
            if part.history.starts and part.history.people().any():
                ratios = {name: _impact_ratios(part, model, name) for name in report.attributes}
                yield Results(
                    model,
                    days,
                    rule,
                    sole_step(part.history, model, days),
                    GroupTables(part, marks_all=True),
                    ratios,
                )


def _impact_ratios(report: Report, model: str, attribute: str) -> ImpactRatios | None:
    """As four-fifths audits set them out. Without `selection`, no group is marked as worse off."""
    history, show, metric = report.history, report.show, METRICS["impact_ratio"]
    counts, selection = history.counts(model, attribute, WHOLE), report.workspace.selection
    rates = measure(METRICS["selection_rate"], counts)
    eligible = history.may_be_benchmark(attribute, history.days_of(WHOLE))
    ratios = measure_impact(counts, eligible, selection or "benefit")
    best = int(best_treated(counts, eligible, selection or "benefit"))
    if not history.disclosure.shows(ratios).any():
        return None
    rows = list[Row]()
    for group, name in report.shown_groups(attribute):
        ratio = show.cell(metric, ratios.at(group))
        if not ratio.tone and group == best:
            ratio = Cell(
                number(1, ".2f"),
                _("the benchmark"),
            )
        elif not ratio.tone and selection and is_outside(FOUR_FIFTHS, ratios.at(group)):
            sub = _("%(interval)s, under four fifths", interval=ratio.sub)
            ratio = replace(ratio, sub=sub, tone="watch")
        rate = show.cell(METRICS["selection_rate"], rates.at(group))
        rows.append([name, show.people(rates.n[group]), rate, ratio])
    return ImpactRatios(history.counterpart_name(attribute, best), rows)
