"""The files of SPSS, Stata and SAS."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from fairwatch.config.feeds import Field
from fairwatch.domain.errors import SourceError
from fairwatch.sources.formats import chunks
from fairwatch.sources.formats.header import ColumnSearch

_STARTS = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_STATA_UNITS = {"%tm": ("M", 12), "%tq": ("Q", 4)}
"""Months and quarters since 1960, which pyreadstat leaves as numbers."""
_CELLS = 10_000_000
"""The size of a chunk. It is large, since a packed file is read from its start for each."""


def kind_of(start: bytes) -> str | None:
    return next((kind for kind, magic in _STARTS.items() if re.match(magic, start)), None)


def read(stream: BinaryIO, search: ColumnSearch, kind: str) -> Iterator[chunks.Chunk]:
    """Rows are numbered from 1. A category is its value label, and a declared missing is empty."""
    described = _part(stream, kind, metadataonly=True)[1]
    names = described.column_names
    layout = search.layout(names, surely_header=True)
    size, done = max(_CELLS // len(layout.used), chunks.ROWS), 0
    wanted = [names[at] for at in layout.used]
    while True:
        frame = _part(stream, kind, usecols=wanted, row_offset=done, row_limit=size)[0]
        if len(frame):
            yield chunks.Chunk(
                np.arange(done + 1, done + 1 + len(frame)),
                layout.columns(lambda at, field: _column(frame[names[at]], field, described)),  # noqa: B023
            )
        done += len(frame)
        if len(frame) < size or done == described.number_rows:
            break
    if done < (described.number_rows or 0):
        raise _damaged("")


def _part(stream: BinaryIO, kind: str, **options: Any) -> tuple[Any, Any]:
    import pyreadstat

    stream.seek(0)
    try:
        return getattr(pyreadstat, f"read_{kind}")(stream, **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise _damaged(str(error)) from None


def _column(series: Any, field: Field, described: Any) -> pa.Array:
    cells = pa.array(series, from_pandas=True)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    labels = described.variable_value_labels.get(series.name)
    if labels and field.kind == "category":
        coded = cells.dictionary_encode()
        texts = [labels.get(code) or chunks.spelled(code) for code in coded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(coded.indices)
    display = described.original_variable_types.get(series.name) or ""
    if field.kind != "number" and (unit := _STATA_UNITS.get(display[:3])):
        letter, each_year = unit
        counts = (None if n is None else divmod(int(n), each_year) for n in cells.to_pylist())
        return pa.array([n and f"{1960 + n[0]}{letter}{n[1] + 1}" for n in counts], pa.string())
    is_single = described.readstat_variable_types.get(series.name) == "float"
    return cells.cast(pa.float32()) if is_single and pa.types.is_floating(cells.type) else cells


def _damaged(cause: str) -> SourceError:
    return SourceError(
        "its SPSS, Stata or SAS data is damaged, cut off or encrypted. Deliver it again.",
        private=cause,
    )
