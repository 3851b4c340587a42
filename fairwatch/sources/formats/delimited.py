"""CSV and its relatives: where the header stands, and what becomes of irregular rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, takewhile
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import DATE
from fairwatch.domain.errors import SourceError
from fairwatch.domain.people import Ints
from fairwatch.sources import limits
from fairwatch.sources.formats import lines
from fairwatch.sources.formats.chunks import Chunk, RowFault
from fairwatch.sources.formats.dialect import Dialect
from fairwatch.sources.formats.header import ColumnSearch

SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 50
_CATEGORY = pa.dictionary(pa.int32(), pa.string())

_TOO_SHORT = "the row has {cells} of the header's {header} cells"
_FILLED_UP = _TOO_SHORT + "; the others are taken as empty"
_TOO_LONG = (
    "the row has {cells} cells and the header {header}; a cell that holds the separator needs "
    "quotes"
)
_HOLDS_ROWS = "a quoted cell runs over lines that look like rows; check its quotes"


class _Header(NamedTuple):
    cells: list[str]
    dialect: Dialect
    row: int
    end: int
    """In bytes from the start of the text."""


def read(stream: BinaryIO, search: ColumnSearch) -> Iterator[Chunk]:
    blocks = lines.blocks(stream)
    first = next(blocks, b"")
    if not first or first.isspace():
        raise SourceError("it is empty. Even a file without rows needs its header.")
    header = _find_header(first[: 2 * limits.LINE_BYTES], search)
    if is_spaced := _is_spaced(first, header, search):
        first, blocks = _with_tabs(first), map(_with_tabs, blocks)
        header = _find_header(first[: 2 * limits.LINE_BYTES], search)
    if search.header is not None and not search.is_header(header.cells):
        header = _given_header(first[: 2 * limits.LINE_BYTES], search)
    body, unfinished = first[header.end :], b""
    reader = _Reader(header, search, sample=body[: limits.LINE_BYTES], is_spaced=is_spaced)
    for block in chain([body], blocks):
        text = unfinished + block
        rows = header.dialect.whole_rows(text)
        unfinished = text[len(rows) :]
        if rows.lstrip(b"\r\n" + header.dialect.separator.encode()):
            yield reader.read(rows)
        else:  # Spreadsheets save millions of empty rows.
            reader.next_row += rows.count(b"\n")
        if len(unfinished) > limits.LINE_BYTES:
            break
    if unfinished:
        raise SourceError(
            f"a quote opens in row {reader.next_row:,} and is not closed at the end of its cell. "
            "Close it, or take it out."
        )


def _is_spaced(first: bytes, header: _Header, search: ColumnSearch) -> bool:
    """Spaces separate the cells only where no other mark does."""
    if search.header is not None and not search.is_header(header.cells):
        return _usual_rows(first[: 2 * limits.LINE_BYTES]).width == 1
    if search.is_header(header.cells) or len(header.cells) > 1:
        return False
    spaced = _find_header(_with_tabs(first[: 2 * limits.LINE_BYTES]), search)
    return search.likeness(spaced.cells) > 1


def _with_tabs(block: bytes) -> bytes:
    block = re.sub(rb"(?m)^[ \t]+|(?<![ \t])[ \t]++(?=\r?$)", b"", block)
    if b'"' not in block:
        return re.sub(rb"[ \t]+", b"\t", block)
    return re.sub(rb'("[^"\n]*")|[ \t]+', lambda found: found[1] or b"\t", block)


def _find_header(start: bytes, search: ColumnSearch) -> _Header:
    """The first row that holds the columns or, failing that, the one that is most like it."""
    top = start.splitlines(keepends=True)[: limits.HEADER_ROWS]
    offsets = [0, *accumulate(map(len, top))]
    declared = re.match(r'"?sep=([\t!#-~])', top[0].decode(errors="replace"), re.IGNORECASE)
    hidden = 1 if declared else 0  # A spreadsheet does not show that line.
    best, best_likeness = _Header([], Dialect(","), 0, 0), -1
    for number in range(hidden, len(top)):
        used = Counter({mark: top[number].count(mark.encode()) for mark in SEPARATORS})
        likeliest = [mark for mark, times in used.most_common() if times] or [","]
        for dialect in map(Dialect, [declared[1]] if declared else likeliest):
            row = dialect.row.match(start, offsets[number])
            if not row:
                continue
            limits.check_columns(dialect.width(row[0]))
            header = _Header(dialect.cells(row[0]), dialect, number + 1 - hidden, row.end())
            if search.is_header(header.cells):
                return header
            if (likeness := search.likeness(header.cells)) > best_likeness:
                best, best_likeness = header, likeness
    return best


class _UsualRows(NamedTuple):
    dialect: Dialect
    width: int
    rows: list[bytes]


def _usual_rows(start: bytes) -> _UsualRows:
    """Among the first rows, the most that one separator divides alike."""
    found = []
    for dialect in map(Dialect, SEPARATORS):
        top = dialect.split(dialect.whole_rows(start[: start.rfind(b"\n") + 1]))
        by_width = defaultdict(list)
        for row in top[: limits.HEADER_ROWS]:
            if not dialect.is_empty(row):
                by_width[dialect.width(row)].append(row)
        widths = (_UsualRows(dialect, width, rows) for width, rows in by_width.items())
        found.append(
            max(widths, key=lambda x: (len(x.rows), x.width), default=_UsualRows(dialect, 0, []))
        )
    # A comma that divides as many rows as another mark does is a decimal comma.
    return max(found, key=lambda x: (x.width > 1, len(x.rows), x.dialect.separator != ","))


def _given_header(start: bytes, search: ColumnSearch) -> _Header:
    """For a file without one. Lines of a single cell above its first row are titles."""
    dialect, width, rows = _usual_rows(start)
    limits.check_columns(width)
    lines = start.splitlines(keepends=True)[: limits.HEADER_ROWS]
    titles = list(
        takewhile(
            lambda line: dialect.width(line.rstrip(b"\r\n" + dialect.separator.encode())) == 1,
            lines,
        )
    )
    cells = search.header_above([dialect.cells(row) for row in rows[:_SAMPLE_ROWS]])
    return _Header(cells, dialect, len(titles), sum(map(len, titles)))


class _Reader:
    """The rows below a header, block by block."""

    def __init__(
        self, header: _Header, search: ColumnSearch, sample: bytes, *, is_spaced: bool
    ) -> None:
        self._is_spaced = is_spaced
        """Any cell of a short row may then be the one that is missing."""
        self.next_row = header.row + 1
        self._dialect = dialect = header.dialect
        self._layout = search.layout(header.cells)
        self._headed = len(header.cells)
        self._named = max((i + 1 for i, cell in enumerate(header.cells) if cell), default=0)
        first_rows = dialect.split(dialect.whole_rows(sample[: sample.rfind(b"\n") + 1]))
        widths = [dialect.width(r) for r in first_rows[:_SAMPLE_ROWS] if not dialect.is_empty(r)]
        usual = Counter(width for width in widths if width >= self._named).most_common(1)
        self._width = usual[0][0] if usual and usual[0][1] > 1 else self._headed
        """How many cells a regular row has, a trailing separator's empty one included."""
        limits.check_columns(self._width)
        self._is_ragged = sum(1 < width < self._named for width in widths) >= 3
        """The writer leaves out empty cells at the end of a row."""
        self._spare = range(self._headed, self._width)
        self._types = dict.fromkeys([*self._layout.used, *self._spare], _CATEGORY)
        for field, positions in self._layout.positions.items():
            if field.kind in ("key", "number"):
                self._types |= dict.fromkeys(positions, pa.string())

    def read(self, block: bytes) -> Chunk:
        first = self.next_row
        irregular: dict[int, list[int]] = defaultdict(list)

        def set_aside(row: Any) -> str:
            irregular[row.actual_columns].append(row.number - 1)
            return "skip"

        table = self._dialect.parse(block, self._width, self._types, set_aside)
        size = len(table) + sum(map(len, irregular.values()))
        self.next_row += size
        places: Ints = np.arange(size)
        faults: list[RowFault] = []
        if irregular or self._has_doubtful_rows(table, block):
            rows = self._dialect.split(block)
            table, places, faults = self._sort_out(table, rows, irregular)
        return Chunk(
            places + first,
            self._layout.columns(lambda position, _: table[str(position)].combine_chunks()),
            [fault._replace(row=fault.row + first) for fault in faults],
            point_is_usual=self._dialect.separator == ",",
        )

    def _has_doubtful_rows(self, table: pa.Table, block: bytes) -> bool:
        """Rows that may be empty, have text past the header, or run over several lines."""
        return (
            all(_blank(column).any() for column in table.columns)
            or any(table[str(position)].null_count < len(table) for position in self._spare)
            or (b'"' in block and block.count(b"\n") > len(table))
        )

    def _sort_out(
        self, regular: pa.Table, rows: list[bytes], irregular: dict[int, list[int]]
    ) -> tuple[pa.Table, Ints, list[RowFault]]:
        """The rows that are loaded, their places in `rows`, and the faults by such places."""
        aside = [place for places in irregular.values() for place in places]
        tables = [regular]
        for width, places in irregular.items():
            limits.check_columns(width)
            tables.append(
                self._dialect.parse(b"".join(rows[i] for i in places), width, self._types)
            )
        order = np.argsort([*np.delete(np.arange(len(rows)), aside), *aside])
        table = pa.concat_tables(tables).combine_chunks().take(order)
        widths = np.full(len(rows), self._width)
        for width, places in irregular.items():
            widths[places] = width
        is_empty = np.all([_blank(column) for column in table.columns], axis=0)
        is_empty[is_empty] = [self._dialect.is_empty(rows[i]) for i in np.flatnonzero(is_empty)]
        # An empty cell too many also counts: a shifted row looks so when its last cell is empty.
        too_long = widths > max(self._width, self._headed)
        for position in self._spare:
            too_long |= ~_blank(table[str(position)])
        too_short = widths < self._named
        loaded = ~is_empty & ~too_long & ~(too_short & (self._is_spaced | (widths == 1)))
        reasons = {place: _HOLDS_ROWS for place, row in enumerate(rows) if self._holds_rows(row)}
        for place in np.flatnonzero(too_long & ~is_empty).tolist():
            reasons[place] = _TOO_LONG
        for place in np.flatnonzero(too_short & ~is_empty).tolist():
            if not (loaded[place] and self._is_ragged):
                reasons[place] = _FILLED_UP if loaded[place] else _TOO_SHORT
        faults = [
            RowFault(
                place,
                reason.format(cells=widths[place], header=self._named),
                self._owner(table, place),
                kept=loaded[place],
            )
            for place, reason in sorted(reasons.items())
        ]
        return table.filter(loaded), np.flatnonzero(loaded), faults

    def _holds_rows(self, row: bytes) -> bool:
        """Two stray quotes make valid CSV, and one cell, of all the rows between them."""
        if row.count(b"\n") < 2:
            return False
        parts = [line.decode().split(self._dialect.separator) for line in row.splitlines()]
        dates = [at[0] for field, at in self._layout.positions.items() if field.name == DATE]
        return all(
            len(cells) == self._width and all(re.search(r"\d\d", cells[at]) for at in dates)
            for cells in parts
        )

    def _owner(self, table: pa.Table, place: int) -> str | None:
        position = self._layout.owner_position
        cell = None if position is None else table[str(position)][place].as_py()
        return cell and cell.strip()


def _blank(column: pa.ChunkedArray) -> Any:
    is_space = pc.utf8_is_space(column.cast(pa.string()))
    return is_space.fill_null(True).to_numpy()
