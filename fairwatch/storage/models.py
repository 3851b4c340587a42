"""Trained model versions. None is ever changed or removed."""

import msgspec

from fairwatch.domain.fitted import Fitted
from fairwatch.storage.store import Store


def versions(store: Store) -> list[Fitted]:
    rows = store.rows("SELECT json FROM models ORDER BY name, version")
    return [msgspec.json.decode(json, type=Fitted) for (json,) in rows]


def add(store: Store, fitted: Fitted) -> None:
    json = msgspec.json.encode(fitted).decode()
    store.execute("INSERT INTO models VALUES (?, ?, ?)", [fitted.name, fitted.version, json])
