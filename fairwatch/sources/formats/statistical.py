"""The files of SPSS, Stata and SAS."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from fairwatch.config.feeds import Field
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import fold, twins
from fairwatch.domain.unknown import is_no_answer
from fairwatch.sources.formats import chunks
from fairwatch.sources.formats.header import ColumnSearch

_STARTS = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_STATA_UNITS = {"%tm": ("M", 12), "%tq": ("Q", 4), "%th": ("H", 2), "%tw": ("W", 52)}
"""Stata counts these from 1960, and pyreadstat leaves them as numbers."""
_SPSS_EPOCH = datetime(1582, 10, 14)
_SPSS_UNITS = {"MOYR": ("M", 1), "QYR": ("Q", 3)}
"""With their months. SPSS counts seconds, and pyreadstat leaves them as numbers."""
_CELLS = 10_000_000
"""The size of a chunk. It is large, since a packed file is read from its start for each."""


def kind_of(start: bytes) -> str | None:
    return next((kind for kind, magic in _STARTS.items() if re.match(magic, start)), None)


def read(stream: BinaryIO, search: ColumnSearch, kind: str) -> Iterator[chunks.Chunk]:
    """Rows are numbered from 1. A value that is declared missing is empty."""
    described = _part(stream, kind, metadataonly=True)[1]
    names = described.column_names
    layout = search.layout(names, surely_header=True)
    size, done = max(_CELLS // len(layout.used), chunks.ROWS), 0
    wanted = [names[at] for at in layout.used]

    def column_of(frame: Any, at: int, field: Field) -> pa.Array:
        return _column(frame[names[at]], field, described, search)

    while True:
        frame = _part(stream, kind, usecols=wanted, row_offset=done, row_limit=size)[0]
        if len(frame):
            columns = layout.columns(partial(column_of, frame))
            yield chunks.Chunk(np.arange(done + 1, done + 1 + len(frame)), columns)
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
    except UnicodeDecodeError:  # A SAS transport file does not name its encoding.
        if "encoding" in options:
            raise _damaged("") from None
        return _part(stream, kind, **options, encoding="WINDOWS-1252")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise _damaged(str(error)) from None


def _column(series: Any, field: Field, described: Any, search: ColumnSearch) -> pa.Array:
    cells = pa.array(series, from_pandas=True)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    labels = described.variable_value_labels.get(series.name)
    if labels and field.kind == "category":
        texts = _texts(labels, (search.named_values or {}).get(field.name, frozenset()))
        return _each(cells, lambda code: texts.get(code) or chunks.spelled(code))
    if labels and field.kind == "number" and (codes := _codes_for_no_answer(labels)):
        cells = pa.array(series.mask(series.isin(codes)), from_pandas=True)
    display = (described.original_variable_types.get(series.name) or "").rstrip("0123456789.")
    if field.kind != "number" and display[:3] in _STATA_UNITS:
        return _each(cells, lambda count: _stata_period(int(count), display[:3]))
    if field.kind != "number" and display in _SPSS_UNITS and pa.types.is_floating(cells.type):
        return _each(cells, lambda seconds: _spss_period(seconds, display))
    is_single = described.readstat_variable_types.get(series.name) == "float"
    return cells.cast(pa.float32()) if is_single and pa.types.is_floating(cells.type) else cells


def _texts(labels: dict[Any, str], named: frozenset[str]) -> dict[Any, str]:
    """A value is read as its label, unless the configuration knows it only by its code."""
    codes = named - {fold(label) for label in labels.values()}
    return {
        code: label
        for code, label in labels.items()
        if fold(label) in named or codes.isdisjoint(twins(fold(chunks.spelled(code))))
    }


def _codes_for_no_answer(labels: dict[Any, str]) -> list[Any]:
    """Such as an age of 999 that is labelled "Refused", but not declared as missing."""
    usual = (code for code in labels if re.fullmatch(r"-\d+|9*[789]|88+", chunks.spelled(code)))
    return [code for code in usual if is_no_answer(labels[code])]


def _each(cells: pa.Array, text_of: Callable[[Any], str]) -> pa.Array:
    coded = cells.dictionary_encode()
    try:
        texts = list(map(text_of, coded.dictionary.to_pylist()))
    except (ValueError, OverflowError) as error:  # A date outside the calendar.
        raise _damaged(str(error)) from None
    return pa.array(texts, pa.string()).take(coded.indices)


def _stata_period(count: int, display: str) -> str:
    letter, each_year = _STATA_UNITS[display]
    years, part = divmod(count, each_year)
    if letter == "W":  # Its weeks begin on 1 January, so they are not the calendar's.
        return str(date(1960 + years, 1, 1) + timedelta(weeks=part))
    return f"{1960 + years}{letter}{part + 1}"


def _spss_period(seconds: float, display: str) -> str:
    (letter, months), day = _SPSS_UNITS[display], _SPSS_EPOCH + timedelta(seconds=seconds)
    return f"{day.year}{letter}{(day.month - 1) // months + 1}"


def _damaged(cause: str) -> SourceError:
    return SourceError(
        "its SPSS, Stata or SAS data is damaged, cut off or encrypted. Deliver it again.",
        private=cause,
    )
