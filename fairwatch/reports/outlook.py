"""The months whose outcomes are not yet known: estimates, their record, and calibration."""

from typing import Any

import numpy as np

from fairwatch.analysis.counts.counter import BAND
from fairwatch.analysis.counts.estimates import calibration
from fairwatch.analysis.counts.outlook import is_estimated, outlook
from fairwatch.analysis.drift.columns import band_names, score_column
from fairwatch.domain.labels import MISSING
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.charts import Plot, Series, line_chart
from fairwatch.reports.parts import Cell, Figure, Grid
from fairwatch.reports.trends import MOST_LINES, Trends, percent_text

MOST_COMPARISONS = 4


def outlook_page(briefing: Briefing) -> dict[str, Any]:
    history = briefing.history
    models = (
        briefing.main_models[:1] if history.starts and briefing.workspace.config.outcomes else []
    )
    plain = briefing.workspace.plain_attributes
    comparisons = [
        (model, attribute, group)
        for model in (models if is_estimated(history, "eod_fpr") else [])
        for attribute in plain
        for group, _ in briefing.shown_groups(attribute)
        if group
    ][:MOST_COMPARISONS]
    trends, rows, estimates = Trends(briefing), [], []
    for model, attribute, group in comparisons:
        for name in ("eod_fpr", "eod_tpr"):
            figure = trends.metric(
                model, attribute, group, name, briefing.limit_on(name, attribute, model)
            )
            estimates.append(figure)
            record = outlook(history, model, attribute).track_record(name, group).summary
            if figure and record.error is not None and record.carried_error is not None:
                errors = (f"{100 * error:.1f}" for error in (record.error, record.carried_error))
                title = Cell(figure.title, METRICS[name].title)
                rows.append([title, str(record.periods), *errors, f"{record.coverage:.0%}"])
    columns: list[Cell | str] = [
        "Gap",
        Cell("Periods", "whose outcomes have since arrived"),
        Cell("Error of the estimate", "on average, in points"),
        Cell("Error of the last known value", "had it been carried forward"),
        Cell("Inside the interval", "should be near 95%"),
    ]
    return {
        "estimates": estimates,
        "metrics": [METRICS["eod_fpr"], METRICS["eod_tpr"]],
        "record": Grid("How good past estimates proved", columns, rows),
        "calibration": [
            _calibration(briefing, m, attribute) for m in models for attribute in plain[:4]
        ],
    }


def _calibration(briefing: Briefing, model: str, attribute: str) -> Figure | None:
    labels, counts = briefing.history.split(BAND, model, attribute)
    bands = [i for i, label in enumerate(labels) if label != MISSING]
    reference = briefing.references.get(score_column(model))
    if len(bands) < 2 or not reference:
        return None
    found, series, legend = calibration(counts[:, :, bands]), list[Series](), []
    shown = briefing.figures.is_shown(found)
    for i, name in briefing.shown_groups(attribute):
        if shown[i].any() and len(series) < MOST_LINES:
            y, low, high = (np.where(shown[i], part[i], np.nan) for part in found[:3])
            series.append(Series(y, low, high, f"s{len(series)}"))
            legend.append((series[-1].style, name))
    if not series:
        return None
    names = band_names(reference.edges[model])
    starts = [names[labels[i]].split(" to ")[0].removesuffix(" and over") for i in bands]
    ticks = [(float(i), start.replace("under ", "<")) for i, start in enumerate(starts)][::2]
    title, sub = f"Calibration by {attribute}", f"Positive outcomes in each band of {model}'s score"
    plot = Plot(
        f"{title}. {sub}",
        np.arange(len(bands), dtype=float),
        ticks,
        series,
        percent_text,
        baseline=0,
    )
    return Figure(title, sub, line_chart(plot), legend)
