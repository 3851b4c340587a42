import gzip
import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from fairwatch.config.feeds import END, Field
from fairwatch.domain.errors import SourceError
from tests.sources.feeds import DAY, HEADER, KEY

NAMES = HEADER.strip().split(",")


def parquet(**columns):
    usual = {"id": ["7"], "day": [date(2025, 1, 31)], "office": ["3"], "score": [0.66]}
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(usual | columns), content)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", pa.array([7])),
        ("id", pa.array([7.0])),
        ("id", pa.array([Decimal("7.00")])),
        ("id", pa.array(["7"], pa.large_string())),
        ("id", pa.array(["7"]).dictionary_encode()),
        ("day", pa.array([datetime(2025, 1, 31, 23, 59)], pa.timestamp("ns"))),
        ("day", pa.array([datetime(2025, 1, 30, 23, 30, tzinfo=UTC)])),
        ("day", pa.array([20250131])),
        ("day", pa.array(["31.01.2025"])),
        ("office", pa.array([3], pa.int8())),
        ("office", pa.array([3.0])),
        ("office", pa.array([" 3"]).dictionary_encode()),
        ("score", pa.array([0.66], pa.float32())),
        ("score", pa.array([Decimal("0.660")])),
        ("score", pa.array(["0,66"])),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_parquet_types_read_alike(read, name, cells):
    assert read(parquet(**{name: cells})).rows == [("7", "2025-01-31", "3", 0.66)]


@pytest.mark.parametrize("kind", [pa.null(), pa.string(), pa.float64(), pa.bool_()], ids=str)
def test_empty_parquet_column_is_missing(read, kind):
    result = read(parquet(office=pa.nulls(1, kind), score=pa.nulls(1, kind)))
    assert (result.rows, result.rejects) == ([("7", "2025-01-31", None, None)], [])


def test_last_moment_that_a_database_can_write_leaves_a_spell_open(read):
    content = parquet(end=pa.array([datetime.max.replace(tzinfo=UTC)]))
    assert read(content, KEY, DAY, Field(END, "date", "end")).rows == [("7", "2025-01-31", None)]


def test_parquet_batches_keep_their_rows_and_nulls(read, small_blocks):
    offices, scores = ["a", None, "b", " a", ""] * 2, [1, None, 2.5, None, 3] * 2
    days = [date(2025, 1, 31)] * 9 + [None]
    result = read(parquet(id=list(range(10)), day=days, office=offices, score=scores))
    assert result.column(2) == (["a", None, "b", "a", None] * 2)[:9]
    assert (result.column(3), result.rejected) == (scores[:9], [(10, "day")])


def test_workbook_is_read_from_the_sheet_that_holds_the_header(read):
    rows = [
        [],
        [None, "Zugänge"],
        [None, *NAMES],
        [None, 7, date(2025, 1, 31), 3, 1.234],
        [],
        [None, "007", "1.2.2025", True, "0,5"],
        [None, 8.0, 45688, None, "#DIV/0!"],
        [None, "Total", None, None, 3],
    ]
    result = read(workbook(notes=[["About"]], data=rows))
    assert result.rows == [
        ("7", "2025-01-31", "3", 1.234),
        ("007", "2025-02-01", "true", 0.5),
        ("8", "2025-01-31", None, None),
    ]
    assert (result.numbers, result.rejected) == ([4, 6, 7], [(7, "score"), (8, "day")])


def test_two_sheets_with_the_header_need_the_setting(read):
    content = workbook(**{name: [NAMES, [name, 45688, "x", 1]] for name in ("Jan", "Feb")})
    with pytest.raises(SourceError, match='Set sheet to one of "Jan", "Feb"'):
        read(content)
    with pytest.raises(SourceError, match='no sheet "Mar"'):
        read(content, sheet="Mar")
    assert read(content, sheet="feb").column(0) == ["Feb"]


def test_json_lines_may_leave_out_keys_and_hold_a_broken_line(read, small_blocks):
    text = "".join(f'{{"id": {n}, "day": "2025-01-31"}}\n' for n in range(4))
    text += '\n{"id": 5,\n{"ID": "007", "day": 20250131, "office": "ö", "score": 1.234}\n'
    result = read(text + '{"id": 8, "day": "2025-01-31", "score": NaN}')
    assert result.rows[3:] == [
        ("3", "2025-01-31", None, None),
        ("007", "2025-01-31", "ö", 1.234),
        ("8", "2025-01-31", None, None),
    ]
    assert result.rejected == [(6, None)]


def bomb_workbook():
    content = io.BytesIO(workbook(data=[NAMES]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 60_000_000)
    return content.getvalue()


def sparse_workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "id"
    book.save(content)
    return content.getvalue()


REFUSED = {
    "it is empty": lambda: b"",
    "not CSV, Parquet": lambda: bytes(300),
    "Parquet data is damaged": lambda: parquet()[:-20],
    "lists or records": lambda: parquet(office=[[1]]),
    "gzip data is damaged": lambda: gzip.compress(HEADER.encode())[:-6],
    "not a whole Excel": lambda: workbook(data=[NAMES])[:-50],
    "is cut off, or is no table": lambda: HEADER.encode("utf-16")[:-1],
    "one JSON list": lambda: '[\n {"id": 1}\n]',
    "not JSON Lines": lambda: '{\n "rows": []\n}',
    'no column "score"': lambda: '{"id": 1, "day": "2025-01-31", "office": null}',
    "limit is 5,000": lambda: "x," * 5000 + HEADER,
    "longer than 1 MB": lambda: HEADER + "x" * 2_000_000,
    "over 10,000 different": lambda: HEADER + "".join(f"{n},45688,{n},1\n" for n in range(10_001)),
    "unpacks to over 200 times": lambda: gzip.compress(HEADER.encode() + b"\n" * 90_000_000),
    "over 200 times its size": bomb_workbook,
    "spans over 50,000,000 cells": sparse_workbook,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_file_is_refused_with_its_cause(read, cause):
    with pytest.raises(SourceError, match=f"^input: .*{cause}"):
        read(REFUSED[cause]())


def test_overlong_label_is_a_bad_cell(read):
    result = read(f"{HEADER}a,2025-01-31,{'x' * 200_000},1\n")
    assert (result.column(2), result.rejected) == ([None], [(2, "office")])
