"""The list of loaded files and pulls, and their rejects."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from fairwatch.domain.load import Load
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


def standing(store: Store, feed: str) -> set[int]:
    """The loads on which at least one current record rests."""
    return {load for (load,) in store.rows(f"SELECT DISTINCT load FROM {feed} WHERE current")}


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
