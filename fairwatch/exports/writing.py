"""Arrow tables to CSV, JSON or Parquet, a batch at a time, or to a DataFrame."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from fairwatch.domain.errors import ConfigError

if TYPE_CHECKING:
    import pandas as pd

Format = Literal["csv", "json", "parquet", "prometheus"]

_ROWS = 100_000


def as_frame(tables: Iterable[pa.Table]) -> "pd.DataFrame":
    """Whole numbers stay whole where some are missing."""
    import pandas as pd

    whole = {pa.int8(): pd.Int8Dtype(), pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    return pa.concat_tables(tables).to_pandas(types_mapper=whole.get, date_as_object=False)


def format_of(path: Path) -> Format:
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise ConfigError(f"fairwatch writes no workbooks. Excel opens {path.stem}.csv.")
    endings: dict[str, Format] = {".json": "json", ".parquet": "parquet", ".prom": "prometheus"}
    return endings.get(path.suffix.lower(), "csv")


def write(tables: Iterable[pa.Table], format: Format, out: BinaryIO) -> None:
    """There must be at least one table. All have its columns."""
    first = next(tables := iter(tables))
    batches = (batch for table in chain([first], tables) for batch in table.to_batches(_ROWS))
    if format == "parquet":
        with parquet.ParquetWriter(out, first.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    elif format == "json":
        separator = b"["
        for batch in filter(len, batches):
            out.write(separator + msgspec.json.encode(batch.to_pylist())[1:-1])
            separator = b","
        out.write(b"[]\n" if separator == b"[" else b"]\n")
    elif format == "csv":
        header = pa.record_batch([[name] for name in first.column_names], first.column_names)
        _write_csv(header, out)
        for batch in batches:
            _write_csv(batch, out)
    else:
        raise ConfigError(f'The format "{format}" is unknown. Use "csv", "json" or "parquet".')


def _write_csv(batch: pa.RecordBatch, out: BinaryIO) -> None:
    """Arrow quotes every text or none. None suits `cut` and `grep`, where the texts allow it."""
    columns, quoting = batch.columns, "none"
    for position, column in enumerate(columns):
        if not pa.types.is_string(column.type):
            continue
        encoded = column.dictionary_encode()
        columns[position] = _inert(encoded.dictionary).take(encoded.indices)
        if pc.any(pc.match_substring_regex(encoded.dictionary, r'[",;\t\r\n]')).as_py():
            quoting = "needed"
    options = csv.WriteOptions(include_header=False, quoting_style=quoting)
    csv.write_csv(pa.record_batch(columns, schema=batch.schema), out, options)


def _inert(texts: pa.Array) -> pa.Array:
    """A spreadsheet would run these as formulas. A plain signed number is harmless."""
    risky = pc.and_not(
        pc.match_substring_regex(texts, r"^[=+\-@\t\r]"),
        pc.match_substring_regex(texts, r"^[+-]?\d+(\.\d+)?$"),
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
