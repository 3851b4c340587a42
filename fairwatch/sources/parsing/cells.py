"""A column as saved to a column of its field's kind."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import END, Feed, Field
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import fold
from fairwatch.domain.people import Bools
from fairwatch.sources import limits
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.parsing import dates, numbers
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.text import (
    as_floats,
    as_text,
    distinct_text,
    is_numeric,
    trimmed,
    where,
    without,
)

Problems = dict[str, Bools]
"""Where each reason applies. In a reason, {} stands for the cell."""

_TOO_LONG = f"the cell is longer than {limits.CELL_BYTES:,} bytes"
_NO_KEY = ["NULL", "null", "\\N", "#N/A", "#NV", "NA", "N/A", "NaN", "nan", "None"]
_ROUNDED_KEY = r"^\d([.,]\d+)?[eE]\+\d+$"


class Converter:
    """Converts one source's columns. `chunks` starts another pass over that source."""

    def __init__(self, feed: Feed, chunks: Callable[[], Iterator[Chunk]]) -> None:
        self._feed = feed
        self._chunks = chunks
        self._categories: dict[Field, set[str]] = defaultdict(set)
        self._marks = Convention(
            feed.source.decimal,
            self._survey_marks,
            f'Set decimal = "." or decimal = "," under [{feed.name}].',
        )
        self._orders = Convention(
            feed.source.date_order,
            self._survey_orders,
            f'Set date_order = "dmy" (day first) or date_order = "mdy" under [{feed.name}].',
        )

    def convert(self, field: Field, chunk: Chunk) -> tuple[pa.Array, Problems]:
        cells = chunk.columns.get(field)
        if cells is None:
            cells = pa.nulls(len(chunk.rows), pa.string())
        if field.kind == "key":
            return _keys(cells)
        if field.kind == "date":
            return self._dates(field, cells)
        if field.kind == "category":
            return self._category(field, cells)
        if is_numeric(cells.type):
            values, bad = numbers.finite(as_floats(cells))
        else:
            values, bad = numbers.to_numbers(
                as_text(cells), field.header, self._marks, point_is_usual=chunk.point_is_usual
            )
        return values, {"{} is not a number": bad}

    def _dates(self, field: Field, cells: pa.Array) -> tuple[pa.Array, Problems]:
        timezone = self._feed.timezone
        if _is_dated(cells.type):
            days = dates.from_typed(cells, timezone)
        else:
            distinct, places = distinct_text(cells)
            days = dates.from_text(distinct, field.header, self._orders, timezone)
            days = np.append(days, dates.MISSING)[places]
        good = (days >= dates.FIRST) & (days <= dates.LAST)
        bad = ~good & (days != dates.MISSING)
        if field.name == END:
            bad &= days < dates.NEVER
        values = pa.array(days.astype(np.int32), pa.date32(), mask=~good)
        return values, {"{} is not a date from 1900 to 2100": bad}

    def _category(self, field: Field, cells: pa.Array) -> tuple[pa.Array, Problems]:
        distinct, places = distinct_text(cells)
        too_long = _too_long(distinct)
        labels = without(distinct, too_long).to_pylist()
        codes = {label: code for code, label in enumerate(dict.fromkeys(filter(None, labels)))}
        seen = self._categories[field]
        seen.update(codes)
        if len(seen) > limits.CATEGORIES:
            raise SourceError(
                f'column "{field.header}" has over {limits.CATEGORIES:,} different values, which '
                "is the limit for a category. Is it an id, or a number that needs bands?"
            )
        problems = {}
        if too_long.any():
            problems[_TOO_LONG] = np.append(too_long, False)[places]
        if field.words is not None:
            unknown = [bool(label) and fold(label) not in field.words for label in labels]
            reason = "{} is not listed as positive or negative"
            problems[reason] = np.array([*unknown, False])[places]
        if len(codes) < len(labels):
            places = np.array([*(codes.get(label, -1) for label in labels), -1], np.int32)[places]
            distinct = pa.array(list(codes), pa.string())
        indices = without(pa.array(places), places < 0)
        return pa.DictionaryArray.from_arrays(indices, distinct, safe=False), problems

    def _survey_marks(self) -> Iterator[Evidence]:
        for chunk in self._chunks():
            for field, cells in chunk.columns.items():
                if field.kind == "number" and len(cells) and not is_numeric(cells.type):
                    distinct = distinct_text(cells)[0]
                    usual = chunk.point_is_usual
                    yield numbers.evidence(distinct, field.header, point_is_usual=usual)

    def _survey_orders(self) -> Iterator[Evidence]:
        for chunk in self._chunks():
            for field, cells in chunk.columns.items():
                if field.kind == "date" and not _is_dated(cells.type):
                    yield dates.evidence(distinct_text(cells)[0], field.header, self._feed.timezone)


def _keys(cells: pa.Array) -> tuple[pa.Array, Problems]:
    text = trimmed(cells)
    too_long = _too_long(text)
    rounded = where(pc.match_substring(text, "+"))  # Several times quicker than the pattern.
    rounded[rounded] = where(pc.match_substring_regex(text.filter(rounded), _ROUNDED_KEY))
    problems = {_TOO_LONG: too_long, "the id was rounded like a number; export it as text": rounded}
    return without(text, too_long | rounded | where(pc.is_in(text, pa.array(_NO_KEY)))), problems


def _too_long(text: pa.Array) -> Bools:
    return where(pc.greater(pc.binary_length(text), limits.CELL_BYTES))


def _is_dated(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind)
