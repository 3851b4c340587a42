"""Dates as numbers and months, spaces as separators, statistical files and Spark's datasets."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

from fairwatch.domain.errors import SourceError
from fairwatch.sources import find_files, names, read_file
from tests.sources.feeds import DAY, HEADER, KEY, collect, feed


def dated(*cells):
    return "id;day\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))


def read_all(root, wanted):
    found = [collect(read_file(file, wanted), wanted) for file in find_files(root, wanted)]
    return [row for result in found for row in result.rows], found


@pytest.mark.parametrize(
    ("epoch", "cell"),
    [
        ("sas", "23772"),
        ("stata", "23772.0"),
        ("unix", "20119"),
        (None, "45688"),
        ("sas", "2053985399"),  # 23:29:59, without a zone
        ("stata", "2053985399000"),
        *((None, "1738279800" + "000" * n) for n in range(4)),  # 30 January, 23:30 UTC
        (None, "２０２５-０１-３１"),  # noqa: RUF001
    ],
)
def test_counts_since_an_epoch_give_the_local_day(read, epoch, cell):
    assert read(dated(cell), KEY, DAY, epoch=epoch).column(1) == ["2025-01-31"]


def test_day_numbers_that_two_epochs_explain_name_the_setting(read, small_blocks):
    with pytest.raises(SourceError, match='epoch = "sas"'):
        read(dated("23772", "23773"), KEY, DAY)
    settled = read(dated(*["32874"] * 400, "45688"), KEY, DAY)
    assert set(settled.column(1)) == {"1990-01-01", "2025-01-31"}
    assert read(dated("2025-01-31", "2025-01-31", "12345"), KEY, DAY).rejected == [(4, "day")]


@pytest.mark.parametrize(
    ("period", "first", "cells"),
    [
        ("month", "2025-03-01", ["2025-03", "03/2025", "3.2025", "202503", "2025M03", "März 2025"]),
        ("quarter", "2025-04-01", ["2025Q2", "Q2 2025", "2025-Q2", "Apr-2025"]),
        ("week", "2025-01-13", ["2025-W03"]),
        ("year", "2022-01-01", ["2022", "2022.0"]),
    ],
)
def test_whole_periods_are_read_where_they_fit(tmp_path, period, first, cells):
    (tmp_path / "a").write_text(dated(*cells * 10))
    wanted = replace(feed(KEY, DAY, path="a"), period=period)
    assert [day for _, day in read_all(tmp_path, wanted)[0]] == [first] * len(cells) * 10
    with pytest.raises(SourceError, match=f'needs period = "{period}"') as caught:
        (tmp_path / "a").write_text(dated(*cells[:1] * 10))
        read_all(tmp_path, replace(wanted, period="day"))
    assert "date_order" not in str(caught.value)


def test_fiscal_years_are_no_months(tmp_path):
    wanted = replace(feed(KEY, DAY, path="a"), period="month")
    (tmp_path / "a").write_text(dated("2008-09", "2009-10", "2012-13"))
    rows, (result,) = read_all(tmp_path, wanted)
    assert rows == []
    assert ["names a fiscal year" in reject[2] for reject in result.rejects] == [True] * 3
    (tmp_path / "a").write_text(dated("2008-09", "2008-10", "2009-10"))
    assert len(read_all(tmp_path, wanted)[0]) == 3


def test_date_that_was_cut_short_is_no_month(tmp_path):
    (tmp_path / "a").write_text(dated("2025-03-30", "2025-03-31", "2025-03"))
    (result,) = read_all(tmp_path, replace(feed(KEY, DAY, path="a"), period="month"))[1]
    assert result.rejects == [(4, "day", '"2025-03" names a month and no day', "2")]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("in/scores_20250131_0400.csv", "2025-01-31"),
        ("in/2025/01/31/scores.csv", "2025-01-31"),
        ("in/AMS 31.1.2025.xlsx", "2025-01-31"),
        ("in/scores_31Jan2025.sav", "2025-01-31"),
        ("in/scores-2025-01.csv", "2025-01"),
        ("in/audit_2022.csv", "2022"),
        ("in/scores-03-04-2025.csv", None),
        ("in/office_20117.csv", None),
    ],
)
def test_date_in_a_files_name(name, cell):
    assert names.date_cell(name, None) == cell


def test_spaces_separate_cells_and_a_short_row_is_not_guessed_at(read):
    result = read(
        "Claims of 1984\r\n  id        day  office score \r\n"
        '   1 2025-01-31 "Bad Ischl"   0.5\r\n\r\n'
        "   2 2025-01-31             0.7\r\n"
        "   3 2025-01-31    Graz     .\r\n"
    )
    assert result.rows == [("1", "2025-01-31", "Bad Ischl", 0.5), ("3", "2025-01-31", "Graz", None)]
    assert result.rejected == [(5, None)]


def test_ids_and_numbers_in_other_spellings(read):
    cells = [("7.0", "TRUE"), ("Ｒ１", "０.５"), ("7.01", "false")]  # noqa: RUF001
    result = read(HEADER + "".join(f"{id},2025-01-31,a,{score}\n" for id, score in cells))
    assert (result.column(0), result.column(3)) == (["7", "R1", "7.01"], [1, 0.5, 0])


@pytest.mark.parametrize("kind", ["sav", "dta", "xport", "sas7bdat"])
def test_statistical_files_give_labels_dates_and_missing_values(read, tmp_path, kind):
    frame = pd.DataFrame(
        {"id": [1.0, 2.0], "day": [date(2025, 1, 31)] * 2, "office": [1, 9], "score": [0.66, None]}
    )
    has_labels = kind in ("sav", "dta")
    options = {"variable_value_labels": {"office": {1: "Wien"}}} if has_labels else {}
    options |= {"missing_ranges": {"office": [9]}} if kind == "sav" else {}
    getattr(pyreadstat, f"write_{kind}")(frame, str(tmp_path / "saved"), **options)
    content = (tmp_path / "saved").read_bytes()
    assert read(content).rows == [
        ("1", "2025-01-31", "Wien" if has_labels else "1", 0.66),
        ("2", "2025-01-31", None if kind == "sav" else "9", None),
    ]
    with pytest.raises(SourceError, match="damaged"):
        read(content[: len(content) // 3])


def test_statas_single_precision_stays_on_the_threshold(read, tmp_path):
    frame = pd.DataFrame({"id": ["a"], "day": [datetime(2025, 1, 31)], "office": ["x"]})
    frame["score"] = pd.Series([0.66], dtype="float32")
    frame.to_stata(tmp_path / "saved", write_index=False, convert_dates={"day": "td"})
    assert read((tmp_path / "saved").read_bytes()).rows == [("a", "2025-01-31", "x", 0.66)]


@pytest.mark.parametrize("path", ["inbox", "inbox/*.parquet", "inbox/**/*", "inbox/scores.parquet"])
def test_sparks_dataset_with_partitions_side_files_and_int96(tmp_path, path):
    root = tmp_path / "inbox/scores.parquet"
    late = datetime(2025, 1, 30, 23, 30, tzinfo=UTC)
    for id, folder in (("a", "office=Bad%20Ischl"), ("b", "office=__HIVE_DEFAULT_PARTITION__")):
        (root / folder).mkdir(parents=True)
        table = pa.table({"id": [id, "z"], "day": [late, late.replace(9999)], "score": [0.5, 0.5]})
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        pyarrow.parquet.write_table(table, root / folder / "part-0.snappy.parquet", **options)
    (root / "_temporary").mkdir()
    for side in ("_SUCCESS", "_committed_17", "._SUCCESS.crc", "_metadata", "_temporary/part-1"):
        (root / side).write_text("{}")
    rows, results = read_all(tmp_path, feed(path=path))
    assert rows == [("a", "2025-01-31", "Bad Ischl", 0.5), ("b", "2025-01-31", None, 0.5)]
    assert results[0].rejects[0][2].startswith('"9999-01-30')


def test_files_own_column_counts_before_its_folders_value(tmp_path):
    (tmp_path / "day=2025-02-01").mkdir()
    (tmp_path / "day=2025-02-01/a.csv").write_text(dated("2025-01-31"))
    assert read_all(tmp_path, feed(KEY, DAY, path="."))[0] == [("0", "2025-01-31")]


def test_delta_table_is_refused_since_it_keeps_deleted_rows(tmp_path):
    (tmp_path / "table/_delta_log").mkdir(parents=True)
    with pytest.raises(SourceError, match="Delta table"):
        find_files(tmp_path, feed(path="table"))


def test_statas_months_are_months(tmp_path):
    frame = pd.DataFrame({"id": ["a"], "day": [datetime(2025, 4, 1)]})
    frame.to_stata(tmp_path / "a", write_index=False, convert_dates={"day": "tm"})
    wanted = replace(feed(KEY, DAY, path="a"), period="month")
    assert read_all(tmp_path, wanted)[0] == [("a", "2025-04-01")]
