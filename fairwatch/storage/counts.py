"""The tables of counts. They are replaced a block of days at a time."""

from collections.abc import Mapping, Sequence
from datetime import date

import pyarrow as pa

from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.periods import Block, DateRange
from fairwatch.storage.store import Store, quote

TABLES = ("counts", "splits", "rankings", "sketches", "segments")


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


def read(store: Store, table: str, days: DateRange, **where: str) -> pa.Table:
    """A table's rows on these days whose named columns hold the given values."""
    conditions = " AND ".join(f"{quote(column)} = ?" for column in where)
    sql = f"FROM {table} WHERE day BETWEEN ? AND ? AND {conditions}"
    return store.table(sql, [*days, *where.values()])


def by_period(store: Store, period: str, days: DateRange) -> pa.Table:
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in cells.NAMES)
    return store.table(
        f'SELECT date_trunc(?, day)::DATE AS day, model, attribute, "group", {sums} '
        "FROM counts WHERE day BETWEEN ? AND ? GROUP BY ALL",
        [period, *days],
    )


def days_by_model(store: Store) -> dict[str, DateRange]:
    """The first and the last day that each model is counted on."""
    sql = "SELECT model, min(day), max(day) FROM counts WHERE attribute = ? GROUP BY model"
    return {model: (first, last) for model, first, last in store.rows(sql, [EVERYONE])}


def people_by_day(store: Store) -> dict[date, int]:
    """In order. The days whose rows retention has dropped are among them."""
    people = " + ".join(cells.NAMES)
    sql = f"SELECT day, {people} FROM counts WHERE model = ? AND attribute = ? ORDER BY day"
    return dict(store.rows(sql, [OBSERVED, EVERYONE]))
