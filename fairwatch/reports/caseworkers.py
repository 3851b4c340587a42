"""Do people correct the model, and what follows the support that they give?"""

from collections.abc import Iterator

import numpy as np

from fairwatch.analysis.counts.counter import FINAL, OFFICE, SUPPORT
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import count, measure
from fairwatch.domain import cells
from fairwatch.domain.metrics import BASE, METRICS
from fairwatch.reports.briefing import MOST_GROUPS, Briefing
from fairwatch.reports.figures import REFERENCE, pick
from fairwatch.reports.parts import Cell, Grid

_OVERRIDES = [
    Cell("People", "with both decisions"),
    Cell("Taken out", "of those the model selected"),
    Cell("Put in", "of those it did not"),
]


def override_grids(briefing: Briefing) -> Iterator[Grid]:
    history, figures, settings = (
        briefing.history,
        briefing.figures,
        briefing.workspace.config.caseworkers,
    )
    model = briefing.workspace.overseen_model
    if not settings.decision or model not in history.models:
        return
    for attribute in briefing.workspace.plain_attributes:
        crossed = _crossed(briefing, model, attribute)
        before, after = (_as_cells(crossed.sum(axis=axis)) for axis in (2, 1))
        gaps = [measure(METRICS["spd"], side, side[:1]) for side in (before, after)]
        rows = [
            [Cell(name), *_rates(briefing, crossed[i])]
            + [figures.cell(METRICS["spd"], pick(gap, i)) if i else REFERENCE for gap in gaps]
            for i, name in briefing.shown_groups(attribute)
        ]
        gap_headings = [
            Cell(f"Selection gap {when}", f"{whose} decisions, in points")
            for when, whose in (("before", "the model's"), ("after", "the final"))
        ]
        yield Grid(
            f"Overrides by {attribute}",
            [attribute, *_OVERRIDES, *gap_headings],
            rows,
            briefing.omitted(attribute),
        )
    if settings.office:
        crossed = _crossed(briefing, model, OFFICE)
        sizes = crossed.sum(axis=(1, 2))
        rows = [
            [
                Cell(history.names.value(settings.office, history.groups[OFFICE][i])),
                *_rates(briefing, crossed[i]),
            ]
            for i in sorted(np.argsort(-sizes, kind="stable")[: 3 * MOST_GROUPS])
            if sizes[i] >= figures.min_size
        ]
        yield Grid(f"Overrides by {settings.office}", [settings.office, *_OVERRIDES], rows)


def support_grid(briefing: Briefing) -> Grid | None:
    history, figures, config = briefing.history, briefing.figures, briefing.workspace.config
    model, column = briefing.workspace.overseen_model, config.caseworkers.support
    if not column or not config.outcomes or model not in history.models:
        return None
    labels, counts = history.split(SUPPORT, model)
    whole = counts.sum(axis=(0, 1))
    rates = measure(METRICS["base_rate"], whole)
    rows = [
        [
            Cell(history.names.value(column, label)),
            Cell(figures.people(rates.n[i], roughly=True)),
            figures.share(count(whole[i], cells.TP + cells.FP), count(whole[i], BASE.among)),
            Cell(
                figures.percent(rates.value[i], rates.n[i]),
                picture=figures.bar(
                    rates.n[i], rates.value[i], (0, 1), (rates.low[i], rates.high[i])
                ),
            ),
        ]
        for i, label in enumerate(labels)
        if figures.is_shown(rates)[i]
    ]
    columns = [
        column,
        Cell("People", "with a known outcome"),
        f"Selected by {model}",
        "Positive outcome",
    ]
    return Grid("Outcomes by support received", columns, rows[:MOST_GROUPS])


def _crossed(briefing: Briefing, model: str, attribute: str) -> Counts:
    """[group, the model's decision, the final one], for people who have both."""
    labels, counts = briefing.history.split(FINAL, model, attribute)
    crossed = np.zeros((counts.shape[1], 2, 2), int)
    for final, name in enumerate(cells.DECISIONS[:2]):
        if name in labels:
            own = counts[:, :, labels.index(name)].sum(axis=0)
            crossed[..., final] = own.reshape(-1, 3, 4).sum(axis=2)[:, :2]
    return crossed


def _as_cells(decisions: Counts) -> Counts:
    counts = np.zeros((len(decisions), len(cells.ALL)), int)
    counts[:, cells.where([cells.UNSELECTED, cells.SELECTED], [cells.UNKNOWN])] = decisions
    return counts


def _rates(briefing: Briefing, crossed: Counts) -> list[Cell]:
    figures = briefing.figures
    return [
        Cell(figures.people(crossed.sum(), roughly=True)),
        figures.share(crossed[1, 0], crossed[1].sum()),
        figures.share(crossed[0, 1], crossed[0].sum()),
    ]
