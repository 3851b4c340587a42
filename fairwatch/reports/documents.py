"""Model cards and the datasheet, filled from the store and from the owner's words."""

import re
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from fairwatch.analysis.counts.history import WHOLE
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import MISSING
from fairwatch.domain.periods import DAY, day_name
from fairwatch.models import ParameterTable, describe
from fairwatch.reports import data_quality
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import Figures
from fairwatch.reports.group_tables import group_grids, performance_grid
from fairwatch.reports.parts import Cell, Grid
from fairwatch.reports.wording import plural
from fairwatch.support.digest import digest

MOST_TERMS = 150


class Card(NamedTuple):
    model: str
    fitted: Fitted | None

    @property
    def title(self) -> str:
        return self.model + (f", version {self.fitted.version}" if self.fitted else "")

    @property
    def page(self) -> str:
        slug = re.sub(r"[^a-z0-9_]+", "-", self.model.lower())[:40]
        slug += f"-{digest(self.model)[:6]}" * (slug != self.model)
        return f"cards/{slug}{f'-v{self.fitted.version}' if self.fitted else ''}.html"


def cards(briefing: Briefing) -> Iterator[Card]:
    for model in briefing.workspace.config.models:
        versions = [fitted for fitted in briefing.versions if fitted.name == model]
        yield from [Card(model, fitted) for fitted in versions] or [Card(model, None)]


def card_basis(briefing: Briefing) -> str:
    """Cards are made again when a period ends or its figures change, and not every night."""
    history, content = briefing.history, sha256()
    ended = history.complete if history.complete.any() else WHOLE
    for model in history.models:
        for attribute in history.attributes:
            counts = history.counts(model, attribute)
            content.update(counts[ended].reshape(-1, 3, 4).sum(axis=2).tobytes())
            content.update(counts[history.due].tobytes())
    return digest(content.hexdigest(), briefing.versions, briefing.cautions)


def card_page(briefing: Briefing, card: Card) -> dict[str, Any]:
    history, config = briefing.history, briefing.workspace.config
    description = describe(briefing.workspace, card.model, card.fitted)
    span, is_latest = _own_periods(briefing, card)
    measured = card.model in history.models and bool(history.starts[span])
    facts = [
        ("Kind", description.kind),
        ("In use", "Yes" if config.models[card.model].live and is_latest else "No"),
        ("Owner's description", config.about.models.get(card.model, "")),
        ("Method", description.method),
        ("Provenance", description.provenance),
        ("Inputs", ", ".join(description.inputs)),
    ]
    if (threshold := getattr(config.models[card.model], "threshold", None)) is not None:
        facts.append(("Decision", f"Selected if the score is above {threshold:g}."))
    cautions = (
        briefing.cautions.get(card.model, []) if is_latest else card.fitted and card.fitted.warnings
    )
    return {
        "card": card,
        "facts": facts,
        "cautions": cautions,
        "tables": [table_grid(table, briefing.figures) for table in description.tables],
        "span": briefing.span_name(span) if measured else "",
        "grids": [
            *([performance_grid(briefing, card.model, span)] if config.outcomes else []),
            *group_grids(briefing, card.model, span),
        ]
        if measured
        else [],
    }


def table_grid(table: ParameterTable, figures: Figures) -> Grid:
    def text(cell: str | int | float) -> str:
        if isinstance(cell, float):
            return f"{cell:.3g}".replace("-", "−")
        return figures.people(cell, roughly=True) if isinstance(cell, int) else cell

    rows = [[text(cell) for cell in row] for row in table.rows[:MOST_TERMS]]
    more = f"The first {MOST_TERMS} of {len(table.rows):,} rows." * (len(table.rows) > MOST_TERMS)
    return Grid(table.caption, [name.capitalize() for name in table.columns], rows, more)


def _own_periods(briefing: Briefing, card: Card) -> tuple[slice, bool]:
    """The periods in which this version alone decided, and whether it is the latest."""
    history, own = briefing.history, card.fitted
    versions = [fitted for fitted in briefing.versions if fitted.name == card.model]
    if not own or len(versions) == 1:
        return WHOLE, True
    until = min(
        (later.until for later in versions if later.version > own.version), default=date.max
    )
    begin = (
        history.span(own.until + DAY, date.max).start
        if own is versions[0]
        else history.span(date.min, own.until).stop
    )
    end = history.span(until + DAY, date.max).start if until < date.max else len(history.starts)
    return slice(begin, max(begin, end)), own is versions[-1]


def datasheet_page(briefing: Briefing) -> dict[str, Any]:
    history, figures, config = briefing.history, briefing.figures, briefing.workspace.config
    facts = [("Owner's description", config.about.data)]
    if history.starts:
        first, last = (day_name(history.days[i].item()) for i in (0, -1))
        people = figures.people(history.people(span=WHOLE)[0])
        facts.append(("Registrations", f"{people.capitalize()}, from {first} to {last}."))
    if briefing.future:
        facts.append(
            (
                "Dated in the future",
                f"{figures.people(briefing.future).capitalize()}. They count when their day comes.",
            )
        )
    for feed in briefing.feeds:
        loads = sum(load.feed == feed.feed for load in briefing.loads)
        origin = (
            plural(loads, "file or pull", "files or pulls") if loads else "no file of their own"
        )
        facts.append((f"Source of {feed.feed}", f"{origin.capitalize()}: {feed}."))
    if outcomes := config.outcomes:
        rule = (
            f"At least {outcomes.days_employed} days in work"
            if config.spells
            else f"The column “{outcomes.column}”"
        )
        facts.append(
            ("Outcome", f"{rule}, counted once {outcomes.horizon} have passed since registration.")
        )
    kept = (
        f"Rows are dropped after {config.retention}; their counts stay."
        if config.retention
        else "Rows are kept until they are erased."
    )
    if briefing.kept_from > date.min:
        kept += f" Counts before {day_name(briefing.kept_from)} no longer follow any change."
    facts.append(("Retention", kept))
    stored = sorted({field.header for feed in briefing.workspace.feeds() for field in feed.fields})
    facts.append(("Columns read", f"{', '.join(stored)}. No other column is read."))
    return {
        "facts": facts,
        "grids": [_column_grid(briefing), *data_quality.grids(briefing)] if history.starts else [],
    }


def _column_grid(briefing: Briefing) -> Grid:
    figures, rows = briefing.figures, []
    for drift in briefing.drifts:
        if drift.kind == "score":
            continue
        people = drift.counts.sum(axis=0)
        common = [
            f"{drift.labels[i]} ({figures.percent(people[i] / people.sum(), people.sum())})"
            for i in np.argsort(-people, kind="stable")[:5]
            if people[i] >= figures.min_size and drift.labels[i] != MISSING
        ]
        missing = people[drift.labels.index(MISSING)] if MISSING in drift.labels else 0
        rows.append(
            [
                Cell(drift.source, drift.kind),
                Cell(", ".join(common)),
                figures.share(missing, people.sum()),
            ]
        )
    return Grid("Columns", ["Column", "Commonest values", "Missing"], rows, prose=True)
