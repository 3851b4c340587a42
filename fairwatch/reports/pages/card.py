"""A model card for each model and version, filled from the store and from the owner's words."""

import re
from datetime import date
from hashlib import sha256
from typing import Any, NamedTuple

from fairwatch.analysis.counts.history import WHOLE
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.periods import DAY
from fairwatch.models.kind import Fixed, Trained
from fairwatch.models.kinds import KINDS
from fairwatch.reports.report import Report
from fairwatch.support.digest import digest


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
            content.update(counts[ended].reshape(-1, 3, 4).sum(axis=2).tobytes())
            content.update(counts[history.due].tobytes())
    return digest(content.hexdigest(), report.versions, report.cautions)


def values(report: Report, card: Card) -> dict[str, Any]:
    """A stored version is described as it was fitted, even if it is now set aside."""
    workspace, history, fitted = report.workspace, report.history, card.fitted
    model, versions = workspace.config.models[card.model], _versions(report, card.model)
    kind = KINDS[fitted.kind if fitted else model.kind]
    inputs, tables = [], []
    if fitted and issubclass(kind, Trained):
        inputs, tables = list(fitted.features), kind.tables(fitted)
    elif isinstance(model, Fixed):
        inputs = list(model.scorer(workspace, card.model).inputs)
        tables = model.tables(workspace, card.model)
    span = _periods_decided_alone(report, fitted, versions) if fitted else WHOLE
    first_scored = history.span(fitted.until + DAY, date.max).start if fitted else 0
    named = slice(max(span.start or 0, first_scored), span.stop)
    return {
        "card": card,
        "model": model,
        "method": kind.METHOD,
        "is_trained": isinstance(model, Trained),
        "is_latest": not fitted or fitted is versions[-1],
        "inputs": inputs,
        "tables": tables,
        "span": span if card.model in history.models and history.starts[named] else None,
        "named_span": named,
    }


def _versions(report: Report, model: str) -> list[Fitted]:
    return [fitted for fitted in report.versions if fitted.name == model]


def _periods_decided_alone(report: Report, fitted: Fitted, versions: list[Fitted]) -> slice:
    history = report.history
    if len(versions) == 1:
        return WHOLE
    begin, end = history.span(date.min, fitted.until).stop, len(history.starts)
    if fitted is versions[0]:
        begin = history.span(fitted.until + DAY, date.max).start
    if later := [other.until for other in versions if other.version > fitted.version]:
        end = history.span(min(later) + DAY, date.max).start
    return slice(begin, max(begin, end))
