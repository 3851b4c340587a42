"""A column as saved to a column of its field's kind."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import Feed, Field
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import WHOLE_ID, fold, twins
from fairwatch.domain.people import Bools
from fairwatch.domain.unknown import NO_VALUE, NOT_YET
from fairwatch.sources import limits
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.parsing import numbers
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.date_columns import DateReader
from fairwatch.sources.parsing.text import (
    Problems,
    as_floats,
    as_text,
    distinct_text,
    is_numeric,
    narrowed,
    trimmed,
    where,
    without,
)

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
        self._dates = DateReader(feed, chunks)

    def convert(self, field: Field, chunk: Chunk) -> tuple[pa.Array, Problems]:
        cells = chunk.columns.get(field)
        if cells is None:
            cells = pa.nulls(len(chunk.rows), pa.string())
        if field.kind == "key":
            return _keys(cells, as_written=self._feed.keeps_ids)
        if field.kind == "date":
            return self._dates.read(field, cells)
        if field.kind == "category":
            return self._category(field, cells)
        if is_numeric(cells.type):
            values, bad = numbers.finite(as_floats(cells))
        else:
            values, bad = numbers.to_numbers(
                as_text(cells), field.header, self._marks, point_is_usual=chunk.point_is_usual
            )
        if bad.any() and (codes := self._feed.missing_codes.get(field.name)):
            bad[bad] = [fold(cell) not in codes for cell in as_text(cells.filter(bad)).to_pylist()]
        return values, {"{} is not a number": bad}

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
            words = field.words.union(
                NO_VALUE, NOT_YET, self._feed.missing_codes.get(field.name, ())
            )
            unknown = [bool(label) and words.isdisjoint(twins(fold(label))) for label in labels]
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


def _keys(cells: pa.Array, *, as_written: bool) -> tuple[pa.Array, Problems]:
    text = trimmed(cells)
    if not as_written:
        text = narrowed(text)
        if pc.any(pc.ends_with(text, ".0")).as_py():
            text = pc.replace_substring_regex(text, WHOLE_ID, r"\1")
    too_long = _too_long(text)
    rounded = where(pc.match_substring_regex(text, _ROUNDED_KEY))
    problems = {_TOO_LONG: too_long, "the id was rounded like a number; export it as text": rounded}
    return without(text, too_long | rounded | where(pc.is_in(text, pa.array(_NO_KEY)))), problems


def _too_long(text: pa.Array) -> Bools:
    return where(pc.greater(pc.binary_length(text), limits.CELL_BYTES))
