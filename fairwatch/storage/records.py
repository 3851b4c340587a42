"""Versions of records: merging staged rows in, and taking a load out again.

Both leave the table as if its remaining loads had arrived in order, and both mark the days that
they changed.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairwatch.config.feeds import ID, SPELL_KIND
from fairwatch.domain.labels import fold
from fairwatch.storage import days, erasure, loads, state
from fairwatch.storage.columns import value_columns
from fairwatch.storage.staging import Stage
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

MANY_REDATED = 20
MANY_REDATED_SHARE = 0.02

# Ids that are new and appear once need none of the careful steps, and are nearly all of a load.
_FIND_CONTESTED = """
CREATE OR REPLACE TEMP TABLE contested AS
    SELECT id FROM stage WHERE hash(id) IN (FROM repeated)
    UNION SELECT id FROM {table} SEMI JOIN stage USING (id);
CREATE OR REPLACE TEMP TABLE claims AS
    SELECT min(row) AS row, id, load, {values} FROM stage SEMI JOIN contested USING (id)
    GROUP BY ALL
"""
_COUNT_REDATED = """
SELECT load, count(*) FROM (
    SELECT load, day <> lag(day) OVER (PARTITION BY id ORDER BY load, day) AS moved FROM (
        SELECT id, load, day FROM claims
        UNION ALL SELECT id, load, day FROM registrations SEMI JOIN contested USING (id)
        WHERE current
    )
) WHERE moved GROUP BY load ORDER BY load
"""
_REJECT_CLASHES = """
CREATE OR REPLACE TEMP TABLE clashes AS
    SELECT load, id FROM claims GROUP BY ALL HAVING count(*) > 1;
DELETE FROM claims USING clashes WHERE claims.load = clashes.load AND claims.id = clashes.id;
INSERT INTO stage_rejects
    SELECT load, row - first, $header, 'the id appears more than once, with different values', {who}
    FROM stage SEMI JOIN clashes USING (load, id) JOIN stage_holdings USING (load)
"""
_MERGE_CLAIMS = """
INSERT INTO {table} BY NAME
    SELECT min(row) AS row, id, max(load) AS load, false AS current, {values}
    FROM claims ANTI JOIN {table} AS stored ON {same} GROUP BY ALL;
CREATE OR REPLACE TEMP TABLE held AS
    SELECT claims.load, stored.row FROM claims JOIN {table} AS stored ON {same};
INSERT INTO holdings
    SELECT load, min(row), max(row) FROM (
        SELECT *, row - row_number() OVER (PARTITION BY load ORDER BY row) AS island FROM held
    ) GROUP BY load, island;
UPDATE {table} SET load = latest.load
    FROM (SELECT row, max(load) AS load FROM held GROUP BY row) AS latest
    WHERE {table}.row = latest.row AND {table}.load < latest.load
"""
_SETTLE = """
CREATE OR REPLACE TEMP TABLE flipped AS
    FROM {table} SEMI JOIN contested USING (id)
    QUALIFY current <> (row = max_by(row, (load, row)) OVER (PARTITION BY id));
UPDATE {table} SET current = NOT current WHERE row IN (SELECT row FROM flipped)
"""
_RETRACT = """
CREATE OR REPLACE TEMP TABLE released AS FROM {table} WHERE load IN (FROM retracted);
CREATE OR REPLACE TEMP TABLE contested AS SELECT DISTINCT id FROM released;
DELETE FROM holdings WHERE load IN (FROM retracted);
DELETE FROM rejects WHERE load IN (FROM retracted);
UPDATE {table} SET load = heir.load FROM (
    SELECT row, max(holdings.load) AS load
    FROM released JOIN holdings ON row BETWEEN first AND last GROUP BY row
) AS heir WHERE {table}.row = heir.row;
DELETE FROM {table} WHERE load IN (FROM retracted)
"""
# Without an id, a spell is known by its person, start and kind; of two such, the longer counts.
_IDENTIFY_SPELLS = """
CREATE OR REPLACE TEMP TABLE stage AS
    SELECT * REPLACE (concat_ws(' ', day, {kind}, person) AS id) FROM stage
    QUALIFY row_number() OVER (
        PARTITION BY load, person, day, {kind} ORDER BY "end" DESC NULLS FIRST, row
    ) = 1
"""
# A file that is saved again under its name brings the current rejects for the ids that it holds.
_DROP_OUTDATED_REJECTS = """
DELETE FROM rejects WHERE load IN (SELECT load FROM loads WHERE name IN $names)
    AND (id IN (SELECT id FROM stage) OR id IN (SELECT id FROM stage_rejects)
        OR id IS NULL AND reason IN (SELECT reason FROM stage_rejects WHERE id IS NULL))
"""
_COUNT_REJECTS = """
SELECT load, count(DISTINCT rejects.row), count(DISTINCT rejects.row) FILTER (stage.row IS NULL)
FROM stage_rejects AS rejects JOIN stage_holdings USING (load)
LEFT JOIN (SELECT row FROM stage {except_clashes}) AS stage ON stage.row = rejects.row + first
GROUP BY load
"""


class Merged(NamedTuple):
    changed: int
    """Records that are new or differ from before."""
    refused: dict[str, str]
    """The reason for each load that was refused, by name. Those leave `stage.loads`."""


def merge(stage: Stage, *, reread: Collection[int], allow_redating: bool) -> Merged:
    """Store what is staged. The loads in `reread` replace their earlier reading."""
    store, feed = stage.store, stage.feed
    values = value_columns(feed)
    same = " AND ".join(f"claims.{c} IS NOT DISTINCT FROM stored.{c}" for c in values)
    sql = {
        "table": feed.name,
        "values": ", ".join(values),
        "same": f"claims.id = stored.id AND {same}",
    }
    stage.flush()
    with store.transaction():
        if reread:
            _retract(store, feed.name, reread)
        header = next((field.header for field in feed.fields if field.name == ID), None)
        if header is None:
            kinds = [fold(text) for text in stage.vocabulary.texts(f"{SPELL_KIND}:category")]
            code = "kind" if '"kind"' in values else "0"
            store.execute(_IDENTIFY_SPELLS.format(kind=f"$kinds[{code} + 1]"), {"kinds": kinds})
        barred = erasure.keep_out(store, feed)
        _find_repeated_hashes(store)
        store.execute(_FIND_CONTESTED.format(**sql))
        contested = store.value("SELECT count(*) FROM contested")
        changed, refused = 0, {}
        if contested and feed.name == "registrations" and not allow_redating:
            refused = _refuse_redating(stage, reread, header)
        _hold(stage)
        if contested:
            who = "person" if feed.name == "spells" else "id"
            store.execute(_REJECT_CLASHES.format(who=who), {"header": header})
            store.execute(_MERGE_CLAIMS.format(**sql))
            _settle(store, feed.name)
            changed = store.value("SELECT count(*) FROM flipped WHERE NOT current")
        plain = "stage ANTI JOIN contested USING (id)" if contested else "stage"
        order = "ORDER BY day" if stage.is_shuffled else ""
        changed += store.value(
            f"INSERT INTO {feed.name} BY NAME SELECT *, true AS current FROM {plain} {order}"
        )
        days.touch(store, feed.name, plain)
        _record(stage, has_clashes=bool(contested))
        for uses in stage.uses.values():
            stage.vocabulary.uses.update(uses)
        stage.vocabulary.save(only_stored=barred)
    store.execute("DROP TABLE stage; DROP TABLE claims")
    return Merged(changed, refused)


def withdraw(store: Store, table: str, numbers: Collection[int]) -> None:
    """Remove the records that only these loads hold, and restore what they had overruled."""
    _retract(store, table, numbers)
    Vocabulary(store).save(only_stored=True)
    state.HOLDS_DELETED.write(store, True)


def _find_repeated_hashes(store: Store) -> None:
    """Sorting the ids' hashes takes a quarter of the time that grouping them does."""
    hashes = np.sort(store.table("SELECT hash(id) AS hash FROM stage")["hash"].to_numpy())
    store.execute("CREATE OR REPLACE TEMP TABLE repeated (hash UBIGINT)")
    store.insert("repeated", pa.table({"hash": hashes[1:][hashes[1:] == hashes[:-1]]}))


def _retract(store: Store, table: str, numbers: Collection[int]) -> None:
    store.execute(
        "CREATE OR REPLACE TEMP TABLE retracted AS SELECT unnest(?::INTEGER[])", [list(numbers)]
    )
    store.execute(_RETRACT.format(table=table))
    _settle(store, table)
    days.touch(store, table, "released")
    store.execute("DROP TABLE released")


def _settle(store: Store, table: str) -> None:
    store.execute(_SETTLE.format(table=table))
    days.touch(store, table, "flipped")


def _refuse_redating(stage: Stage, accepted: Collection[int], header: str | None) -> dict[str, str]:
    store, refused = stage.store, {}
    sizes = dict(store.rows("SELECT load, count(*) FROM stage GROUP BY load"))
    while True:  # One at a time: a refused file must not make the next one look wrong.
        for number, moved in store.rows(_COUNT_REDATED):
            if number not in stage.loads or number in accepted:
                continue
            if moved >= max(MANY_REDATED, MANY_REDATED_SHARE * sizes[number]):
                name = stage.loads[number].name
                refused[name] = (
                    f'{name}: {moved:,} ids return with another date, so "{header}" probably names '
                    "a person, not a registration. Set registrations.id to a column that is unique "
                    "to each registration, and registrations.person to this one. If the dates are "
                    "corrections, set registrations.allow_redating = true for one run."
                )
                stage.discard(number)
                store.execute("DELETE FROM claims WHERE load = ?", [number])
                break
        else:
            return refused


def _hold(stage: Stage) -> None:
    stage.store.execute("CREATE OR REPLACE TEMP TABLE stage_holdings AS FROM holdings LIMIT 0")
    stage.store.append(
        "stage_holdings",
        [{"load": load, "first": a, "last": b} for load, (a, b) in stage.ranges.items()],
    )
    stage.store.execute("INSERT INTO holdings FROM stage_holdings")


def _record(stage: Stage, *, has_clashes: bool) -> None:
    store = stage.store
    except_clashes = "ANTI JOIN clashes USING (load, id)" if has_clashes else ""
    last_day = "NULL" if stage.feed.name == "outcomes" else "max(day) FILTER (day <= $as_of)"
    as_of = max((load.as_of for load in stage.loads.values()), default=None)
    for number, rows, last, _ in store.rows(
        f"SELECT load, count(*), {last_day}, $as_of FROM stage {except_clashes} GROUP BY load",
        {"as_of": as_of},
    ):
        stage.loads[number].rows, stage.loads[number].last_day = rows, last
    names = {"names": [load.name for load in stage.loads.values()]}
    if store.value(
        "SELECT count(*) FROM loads WHERE name IN $names::VARCHAR[] AND flawed > 0", names
    ):
        store.execute(_DROP_OUTDATED_REJECTS, names)
    if store.value("SELECT count(*) FROM stage_rejects"):
        counted = store.rows(_COUNT_REJECTS.format(except_clashes=except_clashes))
        for number, flawed, rejected in counted:
            stage.loads[number].flawed, stage.loads[number].rejected = flawed, rejected
        store.execute("INSERT INTO rejects FROM stage_rejects")
    state.NEXT_ROW.write(store, stage.next_row)
    loads.save(store, list(stage.loads.values()))
