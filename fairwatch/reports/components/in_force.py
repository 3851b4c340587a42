"""The rules and limits that were in force in a span, each with its own days there."""

from fairwatch.config.schema import Limit
from fairwatch.domain.periods import DateRange, overlap
from fairwatch.domain.rule import Rule
from fairwatch.reports.report import Report


def rules_in(report: Report, days: DateRange) -> list[tuple[str, DateRange, Rule]]:
    """Of the models in use."""
    workspace, rules = report.workspace, report.history.rules
    return [
        (model, part, rule)
        for model in rules
        for in_use in workspace.days_watched(model)
        for rule in rules[model]
        if (both := overlap(rule.days, in_use)) and (part := overlap(both, days))
    ]


def limits_in(report: Report, days: DateRange) -> list[tuple[Limit, str, DateRange]]:
    workspace = report.workspace
    return [
        (limit, model, part)
        for limit in workspace.config.limits
        for model in workspace.models_under(limit)
        for under in workspace.days_under(limit, model)
        if (part := overlap(under, days))
    ]
