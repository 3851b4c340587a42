"""CSV and its relatives.

Arrow reads each block in which every line is one regular row. Any other block is read row by row,
with the same result for its regular rows.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fairwatch.config.feeds import Field
from fairwatch.domain.errors import SourceError
from fairwatch.sources import arrays, limits
from fairwatch.sources.formats import lines
from fairwatch.sources.formats.chunks import Chunk, RowFault
from fairwatch.sources.formats.header import ColumnSearch

SEPARATORS = ",;\t|"
_PART_BYTES = limits.MB // 4
_SAMPLE_ROWS = 50
_BYTEWISE = "latin-1"
"""Carries bytes through the csv module unchanged. Cells are decoded later."""
_CATEGORY = pa.dictionary(pa.int32(), pa.binary())


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    separator: str
    row: int
    end: int
    """In bytes from the start of the file."""


def read(stream: BinaryIO, search: ColumnSearch) -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))
    blocks = lines.blocks(stream)
    first = next(blocks, b"")
    if not first or first.isspace():
        raise SourceError("it is empty. Even a file without rows needs its header.")
    header = _find_header(first, search)
    body = first[header.end :]
    reader = _Reader(header, search, _first_lines(body, _SAMPLE_ROWS))
    for block in chain([body], blocks):
        yield from reader.read(block)
    if reader.unfinished:
        yield reader.row_by_row(b"", last=True)


def _first_lines(block: bytes, count: int) -> list[str]:
    return list(islice(io.TextIOWrapper(io.BytesIO(block), _BYTEWISE, newline=""), count))


def _find_header(block: bytes, search: ColumnSearch) -> _Header:
    top = _first_lines(block, limits.HEADER_ROWS)
    declared = re.match(r'"?sep=([\t !#-~])', top[0], re.IGNORECASE)
    hidden = 1 if declared else 0  # A spreadsheet does not show that line.
    best, likeness = _Header([], ",", 0, 0), -1
    for at in range(hidden, len(top)):
        used = sorted((s for s in SEPARATORS if s in top[at]), key=top[at].count, reverse=True)
        for separator in declared[1] if declared else used or SEPARATORS:
            reader = csv.reader(top[at : at + 20], delimiter=separator, skipinitialspace=True)
            try:
                raw = next(reader)
            except csv.Error:
                continue
            limits.check_columns(len(raw))
            cells = [_decoded(cell[: limits.CELL_BYTES]) for cell in raw]
            end = sum(map(len, top[: at + reader.line_num]))
            header = _Header(cells, separator, at + 1 - hidden, end)
            if search.is_header(cells):
                return header
            if (score := search.likeness(cells)) > likeness:
                best, likeness = header, score
    return best


def _decoded(cell: str) -> str:
    return arrays.decode_cell(cell.encode(_BYTEWISE))


class _Reader:
    """The rows below a header."""

    def __init__(self, header: _Header, search: ColumnSearch, sample: list[str]) -> None:
        self.layout = search.layout(header.cells)
        self.separator = header.separator
        self.next_row = header.row + 1
        self.unfinished = b""
        """Lines from an open quote on, which the next block may close."""
        self.headed = len(header.cells)
        self.named = max((at + 1 for at, cell in enumerate(header.cells) if cell), default=0)
        widths = [len(cells) for cells in map(self._cells, sample) if cells and any(cells[1:])]
        usual = Counter(width for width in widths if width >= self.named).most_common(1)
        self.width = usual[0][0] if usual and usual[0][1] > 1 else self.headed
        """How many cells a regular row has, a trailing separator's empty one included."""
        limits.check_columns(self.width)
        self.ragged = sum(width < self.named for width in widths) >= 3
        """The writer leaves out empty cells at the end of a row."""
        plain = {
            at
            for field, positions in self.layout.positions.items()
            if field.kind in ("key", "number")
            for at in positions
        }
        self.surplus = range(self.headed, self.width)
        self.types = {
            str(at): pa.binary() if at in plain else _CATEGORY
            for at in (*self.layout.used, *self.surplus)
        }

    def read(self, block: bytes) -> Iterator[Chunk]:
        if not block:
            return
        if chunk := self._at_once(block):
            yield chunk
            return
        parts = [
            self._at_once(part) or self.row_by_row(part) for part in lines.split(block, _PART_BYTES)
        ]
        yield self._chunk(
            np.concatenate([part.rows for part in parts]),
            {f: pa.concat_arrays([_plain(p.columns[f]) for p in parts]) for f in parts[0].columns},
            [fault for part in parts for fault in part.faults],
        )

    def _at_once(self, block: bytes) -> Chunk | None:
        if self.unfinished or (b'"' in block and self._has_odd_quotes(block)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    column_names=[str(at) for at in range(self.width)],
                    use_threads=False,
                    block_size=len(block) + 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    column_types=self.types,
                    include_columns=list(self.types),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        count = table.num_rows
        if count != np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")):
            return None
        found = {int(name): table[name].chunk(0) for name in self.types}
        if any(found[at].null_count < count for at in self.surplus) or _has_empty_row(
            list(found.values())
        ):
            return None
        rows = np.arange(self.next_row, self.next_row + count)
        self.next_row += count
        return self._chunk(rows, self.layout.columns(lambda at, _: found[at]), [])

    def _has_odd_quotes(self, block: bytes) -> bool:
        """Quotes that Arrow would take as text, or leave open, without a sign of it."""
        last = block[block.rfind(b"\n", 0, -1) + 1 :].splitlines()[-1].decode(_BYTEWISE)
        return b' "' in block or self._cells(last) is None

    def row_by_row(self, block: bytes, *, last: bool = False) -> Chunk:
        block, self.unfinished = self.unfinished + block, b""
        if not block.strip(b"\r\n" + self.separator.encode(_BYTEWISE)):
            self.next_row += block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
            block = b""
        text = _first_lines(block, len(block))
        numbers, records, faults = [], [], []
        at = 0
        while at < len(text):
            cells, taken = self._cells(text[at]), 1
            if cells is None:
                cells, taken = self._over_several_lines(text, at)
                if not taken and not last:
                    self.unfinished = "".join(text[at:]).encode(_BYTEWISE)
                    break
            row = self.next_row
            if cells is None:
                owner = self._owner(text[at].replace('"', "").split(self.separator))
                faults.append(RowFault(row, "a quote opens in this row and never closes", owner))
            elif any(cells) and (len(cells) == self.width or "".join(cells).strip()):
                fault = self._fault(row, cells)
                faults += [fault] if fault else []
                if not fault or fault.kept:
                    numbers.append(row)
                    records.append(cells + [""] * (self.named - len(cells)))
            at += taken or 1
            self.next_row += 1
        columns = self.layout.columns(
            lambda at, _: arrays.binaries([cells[at].encode(_BYTEWISE) for cells in records])
        )
        return self._chunk(np.array(numbers, np.int64), columns, faults)

    def _cells(self, line: str) -> list[str] | None:
        """One line's cells, or None if a quote is still open at its end."""
        if '"' not in line:
            return line.rstrip("\r\n").split(self.separator)
        reader = csv.reader((line, ""), delimiter=self.separator, skipinitialspace=True)
        cells = next(reader)
        return cells if reader.line_num == 1 else None

    def _over_several_lines(self, text: list[str], at: int) -> tuple[list[str] | None, int]:
        """A row with quoted line breaks, and its count of lines: 0 if the text ends too soon."""
        # Two stray quotes would make valid CSV of the whole rows between them.
        if sum(line.count(self.separator) >= self.named - 1 for line in text[at : at + 2]) == 2:
            return None, 1
        size = 0
        for end in range(at + 1, len(text)):
            size += len(text[end])
            if size > limits.LINE_BYTES:
                return None, 1
            if '"' in text[end] and self._cells(f'"{text[end]}') is not None:
                break
        else:
            return None, 0
        own = text[at : end + 1]
        reader = csv.reader(own, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), len(own)
        except csv.Error:
            return None, 1

    def _fault(self, row: int, cells: list[str]) -> RowFault | None:
        count = len(cells)
        if count < self.named:
            kept = count > 1
            if kept and self.ragged:
                return None
            ending = "; the others are taken as empty" if kept else ""
            reason = f"the row has {count} of the header's {self.named} cells{ending}"
            return RowFault(row, reason, self._owner(cells), kept)
        # An empty cell too many also counts: a shifted row looks so when its last cell is empty.
        spare = cells[self.named :] if count > self.width else cells[self.headed :]
        if count > max(self.width, self.headed) or "".join(spare).strip():
            reason = (
                f"the row has {count} cells and the header {self.named}; a cell that holds the "
                "separator needs quotes"
            )
            return RowFault(row, reason, self._owner(cells))
        return None

    def _owner(self, cells: list[str]) -> str | None:
        return _decoded(self.layout.owner_in(cells) or "").strip()

    def _chunk(
        self, rows: arrays.Vector, columns: dict[Field, pa.Array], faults: list[RowFault]
    ) -> Chunk:
        return Chunk(rows, columns, faults, point_is_usual=self.separator == ",")


def _plain(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.binary())


def _has_empty_row(columns: list[pa.Array]) -> bool:
    if not all(column.null_count for column in columns):
        return False
    return not np.logical_or.reduce([arrays.present(column) for column in columns]).all()
