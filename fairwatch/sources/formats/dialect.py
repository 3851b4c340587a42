"""CSV with one separator. Arrow parses it; this makes sure that it is given whole rows."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv


class Dialect:
    """Arrow lets a quote that never closes run on over later rows, and says nothing.

    So a row counts as whole only if each quoted line break in it is closed as RFC 4180 demands.
    Within one line, quotes may stand anywhere.
    """

    def __init__(self, separator: str) -> None:
        self.separator = separator
        mark = rf"\x{ord(separator):02x}"
        quoted, quoted_in_line = r'(?:"[^"]*")+', r'(?:"[^"\r\n]*")+'
        cell = (
            rf' *(?:{quoted}|{quoted_in_line}[^"{mark}\r\n][^{mark}\r\n]*'
            rf'|[^" {mark}\r\n][^{mark}\r\n]*|)'
        )
        row = rf"{cell}(?:{mark}{cell})*(?:\r\n|\n|\r)"
        self.row = re.compile(row.encode())
        self._only_rows = f"^(?:{row})*$"
        self._leading_rows = re.compile(f"(?:{row})*+".encode())
        self._quoted_cell = re.compile(rf"(?<![^{mark}\r\n]) *({quoted})".encode())

    def whole_rows(self, lines: bytes) -> bytes:
        """All up to the first row whose quote is not closed."""
        if b'"' not in lines:
            return lines
        # Arrow's engine answers yes or no several times faster than Python's finds the place.
        if pc.match_substring_regex(pa.scalar(lines), self._only_rows).as_py():
            return lines
        leading = self._leading_rows.match(lines)
        return leading[0] if leading else b""

    def split(self, rows: bytes) -> list[bytes]:
        return self.row.findall(rows) if b'"' in rows else rows.splitlines(keepends=True)

    def width(self, row: bytes) -> int:
        return self._quoted_cell.sub(b"", row).count(self.separator.encode()) + 1

    def is_empty(self, row: bytes) -> bool:
        return not row.decode().replace(self.separator, "").replace('"', "").strip()

    def cells(self, row: bytes) -> list[str]:
        width = self.width(row)
        table = self.parse(row, width, dict.fromkeys(range(width), pa.string()))
        return [column[0].as_py() or "" for column in table.columns]

    def parse(
        self,
        rows: bytes,
        width: int,
        types: Mapping[int, pa.DataType],
        irregular: Callable[[Any], str] | None = None,
    ) -> pa.Table:
        """The columns in `types`, named by position. Rows of another width go to `irregular`."""
        if b'"' in rows and b' "' in rows:  # Arrow would take a quote after a space for text.
            rows = self._quoted_cell.sub(rb"\1", rows)
        return csv.read_csv(
            pa.BufferReader(rows),
            csv.ReadOptions(
                column_names=[str(position) for position in range(width)],
                use_threads=False,
                block_size=len(rows) + 1,
            ),
            csv.ParseOptions(
                delimiter=self.separator, ignore_empty_lines=False, invalid_row_handler=irregular
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=[str(position) for position in types],
                include_missing_columns=True,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
