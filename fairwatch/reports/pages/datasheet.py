"""What the data is, and where it comes from."""

from collections.abc import Iterator
from typing import Any

from fairwatch.analysis.drift.columns import Drift, drifts_of
from fairwatch.config.columns import feeds_of
from fairwatch.domain.labels import MISSING
from fairwatch.reports.numbers import Cell
from fairwatch.reports.report import Report
from fairwatch.support.language import label

COMMONEST = 5


def values(report: Report) -> dict[str, Any]:
    feeds = feeds_of(report.workspace)
    return {
        "headers": sorted({field.header for feed in feeds for field in feed.fields}),
        "columns": list(_columns(report)),
    }


def _columns(report: Report) -> Iterator[tuple[Drift, str, Cell]]:
    """Each with its commonest values, and the share that is missing."""
    for drift in drifts_of(report.history):
        if drift.kind == "score":
            continue
        people, total = drift.counts.sum(axis=0), drift.counts.sum()
        common = [
            f"{label(drift.labels[i])} ({report.show.percent(people[i] / total, total)})"
            for i in report.history.disclosure.largest(people, COMMONEST)
            if drift.labels[i] != MISSING
        ]
        missing = people[drift.labels.index(MISSING)] if MISSING in drift.labels else 0
        yield drift, ", ".join(common), report.show.share(missing, total)
