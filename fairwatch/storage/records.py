"""Merging staged rows into a feed's table, as if its loads had arrived in their order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairwatch.config.feeds import DATE, ID, PERSON, SPELL_KIND, Feed
from fairwatch.domain.extent import covered_by, first_plausible
from fairwatch.domain.labels import fold
from fairwatch.domain.load import Returns
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.storage import days, erasure, loads, redating, state, versions
from fairwatch.storage.columns import value_columns
from fairwatch.storage.staging import Stage
from fairwatch.storage.store import Store

# Ids that are new and appear once need none of the careful steps, and are nearly all of a load.
_FIND_CONTESTED = """
CREATE OR REPLACE TEMP TABLE contested AS
    SELECT id FROM stage WHERE hash(id) IN (FROM repeated)
    UNION SELECT id FROM {table} SEMI JOIN stage USING (id);
CREATE OR REPLACE TEMP TABLE claims AS
    SELECT min(row) AS row, id, load, {values} FROM stage SEMI JOIN contested USING (id)
    GROUP BY ALL
"""
_COUNT_RETURNS = """
SELECT load, earlier, count(*), count(*) FILTER (is_same), count(*) FILTER (has_moved) FROM (
    SELECT load, lag(load) OVER by_id AS earlier, content = lag(content) OVER by_id AS is_same,
        day <> lag(day) OVER by_id AS has_moved
    FROM (
        SELECT id, load, {day} AS day, hash({values}) AS content FROM claims
        UNION ALL SELECT id, load, {day}, hash({values})
        FROM {table} SEMI JOIN contested USING (id) WHERE current
    ) JOIN places USING (load)
    WINDOW by_id AS (PARTITION BY id ORDER BY place, day)
) WHERE earlier IS NOT NULL GROUP BY ALL
"""
_REJECT_STRAYS = """
INSERT INTO stage_rejects
    SELECT load, row - first, $header, '"' || day || '" is years before all other dates',
        id, {person}
    FROM stage JOIN stage_holdings USING (load) WHERE day < $first
"""
_REJECT_CLASHES = """
CREATE OR REPLACE TEMP TABLE clashes AS
    SELECT load, id FROM claims GROUP BY ALL HAVING count(*) > 1;
DELETE FROM claims USING clashes WHERE claims.load = clashes.load AND claims.id = clashes.id;
INSERT INTO stage_rejects
    SELECT load, row - first, $header, 'the id appears more than once, with different values',
        {who}, {person}
    FROM stage SEMI JOIN clashes USING (load, id) JOIN stage_holdings USING (load)
"""
_MERGE_CLAIMS = """
INSERT INTO {table} BY NAME
    SELECT min(row) AS row, id, max_by(load, place) AS load, false AS current, {values}
    FROM claims ANTI JOIN {table} AS stored ON {same} JOIN places USING (load) GROUP BY ALL;
CREATE OR REPLACE TEMP TABLE held AS
    SELECT claims.load, stored.row, stored.load AS holder
    FROM claims JOIN {table} AS stored ON {same};
INSERT INTO holdings
    SELECT load, min(row), max(row) FROM (
        SELECT *, row - row_number() OVER (PARTITION BY load ORDER BY row) AS island FROM held
    ) GROUP BY load, island;
UPDATE {table} SET load = latest.load FROM (
    SELECT row, max_by(held.load, ours.place) AS load
    FROM held JOIN places AS ours USING (load) JOIN places AS theirs ON theirs.load = holder
    WHERE ours.place > theirs.place GROUP BY row
) AS latest WHERE {table}.row = latest.row
"""
# Without an id, a spell is known by its person, start and kind; of two such, the longer counts.
_IDENTIFY_SPELLS = """
CREATE OR REPLACE TEMP TABLE stage AS
    SELECT * REPLACE (concat_ws(' ', day, {kind}, person) AS id) FROM stage
    QUALIFY row_number() OVER (
        PARTITION BY load, person, day, {kind} ORDER BY "end" DESC NULLS FIRST, row
    ) = 1
"""
# A file that is saved or sent again brings the current rejects for the ids that it holds.
_DROP_OUTDATED_REJECTS = """
DELETE FROM rejects WHERE load IN $loads
    AND (id IN (SELECT {who} FROM stage) OR id IN (SELECT id FROM stage_rejects)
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
    returns: list[Returns]
    refused: dict[int, str]
    """The reason for each load that was refused. Those leave `stage.loads`."""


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
        versions.set_places(store, feed.name)
        if reread:
            versions.retract(store, feed.name, reread)
        header = next((field.header for field in feed.fields if field.name == ID), None)
        if header is None:
            kinds = [fold(text) for text in stage.vocabulary.texts(f"{SPELL_KIND}:category")]
            code = "kind" if '"kind"' in values else "0"
            store.execute(_IDENTIFY_SPELLS.format(kind=f"$kinds[{code} + 1]"), {"kinds": kinds})
        barred = erasure.keep_out(store, feed)
        _list_ranges(stage)
        _bound_days(stage)
        _find_repeated_hashes(store)
        store.execute(_FIND_CONTESTED.format(**sql))
        contested = store.value("SELECT count(*) FROM contested")
        changed, returns, refused = 0, list[Returns](), dict[int, str]()
        if contested and feed.name == "registrations" and not allow_redating:
            returns, refused = _refuse_redating(stage, sql, reread, header)
        elif contested:
            returns = _returns(store, sql)
        store.execute("INSERT INTO holdings FROM stage_holdings")
        if contested:
            store.execute(
                _REJECT_CLASHES.format(who=_owner(feed), person=_person(feed)), {"header": header}
            )
            store.execute(_MERGE_CLAIMS.format(**sql))
            versions.settle(store, feed.name)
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
    return Merged(changed, returns, refused)


def _find_repeated_hashes(store: Store) -> None:
    """Sorting the ids' hashes takes a quarter of the time that grouping them does."""
    hashes = np.sort(store.table("SELECT hash(id) AS hash FROM stage")["hash"].to_numpy())
    store.execute("CREATE OR REPLACE TEMP TABLE repeated (hash UBIGINT)")
    store.insert("repeated", pa.table({"hash": hashes[1:][hashes[1:] == hashes[:-1]]}))


def _bound_days(stage: Stage) -> None:
    """Reject registrations whose date is a far stray, and note the days that each load covers."""
    store, feed, by_load = stage.store, stage.feed, defaultdict[int, dict[date, int]](dict)
    day = "NULL" if feed.name == "outcomes" else "day"
    for number, on, rows in store.rows(
        f"SELECT load, {day} AS d, count(*) FROM stage GROUP BY load, d"
    ):
        by_load[number][on] = rows
    first = date.min
    if feed.name == "registrations":
        everyone = Counter({day.day: day.people for day in days.through(store, date.max)})
        for rows in by_load.values():
            everyone.update(rows)
        first = first_plausible(everyone)
    if first > date.min:
        header = next(field.header for field in feed.fields if field.name == DATE)
        store.execute(
            _REJECT_STRAYS.format(person=_person(feed)), {"header": header, "first": first}
        )
        store.execute("DELETE FROM stage WHERE day < ?", [first])
    for number, rows in by_load.items():
        load, covers = stage.loads[number], _covered(feed, rows, first)
        load.rows, (load.bulk_first, load.bulk_last) = sum(rows.values()), covers or (None, None)
    if feed.name == "spells":
        for number, end in store.rows('SELECT load, min("end") FROM stage GROUP BY load'):
            stage.loads[number].first_end = end or date.max


def _covered(feed: Feed, rows: Mapping[date, int], first: date) -> DateRange | None:
    if feed.name == "outcomes":
        return ALWAYS
    kept = {day: size for day, size in rows.items() if day >= first}
    return (min(kept), max(kept)) if kept and feed.is_numbered else covered_by(kept)


def _owner(feed: Feed) -> str:
    """The column that a reject's `id` holds."""
    return "person" if feed.name == "spells" else "id"


def _person(feed: Feed) -> str:
    return "person" if any(field.name == PERSON for field in feed.fields) else "NULL"


def _returns(store: Store, sql: Mapping[str, str]) -> list[Returns]:
    day = "day" if sql["table"] == "registrations" else "NULL::DATE"
    return [Returns(*row) for row in store.rows(_COUNT_RETURNS.format(**sql, day=day))]


def _refuse_redating(
    stage: Stage, sql: Mapping[str, str], accepted: Collection[int], header: str | None
) -> tuple[list[Returns], dict[int, str]]:
    store, refused = stage.store, dict[int, str]()
    stored = [load for load in loads.in_force(store) if load.feed == stage.feed.name]
    while True:
        returns = _returns(store, sql)
        new = {number: load for number, load in stage.loads.items() if number not in accepted}
        redated = redating.redated_by(returns, new)
        if not (suspects := redating.suspects([*stored, *new.values()], redated)):
            for number, ids in redated.items():
                new[number].redated = ids
            return returns, refused
        for number, finding in suspects.items():
            refused[number] = redating.refusal(new[number].name, finding, header)
        stage.discard(*suspects)
        for table in ("claims", "stage_holdings"):
            store.execute(f"DELETE FROM {table} WHERE load IN ?", [list(suspects)])


def _list_ranges(stage: Stage) -> None:
    stage.store.execute("CREATE OR REPLACE TEMP TABLE stage_holdings AS FROM holdings LIMIT 0")
    stage.store.append(
        "stage_holdings",
        [{"load": load, "first": a, "last": b} for load, (a, b) in stage.ranges.items()],
    )


def _record(stage: Stage, *, has_clashes: bool) -> None:
    store = stage.store
    except_clashes = "ANTI JOIN clashes USING (load, id)" if has_clashes else ""
    last_day = "NULL" if stage.feed.name == "outcomes" else "max(day) FILTER (day <= $as_of)"
    as_of = max((load.as_of for load in stage.loads.values()), default=None)
    for load in stage.loads.values():
        load.rows = 0
    for number, rows, last, _ in store.rows(
        f"SELECT load, count(*), {last_day}, $as_of FROM stage {except_clashes} GROUP BY load",
        {"as_of": as_of},
    ):
        stage.loads[number].rows, stage.loads[number].last_day = rows, last
    again = {key for load in stage.loads.values() for key in (load.name, load.digest)}
    flawed_before = [
        load.load
        for load in loads.all_loads(store)
        if load.flawed and load.feed == stage.feed.name and again & {load.name, load.digest}
    ]
    if flawed_before:
        days.touch_rejected(store, stage.feed.name, f"load IN {flawed_before}")
        store.execute(
            _DROP_OUTDATED_REJECTS.format(who=_owner(stage.feed)), {"loads": flawed_before}
        )
    if store.value("SELECT count(*) FROM stage_rejects"):
        counted = store.rows(_COUNT_REJECTS.format(except_clashes=except_clashes))
        for number, flawed, rejected in counted:
            stage.loads[number].flawed, stage.loads[number].rejected = flawed, rejected
        store.execute("INSERT INTO rejects FROM stage_rejects")
        days.touch_rejected(store, stage.feed.name, "load IN (SELECT load FROM stage_rejects)")
    state.NEXT_ROW.write(store, stage.next_row)
    loads.save(store, list(stage.loads.values()))
