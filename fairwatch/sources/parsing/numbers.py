"""Cells to numbers."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.sources import arrays
from fairwatch.sources.arrays import Mask, Vector
from fairwatch.sources.parsing.convention import Convention, Evidence

NO_VALUE = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "#na", "#nv", "<na>", "nan", "nat", "null", "(null)", "none"}
    | {"\\n", "-", "--", "–", "—", ".", "?", "k.a.", "k. a.", "missing"}
)
"""How tools write that a number or date is missing, in lower case."""

_NO_VALUE = arrays.strings(sorted(NO_VALUE))
_OTHER = {".": ",", ",": "."}
_SPACERS = "[ '’\xa0\u2009\u202f]"
_DECORATION = r"^[€$£][ \xa0]?|[ \xa0\x{202f}]?[€$£%]$"
_FIRST_LOOK = 64


def to_numbers(
    cells: pa.Array, header: str, marks: Convention, *, point_is_usual: bool
) -> tuple[pa.Array, Mask]:
    """Text or bytes as float64, and where a cell is bad. Bad and missing cells are null."""
    if not marks.known:
        # Settling the mark on a few cells opens the quick way for all of them.
        marks.settle(evidence(cells[:_FIRST_LOOK], header, point_is_usual=point_is_usual))
    if (plain := _plain(cells, marks.known)) is None:
        text = _without_missing(cells)
        if (plain := _plain(text, marks.known)) is None:
            readings = _Readings(text)
            mark = marks.settle(readings.evidence(header, point_is_usual)) or "."
            values = readings.values[mark]
            if not marks.setting:
                values = np.where(np.isnan(values), readings.values[_OTHER[mark]], values)
            good = np.isfinite(values)
            return arrays.from_numpy(values, good), arrays.present(text) & ~good
    return finite(plain)


def finite(numbers: pa.Array) -> tuple[pa.Array, Mask]:
    """NaN is missing; infinity is bad."""
    values, present = arrays.to_numpy(numbers, np.float64), arrays.present(numbers)
    good = np.isfinite(values)
    if good.all():
        return numbers, ~good
    return arrays.from_numpy(values, present & good), present & np.isinf(values)


def evidence(cells: pa.Array, header: str, *, point_is_usual: bool) -> Evidence:
    if not _marks_in(arrays.content(cells)):
        return Evidence()
    return _Readings(_without_missing(cells)).evidence(header, point_is_usual)


def _marks_in(content: bytes) -> set[str]:
    return {mark for mark in _OTHER if mark.encode() in content}


def _plain(cells: pa.Array, known: set[str]) -> pa.Array | None:
    """The numbers, if all cells are bare ones that hold no mark but a known decimal one."""
    marks = _marks_in(arrays.content(cells))
    if len(marks) > 1 or not marks <= known:
        return None
    with suppress(pa.ArrowInvalid):
        return (pc.replace_substring(cells, ",", ".") if "," in marks else cells).cast(pa.float64())
    return None


def _without_missing(cells: pa.Array) -> pa.Array:
    text = arrays.trimmed(cells)
    return arrays.only(text, ~arrays.mask(pc.is_in(pc.ascii_lower(text), _NO_VALUE)))


class _Readings:
    """Each cell's value under either decimal mark, or NaN."""

    def __init__(self, text: pa.Array) -> None:
        self.text = text
        bare = pc.replace_substring(pc.replace_substring_regex(text, _DECORATION, ""), "−", "-")
        divisor = np.where(arrays.mask(pc.ends_with(text, "%")), 100, 1)
        self.values = {mark: _read(bare, mark, divisor) for mark in _OTHER}

    def evidence(self, header: str, point_is_usual: bool) -> Evidence:
        valid = {mark: ~np.isnan(values) for mark, values in self.values.items()}
        found = Evidence({mark for mark in valid if (valid[mark] & ~valid[_OTHER[mark]]).any()})
        point, comma = self.values["."], self.values[","]
        for doubtful, usual in (
            (np.abs(point) < np.abs(comma), "." if point_is_usual else ""),
            (np.abs(point) > np.abs(comma), ""),
        ):
            if doubtful.any():
                found.doubts[usual] = header, self.text[int(doubtful.argmax())].as_py()
        return found


def _read(text: pa.Array, mark: str, divisor: Vector) -> Vector:
    grouping = f"(?:[{_OTHER[mark]}]|{_SPACERS})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    shape = rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    valid = arrays.mask(pc.match_substring_regex(text, shape))
    digits = pc.replace_substring_regex(arrays.only(text, valid), grouping, "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    values = np.where(valid, arrays.to_numpy(numbers, np.float64), np.nan)
    # Rounded, so that 66.6% is the same number as 0.666 when it meets a threshold.
    return (
        np.where(divisor > 1, np.round(values / divisor, 14), values)
        if divisor.max() > 1
        else values
    )
