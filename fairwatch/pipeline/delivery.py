"""Store what each channel is to hear, send it, and only then mark it as sent."""

from collections.abc import Iterator
from datetime import date

from fairwatch import notify
from fairwatch.alerts.notices import due_notices
from fairwatch.config import Workspace
from fairwatch.domain.alert import Notice
from fairwatch.domain.errors import FairwatchError
from fairwatch.pipeline.context import Context
from fairwatch.storage import alerts, runs
from fairwatch.storage.store import Store


def deliver(context: Context) -> list[str]:
    """Send each channel one message with all its unsent notices. Returns the failures."""
    workspace, store = context.workspace, context.store
    channels = {notify.channel_key(channel): channel for channel in workspace.config.notify}
    if not channels or _is_rewound(context):
        return []
    stored = {alert.id: alert for alert in alerts.all_alerts(store)}
    events, earlier = alerts.events(store), alerts.notices(store)
    new = [
        notice
        for key, channel in channels.items()
        for notice in due_notices(key, channel, stored.values(), events, earlier, context.as_of)
    ]
    alerts.queue(store, new)
    failures = []
    for key, channel in channels.items():
        news = {n.alert: n.change for n in [*earlier, *new] if n.channel == key and not n.sent}
        if not news:
            continue
        from fairwatch.reports.messages import compose

        error = None
        try:
            items = [(stored[id], change) for id, change in news.items()]
            notify.send(channel, compose(workspace, context.as_of, items))
        except FairwatchError as failure:
            failures.append(error := str(failure))
        # Record after sending: a repeat is safer than a lost alert.
        alerts.mark_attempt(store, key, workspace.now(), error)
    return failures


def undelivered(workspace: Workspace, store: Store) -> list[Notice]:
    keys = {notify.channel_key(channel) for channel in workspace.config.notify}
    return [n for n in alerts.notices(store) if n.channel in keys and not n.sent]


def try_channels(workspace: Workspace) -> Iterator[tuple[str, str | None]]:
    """Send a test message to each channel. Yields its name, and the failure if there was one."""
    from fairwatch.reports.messages import compose

    for channel in workspace.config.notify:
        try:
            notify.send(channel, compose(workspace, workspace.now().date(), []))
        except FairwatchError as failure:
            yield notify.channel_key(channel), str(failure)
        else:
            yield notify.channel_key(channel), None


def _is_rewound(context: Context) -> bool:
    """A look back with --as-of is no news to anyone."""
    today = context.workspace.now().date()
    dates = [run.as_of for run in runs.all_runs(context.store) if run.as_of <= today]
    return context.as_of < max(dates, default=date.min)
