"""Tables with a row for each group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairwatch.alerts.fairness import outside
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.analysis.counts.measure import count, measure
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, MISSING, OBSERVED
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import REFERENCE, heading, pick
from fairwatch.reports.parts import Cell, Grid

FOUR_FIFTHS = 0.8


def metric_cells(
    briefing: Briefing, model: str, attribute: str, name: str, span: slice
) -> list[Cell]:
    """One for each group. A value outside a limit says so in words as well as in colour."""
    history, metric, limit = (
        briefing.history,
        METRICS[name],
        briefing.limit_on(name, attribute, model),
    )
    found = history.measure(model, attribute, name, span)
    notes = history.notes(model, attribute, name, span) if np.isnan(found.value).any() else None
    shown = []
    for i in range(len(found.value)):
        own = pick(found, i)
        cell = briefing.figures.cell(metric, own, "" if notes is None else notes[i])
        if metric.is_comparison and i == 0:
            cell = REFERENCE
        elif limit and not cell.tone and outside(limit, own.value, own.value):
            cell = replace(cell, sub=f"{cell.sub}, outside the limit", tone="watch")
        shown.append(cell)
    return shown


def group_grid(
    briefing: Briefing, model: str, attribute: str, metrics: Sequence[str], span: slice
) -> Grid:
    people = count(briefing.history.counts(model, attribute, span), cells.SCORED)
    columns = [metric_cells(briefing, model, attribute, name, span) for name in metrics]
    return Grid(
        f"By {attribute}",
        [attribute, "People scored", *(heading(METRICS[name]) for name in metrics)],
        [
            [name, briefing.figures.people(people[i]), *(column[i] for column in columns)]
            for i, name in briefing.shown_groups(attribute)
        ],
        briefing.omitted(attribute),
    )


def group_grids(briefing: Briefing, model: str, span: slice) -> Iterator[Grid]:
    metrics = ["selection_rate", "spd", "di"]
    if briefing.workspace.config.outcomes:
        metrics = ["selection_rate", "spd", "eod_fpr", "eod_tpr"]
    limited = [own.metric for own in briefing.workspace.config.limits]
    for attribute in briefing.workspace.attributes:
        yield group_grid(briefing, model, attribute, list(dict.fromkeys(metrics + limited)), span)


def observed_grid(briefing: Briefing) -> Grid:
    """The gaps in what really happened, whatever any model decided."""
    rows = []
    for attribute in briefing.workspace.plain_attributes:
        counts = briefing.history.counts(OBSERVED, attribute, WHOLE)
        rates, gaps = (
            measure(METRICS["selection_rate"], counts),
            measure(METRICS["spd"], counts, counts[:1]),
        )
        rows += [
            [
                f"{attribute}: {name}",
                briefing.figures.cell(METRICS["base_rate"], pick(rates, i)),
                briefing.figures.cell(METRICS["spd"], pick(gaps, i)) if i else REFERENCE,
            ]
            for i, name in briefing.shown_groups(attribute)
            if rates.n.any()
        ]
    gap = Cell("Observed gap", "how much more often the group had a positive outcome, in points")
    return Grid("What really happened", ["Group", heading(METRICS["base_rate"]), gap], rows)


def performance_grid(briefing: Briefing, model: str, span: slice) -> Grid:
    """A row for each metric; a column for everyone and for the first attribute's largest groups."""
    sides = [(EVERYONE, 0, "Everyone")]
    for attribute in list(briefing.workspace.attributes)[:1]:
        sides += [(attribute, i, name) for i, name in briefing.shown_groups(attribute)[:4]]
    rows: list[list[Cell]] = []
    for metric in METRICS.values():
        if metric.needs_outcomes and not metric.is_comparison:
            found = {
                a: metric_cells(briefing, model, a, metric.name, span) for a, _, _ in sides[:2]
            }
            rows.append([heading(metric), *(found[attribute][i] for attribute, i, _ in sides)])
    return Grid(f"How well {model} predicts", ["Measure", *(name for *_, name in sides)], rows)


def impact_grid(briefing: Briefing, model: str, attribute: str, span: slice) -> Grid | None:
    """Each group's selection rate against the highest, as four-fifths audits set it out."""
    figures, counts = briefing.figures, briefing.history.counts(model, attribute, span)
    rates = measure(METRICS["selection_rate"], counts)
    labels = briefing.history.groups[attribute]
    candidates = [i for i in np.flatnonzero(figures.is_shown(rates)) if MISSING not in labels[i]]
    if not candidates:
        return None
    top = max(candidates, key=lambda i: rates.value[i])
    ratios, rows = measure(METRICS["di"], counts, counts[top]), []
    for i, name in briefing.shown_groups(attribute):
        ratio = figures.cell(METRICS["di"], pick(ratios, i))
        if i == top and not ratio.tone:
            ratio = Cell("1.00", "the highest rate")
        elif not ratio.tone and ratios.value[i] < FOUR_FIFTHS - 1e-12:
            ratio = replace(ratio, sub=f"{ratio.sub}, under four fifths", tone="watch")
        rate = figures.cell(METRICS["selection_rate"], pick(rates, i))
        rows.append([Cell(name), Cell(figures.people(rates.n[i])), rate, ratio])
    highest = briefing.history.names.group(attribute, labels[top])
    ratio_heading = Cell("Impact ratio", f"the group's selection rate divided by that of {highest}")
    columns = [attribute, "People scored", heading(METRICS["selection_rate"]), ratio_heading]
    return Grid(f"Impact ratios by {attribute}", columns, rows, briefing.omitted(attribute))
