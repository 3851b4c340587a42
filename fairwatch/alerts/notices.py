"""What a channel has yet to hear: the difference between now and what it was last told."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date

from fairwatch.config.schema import Channel
from fairwatch.domain.alert import Alert, Change, Event, Handling, Notice
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.labels import CASEWORKERS
from fairwatch.limits.bounds import is_outside

_ENDS = ("resolved", "closed", "past_breach")


def due_notices(
    key: str,
    channel: Channel,
    alerts: Collection[Alert],
    events: Mapping[str, Sequence[Event]],
    earlier: Iterable[Notice],
    today: date,
    missed: Container[str],
) -> Iterator[Notice]:
    """An episode that was over before the channel heard of it is sent only if it is in `missed`."""
    told = {notice.alert: notice for notice in earlier if notice.channel == key}
    parts = {alert.part_of: alert.id for alert in alerts if alert.part_of and alert.id in told}
    for alert in (alert for alert in alerts if not alert.part_of):
        handling, last = Handling.of(events.get(alert.id, ()), today), told.get(alert.id)
        if (before := told.get(part := parts.get(alert.id, ""))) and before.change not in _ENDS:
            # The channel has heard the story under the caseworkers' alert, which came first.
            last, theirs = last or before, Handling.of(events.get(part, ()), today)
            handling = Handling(
                *(own or other for own, other in zip(handling, theirs, strict=True))
            )
        change = _change(channel, alert, handling, last, today)
        if alert.id in missed and alert.resolved and not alert.is_void:
            change = "past_breach"
        if change and not handling.silenced:
            yield Notice(key, alert.id, change, today)


def _change(
    channel: Channel, alert: Alert, handling: Handling, last: Notice | None, today: date
) -> Change | None:
    if last is None or last.change in _ENDS:
        wanted = alert.level == "breach" or channel.level == "watch"
        return alert.level if wanted and not (alert.resolved or _is_ending(alert)) else None
    if alert.resolved:
        return "closed" if alert.closed else "resolved"
    if not alert.breached:
        return None
    if last.change == "watch":
        return "breach"
    overlooked = last.sent and not handling.acknowledged
    is_recent = last.queued <= today < channel.remind_after.after(last.queued)
    return "reminder" if overlooked and not is_recent else None


def _is_ending(alert: Alert) -> bool:
    """After a fix, the caseworkers' alert may outlast the model's by some days. That is no news."""
    now = alert.facts.now if isinstance(alert.facts, GapFacts) else None
    return bool(alert.model == CASEWORKERS and now and not is_outside(alert, now.figure))
