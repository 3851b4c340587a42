"""What every format hands on: a run of rows with their cells as saved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairwatch.config.feeds import Field, FieldKind
from fairwatch.domain.people import Ints
from fairwatch.sources.formats.header import Layout

ROWS = 131_072
"""The size of a chunk, for the formats that are read by rows."""


class RowFault(NamedTuple):
    row: int
    reason: str
    owner: str | None = None
    kept: bool = False
    """The row is in the chunk all the same."""


@dataclass(frozen=True)
class Chunk:
    rows: Ints
    """Row numbers, as a spreadsheet shows them."""
    columns: dict[Field, pa.Array]
    """Text or typed values. An optional field may be absent."""
    faults: list[RowFault] = field(default_factory=list)
    point_is_usual: bool = True
    """Whether 1.234 is a fraction when no other cell tells."""


def from_records(
    numbers: Sequence[int],
    records: Sequence[Sequence[Any]],
    layout: Layout,
    *,
    point_is_usual: bool = True,
) -> Chunk:
    """A chunk from rows of Python values, whose types may differ from cell to cell."""
    columns = layout.columns(lambda at, field: _column([row[at] for row in records], field.kind))
    return Chunk(np.asarray(numbers, np.int64), columns, point_is_usual=point_is_usual)


def spelled(value: Any) -> str:
    """A typed cell as text: 7.0 is "7", and a date is in ISO form."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # From 2**53 on, a float has lost digits, and its exponent form shows that.
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        return "" if math.isnan(value) else repr(value)
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def _column(values: list[Any], kind: FieldKind) -> pa.Array:
    if kind != "number":
        return pa.array([spelled(value) or None for value in values], pa.string())
    if set(map(type, values)) <= {float, bool, type(None)}:
        return pa.array(np.array(values, np.float64))
    return pa.array([_without_mark(value) or None for value in values], pa.string())


def _without_mark(value: Any) -> str:
    """1.234 as 1234e-3, which reads the same whichever decimal mark the text cells use."""
    text = spelled(int(value) if isinstance(value, bool) else value)
    if not isinstance(value, float | Decimal) or "." not in text:
        return text
    mantissa, _, exponent = text.partition("e")
    whole, fraction = mantissa.split(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
