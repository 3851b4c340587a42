"""The list of loaded files and pulls, and their rejects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa

from fairwatch.domain.extent import covered_by
from fairwatch.domain.load import Load, Returns
from fairwatch.domain.periods import ALWAYS
from fairwatch.storage import days, state
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest


def all_loads(store: Store) -> list[Load]:
    return [Load(*row) for row in store.rows("FROM loads ORDER BY load")]


def in_force(store: Store) -> list[Load]:
    return [load for load in all_loads(store) if not load.withdrawn]


def delivered(store: Store, feed: str) -> list[Load]:
    """Those in force, the earliest delivery first."""
    by_number = {load.load: load for load in in_force(store)}
    return [
        by_number[n] for n in state.order(feed).read(store) if isinstance(n, int) and n in by_number
    ]


def input_digest(store: Store) -> str:
    """Of everything that is loaded, in its order."""
    return digest([(load.feed, load.digest) for load in in_force(store)])


def still_standing(store: Store, loads: Sequence[Load]) -> list[Load]:
    """Those of one feed's loads on which at least one current record rests."""
    if not loads:
        return []
    rows = store.rows(f"SELECT DISTINCT load FROM {loads[0].feed} WHERE current")
    standing = {number for (number,) in rows}
    return [load for load in loads if load.load in standing]


def save(store: Store, loads: Sequence[Load]) -> None:
    if not loads:
        return
    store.execute("DELETE FROM loads WHERE load IN ?::INTEGER[]", [[load.load for load in loads]])
    store.append("loads", loads)


def drop_rejects(store: Store, feed: str, numbers: list[int]) -> None:
    if numbers:
        days.touch_rejected(store, feed, f"load IN {numbers}")
        store.execute("DELETE FROM rejects WHERE load IN ?", [numbers])


def rejects(store: Store) -> pa.Table:
    return store.table(
        'SELECT name AS file, row, "column", reason FROM rejects JOIN loads USING (load)'
    )


def rejects_by_column(store: Store) -> list[tuple[str | None, int]]:
    return store.rows('SELECT "column", count(*) FROM rejects GROUP BY ALL ORDER BY 2 DESC, 1')


def first_rejects(store: Store, number: int, most: int) -> list[tuple[int | None, str | None, str]]:
    """The row, column and reason of each."""
    sql = 'SELECT row, "column", reason FROM rejects WHERE load = ? ORDER BY row LIMIT ?'
    return store.rows(sql, [number, most])


def reject_counts(store: Store) -> dict[int, dict[str | None, int]]:
    """By load and column."""
    found = defaultdict[int, dict[str | None, int]](dict)
    for load, column, cells in store.rows(
        'SELECT load, "column", count(*) FROM rejects GROUP BY ALL'
    ):
        found[load][column] = cells
    return found


def date_outcomes(store: Store, returns: Iterable[Returns], *, of_all: bool) -> None:
    """Where a load repeats much of another, let both cover their registrations' days only."""
    own = {load.load: load for load in in_force(store) if load.feed == "outcomes"}
    pairs = [(own[r.earlier], own[r.load], r.ids) for r in returns if r.load != r.earlier]
    wanted = {
        load.load: load
        for old, new, ids in pairs
        for load in (old, new)
        if 2 * ids >= min(old.rows, new.rows) and load.covers == ALWAYS
    }
    if of_all:
        wanted = {number: load for number, load in own.items() if load.covers == ALWAYS}
    for load in wanted.values():
        by_day = store.rows(
            """SELECT day, count(*) FROM outcomes
            JOIN holdings ON holdings.load = ? AND outcomes.row BETWEEN first AND last
            JOIN registrations USING (id) WHERE registrations.current GROUP BY day""",
            [load.load],
        )
        load.bulk_first, load.bulk_last = covered_by(dict(by_day)) or ALWAYS
    save(store, list(wanted.values()))
