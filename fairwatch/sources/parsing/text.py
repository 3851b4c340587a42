"""Any column as trimmed text."""

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import WIDE, narrow
from fairwatch.domain.people import Bools, Ints
from fairwatch.sources.formats.chunks import spelled

Problems = dict[str, Bools]
"""Where each reason applies. In a reason, {} stands for the cell."""


_BLANKS = " \t\r\n\v\f\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_SPELLED_BY_ARROW = (
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_integer,
    pa.types.is_temporal,
)


def as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices)
    if cells.type == pa.float32():
        cells = as_floats(cells)
    if not any(test(cells.type) for test in _SPELLED_BY_ARROW):
        return pa.array([spelled(value) or None for value in cells.to_pylist()], pa.string())
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        raise SourceError("a column holds bytes that are not UTF-8. Save it as text.") from None


def trimmed(cells: pa.Array) -> pa.Array:
    """As text without surrounding blanks, and null where nothing is left."""
    text = pc.utf8_trim(as_text(cells), _BLANKS)
    return without(text, where(pc.equal(text, "")))


def narrowed(text: pa.Array) -> pa.Array:
    """With plain letters and digits in place of full-width ones."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    wide = where(pc.match_substring_regex(text, WIDE))
    plain = pa.array(map(narrow, text.filter(wide).to_pylist()), text.type)
    return pc.replace_with_mask(text, wide, plain)


def distinct_text(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """A column's trimmed values, and each cell's place among them: -1 for a null."""
    if not pa.types.is_dictionary(cells.type):
        cells = (cells if is_numeric(cells.type) else as_text(cells)).dictionary_encode()
    return trimmed(cells.dictionary), cells.indices.cast(pa.int32()).fill_null(-1).to_numpy()


def as_floats(cells: pa.Array) -> pa.Array:
    # By way of their digits, so that 0.66 stays on the same side of a threshold of 0.66.
    inexact = cells.type == pa.float32() or pa.types.is_decimal(cells.type)
    return (cells.cast(pa.string()) if inexact else cells).cast(pa.float64(), safe=False)


def where(condition: pa.Array) -> Bools:
    """False for a null."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False, writable=True)


def without(cells: pa.Array, dropped: Bools) -> pa.Array:
    """With nulls in place of the dropped cells."""
    return pc.if_else(dropped, None, cells) if dropped.any() else cells


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)
