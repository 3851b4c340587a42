"""Arrow tables to CSV, JSON or Parquet, a batch at a time."""

from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

_ROWS = 100_000


def write(tables: Iterable[pa.Table], format: str, out: BinaryIO) -> None:
    """There must be at least one table. All have its columns."""
    first = next(tables := iter(tables))
    batches = (batch for table in chain([first], tables) for batch in table.to_batches(_ROWS))
    if format == "parquet":
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(out, first.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    elif format == "json":
        separator = b"["
        for batch in filter(len, batches):
            out.write(separator + msgspec.json.encode(batch.to_pylist())[1:-1])
            separator = b","
        out.write(b"[]\n" if separator == b"[" else b"]\n")
    else:
        out.write(",".join(first.column_names).encode() + b"\n")
        for batch in filter(len, batches):
            lines = pc.binary_join_element_wise(*map(_csv_cells, batch.columns), ",")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            out.write(text[0].as_buffer())
            out.write(b"\n")


def _csv_cells(column: pa.Array) -> pa.Array:
    """Arrow's own writer quotes every text, which makes `cut` and `grep` awkward."""
    if not pa.types.is_string(column.type):
        return column.cast(pa.string()).fill_null("")
    encoded = column.dictionary_encode()
    texts = encoded.dictionary
    # A spreadsheet would run these as formulas. A plain signed number is harmless.
    risky = pc.and_not(
        pc.match_substring_regex(texts, r"^[=+\-@\t\r]"),
        pc.match_substring_regex(texts, r"^[+-]?\d+(\.\d+)?$"),
    )
    texts = pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    texts = pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)
    return texts.take(encoded.indices).fill_null("")
