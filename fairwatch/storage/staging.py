"""A feed's new rows wait in temporary tables, so that all its files are merged in one pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import Feed, Field
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import too_many_values
from fairwatch.domain.load import Load
from fairwatch.storage import state
from fairwatch.storage.columns import add_columns, column_name, value_columns
from fairwatch.storage.store import Store
from fairwatch.storage.vocabulary import Vocabulary

_FLUSH_ROWS = 245_760
"""Two of DuckDB's row groups."""


class Stage:
    """Fills `stage` and `stage_rejects`. A staged `row` is its load's offset plus its line."""

    def __init__(self, store: Store, feed: Feed, most_values: Mapping[str, int]) -> None:
        """`most_values` bounds the distinct values of each category field, by key."""
        self.store, self.feed, self._most_values = store, feed, most_values
        self.vocabulary = Vocabulary(store)
        self.loads: dict[int, Load] = {}
        self.ranges: dict[int, tuple[int, int]] = {}
        self.uses: dict[int, Counter[tuple[str, int]]] = {}
        self.next_row = state.NEXT_ROW.read(store)
        self._waiting: dict[str, list[pa.Table]] = {"stage": [], "stage_rejects": []}
        self._waiting_rows = 0
        self._spans: list[tuple[date, date]] = []
        add_columns(store, feed)
        store.execute(
            f"""CREATE OR REPLACE TEMP TABLE stage AS
                    SELECT row, id, load, {", ".join(value_columns(feed))} FROM {feed.name} LIMIT 0;
                CREATE OR REPLACE TEMP TABLE stage_rejects AS FROM rejects LIMIT 0"""
        )

    def add(self, load: Load, batches: Iterable[Batch]) -> None:
        """Stage a whole load or, if reading it raises, none of it."""
        offset, uses = self.next_row, Counter[tuple[str, int]]()
        try:
            for batch in batches:
                self._queue("stage_rejects", batch.rejects, load)
                self._queue("stage", self._encode(batch.rows, offset, uses, load), load)
        except Exception:
            self.discard(load.load)
            self.vocabulary.drop_unused(key for kept in self.uses.values() for key in kept)
            raise
        self.loads[load.load], self.uses[load.load] = load, uses
        self.ranges[load.load] = (offset, self.next_row - 1)

    def discard(self, *numbers: int) -> None:
        self.flush()
        for table in self._waiting:
            self.store.execute(f"DELETE FROM {table} WHERE load IN ?", [list(numbers)])
        for kept in (self.loads, self.uses, self.ranges):
            for number in numbers:
                kept.pop(number, None)

    def flush(self) -> None:
        for name, tables in self._waiting.items():
            if tables:
                table = pa.concat_tables(tables)
                self.store.insert(name, table.combine_chunks() if len(tables) > 16 else table)
                if "day" in table.column_names:
                    self._spans.append(tuple(pc.min_max(table["day"]).as_py().values()))
                tables.clear()
        self._waiting_rows = 0

    @property
    def is_shuffled(self) -> bool:
        """Whether reading one span of days would have to look at much of what was staged."""
        if not self._spans:
            return False
        whole = max(last for _, last in self._spans) - min(first for first, _ in self._spans)
        return sum((last - first).days for first, last in self._spans) > 2 * whole.days

    def _queue(self, name: str, table: pa.Table, load: Load) -> None:
        if len(table):
            numbers = pa.array(np.full(len(table), load.load, np.int32))
            self._waiting[name].append(table.append_column("load", numbers))
            self._waiting_rows += len(table)
        if self._waiting_rows >= _FLUSH_ROWS:
            self.flush()

    def _encode(
        self, rows: pa.Table, offset: int, uses: Counter[tuple[str, int]], load: Load
    ) -> pa.Table:
        numbers = rows["row"].to_numpy() + offset
        self.next_row = max(self.next_row, int(numbers.max(initial=0)) + 1)
        columns = {"row": pa.array(numbers)}
        for field in self.feed.fields:
            cells = rows[field.key]
            if field.kind == "category":
                codes = [self._codes(field, chunk, uses, load) for chunk in cells.chunks]
                cells = pa.chunked_array(codes, pa.int32())
            columns[column_name(field)] = cells
        return pa.table(columns)

    def _codes(
        self, field: Field, cells: pa.DictionaryArray, uses: Counter[tuple[str, int]], load: Load
    ) -> pa.Array:
        texts = [*cells.dictionary.to_pylist(), None]
        indices = cells.indices.fill_null(len(texts) - 1).to_numpy()
        codes = self.vocabulary.encode(field.key, texts)
        if len(self.vocabulary.codes[field.key]) > (most := self._most_values[field.key]):
            raise too_many_values(load.name, field.header, most)
        for code, people in zip(codes, np.bincount(indices).tolist(), strict=False):
            uses[field.key, code] += people
        return pa.array(np.array(codes, np.int32).take(indices))
