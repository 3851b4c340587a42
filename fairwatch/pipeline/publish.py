"""Write the pages from what is stored."""

from datetime import date
from pathlib import Path

from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.errors import ConfigError
from fairwatch.models.training import settings_changed
from fairwatch.pipeline import count
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports import site
from fairwatch.reports.pages.alert import plain_values
from fairwatch.reports.rendering import Pages
from fairwatch.reports.report import Report
from fairwatch.storage import alerts, bases, days, loads, state


def write_pages(context: Context) -> StepResult:
    report = gather_report(context)
    with bases.doing(context.store, "pages") as lasting:
        site.write_site(report, lasting, context.drill_down.finish)
    notes = report.model_notes()
    if context.drill_down.has_failed:
        notes.append("Evidently's drill-down failed. FAIRWATCH_DEBUG=1 shows why.")
    return StepResult(notes=notes)


def refresh_pages(context: Context) -> None:
    """Write the pages again from the stored counts, unless those await the next run."""
    if count.is_current(context):
        write_pages(context)


def write_plain_alert(context: Context, alert: Alert) -> None:
    """Its page needs no counts, so it can be written whatever has failed."""
    values = plain_values(alert, alerts.events(context.store)[alert.id], context.as_of)
    Pages(context.workspace, context.as_of, context.words()).write("alert.html", values, alert.page)


def write_record(context: Context, first: date | None, last: date | None) -> Path:
    count.require_current(context)
    span = context.history().span(first or date.min, last or context.as_of)
    if not context.history().starts[span]:
        raise ConfigError("No registration is dated in that span. Change --from or --until.")
    return site.write_record(gather_report(context), span)


def gather_report(context: Context) -> Report:
    store, versions = context.store, context.versions()
    latest, kept_from = {fitted.name: fitted for fitted in versions}, state.KEPT_FROM.read(store)
    return Report(
        history=context.history(),
        alerts=most_pressing_first(alerts.all_alerts(store)),
        events=alerts.events(store),
        feeds=state.FRESHNESS.read(store),
        loads=loads.in_force(store),
        rejects=loads.rejects_by_column(store),
        future=days.people_after(store, context.as_of),
        kept_from=kept_from if kept_from > date.min else None,
        versions=versions,
        waiting=context.waiting_models(),
        changed=[name for name in latest if settings_changed(context.workspace, latest[name])],
        findings=state.FINDINGS.read(store),
        input_digest=loads.input_digest(store),
    )
