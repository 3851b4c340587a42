"""All of a night's pages, and those that are written on request."""

import itertools
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from fairwatch.counts.history import WHOLE
from fairwatch.domain.alert import Alert
from fairwatch.domain.ledger import WrittenRecord
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.domain.staleness import Staleness
from fairwatch.limits.scope import Comparison, history_of
from fairwatch.reports.components.groups import GroupTables
from fairwatch.reports.components.trends import Trends
from fairwatch.reports.pages import (
    alert,
    brief,
    card,
    datasheet,
    index,
    models,
    outlook,
    record,
    where,
    why,
)
from fairwatch.reports.rendering import Pages
from fairwatch.reports.report import Report
from fairwatch.support.version import __version__

MOST_ILLUSTRATED = 1_000
"""Loading years of small groups can find many thousand past watches. Those get no charts."""


def write_site(report: Report, lasting: Staleness, has_drill_down: Callable[[], bool]) -> None:
    """`lasting` tells which pages of past alerts, and which model cards, need writing again.

    The index comes last, so that it never links to a page that is not there yet.
    """
    history, workspace, pages = report.history, report.workspace, pages_of(report)
    folder, settings = workspace.reports, (__version__, workspace.digest, history.disclosure)

    def is_stale(path: str, *made_from: object) -> bool:
        return lasting.is_stale(path, settings, made_from) or not (folder / path).exists()

    for rank, found in enumerate(report.alerts):
        events, cause = report.events[found.id], report.findings.alerts.get(found.id)
        if is_stale(found.page, found, events, cause) or not found.resolved:
            is_illustrated = rank < MOST_ILLUSTRATED or not found.resolved
            own_pages, values = alert_page(report, found, is_illustrated=is_illustrated)
            own_pages.write("alert.html", values, found.page)
    cards, card_basis = card.cards(report), card.basis(report)
    for one in cards:
        if is_stale(one.page, card_basis, card.breaches_of(report, one)):
            own = report.of_days(card.days_of(report, one) or ALWAYS)
            pages_of(own).write(
                "card.html", card.values(own, one) | {"cautions": report.cautions}, one.page
            )
    for path in lasting.obsolete:
        (folder / path).unlink(missing_ok=True)
    pages.write("brief.html", brief.values(report))
    pages.write("why.html", why.values(report))
    if workspace.segmentations:
        pages.write("where.html", where.values(report))
    else:
        (folder / "where.html").unlink(missing_ok=True)
    pages.write("outlook.html", outlook.values(report))
    pages.write("models.html", models.values(report))
    pages.write("datasheet.html", datasheet.values(report))
    pages.write("changes.html", report.in_force(ALWAYS))
    _write_last_year(report)
    write_documents(report)
    pages.write("index.html", index.values(report) | {"has_drill_down": has_drill_down()})


def alert_page(
    report: Report, found: Alert, *, is_illustrated: bool = True
) -> tuple[Pages, dict[str, Any]]:
    values = alert.plain_values(found, report.events[found.id], report.history.as_of)
    own = replace(report, history=history_of(report.history, found)) if found.by else report
    return pages_of(own), (values | alert.illustrations(own, found) if is_illustrated else values)


def write_documents(report: Report) -> None:
    folder = report.workspace.reports
    records = [written for written in report.records if (folder / written.page).exists()]
    has_audit = (folder / "audit.html").exists()
    pages_of(report).write(
        "documents.html", {"cards": card.cards(report), "records": records, "has_audit": has_audit}
    )


def write_record(report: Report, days: DateRange, by: str, segment: str) -> WrittenRecord:
    """Under a name that no record has had."""
    report, as_of = report.of_segment(by, segment), report.history.as_of
    part, taken = report.of_days(days), {written.page for written in report.records}
    place = re.sub(r"\W+", "-", f"{by}-{segment}")[:60] + "-" if by else ""
    name = f"records/{place}{days[0]}-to-{days[1]}-as-of-{as_of}"
    pages = (
        f"{name}-{number}.html" if number > 1 else f"{name}.html" for number in itertools.count(1)
    )
    page = next(p for p in pages if p not in taken and not (report.workspace.reports / p).exists())
    earlier = list(record.since_earlier_records(report, days))
    pages_of(part).write("record.html", record.values(part, days) | {"earlier": earlier}, page)
    return WrittenRecord(
        page, *days, as_of, len(report.ledger), record.counts_digest(part), by, segment
    )


def _write_last_year(report: Report) -> None:
    """The one record that each night replaces."""
    history = report.history
    latest = history.starts[-1] if history.starts else history.as_of
    periods = history.span(latest - timedelta(days=364), date.max)
    days = min([latest, *history.starts[periods]]), history.as_of
    part = report.of_days(days)
    pages_of(part).write("record.html", record.values(part, days))


def pages_of(report: Report) -> Pages:
    return Pages(
        report.workspace,
        report.history.as_of,
        report.words,
        report=report,
        history=report.history,
        names=report.history.names,
        groups=GroupTables(report),
        trends=Trends(report),
        Comparison=Comparison,
        WHOLE=WHOLE,
    )
