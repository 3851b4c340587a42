"""The months whose outcomes are not yet known: estimates, their record, and calibration."""

from typing import Any

import numpy as np

from fairwatch.analysis.drift.reference import band_names
from fairwatch.counts.estimates import calibration
from fairwatch.counts.measure import count
from fairwatch.counts.outlook import is_estimated, outlook
from fairwatch.domain import cells
from fairwatch.domain.labels import MISSING
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.components.trends import MOST_LINES
from fairwatch.reports.numbers import percent_text
from fairwatch.reports.report import Report
from fairwatch.reports.svg import Chart, Plot, Series, line_chart
from fairwatch.support.language import number

MOST_COMPARISONS = 4
ESTIMATED = ("eod_fpr", "eod_tpr")


def values(report: Report) -> dict[str, Any]:
    history = report.history
    models = report.main_models[:1] if report.workspace.config.outcomes else []
    comparisons = report.comparisons(models) if is_estimated(history, ESTIMATED[0]) else []
    estimates = []
    for about in comparisons[:MOST_COMPARISONS]:
        estimated = outlook(history, about.model, about.attribute)
        for name in ESTIMATED:
            estimates.append((about, name, estimated.track_record(name, about.group)))
    return {
        "metrics": ESTIMATED,
        "estimates": estimates,
        "calibration": [
            (model, attribute, _calibration(report, model, attribute))
            for model in models
            for attribute in report.workspace.plain_attributes[:MOST_COMPARISONS]
        ],
    }


def _calibration(report: Report, model: str, attribute: str) -> Chart | None:
    history, disclosure = report.history, report.history.disclosure
    judged = [
        reference
        for reference in history.score_references(model)
        if count(history.bands(model, reference).counts, cells.KNOWN).any()
    ]
    if not judged:
        return None
    reference = judged[-1]
    labels, counts = history.bands(model, reference, attribute)
    is_large = disclosure.allows(counts.sum(axis=(0, 1, 3)))
    bands = [i for i, label in enumerate(labels) if label != MISSING and is_large[i]]
    if len(bands) < 2:
        return None
    found, series, legend = calibration(counts[:, :, bands]), list[Series](), []
    for group, name in report.shown_groups(attribute):
        rates = found.at(group)
        shown = disclosure.shows(rates)
        if shown.any() and len(series) < MOST_LINES:
            y, low, high = report.show.series(METRICS["base_rate"], rates)
            series.append(Series(y, low, high, f"s{len(series)}"))
            legend.append((series[-1].style, name))
    if not series:
        return None
    names = band_names(reference.edges[model])
    starts = [names[labels[i]].split(" to ")[0].removesuffix(" and over") for i in bands]
    ticks = [(float(i), _tick(start)) for i, start in enumerate(starts)][::2]
    x = np.arange(len(bands), dtype=float)
    return Chart(line_chart(Plot(x, ticks, series, percent_text, baseline=0)), legend)


def _tick(start: str) -> str:
    """A band's name begins with a number, or with "under" or "over" and a number."""
    *word, edge = start.split()
    return {"under": "<", "over": ">"}.get("".join(word), "") + number(float(edge))
