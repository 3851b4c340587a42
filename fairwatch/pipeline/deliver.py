"""Store what each channel is to hear, send it, and only then mark it as sent."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from fairwatch import notify
from fairwatch.alerts.notices import due_notices
from fairwatch.config import Workspace
from fairwatch.config.schema import Channel
from fairwatch.domain.alert import Alert, Listening, Notice
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.message import Message
from fairwatch.domain.periods import DAY
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.reports.messages import compose
from fairwatch.reports.words import Words
from fairwatch.storage import alerts, counts, days, runs, state
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest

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
        own = [notice for notice in [*earlier, *new] if notice.channel == key]
        if failure := _send_owed(context, channel, own, stored):
            result.problems[key] = failure
    return result


def _send_owed(
    context: Context, channel: Channel, notices: Sequence[Notice], stored: Mapping[str, Alert]
) -> str | None:
    """Notices count as sent once anyone has them. The other recipients catch up when they can."""
    store, key = context.store, notify.channel_key(channel)
    before, owed, is_heard = state.owed(key).read(store), {}, False
    unsent = next((at for at, notice in enumerate(notices) if not notice.sent), len(notices))
    if unsent == len(notices) and not before:
        return None
    try:
        recipients = notify.recipients(channel)
    except FairwatchError as error:
        alerts.mark_attempt(store, key, context.workspace.now(), str(error))
        return str(error)
    for recipient in recipients:
        first = before.get(digest(recipient), (unsent, ""))[0]
        try:
            if notices[first:]:
                notify.send(channel, _message(context, notices[first:], stored), recipient)
                is_heard = True
        except FairwatchError as error:
            owed[digest(recipient)] = first, str(error)
    failure = " ".join(reason for _, reason in owed.values()) or None
    # Record after sending: a repeat is safer than a lost alert.
    with store.transaction():
        alerts.mark_attempt(store, key, context.workspace.now(), None if is_heard else failure)
        state.owed(key).write(store, owed)
    return failure


def _message(context: Context, notices: Sequence[Notice], stored: Mapping[str, Alert]) -> Message:
    news = {n.alert: (stored[n.alert], n.change) for n in notices}
    news |= {
        n.alert: (stored[n.alert], n.change)
        for n in notices
        if n.change in ("breach", "past_breach")
    }
    standings = state.STANDINGS.read(context.store)
    return compose(
        context.workspace, context.words(), context.as_of, list(news.values()), standings
    )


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
    message = compose(workspace, Words(workspace), workspace.now().date(), [], {})
    channels = workspace.config.notify
    return {notify.channel_key(channel): _try(channel, message) for channel in channels}


def _try(channel: Channel, message: Message) -> str | None:
    try:
        recipients = notify.recipients(channel)
    except FairwatchError as error:
        return str(error)
    failures = []
    for recipient in recipients:
        try:
            notify.send(channel, message, recipient)
        except FairwatchError as error:
            failures.append(str(error))
    return " ".join(failures) or None


def _is_rewound(context: Context) -> bool:
    """A look back with --as-of is no news to anyone. Nor does a trial of the future mute today."""
    reached = today = context.workspace.now().date()
    if context.as_of != today:
        reached = max(today, days.reach(context.store) + BORNE_OUT)
    dates = [run.as_of for run in runs.all_runs(context.store) if run.as_of <= reached]
    return context.as_of < max(dates, default=date.min)
