"""All of a night's pages."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from fairwatch import __version__
from fairwatch.config import Workspace
from fairwatch.domain.alert import Alert, Event, most_pressing_first
from fairwatch.reports import documents
from fairwatch.reports.alert_page import alert_page, plain_alert_page
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.causes import why_page
from fairwatch.reports.comparison import models_page
from fairwatch.reports.drilldown import DrillDown
from fairwatch.reports.outlook import outlook_page
from fairwatch.reports.overview import overview
from fairwatch.reports.record import record_page
from fairwatch.reports.rendering import Pages
from fairwatch.support.digest import digest

MOST_ILLUSTRATED = 1_000
"""Loading years of small groups can find many thousand past watches. Those get no charts."""


def write_site(
    briefing: Briefing, written: Mapping[str, str], drill_down: DrillDown
) -> dict[str, str]:
    """`written` is the last call's result: what each lasting page was made from.

    The index comes last, so that it never links to a page that is not there yet.
    """
    history, workspace = briefing.history, briefing.workspace
    pages, bases = Pages(workspace, history.as_of, briefing.figures), {}

    def is_stale(page: str, *made_from: object) -> bool:
        bases[page] = digest(__version__, workspace.digest, briefing.figures.rounded, made_from)
        return written.get(page) != bases[page] or not (workspace.reports / page).exists()

    for rank, alert in enumerate(most_pressing_first(briefing.alerts)):
        events, why = briefing.events.get(alert.id), briefing.findings.alerts.get(alert.id)
        if is_stale(alert.page, alert, events, why) or not alert.resolved:
            if alert.resolved and rank >= MOST_ILLUSTRATED:
                page = plain_alert_page(alert, events or (), history.as_of)
            else:
                page = alert_page(briefing, alert)
            pages.write(alert.page, "alert.html", page)
    cards, card_basis = list(documents.cards(briefing)), documents.card_basis(briefing)
    for card in cards:
        if is_stale(card.page, card_basis):
            pages.write(card.page, "card.html", documents.card_page(briefing, card))
    for name in written.keys() - bases.keys():
        (workspace.reports / name).unlink(missing_ok=True)
    latest = history.starts[-1] if history.starts else history.as_of
    last_year = history.span(latest - timedelta(days=364), date.max)
    records = sorted(path.name for path in workspace.reports.glob("records/*.html"))
    has_audit = (workspace.reports / "audit.html").exists()
    for name, values in {
        "why.html": why_page(briefing),
        "outlook.html": outlook_page(briefing),
        "models.html": models_page(briefing),
        "datasheet.html": documents.datasheet_page(briefing),
        "record.html": record_page(briefing, last_year),
        "documents.html": {"cards": cards, "records": records, "has_audit": has_audit},
    }.items():
        pages.write(name, name, values)
    index = overview(briefing)
    pages.write("index.html", "index.html", index | {"has_drill_down": drill_down.finish()})
    return bases


def write_plain_alert(
    workspace: Workspace, as_of: date, alert: Alert, events: Sequence[Event]
) -> None:
    Pages(workspace, as_of).write(alert.page, "alert.html", plain_alert_page(alert, events, as_of))
