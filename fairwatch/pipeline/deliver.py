"""Store what each channel is to hear, send it, and only then mark it as sent."""

from collections.abc import Mapping
from datetime import date, timedelta

from fairwatch import notify
from fairwatch.alerts.notices import due_notices
from fairwatch.config import Workspace
from fairwatch.domain.alert import Alert, Listening
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.periods import DAY
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports.messages import compose
from fairwatch.reports.words import Words
from fairwatch.storage import alerts, counts, days, runs, state
from fairwatch.storage.store import Store

BORNE_OUT = timedelta(days=7)
"""A run's date that is so near the latest registrations was a real one, whatever the clock says."""


def deliver(context: Context) -> StepResult:
    """Send each channel one message with all its unsent notices."""
    workspace, store, result = context.workspace, context.store, StepResult()
    channels = {notify.channel_key(channel): channel for channel in workspace.config.notify}
    if not channels or _is_rewound(context):
        return result
    stored = {alert.id: alert for alert in alerts.all_alerts(store)}
    events, earlier = alerts.events(store), alerts.notices(store)
    new = [
        notice
        for key, channel in channels.items()
        for notice in due_notices(
            key,
            channel,
            stored.values(),
            events,
            earlier,
            context.as_of,
            _missed(store, key, stored),
        )
    ]
    with store.transaction():
        alerts.queue(store, new)
        note_listening(context)
    for key, channel in channels.items():
        unsent = [n for n in [*earlier, *new] if n.channel == key and not n.sent]
        if not unsent:
            continue
        news = {n.alert: (stored[n.alert], n.change) for n in unsent}
        news |= {
            n.alert: (stored[n.alert], n.change)
            for n in unsent
            if n.change in ("breach", "past_breach")
        }
        try:
            notify.send(
                channel,
                compose(
                    workspace,
                    context.words(),
                    context.as_of,
                    list(news.values()),
                    state.STANDINGS.read(store),
                ),
            )
        except FairwatchError as failure:
            result.problems[key] = str(failure)
        # Record after sending: a repeat is safer than a lost alert.
        alerts.mark_attempt(store, key, workspace.now(), result.problems.get(key))
    return result


def note_listening(context: Context) -> None:
    """A channel begins to listen with the first run that has counted anyone."""
    store, counted = context.store, counts.days_by_model(context.store).get(OBSERVED)
    before, events = state.LISTENING.read(store), alerts.event_count(store)
    if counted:
        keys = map(notify.channel_key, context.workspace.config.notify)
        since = {key: before[key].since if key in before else counted[1] + DAY for key in keys}
        state.LISTENING.write(store, {key: Listening(day, events) for key, day in since.items()})


def _missed(store: Store, channel: str, stored: Mapping[str, Alert]) -> set[str]:
    """Breaches that this run found already over, as inside one monthly delivery."""
    if not (listening := state.LISTENING.read(store).get(channel)):
        return set()
    found = (stored[id] for id in alerts.breached_after(store, listening.events))
    return {alert.id for alert in found if alert.resolved and alert.resolved > listening.since}


def try_channels(workspace: Workspace) -> dict[str, str | None]:
    """Send a test message to each channel. Returns the failure, or None, by the channel's name."""
    if not workspace.config.notify:
        raise ConfigError("fairwatch.toml has no [[notify]] table, so there is nothing to try.")
    message = compose(
        workspace, Words(workspace, workspace.disclosure), workspace.now().date(), [], {}
    )
    failures: dict[str, str | None] = {}
    for channel in workspace.config.notify:
        try:
            notify.send(channel, message)
            failures[notify.channel_key(channel)] = None
        except FairwatchError as failure:
            failures[notify.channel_key(channel)] = str(failure)
    return failures


def _is_rewound(context: Context) -> bool:
    """A look back with --as-of is no news to anyone. Nor does a trial of the future mute today."""
    reached = today = context.workspace.now().date()
    if context.as_of != today:
        reached = max(today, days.reach(context.store) + BORNE_OUT)
    dates = [run.as_of for run in runs.all_runs(context.store) if run.as_of <= reached]
    return context.as_of < max(dates, default=date.min)
