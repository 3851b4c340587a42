"""Excel workbooks (.xlsx and .xls)."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import Any, BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import fold
from fairwatch.sources import limits
from fairwatch.sources.formats import chunks
from fairwatch.sources.formats.header import ColumnSearch

ZIPPED = b"PK\x03\x04"
STARTS = ZIPPED, b"\xd0\xcf\x11\xe0"
MAIN_PART = "xl/workbook.xml"
_COLUMN = re.compile(rb"""\sr=["']([A-Z]{1,7})\d""")
_ROW = re.compile(rb"""\sr=["'][A-Z]*(\d{1,10})["']""")

Rows = Iterator[tuple[int, list[Any]]]


def read(stream: BinaryIO, search: ColumnSearch) -> Iterator[chunks.Chunk]:
    with _opened(stream) as workbook:
        header, rows = _find_header(workbook, search)
    layout = search.layout(header)
    while part := list(islice(rows, chunks.ROWS)):
        numbers, records = zip(*part, strict=True)
        yield chunks.from_records(numbers, records, layout, point_is_usual=False)


def sheets_by_size(stream: BinaryIO) -> list[str]:
    """The visible sheets that hold anything, the longest first."""
    with _opened(stream) as workbook:
        heights = {name: _sheet(workbook, name).height for name in _visible(workbook)}
    return sorted(filter(heights.get, heights), key=lambda name: -heights[name])


@contextmanager
def _opened(stream: BinaryIO) -> Iterator[CalamineWorkbook]:
    try:
        stream.seek(0)
        if stream.read(len(ZIPPED)) == ZIPPED:
            _check_size(stream)
        stream.seek(0)
        yield CalamineWorkbook.from_filelike(stream)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SourceError(
            "it is not a whole Excel workbook, or has a password. Save it again as .xlsx or CSV.",
            private=str(error),
        ) from None


def _sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _visible(workbook: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _find_header(workbook: CalamineWorkbook, search: ColumnSearch) -> tuple[list[str], Rows]:
    """The header, and the numbered rows below it."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = _visible(workbook)
    if search.sheet:
        names = [sheet.name for sheet in sheets if fold(sheet.name) == fold(search.sheet)]
        if not names:
            known = ", ".join(f'"{sheet.name}"' for sheet in sheets)
            raise SourceError(f'it has no sheet "{search.sheet}". Set sheet to one of {known}.')
    holding: dict[str, tuple[list[str], Rows]] = {}
    best: tuple[list[str], Rows] = [], iter(())
    for name in names:
        sheet = _sheet(workbook, name)
        if not sheet.height:
            continue
        for number, row in enumerate(islice(sheet.iter_rows(), limits.HEADER_ROWS), 1):
            cells = [chunks.spelled(cell) for cell in row]
            found = cells, _rows_below(sheet, number)
            if search.is_header(cells):
                holding[name] = best = found
                break
            if not holding and search.likeness(cells) > search.likeness(best[0]):
                best = found
    if search.header is not None and not holding:
        filled = [name for name in names if _sheet(workbook, name).height]
        _require_one(filled, "rows")
        return _given_header(_sheet(workbook, filled[0]), search) if filled else best
    _require_one(list(holding), "the columns")
    return best


def _require_one(sheets: list[str], what: str) -> None:
    if len(sheets) > 1:
        known = ", ".join(f'"{name}"' for name in sheets)
        raise SourceError(f"several sheets hold {what}. Set sheet to one of {known}.")


def _given_header(sheet: CalamineSheet, search: ColumnSearch) -> tuple[list[str], Rows]:
    """For a sheet without one. Rows of a single cell above its first row are titles."""
    top = [list(map(chunks.spelled, row)) for row in islice(sheet.iter_rows(), limits.HEADER_ROWS)]
    titles = len(list(takewhile(lambda row: len(row) - row.count("") <= 1, top)))
    return search.header_above(top[titles:]), _rows_below(sheet, titles)


def _rows_below(sheet: CalamineSheet, header: int) -> Rows:
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in islice(enumerate(rows, 1), header, None):
        if row.count("") < len(row):
            yield number, [cell.value if type(cell) is CellError else cell for cell in row]


def _check_size(stream: BinaryIO) -> None:
    """A sheet is held in memory as one rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        limits.check_unpacked(unpacked=unpacked, packed=sum(part.compress_size for part in parts))
        if unpacked > limits.WORKBOOK_BYTES:
            raise SourceError(
                f"it unpacks to over {limits.WORKBOOK_BYTES // limits.MB:,} MB, which is the "
                "limit for a workbook. Save it as CSV."
            )
        for part in parts:
            if _extent(archive, part) > limits.SHEET_CELLS:
                raise SourceError(
                    f"a sheet spans over {limits.SHEET_CELLS:,} cells, which is the limit. Delete "
                    "stray cells far from the table, or save it as CSV."
                )


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    letters: set[bytes] = set()
    rows, tail = 0, b""
    with archive.open(part) as content:
        while block := content.read(limits.MB):
            block, tail = tail + block, block[-32:]
            letters.update(_COLUMN.findall(block))
            rows = max([rows, *map(int, set(_ROW.findall(block)))])
    widths = (sum((c - 64) * 26**at for at, c in enumerate(name[::-1])) for name in letters)
    return rows * max(widths, default=0)
