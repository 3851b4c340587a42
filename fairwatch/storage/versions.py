"""Which version of each record is current: that of the latest delivery, unless it was replaced.

Each function marks the days that it changed.
"""

from collections.abc import Collection, Sequence

from fairwatch.domain.load import Replacement
from fairwatch.storage import days, state
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

_IN_FORCE = "FROM replacements WHERE later NOT IN (SELECT load FROM loads WHERE withdrawn)"
_COVERS = "dated BETWEEN first AND last AND coalesce(ended >= first_end, true)"
_SETTLE = f"""
CREATE OR REPLACE TEMP TABLE flipped AS
    WITH gone AS (SELECT DISTINCT load, first, last, first_end {_IN_FORCE} AND warrant <> 'doubt')
    SELECT * EXCLUDE (place, dated, ended, is_held) FROM (
        SELECT *, NOT EXISTS (
            FROM gone WHERE gone.load = versions.load AND {_COVERS}
        ) AS is_held FROM (
            SELECT *, {{dates}}
            FROM {{table}} AS stored SEMI JOIN contested USING (id) JOIN places USING (load)
        ) AS versions
    )
    QUALIFY current <> (
        is_held AND row = max_by(row, (is_held, place, row)) OVER (PARTITION BY id)
    );
UPDATE {{table}} SET current = NOT current WHERE row IN (SELECT row FROM flipped)
"""
_RETRACT = """
CREATE OR REPLACE TEMP TABLE released AS FROM {table} WHERE load IN (FROM retracted);
CREATE OR REPLACE TEMP TABLE contested AS SELECT DISTINCT id FROM released;
DELETE FROM holdings WHERE load IN (FROM retracted);
DELETE FROM rejects WHERE load IN (FROM retracted);
UPDATE {table} SET load = heir.load FROM (
    SELECT row, max_by(holdings.load, place) AS load
    FROM released JOIN holdings ON row BETWEEN first AND last
    JOIN places ON places.load = holdings.load GROUP BY row
) AS heir WHERE {table}.row = heir.row;
DELETE FROM {table} WHERE load IN (FROM retracted)
"""
_IN_DOUBT = f"""
WITH doubts AS ({_IN_FORCE} AND warrant = 'doubt')
SELECT later, count(DISTINCT row) FROM (
    SELECT row, load, {{dates}} FROM {{table}} AS stored
    WHERE current AND load IN (SELECT load FROM doubts)
) JOIN doubts USING (load)
WHERE {_COVERS} GROUP BY later ORDER BY later
"""
_OF_FEED = "later IN (SELECT load FROM loads WHERE feed = $feed)"


def set_places(store: Store, table: str) -> None:
    """Make the feed's order known to the queries here and in `records`."""
    numbers = [entry for entry in state.order(table).read(store) if isinstance(entry, int)]
    store.execute(
        "CREATE OR REPLACE TEMP TABLE places AS SELECT unnest(loads) AS load, "
        "generate_subscripts(loads, 1) AS place FROM (SELECT ?::INTEGER[] AS loads)",
        [numbers],
    )


def settle(store: Store, table: str) -> None:
    """For the ids in `contested`. It leaves the rows whose state changed in `flipped`."""
    store.execute(_SETTLE.format(table=table, dates=_dates(store, table)))
    days.touch(store, table, "flipped")


def retract(store: Store, table: str, numbers: Collection[int]) -> None:
    store.execute(
        "CREATE OR REPLACE TEMP TABLE retracted AS SELECT unnest(?::INTEGER[])", [list(numbers)]
    )
    days.touch_rejected(store, table, "load IN (FROM retracted)")
    store.execute(_RETRACT.format(table=table))
    settle(store, table)
    days.touch(store, table, "released")
    store.execute("DROP TABLE released")


def withdraw(store: Store, table: str, numbers: Collection[int]) -> None:
    """Remove the records that only these withdrawn loads hold, and restore what they overruled."""
    set_places(store, table)
    retract(store, table, numbers)
    apply_replacements(store, table, numbers)
    Vocabulary(store).save(only_stored=True)
    state.HOLDS_DELETED.write(store, True)


def add_replacements(store: Store, found: Sequence[Replacement]) -> None:
    store.append("replacements", [replacement._asdict() for replacement in found])


def apply_replacements(store: Store, table: str, numbers: Collection[int]) -> int:
    """Those that concern these loads. Returns by how many the current records became fewer."""
    if not numbers:
        return 0
    replaced = store.rows(
        "SELECT DISTINCT load FROM replacements WHERE warrant <> 'doubt' "
        "AND (load IN $loads::INTEGER[] OR later IN $loads::INTEGER[])",
        {"loads": list(numbers)},
    )
    return _settle_loads(store, table, [load for (load,) in replaced])


def rows_in_doubt(store: Store, table: str) -> dict[int, int]:
    """By load: the current records that would be gone if it were a snapshot."""
    return dict(store.rows(_IN_DOUBT.format(table=table, dates=_dates(store, table))))


def accept_doubts(store: Store, table: str, *, but_for: Collection[int] = ()) -> list[int]:
    """Take the loads in doubt for snapshots. Returns them, for `apply_replacements`."""
    accepted = store.rows(
        f"UPDATE replacements SET warrant = 'snapshot' WHERE warrant = 'doubt' AND {_OF_FEED} "
        "AND later NOT IN $others::INTEGER[] RETURNING later",
        {"feed": table, "others": list(but_for)},
    )
    return list({later for (later,) in accepted})


def undo_snapshots(store: Store, table: str) -> int:
    """Returns how many records are back."""
    undone = store.rows(
        f"DELETE FROM replacements WHERE warrant IN ('doubt', 'snapshot') AND {_OF_FEED} "
        "RETURNING load",
        {"feed": table},
    )
    return -_settle_loads(store, table, list({load for (load,) in undone}))


def _settle_loads(store: Store, table: str, numbers: list[int]) -> int:
    if not numbers:
        return 0
    set_places(store, table)
    store.execute(
        "CREATE OR REPLACE TEMP TABLE contested AS "
        f"SELECT DISTINCT id FROM {table} WHERE load IN (SELECT unnest(?::INTEGER[]))",
        [numbers],
    )
    settle(store, table)
    return store.value("SELECT coalesce(sum(if(current, 1, -1)), 0) FROM flipped")


def _dates(store: Store, table: str) -> str:
    end = '"end"' if table == "spells" else "NULL::DATE"
    return f"{_day(store, table)} AS dated, {end} AS ended"


def _day(store: Store, table: str) -> str:
    """An outcome's is its registration's, which is only looked up where it can matter."""
    if table != "outcomes":
        return "stored.day"
    if not store.value(f"SELECT count(*) FROM replacements WHERE {_OF_FEED}", {"feed": table}):
        return "NULL::DATE"
    return """(
        SELECT coalesce(max(day), DATE '0001-01-01') FROM registrations
        WHERE current AND id = stored.id
    )"""
