"""What a channel has yet to hear: the difference between now and what it was last told."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import date

from fairwatch.config.schema import Channel
from fairwatch.domain.alert import Alert, Change, Event, Handling, Notice


def due_notices(
    key: str,
    channel: Channel,
    alerts: Iterable[Alert],
    events: Mapping[str, Sequence[Event]],
    earlier: Iterable[Notice],
    today: date,
    missed: Container[str],
) -> Iterator[Notice]:
    """An episode that was over before the channel heard of it is sent only if it is in `missed`."""
    told = {notice.alert: notice for notice in earlier if notice.channel == key}
    for alert in alerts:
        handling = Handling.of(events.get(alert.id, ()), today)
        change = _change(channel, alert, handling, told.get(alert.id), today)
        if alert.id in missed and alert.resolved and not alert.is_void:
            change = "past_breach"
        if change and not handling.silenced:
            yield Notice(key, alert.id, change, today)


def _change(
    channel: Channel, alert: Alert, handling: Handling, last: Notice | None, today: date
) -> Change | None:
    if last is None or last.change in ("resolved", "closed", "past_breach"):
        wanted = alert.level == "breach" or channel.level == "watch"
        return alert.level if wanted and not alert.resolved else None
    if alert.resolved:
        return "closed" if alert.closed else "resolved"
    if not alert.breached:
        return None
    if last.change == "watch":
        return "breach"
    overlooked = last.sent and not handling.acknowledged
    is_recent = last.queued <= today < channel.remind_after.after(last.queued)
    return "reminder" if overlooked and not is_recent else None
