"""Alerts, their append-only history, and the notices that wait to be sent."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import msgspec

from fairwatch.domain.alert import Alert, Event, Notice
from fairwatch.storage.store import Store

_decode = msgspec.json.Decoder(Alert).decode


def all_alerts(store: Store) -> list[Alert]:
    return [_decode(json) for (json,) in store.rows("SELECT json FROM alerts ORDER BY id")]


def save(store: Store, alerts: Sequence[Alert]) -> None:
    if alerts:
        store.execute("DELETE FROM alerts WHERE id IN ?", [[alert.id for alert in alerts]])
        records = [{"id": a.id, "json": msgspec.json.encode(a).decode()} for a in alerts]
        store.append("alerts", records)


def events(store: Store) -> dict[str, list[Event]]:
    """By alert, in the order in which they were recorded."""
    found = defaultdict(list)
    for event in store.numbered("alert_events", Event):
        found[event.alert].append(event)
    return found


def event_count(store: Store) -> int:
    return store.value("SELECT count(*) FROM alert_events")


def breached_after(store: Store, events: int) -> set[str]:
    """The alerts whose breach was recorded after so many events."""
    sql = "SELECT alert FROM alert_events WHERE event = 'breach' AND number > ?"
    return {id for (id,) in store.rows(sql, [events])}


def record(store: Store, new: Sequence[Event], now: datetime) -> None:
    stamped = [event._replace(recorded=now.isoformat(timespec="seconds")) for event in new]
    store.append_numbered("alert_events", stamped)


def notices(store: Store) -> list[Notice]:
    return store.numbered("notices", Notice)


def queue(store: Store, new: Sequence[Notice]) -> None:
    store.append_numbered("notices", new)


def mark_attempt(store: Store, channel: str, now: datetime, error: str | None) -> None:
    store.execute(
        "UPDATE notices SET attempts = attempts + 1, error = ?, sent = ? "
        "WHERE channel = ? AND sent IS NULL",
        [error, None if error else now.isoformat(timespec="seconds"), channel],
    )
