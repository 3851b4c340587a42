"""Removing people for good: on request, and after the retention span."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from fairwatch.config.feeds import ID, PERSON, Feed, Field
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import fold
from fairwatch.storage import days, state
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

_DROP_OLD = """
CREATE OR REPLACE TEMP TABLE old AS
    SELECT id FROM registrations, cutoff GROUP BY id HAVING max_by(day < first, (current, row));
INSERT INTO expired SELECT md5_number_lower(salt || id) FROM old, cutoff;
DELETE FROM registrations USING cutoff WHERE day < first OR id IN (FROM old);
DELETE FROM outcomes WHERE id IN (FROM old) OR (
    load IN (SELECT load FROM loads, cutoff WHERE as_of < first)
    AND id NOT IN (SELECT id FROM registrations)
);
DELETE FROM spells WHERE id IN (
    SELECT id FROM spells, cutoff GROUP BY id
    HAVING max_by(coalesce("end" < first, false), (current, row))
);
DELETE FROM rejects WHERE id IN (FROM old)
    OR load IN (SELECT load FROM loads, cutoff WHERE coalesce(last_day, as_of) < first);
UPDATE days SET people = 0 FROM cutoff WHERE day < first
"""
_ERASE = """
CREATE OR REPLACE TEMP TABLE erased AS
    FROM registrations WHERE id IN (FROM ids) OR person IN (FROM persons);
DELETE FROM registrations WHERE row IN (SELECT row FROM erased);
DELETE FROM outcomes WHERE id IN (FROM ids);
DELETE FROM spells WHERE person IN (FROM persons);
DELETE FROM rejects USING loads WHERE rejects.load = loads.load
    AND (if(feed = 'spells', id IN (FROM persons), id IN (FROM ids)) OR person IN (FROM persons));
-- Another row may quote one of the keys, and a row that was rejected whole may be theirs too.
UPDATE rejects SET reason = 'the cell is not valid'
    FROM (FROM ids UNION FROM persons) AS keys WHERE length(key) > 4 AND contains(reason, key);
UPDATE rejects SET id = NULL WHERE person IS NULL AND id NOT IN (
    SELECT id FROM registrations UNION ALL SELECT id FROM outcomes
    UNION ALL SELECT person FROM spells
);
UPDATE rejects SET reason = regexp_replace(reason, '^".*" ', 'the cell ', 's') WHERE id IS NULL
"""
_BARRED = "sha256($salt || {column}) IN (SELECT hash FROM forgotten WHERE role = '{role}')"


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
            "UNION SELECT person FROM spells WHERE person IN $keys "
            "UNION SELECT person FROM rejects WHERE person IN $keys",
        )
    ]
    return Traces(*found)


def widen(store: Store, named: Traces) -> Traces:
    """Add the person behind each id, and all registrations of each person."""
    persons = named.persons | {
        person
        for (person,) in store.rows(
            "SELECT max_by(person, (current, row)) AS latest FROM registrations "
            "WHERE id IN ?::VARCHAR[] GROUP BY id HAVING latest IS NOT NULL",
            [list(named.ids)],
        )
    }
    more = store.rows(
        "SELECT id FROM registrations GROUP BY id "
        "HAVING max_by(person, (current, row)) IN $persons::VARCHAR[] "
        "UNION SELECT id FROM rejects ANTI JOIN registrations USING (id) "
        "WHERE person IN $persons::VARCHAR[] AND id <> person",
        {"persons": list(persons)},
    )
    return Traces(named.ids | {id for (id,) in more}, persons)


def erase(store: Store, feed: Feed, traces: Traces) -> int:
    """Delete these people and bar them from later loads. Returns the registrations removed."""
    with store.transaction():
        for role, keys in (("id", traces.ids), ("person", traces.persons)):
            store.execute(
                f"CREATE OR REPLACE TEMP TABLE {role}s AS SELECT unnest(?::VARCHAR[]) AS key",
                [list(keys)],
            )
            store.execute(
                f"INSERT INTO forgotten SELECT ?, sha256(? || key) FROM {role}s",
                [role, state.salt(store)],
            )
        store.execute(_ERASE)
        days.touch(store, "registrations", "erased")
        Vocabulary(store).save(only_stored=True)
        state.FORGOTTEN_BY.write(store, {field.name: field.header for field in _keys(feed)})
        state.HOLDS_DELETED.write(store, True)
    return store.value("SELECT count(DISTINCT id) FROM erased")


def require_same_keys(store: Store, feed: Feed) -> None:
    """Erased people are recognised only in the columns that they were erased by."""
    before = state.FORGOTTEN_BY.read(store)
    still = [key for key in _keys(feed) if fold(before.get(key.name, "")) in map(fold, key.headers)]
    if before and not still:
        raise ConfigError(
            f'fairwatch.toml: people were erased by the column "{before[ID]}", and another id '
            "would let them back in. Use `fairwatch forget` with their new ids first. If the "
            "column was only renamed, list both headers under [columns]."
        )


def keep_out(store: Store, feed: Feed) -> bool:
    """Remove from the staged rows whoever was erased, and what is past the retention span.

    Returns whether an erased person was among them.
    """
    returned = 0
    if store.value("SELECT count(*) FROM forgotten"):
        salt = {"salt": state.salt(store)}
        owner = "person" if feed.name == "spells" else "id"
        roles = {owner} | {"person" for field in feed.fields if field.name == PERSON}
        rows = " OR ".join(_BARRED.format(column=role, role=role) for role in roles)
        if len(roles) > 1:  # An erased person's new registration bars its outcome too.
            store.execute(
                f"INSERT INTO forgotten SELECT 'id', sha256($salt || id) FROM stage WHERE {rows} "
                "EXCEPT FROM forgotten",
                salt,
            )
        returned = store.value(f"DELETE FROM stage WHERE {rows}", salt)
        theirs = (
            _BARRED.format(column=c, role=r) for c, r in (("id", owner), ("person", "person"))
        )
        store.execute(f"DELETE FROM stage_rejects WHERE {' OR '.join(theirs)}", salt)
    if (first := state.KEPT_FROM.read(store)) > date.min:
        _keep_out_old(store, feed, first)
    return bool(returned)


def _keep_out_old(store: Store, feed: Feed, first: date) -> None:
    if feed.name == "outcomes":
        hashed = "md5_number_lower(? || id)"
        store.execute(f"DELETE FROM stage WHERE {hashed} IN (FROM expired)", [state.salt(store)])
    elif feed.name == "registrations":
        store.execute(
            "INSERT INTO stage_rejects SELECT load, NULL, NULL, count(*) || "
            "' rows are dated before ' || $first || ', and so are past retention', NULL, NULL "
            "FROM stage WHERE day < $first GROUP BY load",
            {"first": first},
        )
        store.execute("DELETE FROM stage WHERE day < ?", [first])


def drop_before(store: Store, first: date) -> None:
    with store.transaction():
        store.execute(
            "CREATE OR REPLACE TEMP TABLE cutoff AS SELECT ? AS first, ? AS salt",
            [first, state.salt(store)],
        )
        store.execute(_DROP_OLD)
        state.KEPT_FROM.write(store, first)
        state.HOLDS_DELETED.write(store, True)


def purge(store: Store) -> None:
    """Finish any erasure: rewrite the file, and delete the backups that migrations made."""
    if state.HOLDS_DELETED.read(store):
        for backup in store.backups.glob("*.duckdb"):
            backup.unlink()
        store.rewrite()
        state.HOLDS_DELETED.write(store, False)


def _keys(feed: Feed) -> list[Field]:
    return [field for field in feed.fields if field.name in (ID, PERSON)]
