"""The tables of counts. They are replaced a block of days at a time."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from fairwatch.domain import cells
from fairwatch.domain.periods import Block
from fairwatch.storage.store import Store, quote

TABLES = ("counts", "splits", "rankings", "sketches")


def clear(store: Store, blocks: Sequence[Block]) -> None:
    for table in TABLES:
        store.execute(
            f"DELETE FROM {table} USING (SELECT unnest(?::DATE[]) AS a, unnest(?::DATE[]) AS b) "
            "WHERE day BETWEEN a AND b",
            [[block.first for block in blocks], [block.last for block in blocks]],
        )


def add(store: Store, tables: Mapping[str, pa.Table]) -> None:
    for name, table in tables.items():
        store.insert(name, table)


def read(store: Store, table: str, **where: str) -> pa.Table:
    """A table's rows whose named columns hold the given values."""
    conditions = " AND ".join(f"{quote(column)} = ?" for column in where)
    return store.table(f"FROM {table} WHERE {conditions}", list(where.values()))


def by_period(store: Store, period: str) -> pa.Table:
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in cells.NAMES)
    return store.table(
        f'SELECT date_trunc(?, day)::DATE AS day, model, attribute, "group", {sums} '
        "FROM counts GROUP BY ALL",
        [period],
    )
