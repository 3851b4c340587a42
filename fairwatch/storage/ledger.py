"""The append-only ledger of the configuration, and the list of audit records."""

from collections.abc import Sequence

from fairwatch.domain.ledger import LedgerEntry, WrittenRecord
from fairwatch.storage.store import Store


def entries(store: Store) -> list[LedgerEntry]:
    return store.numbered("ledger", LedgerEntry)


def add(store: Store, new: Sequence[LedgerEntry]) -> None:
    store.append_numbered("ledger", new)


def written_records(store: Store) -> list[WrittenRecord]:
    return store.numbered("written_records", WrittenRecord)


def add_records(store: Store, new: Sequence[WrittenRecord]) -> None:
    store.append_numbered("written_records", new)
