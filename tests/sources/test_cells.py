import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fairwatch.config.feeds import END, OUTCOME, PERSON, Field
from fairwatch.domain.errors import SourceError
from tests.sources.feeds import DAY, HEADER, KEY, SCORE


def column(name, cells, separator=";"):
    rows = (f'r{n}{separator}"{cell}"\n' for n, cell in enumerate(cells))
    return f"id{separator}{name}\n" + "".join(rows)


@pytest.mark.parametrize(
    "cell",
    [
        "2025-01-31",
        "31.01.2025",
        "31.1.25",
        "31. 1. 2025",
        "20250131",
        "2025/1/31",
        "31/01/2025",
        "1/31/25",
        "31-01-2025",
        "31 January 2025",
        "Jan 31, 2025",
        "31-Jan-25",
        "31JAN2025",
        "31. Jänner 2025",
        "Friday, January 31st, 2025",
        "Freitag, 31. Januar 2025",
        "45688",
        "45688,75",
        "2025-01-31 23:59:59",
        "31.01.2025 23:59",
        "1/31/2025 11:59 PM",
        "2025-01-30T23:30:00Z",
        "2025-02-01T03:00:00.5+05:30",
        "2025-01-30 18:00:00-05",
        "2025-01-31 22:59:59 UTC",
        "31JAN2025:10:00:00",
        "Fr., 31.01.2025 10:00 Uhr",
        "2025-02-01 00:30 GMT+2",
        "20250131.0",
    ],
)
def test_date_spellings_give_the_local_day(read, cell):
    assert read(column("day", [cell]), KEY, DAY).column(1) == ["2025-01-31"]


@pytest.mark.parametrize(
    "cell",
    [
        "31.02.2025",
        "1899-12-31",
        "2101-01-01",
        "9999-12-31",
        "2025",
        "Jan 2025",
        "",
        "NA",
        "31 Jan",
        "Friday",
        "123456",
        "12.5",
        "1 2 3",
        "25-01-31",
        "2025-13-01",
        "1.13.2025",
        "2025-01-31 10:00 CST",
    ],
)
def test_bad_date_rejects_its_row_alone(read, cell):
    result = read(column("day", [cell, "2025-01-31"]), KEY, DAY)
    assert (result.column(0), result.rejected) == (["r1"], [(2, "day")])


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M %z", "%d/%m/%Y %H:%M"])
def test_many_timestamps_agree_with_the_standard_library(read, form):
    chance, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(minutes=chance.randrange(10**7)) for _ in range(5000)]
    zone = ZoneInfo("Europe/Vienna") if "%z" in form else UTC
    result = read(column("day", [moment.strftime(form) for moment in moments]), KEY, DAY)
    assert result.column(1) == [str(moment.astimezone(zone).date()) for moment in moments]


@pytest.mark.parametrize(
    ("last", "day"), [("13/04/2025", "2025-04-03"), ("04/13/2025", "2025-03-04")]
)
def test_last_row_settles_the_order_of_slash_dates(read, small_blocks, last, day):
    assert read(column("day", ["03/04/2025"] * 300 + [last]), KEY, DAY).column(1)[0] == day


@pytest.mark.parametrize("others", [[], ["13/04/2025", *["01/01/2025"] * 300, "04/13/2025"]])
def test_unsettled_slash_date_names_the_setting(read, small_blocks, others):
    text = column("day", ["03/04/2025", *others])
    with pytest.raises(SourceError, match="date_order") as caught:
        read(text, KEY, DAY)
    assert "03/04" in caught.value.private
    assert "03/04" not in str(caught.value)
    assert read(text, KEY, DAY, date_order="mdy").column(1)[0] == "2025-03-04"


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1.234"], ",", [1.234]),
        (["0.123", "1.234"], ";", [0.123, 1.234]),
        (["1.234", "0,5"], ";", [1234, 0.5]),
        (["1,234", "0.5"], ",", [1234, 0.5]),
        (["1.234", "1.234.567"], ";", [1234, 1234567]),
        (["1.234,5", "1 234,5", "−2,5e1", "€ 3,50"], ";", [1234.5, 1234.5, -25, 3.5]),
        (["1'234.5", "66.6%", "+.5", "7."], ";", [1234.5, 0.666, 0.5, 7]),
        (["0,5", "0.25"], ";", [0.5, 0.25]),
        (["NA", "null", "-", "#N/A", "NaN", " ", "1"], ";", [None] * 6 + [1]),
    ],
)
def test_number_spellings(read, cells, separator, values):
    result = read(column("score", cells, separator), KEY, SCORE)
    assert (result.column(1), result.rejects) == (values, [])


def test_last_row_settles_the_decimal_mark(read, small_blocks):
    assert read(column("score", ["1.234"] * 300 + ["0,5"], ","), KEY, SCORE).column(1)[0] == 1234


@pytest.mark.parametrize("cells", [["1.234"], ["0.5", *["1.234"] * 300, "0,5"]])
def test_unsettled_number_names_the_setting(read, small_blocks, cells):
    with pytest.raises(SourceError, match='decimal = ","'):
        read(column("score", cells), KEY, SCORE)
    assert 1234 in read(column("score", cells), KEY, SCORE, decimal=",").column(1)
    assert 1.234 in read(column("score", cells), KEY, SCORE, decimal=".").column(1)


@pytest.mark.parametrize("cell", ["inf", "1e999", "high", "1.2.3", "#DIV/0!"])
def test_bad_number_is_missing_and_listed(read, cell):
    result = read(column("score", [cell, "1"]), KEY, SCORE)
    assert result.column(1) == [None, 1]
    assert result.rejects == [(2, "score", f'"{cell}" is not a number', "r0")]


def test_unknown_outcome_is_kept_and_listed(read):
    outcome = Field(OUTCOME, "category", "y", words=frozenset({"1", "nein"}))
    result = read(column("y", ["1.0", "NEIN", "", "maybe"]), KEY, outcome)
    assert result.column(1) == ["1.0", "NEIN", None, "maybe"]
    assert result.rejected == [(5, "y")]


def test_empty_null_and_rounded_ids_reject_their_rows(read):
    result = read("id;score\n ;1\nNULL;1\n1,23457E+11;1\n12E4;1\n", KEY, SCORE)
    assert (result.column(0), result.rejected) == (["12E4"], [(2, "id"), (3, "id"), (4, "id")])


def test_reason_never_holds_the_id(read):
    ((_, _, reason, who),) = read(HEADER + "A-4711,see A-4711,x,1\n").rejects
    assert who == "A-4711"
    assert "4711" not in reason


def test_spell_is_open_only_when_its_end_says_so(read):
    ends = ["", "9999-12-31", "31.12.2999", "2025-01-31", "soon", "2025-01-30", "2205-01-01"]
    text = "who,day,end\n" + "".join(f"p{n},2025-01-31,{end}\n" for n, end in enumerate(ends))
    result = read(text, Field(PERSON, "key", "who", required=True), DAY, Field(END, "date", "end"))
    assert result.column(2) == [None, None, None, "2025-01-31"]
    assert [who for *_, who in result.rejects] == ["p4", "p5", "p6"]


@pytest.mark.parametrize("field", [DAY, SCORE])
def test_wrong_column_fails_the_file_without_quoting_it(read, field):
    with pytest.raises(SourceError, match=f'"{field.header}".*49,999') as caught:
        read(column(field.header, ["Huber"] * 60_000), KEY, field)
    assert "Huber" not in str(caught.value)
