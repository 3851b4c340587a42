"""One page for management: where things stand, who is affected, and what was done about it."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from fairwatch.counts.steps import basis_of
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.periods import day_name
from fairwatch.domain.verdict import count_standings
from fairwatch.limits.scope import comparison_of
from fairwatch.reports.report import Report
from fairwatch.support.language import _

LOOKS_BACK = timedelta(days=548)
"""A year and a half, since a fix of error rates shows only when the outcomes are in."""
MOST_ALERTS, MOST_ACTIONS, MOST_RESULTS, MOST_CHARTS = 4, 4, 3, 2
LONGEST_NOTE = 260


def values(report: Report) -> dict[str, Any]:
    history, since = report.history, report.history.as_of - LOOKS_BACK
    breaches = [a for a in report.alerts if a.breached and not (a.is_void or a.part_of)]
    breaches = [a for a in breaches if a.kind == "fairness" and (a.resolved or date.max) >= since]
    charted = ((comparison_of(history, a), a) for a in report.open_alerts if not a.estimated)
    return {
        "affected": partial(_affected, report),
        "standings": count_standings(report.verdicts),
        "leading": report.open_alerts[:MOST_ALERTS],
        "charted_first": [pair for pair in charted if pair[0]][:MOST_CHARTS],
        "since": max([since, *history.days[:1].tolist()]),
        "actions": sorted(_actions(report, breaches, since), reverse=True)[:MOST_ACTIONS],
        "results": [
            a for a in breaches if isinstance(a.facts, GapFacts) and (a.facts.effect or a.resolved)
        ][:MOST_RESULTS],
        "longest_note": LONGEST_NOTE,
    }


def _affected(report: Report, alerts: list[Alert]) -> list[str]:
    """Each group once, with its own first day."""
    firsts: dict[str, date] = {}
    for alert in alerts:
        group = report.words.say("worse_off", alert)
        firsts[group] = min(alert.first, firsts.get(group, date.max))
    return [_("%(group)s (since %(day)s)", group=g, day=day_name(d)) for g, d in firsts.items()]


def _actions(report: Report, breaches: list[Alert], since: date) -> Iterator[tuple[date, str]]:
    """Changes of the models in use and of the limits, and what people noted on a breach."""
    say = report.words.say
    for model in report.main_models:
        for former, rule in pairwise(report.history.rules[model]):
            if since <= rule.first <= report.history.as_of:
                basis = basis_of(report.history, model, rule.days)
                yield rule.first, say("progress.rule_change", former, rule, basis)
    for day in {e.effective for e in report.ledger if e.setting.startswith("limits")}:
        if day >= since:
            yield day, say("progress.limits_changed", day)
    for alert in breaches:
        for event in report.events.get(alert.id, ()):
            if event.actor and event.day >= since:
                yield event.day, say("progress.noted", alert, say("event", event))
