"""Cells to numbers. Arrow converts the digits; this settles which mark is the decimal one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.domain.labels import BOOLEANS
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.unknown import NO_VALUE
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.text import narrowed, trimmed, where, without

_OTHER = {".": ",", ",": "."}
_SPACERS = "[ '’\xa0\u2009\u202f]"
_DECORATION = r"^[€$£][ \xa0]?|[ \xa0\x{202f}]?[€$£%]$"
_FIRST_LOOK = 64


def to_numbers(
    cells: pa.Array, header: str, marks: Convention, *, point_is_usual: bool
) -> tuple[pa.Array, Bools]:
    """Text as float64, and where a cell is bad. Bad and missing cells are null."""
    if not marks.known:
        # Settling the mark on a few cells opens the quick way for all of them.
        marks.settle(evidence(cells[:_FIRST_LOOK], header, point_is_usual=point_is_usual))
    if (plain := _plain(cells, marks.known)) is not None:
        return finite(plain)
    text = _without_missing(cells)
    if (plain := _plain(text, marks.known)) is not None:
        return finite(plain)
    readings = _readings(text)
    mark = marks.settle(_evidence(text, readings, header, point_is_usual)) or "."
    values = readings[mark]
    if not marks.setting:
        values = np.where(np.isnan(values), readings[_OTHER[mark]], values)
    good = np.isfinite(values)
    return pa.array(values, mask=~good), where(text.is_valid()) & ~good


def finite(numbers: pa.Array) -> tuple[pa.Array, Bools]:
    """NaN is missing; infinity is bad."""
    values = numbers.to_numpy(zero_copy_only=False)
    return without(numbers, ~np.isfinite(values)), np.isinf(values)


def evidence(cells: pa.Array, header: str, *, point_is_usual: bool) -> Evidence:
    text = _without_missing(cells)
    return _evidence(text, _readings(text), header, point_is_usual)


def _plain(cells: pa.Array, known: set[str]) -> pa.Array | None:
    """The numbers, if all cells are bare ones that hold no mark but a known decimal one."""
    if "." not in known and where(pc.match_substring(cells, ".")).any():
        return None
    if known == {","}:
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _without_missing(cells: pa.Array) -> pa.Array:
    text = narrowed(trimmed(cells))
    lower = pc.ascii_lower(text)
    for value, words in enumerate(zip(*BOOLEANS[1:], strict=True)):
        if (is_boolean := where(pc.is_in(lower, pa.array(words)))).any():
            text = pc.if_else(is_boolean, str(value), text)
    return without(text, where(pc.is_in(lower, pa.array(NO_VALUE))))


def _readings(text: pa.Array) -> dict[str, Floats]:
    """Each cell's value under either decimal mark, or NaN."""
    bare = pc.replace_substring(pc.replace_substring_regex(text, _DECORATION, ""), "−", "-")
    is_percent, readings = where(pc.ends_with(text, "%")), {}
    for mark, other in _OTHER.items():
        grouping = f"(?:[{other}]|{_SPACERS})"
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
        shape = rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
        valid = without(bare, ~where(pc.match_substring_regex(bare, shape)))
        digits = pc.replace_substring(pc.replace_substring_regex(valid, grouping, ""), ",", ".")
        values = digits.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        # Rounded, so that 66.6% is the same number as 0.666 when it meets a threshold.
        values[is_percent] = np.round(values[is_percent] / 100, 14)
        readings[mark] = values
    return readings


def _evidence(
    text: pa.Array, readings: dict[str, Floats], header: str, point_is_usual: bool
) -> Evidence:
    valid = {mark: ~np.isnan(values) for mark, values in readings.items()}
    found = Evidence({mark for mark in valid if (valid[mark] & ~valid[_OTHER[mark]]).any()})
    point, comma = np.abs(readings["."]), np.abs(readings[","])
    for doubtful, usual in ((point < comma, "." if point_is_usual else ""), (point > comma, "")):
        if doubtful.any():
            found.doubts[usual] = header, text[int(doubtful.argmax())].as_py()
    return found
