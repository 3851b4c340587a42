"""Parquet files."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits
from fairwatch.sources.formats import chunks
from fairwatch.sources.formats.header import ColumnSearch


def read(stream: BinaryIO, search: ColumnSearch) -> Iterator[chunks.Chunk]:
    """Rows are numbered from 1."""
    try:
        yield from _read(stream, search)
    except (pa.ArrowException, OSError) as error:
        raise SourceError(
            "its Parquet data is damaged or cut off. Deliver it again.", private=str(error)
        ) from None


def _read(stream: BinaryIO, search: ColumnSearch) -> Iterator[chunks.Chunk]:
    described = pyarrow.parquet.ParquetFile(stream)
    instants = {column.path for column in described.schema if column.physical_type == "INT96"}
    schema = described.schema_arrow
    layout = search.layout(schema.names, surely_header=True)
    for field, positions in layout.positions.items():
        if search.fields and pa.types.is_nested(schema.types[positions[0]]):
            raise SourceError(f'column "{field.header}" holds lists or records, not plain values.')
    names = list(dict.fromkeys(schema.names[at] for at in layout.used))
    repeating = [
        schema.names[positions[0]]
        for field, positions in layout.positions.items()
        if field.kind == "category" and not pa.types.is_nested(schema.types[positions[0]])
    ]
    file = pyarrow.parquet.ParquetFile(
        stream,
        metadata=described.metadata,
        read_dictionary=repeating,
        buffer_size=limits.MB,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # In nanoseconds, the year 9999 becomes 1816.
    )
    done = 0
    for batch in file.iter_batches(chunks.ROWS, columns=names, use_threads=False):
        batch.validate(full=True)  # A damaged file may point outside its dictionaries.
        rows = np.arange(done + 1, done + 1 + batch.num_rows)
        done += batch.num_rows
        found = {at: _column(batch, schema.names, at) for at in layout.used}
        for at, cells in found.items():
            if schema.names[at] in instants:  # Spark's times are in UTC, and do not say so.
                found[at] = cells.cast(pa.timestamp("us", "UTC"))
        yield chunks.Chunk(rows, layout.columns(lambda at, _: found[at]))  # noqa: B023


def _column(batch: pa.RecordBatch, names: list[str], at: int) -> pa.Array:
    twins = batch.schema.get_all_field_indices(names[at])
    return batch.column(twins[names[:at].count(names[at])])
