"""Rows on their way from a source to the store."""

from dataclasses import dataclass

import pyarrow as pa

REJECTS = pa.schema(
    [("row", pa.int64()), *((name, pa.string()) for name in ("column", "reason", "id", "person"))]
)
"""`column` is the header, or null for a whole row. `id` is the row's id (a spell's person) and
`person` its person, where it has them, so that `forget` can find the reject."""


@dataclass(frozen=True)
class Batch:
    rows: pa.Table
    """The accepted rows: `row` (int64: the row's number as a spreadsheet shows it), and a column
    named `Field.key` for each field. A key is a string, a date a date32, a number a float64 and a
    category a dictionary<int32, string>. Text is trimmed; an empty cell is null."""
    rejects: pa.Table
