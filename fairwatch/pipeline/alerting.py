"""Bring the stored alerts in line with tonight's findings, and record what people do about them."""

from collections.abc import Iterable, Sequence
from datetime import date

from fairwatch.alerts.life import condition, reconcile
from fairwatch.domain.alert import FAILED, Alert, Event
from fairwatch.domain.errors import ConfigError
from fairwatch.pipeline.context import Context, as_counted
from fairwatch.pipeline.status import data_today
from fairwatch.storage import alerts


def save_findings(
    context: Context, stored: Sequence[Alert], standing: Iterable[Alert], events: Sequence[Event]
) -> None:
    unchanged = set(stored)
    with context.store.transaction():
        alerts.save(context.store, [alert for alert in standing if alert not in unchanged])
        alerts.record(context.store, events, context.workspace.now())


def record_failure(context: Context, reason: str) -> None:
    """Open a data alert for a failed run, and show it on the pages. Others stay as they are."""
    from fairwatch.pipeline.analysing import refresh_pages
    from fairwatch.reports.site import write_plain_alert

    stored = alerts.all_alerts(context.store)
    failure = condition(FAILED, "run", context.as_of, f"The run failed. {reason}")
    standing, events = reconcile(stored, [failure], context.as_of, complete=False)
    save_findings(context, stored, standing, events)
    history = alerts.events(context.store)
    for alert in standing:
        if alert.subject == failure.subject and not alert.resolved:
            write_plain_alert(context.workspace, context.as_of, alert, history[alert.id])
    refresh_pages(as_counted(context.workspace, context.store))


def handle(context: Context, id: str, *, note: str, actor: str, until: date | None) -> Alert:
    """Acknowledge an alert or, with `until`, silence it. The last 8 characters of an id will do."""
    from fairwatch.pipeline.analysing import refresh_pages

    store, now = context.store, context.workspace.now()
    matches = [a for a in alerts.all_alerts(store) if id.strip().lower() in (a.id, a.id[-8:])]
    if len(matches) != 1:
        raise ConfigError(f'There is no alert "{id}". `fairwatch alerts` lists the open ones.')
    today = data_today(store, now)
    if until and until < today:
        raise ConfigError(f"--until {until} is in the past.")
    event = Event(matches[0].id, today, "silenced" if until else "acknowledged", note, actor, until)
    alerts.record(store, [event], now)
    refresh_pages(context)
    return matches[0]
