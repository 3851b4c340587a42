"""Write the pages from what is stored."""

from dataclasses import replace
from datetime import date
from functools import cache
from itertools import compress

from fairwatch.config.decoding import suggestion
from fairwatch.counts.history import History
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.labels import fold
from fairwatch.domain.ledger import WrittenRecord
from fairwatch.domain.periods import DateRange
from fairwatch.models.training import settings_changed
from fairwatch.pipeline import count, policy
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports import site
from fairwatch.reports.pages.alert import plain_values
from fairwatch.reports.rendering import Pages
from fairwatch.reports.report import Report
from fairwatch.storage import alerts, bases, days, ledger, loads, state


def write_pages(context: Context) -> StepResult:
    report = gather_report(context)
    with bases.doing(context.store, "pages") as lasting, report.words.speaking():
        site.write_site(report, lasting, context.drill_down.finish)
    notes = [*report.model_notes(), *report.calculated_changes]
    if context.drill_down.has_failed:
        notes.append("Evidently's drill-down failed. FAIRWATCH_DEBUG=1 shows why.")
    return StepResult(notes=notes)


def refresh_pages(context: Context) -> None:
    """Write the pages again from the stored counts, unless those await the next run."""
    if _is_current(context):
        write_pages(context)


def refresh_documents(context: Context) -> None:
    if _is_current(context):
        site.write_documents(gather_report(context))


def write_plain_alert(context: Context, alert: Alert) -> None:
    """Its page needs no counts, so it can be written whatever has failed."""
    values = plain_values(alert, alerts.events(context.store)[alert.id], context.as_of)
    Pages(context.workspace, context.as_of, context.words()).write("alert.html", values, alert.page)


def scope_of_record(
    context: Context, first: date | None, last: date | None, segment: str | None
) -> tuple[DateRange, str, str]:
    """Its days, and its segment's column and label."""
    require_judged(context)
    history = context.history()
    days = first or date.min, min(last or date.max, context.as_of)
    with_people = history.days[history.day_span(*days)]
    if not len(with_people):
        raise ConfigError("No registration is dated in that span. Change --from or --until.")
    return (first or with_people[0].item(), days[1]), *_place(history, segment)


def write_record(context: Context, days: DateRange, by: str, label: str) -> WrittenRecord:
    report = gather_report(context)
    with report.words.speaking():
        written = site.write_record(report, days, by, label)
    ledger.add_records(context.store, [written])
    site.write_documents(replace(report, records=[*report.records, written]))
    return written


def _place(history: History, segment: str | None) -> tuple[str, str]:
    """The column and the label that "office=Graz" stands for."""
    if segment is None:
        return "", ""
    workspace, (column, _, value) = history.workspace, segment.partition("=")
    columns = {fold(by): by for by in workspace.segmentations}
    if not (by := columns.get(fold(column))):
        raise ConfigError(
            f"--segment takes COLUMN=VALUE, where the column is a limit's `by`. "
            f'"{column}" is none. '
            f"{suggestion(column, columns.values())}"
        )
    grid = history.grid(by)
    label = workspace.label(
        workspace.attributes[by].column if by in workspace.attributes else by, value
    )
    named = dict(
        compress(
            zip(grid.labels, grid.names, strict=True),
            history.disclosure.allows(grid.people()[:, 0]),
        )
    )
    if label not in named:
        raise ConfigError(
            f'"{value}" is no {by} with enough people. {suggestion(value, named.values())}'
        )
    return by, label


def require_judged(context: Context) -> None:
    if not _is_current(context):
        raise FairwatchError(count.NOT_CURRENT)


def _is_current(context: Context) -> bool:
    return count.is_current(context) and policy.is_judged_by(context)


def gather_report(context: Context) -> Report:
    store, versions = context.store, context.versions()
    today = context.workspace.as_on(context.as_of)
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
        changed=[name for name in latest if settings_changed(today, latest[name])],
        findings=state.FINDINGS.read(store),
        input_digest=loads.input_digest(store),
        ledger=ledger.entries(store),
        records=ledger.written_records(store),
        expiry=state.EXPIRY.read(store),
        history_of=cache(context.history_of),
    )
