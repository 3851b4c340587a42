"""Drift and the state of the data, for the trend report and the datasheet."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairwatch.analysis.counts.counter import REASON
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.analysis.counts.measure import count
from fairwatch.analysis.drift.columns import POPULATION, Drift
from fairwatch.domain import cells
from fairwatch.domain.alert import OUTCOME_RATE
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.periods import day_name, period_name
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.parts import Cell, Figure, Grid
from fairwatch.reports.stories import OUTCOME_SHARES, largest_move
from fairwatch.reports.trends import Trends

HEAT_PERIODS = 26


def heat_map(briefing: Briefing) -> dict[str, Any] | None:
    history = briefing.history
    periods = np.flatnonzero(history.complete)[-HEAT_PERIODS:].tolist()
    if not periods or POPULATION not in briefing.references:
        return None
    names = {i: period_name(history.starts[i], history.period) for i in periods}
    latest, rows = periods[-1], []
    for drift in briefing.drifts:
        marks = [(names[i], *_mark(briefing, drift, i)) for i in periods]
        moved = largest_move(drift, slice(latest, latest + 1), briefing.figures)
        name = f"score of {drift.source}" if drift.kind == "score" else drift.source
        rows.append((name, marks, moved if marks[-1][1] == "drifted" else ""))
    reference = briefing.references[POPULATION]
    return {
        "rows": rows,
        "first": names[periods[0]],
        "last": names[latest],
        "reference": f"{day_name(reference.first)} to {day_name(reference.last)}",
    }


def _mark(briefing: Briefing, drift: Drift, period: int) -> tuple[str, str]:
    """A style, and what it says."""
    if drift.reference.start <= period < drift.reference.stop:
        return "reference", "part of the reference"
    if np.isnan(drift.distance[period]) or drift.counts[period].sum() < briefing.figures.min_size:
        return "none", "too few people to judge"
    distance = drift.distance[period]
    if drift.drifted[period]:
        return "drifted", f"drifted ({distance:.2f})"
    near = distance >= briefing.workspace.config.drift.min_distance / 2
    return "near" if near else "steady", f"no drift ({distance:.2f})"


def charts(briefing: Briefing, trends: Trends) -> list[Figure | None]:
    return [
        trends.volume(),
        *(unscored_chart(briefing, trends, m) for m in briefing.main_models[:1]),
    ]


def unscored_chart(briefing: Briefing, trends: Trends, model: str) -> Figure | None:
    counts = briefing.history.counts(model)[:, 0]
    parts = {"unscored": (count(counts, cells.NOT_SCORED), counts.sum(axis=-1))}
    return trends.shares("Unscored people", f"The share that {model} could not score", parts)


def outcome_chart(briefing: Briefing, trends: Trends, metric: str) -> Figure | None:
    counts = briefing.history.counts(OBSERVED)[:, 0]
    part, whole = (count(counts, own) for own in OUTCOME_SHARES[metric])
    sub = "Positive, of those known" if metric == OUTCOME_RATE else "Known, of those due"
    return trends.shares("Outcomes", sub, {"everyone": (part, whole)})


def coverage_chart(briefing: Briefing, trends: Trends, attribute: str, group: int) -> Figure | None:
    history = briefing.history
    counts, labels = history.counts(OBSERVED, attribute), history.groups[attribute]
    parts = {
        history.names.group(attribute, labels[i]): (
            count(counts[:, i], cells.KNOWN),
            count(counts[:, i], cells.DUE),
        )
        for i in (0, group)
    }
    return trends.shares("Known outcomes", "The share of due outcomes that are known", parts)


def drift_chart(trends: Trends, drift: Drift, span: slice) -> Figure | None:
    total = drift.counts.sum(axis=1)
    before, now = (drift.counts[s].sum(axis=0) for s in (drift.reference, span))
    moved = np.abs(now / max(now.sum(), 1) - before / max(before.sum(), 1))
    parts = {
        drift.labels[i]: (drift.counts[:, i], total) for i in np.argsort(-moved, kind="stable")[:4]
    }
    return trends.shares(f"What changed in {drift.source}", "The shares that moved most", parts)


def grids(briefing: Briefing) -> Iterator[Grid]:
    history, figures = briefing.history, briefing.figures
    models, has_outcomes = briefing.main_models[:1], bool(briefing.workspace.config.outcomes)
    rows = []
    for attribute in briefing.workspace.plain_attributes:
        everyone = history.counts(OBSERVED, attribute, WHOLE)
        for i, name in briefing.shown_groups(attribute):
            row = [Cell(f"{attribute}: {name}"), Cell(figures.people(everyone[i].sum()))]
            for own in (history.counts(model, attribute, WHOLE)[i] for model in models):
                row.append(figures.share(count(own, cells.NOT_SCORED), own.sum()))
            if has_outcomes:
                due = count(everyone[i], cells.DUE)
                missing = figures.share(due - count(everyone[i], cells.KNOWN), due)
                row.append(missing if due else Cell("–", "none due yet", "muted"))
            rows.append(row)
    columns: list[Cell | str] = [
        "Group",
        "Registered",
        *(Cell("Unscored", f"by {m}") for m in models),
    ]
    columns += [Cell("Outcome missing", "of those that are due")] * has_outcomes
    yield Grid("Who is missing from the figures", columns, rows)
    for model in models:
        reasons, counts = history.split(REASON, model)
        people = counts.sum(axis=(0, 1, 3))
        ranked = sorted(zip(people.tolist(), reasons, strict=True), reverse=True)
        reasons_rows = [[reason, figures.people(n, roughly=True)] for n, reason in ranked if reason]
        yield Grid(f"Why {model} left people unscored", ["Reason", "People"], reasons_rows)
    yield Grid(
        "Rejected rows and cells",
        ["Column", "Rejects"],
        [[column or "(whole row)", figures.people(n)] for column, n in briefing.rejects[:20]],
        "`fairwatch export rejects` lists each with its file, row and reason.",
    )
