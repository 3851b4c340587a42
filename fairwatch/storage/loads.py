"""The list of loaded files and pulls, and their rejects."""

from collections.abc import Sequence

import pyarrow as pa

from fairwatch.domain.load import Load
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest


def all_loads(store: Store) -> list[Load]:
    return [Load(*row) for row in store.rows("FROM loads ORDER BY load")]


def in_force(store: Store) -> list[Load]:
    return [load for load in all_loads(store) if not load.withdrawn]


def input_digest(store: Store) -> str:
    """Of everything that is loaded, in its order."""
    return digest([(load.feed, load.digest) for load in in_force(store)])


def standing(store: Store, feed: str) -> set[int]:
    """The loads on which at least one current record rests."""
    return {load for (load,) in store.rows(f"SELECT DISTINCT load FROM {feed} WHERE current")}


def save(store: Store, loads: Sequence[Load]) -> None:
    store.execute("DELETE FROM loads WHERE load IN ?::INTEGER[]", [[load.load for load in loads]])
    store.append("loads", loads)


def rejects(store: Store) -> pa.Table:
    return store.table(
        'SELECT name AS file, row, "column", reason FROM rejects JOIN loads USING (load)'
    )


def rejects_by_column(store: Store) -> list[tuple[str | None, int]]:
    return store.rows('SELECT "column", count(*) FROM rejects GROUP BY ALL ORDER BY 2 DESC, 1')
