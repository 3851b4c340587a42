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
    for row in store.rows(f"SELECT {', '.join(Event._fields)} FROM alert_events ORDER BY number"):
        found[row[0]].append(Event(*row))
    return found


def record(store: Store, new: Sequence[Event], now: datetime) -> None:
    stamped = [event._replace(recorded=now.isoformat(timespec="seconds")) for event in new]
    _append_numbered(store, "alert_events", stamped)


def notices(store: Store) -> list[Notice]:
    rows = store.rows(f"SELECT {', '.join(Notice._fields)} FROM notices ORDER BY number")
    return [Notice(*row) for row in rows]


def queue(store: Store, new: Sequence[Notice]) -> None:
    _append_numbered(store, "notices", new)


def mark_attempt(store: Store, channel: str, now: datetime, error: str | None) -> None:
    store.execute(
        "UPDATE notices SET attempts = attempts + 1, error = ?, sent = ? "
        "WHERE channel = ? AND sent IS NULL",
        [error, None if error else now.isoformat(timespec="seconds"), channel],
    )


def _append_numbered(store: Store, table: str, records: Sequence[Event | Notice]) -> None:
    if records:
        first = store.value(f"SELECT count(*) + 1 FROM {table}")
        store.append(table, [r._asdict() | {"number": n} for n, r in enumerate(records, first)])
