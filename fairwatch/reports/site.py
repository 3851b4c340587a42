"""All of a night's pages, and those that are written on request."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from fairwatch.alerts.fairness import Comparison
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.domain.staleness import Staleness
from fairwatch.reports.components.groups import GroupTables
from fairwatch.reports.components.trends import Trends
from fairwatch.reports.pages import alert, card, datasheet, index, models, outlook, record, why
from fairwatch.reports.rendering import Pages
from fairwatch.reports.report import Report
from fairwatch.support.version import __version__

MOST_ILLUSTRATED = 1_000
"""Loading years of small groups can find many thousand past watches. Those get no charts."""
_DATES = re.compile(r"\d{4}-\d\d-\d\d")


def write_site(report: Report, lasting: Staleness, has_drill_down: Callable[[], bool]) -> None:
    """`lasting` tells which pages of past alerts, and which model cards, need writing again.

    The index comes last, so that it never links to a page that is not there yet.
    """
    history, workspace, pages = report.history, report.workspace, _pages(report)
    folder, settings = workspace.reports, (__version__, workspace.digest, history.disclosure)

    def is_stale(path: str, *made_from: object) -> bool:
        return lasting.is_stale(path, settings, made_from) or not (folder / path).exists()

    for rank, found in enumerate(report.alerts):
        events, cause = report.events[found.id], report.findings.alerts.get(found.id)
        if is_stale(found.page, found, events, cause) or not found.resolved:
            values = alert.plain_values(found, events, history.as_of)
            if rank < MOST_ILLUSTRATED or not found.resolved:
                values |= alert.illustrations(report, found)
            pages.write("alert.html", values, found.page)
    cards, card_basis = card.cards(report), card.basis(report)
    for one in cards:
        if is_stale(one.page, card_basis):
            pages.write("card.html", card.values(report, one), one.page)
    for path in lasting.obsolete:
        (folder / path).unlink(missing_ok=True)
    latest = history.starts[-1] if history.starts else history.as_of
    last_year = history.span(latest - timedelta(days=364), date.max)
    pages.write("why.html", why.values(report))
    pages.write("outlook.html", outlook.values(report))
    pages.write("models.html", models.values(report))
    pages.write("datasheet.html", datasheet.values(report))
    pages.write("record.html", record.values(report, last_year))
    dates = {path.name: _DATES.findall(path.name) for path in sorted(folder.glob("records/*.html"))}
    records = {name: found for name, found in dates.items() if len(found) == 3}
    has_audit = (folder / "audit.html").exists()
    pages.write("documents.html", {"cards": cards, "records": records, "has_audit": has_audit})
    pages.write("index.html", index.values(report) | {"has_drill_down": has_drill_down()})


def write_record(report: Report, span: slice) -> Path:
    values = record.values(report, span)
    first, last = values["days"]
    path = f"records/{first}-to-{last}-as-of-{report.history.as_of}.html"
    return _pages(report).write("record.html", values, path)


def _pages(report: Report) -> Pages:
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
