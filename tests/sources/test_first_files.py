"""Files without a header, old workbooks, archives, and the codes behind labels."""

import io
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from fairwatch.domain.errors import SourceError
from tests.sources.feeds import DAY, HEADER, KEY, OFFICE, SCORE

NAMES = ("id", "day", "office", "score")
ROWS = [("a", "2025-01-31", "Graz", 0.5), ("b", "2025-02-01", "Linz", 1.25)]
BODY = "a,2025-01-31,Graz,0.5\nb,2025-02-01,Linz,1.25\n"


def workbook(rows, *, is_old=False):
    content = io.BytesIO()
    if is_old:
        book, as_day = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD.MM.YYYY")
        sheet = book.add_sheet("Data")
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                sheet.write(number, at, cell, *[as_day] * isinstance(cell, date))
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
    book.save(content)
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


WITHOUT_HEADER = {
    "commas": BODY,
    "decimal commas": BODY.replace(",", ";").replace(".", ","),
    "spaces": BODY.replace(",", "  "),
    "a trailing separator": BODY.replace("\n", ",\r\n"),
    "a title": f"Export of February\n\n{BODY}\n",
    "a header after all": HEADER + BODY,
    "UTF-16": BODY.replace(",", "\t").encode("utf-16"),
    "a workbook": workbook([["Export"], [], *ROWS]),
    "an old workbook": workbook(ROWS, is_old=True),
}
PACKED = {
    "an old workbook": workbook(
        [["Export"], NAMES, *((a, date.fromisoformat(b), *rest) for a, b, *rest in ROWS)],
        is_old=True,
    ),
    "a zip": zipped({"cases": HEADER + BODY}),
    "a zip with notes": zipped(
        {"d/README.txt": "x", "d/a.csv": HEADER + BODY, "d/a.pdf": "x", "__MACOSX/d/._a.csv": "x"}
    ),
    "a zipped workbook": zipped({"a.xlsx": workbook([NAMES, *ROWS])}),
    "zipped Parquet": zipped({"a.parquet": pd.DataFrame(ROWS, columns=NAMES).to_parquet()}),
}


@pytest.mark.parametrize("kind", WITHOUT_HEADER)
def test_header_names_the_columns_of_a_file_without_one(read, kind):
    result = read(WITHOUT_HEADER[kind], header=NAMES)
    assert (result.rows, result.rejects) == (ROWS, [])


@pytest.mark.parametrize("kind", PACKED)
def test_old_workbooks_and_archives_give_the_same_rows(read, kind):
    result = read(PACKED[kind])
    assert (result.rows, result.rejects) == (ROWS, [])


@pytest.mark.parametrize(
    ("content", "header", "cause"),
    [
        (BODY, (), r"no header row, name its columns in order with header = "),
        (BODY, NAMES[:3], "its rows have 4 cells, but header names 3"),
        (workbook(ROWS), (*NAMES, "more"), "its rows have 4 cells, but header names 5"),
        (zipped({"a.csv": BODY, "b.csv": BODY}), (), "with 2 tables"),
        (zipped({"a.csv": HEADER + BODY})[:-30], (), "not a whole"),
        (zipped({"a.csv": HEADER + "\n" * 60_000_000}), (), "over 200 times its size"),
        (PACKED["an old workbook"][:1500], (), "not a whole Excel workbook"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_so_is_refused_with_its_cause(read, content, header, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        read(content, header=header)
    assert "Graz" not in str(caught.value)


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_a_labelled_value_matches_by_its_code_or_its_label(monitor, another, kind):
    frame = pd.DataFrame({"gender": [1] * 50 + [2] * 50, "day": "2025-01-15", "id": range(100)})
    frame["chosen"] = [1] * 36 + [2] * 14 + [1] * 15 + [2] * 35
    frame["outcome"] = [0, 1] * 50
    labels = {
        "gender": {1: "Male", 2: "Female"},
        "chosen": {1: "Granted", 2: "Refused"},
        "outcome": {0: "No job", 1: "Job"},
    }
    for each, word, reference in ((monitor, 1, 1), (another(), "granted", "male")):
        write = getattr(pyreadstat, f"write_{kind}")
        write(frame, str(each.folder / f"inbox/reg.{kind}"), variable_value_labels=labels)
        model = {"kind": "column", "column": "chosen", "positive": [word], "live": True}
        each.configure(models={"m": model}, groups={"gender": {"reference": reference}})
        each.run()
        assert float(each.row("metrics", metric="spd", group="Female")["value"]) == -0.42
        assert each.row("metrics", metric="base_rate", group="all")["value"] == "0.5"
    monitor.configure(models=monitor.config["models"] | {"other": model | {"positive": [2]}})
    monitor.run()  # The file is read again, since another of its codes is now named.
    assert monitor.row("counts", model="other", group="all")["selected"] == "49"


def test_a_code_is_not_mistaken_for_another_values_label(monitor):
    frame = pd.DataFrame({"gender": "male", "day": "2025-01-15", "id": range(30)})
    frame["chosen"] = [1] * 20 + [2] * 10
    path, labels = monitor.folder / "inbox/reg.sav", {"chosen": {1: "0", 2: "1"}}
    pyreadstat.write_sav(frame, str(path), variable_value_labels=labels)
    model = {"kind": "column", "column": "chosen", "positive": [1], "live": True}
    monitor.configure(models={"m": model}, outcomes=None)
    monitor.run()
    assert monitor.row("counts", group="all")["selected"] == "10"


def seconds_in_spss(day):
    return (day - date(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    ("kind", "display", "number", "period", "first"),
    [
        ("sav", "MOYR8", seconds_in_spss(date(2024, 3, 1)), "month", "2024-03-01"),
        ("sav", "QYR8", seconds_in_spss(date(2024, 4, 1)), "quarter", "2024-04-01"),
        ("dta", "%tw", 64 * 52 + 9, "day", "2024-03-04"),
        ("dta", "%th", 64 * 2 + 1, "year", "2024-07-01"),
    ],
)
def test_periods_of_spss_and_stata_are_dates(monitor, kind, display, number, period, first):
    frame = pd.DataFrame({"id": range(12), "day": float(number), "gender": "male", "score": 0.9})
    write = getattr(pyreadstat, f"write_{kind}")
    write(frame, str(monitor.folder / f"inbox/reg.{kind}"), variable_format={"day": display})
    monitor.configure(period=period, outcomes=None)
    monitor.run()
    assert monitor.export("loads")[0]["last_day"] == first


def test_a_sas_transport_file_in_latin_1(read, tmp_path):
    frame = pd.DataFrame({"id": ["a"], "day": ["2025-01-31"], "office": ["K#rnten"]})
    pyreadstat.write_xport(frame, str(tmp_path / "a.xpt"))
    content = (tmp_path / "a.xpt").read_bytes().replace(b"K#rnten", "Kärnten".encode("latin-1"))
    assert read(content, KEY, DAY, OFFICE).rows == [("a", "2025-01-31", "Kärnten")]


def test_a_number_that_is_labelled_as_no_answer_is_missing(read, tmp_path):
    frame = pd.DataFrame({"id": list("abcd"), "score": [0, 97, 999, -1]})
    labels = {0: "Refused", 97: "97 or more", 999: "Refused", -1: "Don't know"}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels={"score": labels})
    assert read((tmp_path / "a.sav").read_bytes(), KEY, SCORE).column(1) == [0, 97, None, None]


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_a_statistical_file_read_in_parts_gives_each_row_once(read, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("fairwatch.sources.formats.statistical._CELLS", 1)
    monkeypatch.setattr("fairwatch.sources.formats.chunks.ROWS", 3)
    frame = pd.DataFrame({"id": list("abcdefg"), "day": "2025-01-31"})
    getattr(pyreadstat, f"write_{kind}")(frame, str(tmp_path / "a"))
    result = read((tmp_path / "a").read_bytes(), KEY, DAY)
    assert (result.column(0), result.numbers) == (list("abcdefg"), [1, 2, 3, 4, 5, 6, 7])
