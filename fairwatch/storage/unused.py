"""Stored columns and feeds that the configuration no longer names."""

from collections.abc import Collection, Iterable

from msgspec import structs

from fairwatch.config.feeds import ID, PERSON, Feed
from fairwatch.domain.labels import fold
from fairwatch.storage import loads, state
from fairwatch.storage.store import Store, quote
from fairwatch.storage.vocabulary import Vocabulary

_DROP_FEED = """
DELETE FROM {table};
DELETE FROM holdings WHERE load IN (SELECT load FROM loads WHERE feed = '{table}');
DELETE FROM rejects WHERE load IN (SELECT load FROM loads WHERE feed = '{table}');
DELETE FROM replacements WHERE load IN (SELECT load FROM loads WHERE feed = '{table}');
DELETE FROM loads WHERE feed = '{table}' AND NOT withdrawn
"""


def in_use(feeds: Iterable[Feed]) -> set[str]:
    """As "feed/key". A feed's id stands for the whole of it."""
    return {
        f"{feed.name}/{key}"
        for feed in feeds
        for key in [f"{ID}:key", *(f.key for f in feed.fields)]
    }


def stored(store: Store) -> set[str]:
    found = {
        f"registrations/{name}" for name, *_ in store.rows("DESCRIBE registrations") if ":" in name
    }
    for load in loads.in_force(store):
        found.update(f"{load.feed}/{key}" for key in [f"{ID}:key", *load.fields])
    return found


def drop(store: Store, unused: Collection[str], feeds: Collection[Feed]) -> None:
    """With their texts and rejects. `erasure.purge` then rewrites the file."""
    columns = [tuple(name.split("/", 1)) for name in sorted(unused)]
    headers = {(feed.name, fold(field.header)) for feed in feeds for field in feed.fields}
    with store.transaction():
        for table, key in columns:
            if not key.startswith("@"):
                store.execute("DELETE FROM vocabulary WHERE field = ?", [key])
                store.execute(f"ALTER TABLE {table} DROP COLUMN IF EXISTS {quote(key)}")
            _forget_field(store, table, key, headers)
        state.HOLDS_DELETED.write(store, True)
    with store.transaction():  # DuckDB does not alter a table and change its rows in one.
        for table, key in columns:
            if key == f"{ID}:key":
                _drop_feed(store, table)
            elif key.startswith("@"):
                store.execute(f"UPDATE {table} SET {quote(key[1:].partition(':')[0])} = NULL")
            if (table, key) == ("registrations", f"{PERSON}:key"):
                store.execute("UPDATE rejects SET person = NULL")
        Vocabulary(store).save(only_stored=True)


def _forget_field(store: Store, table: str, key: str, read: Collection[tuple[str, str]]) -> None:
    """A load that lacks it is read again if the configuration should name it once more."""
    holders = [x for x in loads.all_loads(store) if x.feed == table and key in x.fields]
    for header in {load.fields[key] for load in holders}:
        if (table, fold(header)) not in read:
            store.execute(
                'DELETE FROM rejects WHERE "column" = ? AND load IN ?',
                [header, [load.load for load in holders]],
            )
    loads.save(
        store,
        [
            structs.replace(x, reading="", fields={k: v for k, v in x.fields.items() if k != key})
            for x in holders
        ],
    )


def _drop_feed(store: Store, table: str) -> None:
    store.execute(_DROP_FEED.format(table=table))
    left = {load.load for load in loads.all_loads(store)}
    state.order(table).write(store, [n for n in state.order(table).read(store) if n in left])
    state.seen_files(table).write(store, {})
    state.watermark(table).write(store, state.NEVER_PULLED)
