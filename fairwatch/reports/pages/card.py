"""A model card for each model and version, filled from the store and from the owner's words."""

import re
from datetime import date
from hashlib import sha256
from typing import Any, NamedTuple

from fairwatch.counts.history import WHOLE
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.periods import DateRange, joined, overlap
from fairwatch.domain.rule import Rule
from fairwatch.limits.in_force import in_force
from fairwatch.models.kind import Fixed, Trained
from fairwatch.models.kinds import KINDS
from fairwatch.reports.report import Report
from fairwatch.support.digest import digest
from fairwatch.support.language import _


class Card(NamedTuple):
    model: str
    fitted: Fitted | None

    @property
    def page(self) -> str:
        slug = re.sub(r"[^a-z0-9_]+", "-", self.model.lower())[:40]
        if slug != self.model:
            slug += f"-{digest(self.model)[:6]}"
        return f"cards/{slug}-v{self.fitted.version}.html" if self.fitted else f"cards/{slug}.html"


def cards(report: Report) -> list[Card]:
    found = []
    for model in report.workspace.config.models:
        found += [Card(model, fitted) for fitted in _versions(report, model)] or [Card(model, None)]
    return found


def basis(report: Report) -> str:
    """Cards are made again when a period ends or its figures change, and not every night."""
    history, content = report.history, sha256()
    ended = history.complete if history.complete.any() else WHOLE
    for model in history.models:
        for attribute in history.attributes:
            counts = history.counts(model, attribute)
            content.update(cells.by_decision(counts[ended]).sum(axis=-1).tobytes())
            content.update(counts[history.due].tobytes())
    return digest(
        content.hexdigest(),
        report.versions,
        report.cautions,
        history.rules,
        report.workspace.live_on(history.as_of),
    )


def days_of(report: Report, card: Card) -> DateRange | None:
    """The latest days on end on which this version decided, up to the report's date."""
    ranges = joined(rule.days for rule in _rules(report, card))
    begun = [days for each in ranges if (days := overlap(each, (date.min, report.history.as_of)))]
    return begun[-1] if begun else None


def values(report: Report, card: Card) -> dict[str, Any]:
    """A stored version is described as it was fitted, even if it is now set aside."""
    history, fitted, versions = report.history, card.fitted, _versions(report, card.model)
    workspace = report.workspace.as_on(history.as_of)
    model, rules = workspace.config.models[card.model], _rules(report, card)
    kind = KINDS[fitted.kind if fitted else model.kind]
    inputs, tables = [], []
    if fitted and issubclass(kind, Trained):
        inputs, tables = [*fitted.features, *kind.attributes_of(fitted)], kind.tables(fitted)
        if base := fitted.settings.get("base"):
            inputs.insert(0, _("score of %(model)s", model=base))
    elif isinstance(model, Fixed):
        inputs = list(model.scorer(workspace, card.model).inputs)
        tables = model.tables(workspace, card.model)
    own_days = joined(rule.days for rule in rules)
    return {
        "card": card,
        "model": model,
        "formula": workspace.formulas.get(card.model),
        "method": kind.METHOD,
        "is_trained": isinstance(model, Trained),
        "is_latest": not fitted or fitted is versions[-1],
        "inputs": inputs,
        "tables": tables,
        "rules": [(card.model, rule.days, rule) for rule in rules],
        "in_use": _days_in_use(report, card),
        "alerts": breaches_of(report, card),
        "limits": [
            found
            for days in own_days
            for found in in_force(report.workspace, days)
            if found.model == card.model
        ],
        "scored": history.days_of(WHOLE) if days_of(report, card) else None,
    }


def breaches_of(report: Report, card: Card) -> list[Alert]:
    """Those about decisions that it made, under its own name or another's."""
    version = card.fitted and card.fitted.version
    return [
        alert
        for alert in report.alerts
        if alert.kind == "fairness" and alert.breached and alert.model in report.workspace.timelines
        if any(
            overlap(rule.days, (alert.first, alert.last))
            and (
                (rule.source, rule.version) == (card.model, version)
                or (alert.model == card.model and not version)
            )
            for rule in report.history.rules.get(alert.model, ())
        )
    ]


def _versions(report: Report, model: str) -> list[Fitted]:
    return [fitted for fitted in report.versions if fitted.name == model]


def _rules(report: Report, card: Card) -> list[Rule]:
    rules = report.history.rules.get(card.model, ())
    if not card.fitted:
        return list(rules)
    return [
        rule for rule in rules if (rule.source, rule.version) == (card.model, card.fitted.version)
    ]


def _days_in_use(report: Report, card: Card) -> list[DateRange]:
    """Under its own name, or through a live model that uses it."""
    version = card.fitted and card.fitted.version
    return joined(
        days
        for model in report.workspace.timelines
        for rule in report.history.rules.get(model, ())
        if (rule.source, rule.version) == (card.model, version)
        or (model == card.model and not version)
        for live in report.workspace.timelines[model].live_days
        if (days := overlap(rule.days, live))
    )
