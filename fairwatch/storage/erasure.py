"""Removing people for good: on request, and after the retention span."""

import secrets
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from fairwatch.config.feeds import PERSON, Feed
from fairwatch.storage import days
from fairwatch.storage.store import Store, quote
from fairwatch.storage.vocabulary import Vocabulary

_DROP_OLD = """
CREATE OR REPLACE TEMP TABLE expired AS
    SELECT DISTINCT id FROM registrations, cutoff WHERE current AND day < first;
DELETE FROM registrations USING cutoff WHERE day < first OR id IN (FROM expired);
DELETE FROM outcomes WHERE id IN (FROM expired) OR (
    load IN (SELECT load FROM loads, cutoff WHERE as_of < first)
    AND id NOT IN (SELECT id FROM registrations)
);
DELETE FROM spells WHERE id IN (SELECT id FROM spells, cutoff WHERE current AND "end" < first);
DELETE FROM rejects WHERE id IN (FROM expired)
    OR load IN (SELECT load FROM loads, cutoff WHERE coalesce(last_day, as_of) < first);
UPDATE days SET people = 0 FROM cutoff WHERE day < first
"""


class Traces(NamedTuple):
    """What the store knows some people by."""

    ids: set[str]
    persons: set[str]


def known_as(store: Store, keys: Collection[str]) -> Traces:
    """Which of `keys` are stored as a registration's id, and which as a person."""
    found = [
        {key for (key,) in store.rows(sql, {"keys": list(keys)})}
        for sql in (
            "SELECT id FROM registrations WHERE id IN $keys "
            "UNION SELECT id FROM outcomes WHERE id IN $keys",
            "SELECT person FROM registrations WHERE person IN $keys "
            "UNION SELECT person FROM spells WHERE person IN $keys",
        )
    ]
    return Traces(*found)


def widen(store: Store, named: Traces) -> Traces:
    """Add the person behind each id, and all registrations of each person."""
    persons = named.persons | {
        person
        for (person,) in store.rows(
            "SELECT coalesce(person, id) FROM registrations WHERE current AND id IN ?::VARCHAR[]",
            [list(named.ids)],
        )
    }
    more = store.rows(
        "SELECT id FROM registrations WHERE current AND person IN ?::VARCHAR[]", [list(persons)]
    )
    return Traces(named.ids | {id for (id,) in more}, persons)


def erase(store: Store, traces: Traces) -> int:
    """Delete these people and bar them from later loads. Returns the registrations removed."""
    keys = {"ids": list(traces.ids), "persons": list(traces.persons)}
    by_id, by_person = "id IN $ids::VARCHAR[]", "person IN $persons::VARCHAR[]"
    with store.transaction():
        salt = store.recall("salt", str, secrets.token_hex(16))
        store.remember("salt", salt)
        for role, values in (("id", traces.ids), ("person", traces.persons)):
            store.execute(
                "INSERT INTO forgotten SELECT ?, sha256(? || unnest(?::VARCHAR[]))",
                [role, salt, list(values)],
            )
        store.execute(
            f"CREATE OR REPLACE TEMP TABLE erased AS FROM registrations "
            f"WHERE {by_id} OR {by_person}",
            keys,
        )
        store.execute("DELETE FROM registrations WHERE row IN (SELECT row FROM erased)")
        store.execute(f"DELETE FROM outcomes WHERE {by_id}", {"ids": keys["ids"]})
        store.execute(f"DELETE FROM spells WHERE {by_person}", {"persons": keys["persons"]})
        store.execute(
            "DELETE FROM rejects WHERE load IN (SELECT load FROM loads WHERE feed <> 'spells') "
            f"AND {by_id} OR load IN (SELECT load FROM loads WHERE feed = 'spells') "
            "AND id IN $persons::VARCHAR[]",
            keys,
        )
        days.touch(store, "registrations", "erased")
        vocabulary = Vocabulary(store)
        drop_unused_texts(store, vocabulary)
        vocabulary.save()
        store.remember("holds_deleted", True)
    return store.value("SELECT count(DISTINCT id) FROM erased")


def keep_out(store: Store, feed: Feed) -> int:
    """Remove from the staged rows whoever was erased, and what is past the retention span.

    Returns how many rows of erased people there were. They are left in `erased`.
    """
    returned = 0
    if salt := store.recall("salt", str, ""):
        barred = "sha256($salt || {column}) IN (SELECT hash FROM forgotten WHERE role = '{role}')"
        own = "person" if feed.name == "spells" else "id"
        roles = {own} | ({"person"} if any(f.name == PERSON for f in feed.fields) else set())
        rows = " OR ".join(barred.format(column=role, role=role) for role in roles)
        if roles == {
            "id",
            "person",
        }:  # An erased person's new registration bars its outcome too.
            store.execute(
                f"INSERT INTO forgotten SELECT 'id', sha256($salt || id) FROM stage WHERE {rows} "
                "EXCEPT FROM forgotten",
                {"salt": salt},
            )
        store.execute(
            f"CREATE OR REPLACE TEMP TABLE erased AS FROM stage WHERE {rows}", {"salt": salt}
        )
        returned = store.value("DELETE FROM stage WHERE row IN (SELECT row FROM erased)")
        rejects = barred.format(column="id", role=own)
        store.execute(f"DELETE FROM stage_rejects WHERE {rejects}", {"salt": salt})
    if feed.name == "registrations" and (first := kept_from(store)) > date.min:
        store.execute(
            "INSERT INTO stage_rejects SELECT load, NULL, NULL, count(*) || "
            "' rows are dated before ' || $first || ', and so are past retention', NULL "
            "FROM stage WHERE day < $first GROUP BY load",
            {"first": first},
        )
        store.execute("DELETE FROM stage WHERE day < ?", [first])
    return returned


def kept_from(store: Store) -> date:
    """Before this day only counts are left, and they no longer change."""
    return store.recall("kept_from", date, date.min)


def drop_before(store: Store, first: date) -> None:
    with store.transaction():
        store.execute("CREATE OR REPLACE TEMP TABLE cutoff AS SELECT ? AS first", [first])
        store.execute(_DROP_OLD)
        store.remember("kept_from", first)
        store.remember("holds_deleted", True)


def purge(store: Store) -> None:
    """Finish any erasure: rewrite the file, and delete the backups that migrations made."""
    if store.recall("holds_deleted", bool, False):
        for backup in store.backups.glob("*.duckdb"):
            backup.unlink()
        store.rewrite()
        store.remember("holds_deleted", False)


def drop_unused_texts(store: Store, vocabulary: Vocabulary) -> None:
    """A category that only the erased people had may identify them."""
    for name, *_ in store.rows("DESCRIBE erased"):
        if name.endswith(":category"):
            for (code,) in store.rows(
                f"SELECT {quote(name)} FROM erased EXCEPT SELECT {quote(name)} FROM registrations"
            ):
                del vocabulary.uses[name, code]
