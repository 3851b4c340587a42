import csv
import gzip
import io
import random
from dataclasses import replace

import pytest

from fairwatch.domain.errors import SourceError
from fairwatch.support.text import decode
from tests.sources.feeds import DAY, HEADER, KEY, OFFICE, SCORE

PLAIN = HEADER + "007,2025-01-31,Mödling,0.5\n7,2025-02-01,Wien,\n"
ROWS = [("007", "2025-01-31", "Mödling", 0.5), ("7", "2025-02-01", "Wien", None)]
SAVED = {
    "semicolons": PLAIN.replace(",", ";").replace("0.5", "0,5"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "cp1252": PLAIN.encode("cp1252"),
    "utf-16": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "titles": 'Zugänge; "Q1, 2025\n,,,\n' + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + PLAIN[len(HEADER) :].replace("\n", ",\n"),
    "header case and spaces": PLAIN.replace(HEADER, " ID ,Day, OFFICE,Score\xa0\n"),
    "padded cells": PLAIN.replace(",", " , "),
    "space before quotes": PLAIN.replace("Wien", ' "Wien"'),
    "other order": "score,x,office,day,id\n0.5,,Mödling,2025-01-31,007\n,,Wien,2025-02-01,7\n",
    "gzip": gzip.compress(PLAIN.encode()),
}


def filler(count, start=0):
    return "".join(f"n{n},2025-01-31,Wien,1\n" for n in range(start, start + count))


@pytest.mark.parametrize("form", SAVED)
def test_file_reads_the_same_however_it_was_saved(read, form):
    result = read(SAVED[form])
    assert (result.rows, result.rejects) == (ROWS, [])


@pytest.mark.parametrize("text", ["", "ü", "Mödlinge", "§§§¶±", "name = 'ß'"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_texts_decode_right(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_that_shows_only_in_the_last_row_is_found(read, small_blocks, encoding):
    result = read((HEADER + filler(300) + "NÖ-1,2025-01-31,Mödling,1\n").encode(encoding))
    assert result.rows[-1] == ("NÖ-1", "2025-01-31", "Mödling", 1)


@pytest.mark.parametrize("between", [0, 300])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_file_in_two_encodings_is_refused(read, small_blocks, encodings, between):
    first, second = ("NÖ-1,2025-01-31,Mödling,1\n".encode(encoding) for encoding in encodings)
    with pytest.raises(SourceError, match="not text in one encoding"):
        read(HEADER.encode() + first + filler(between).encode() + second)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    result = read(
        "Title\n\n" + HEADER + 'a,2025-01-31,"two\nlines",1\n\nb,2025-01-31,x,1\nTotal: 2'
    )
    assert result.numbers == [4, 6]
    assert result.column(2) == ["two\nlines", "x"]
    assert result.rejected == [(7, None)]


def test_header_alone_gives_no_rows_and_a_footer_does_not_fail_it(read):
    assert read(HEADER).rows == []
    assert read(HEADER + "Total,0,,\n").rejected == [(2, "day")]


@pytest.mark.parametrize("end", ["", ","])
@pytest.mark.parametrize("score", ["1", ""])
def test_shifted_row_is_rejected(read, end, score):
    text = HEADER + filler(3) + f"x,2025-01-31,Wien, 3,{score}\n"
    result = read(text.replace("\n", f"{end}\n"))
    assert result.column(0) == ["n0", "n1", "n2"]
    assert [(row, who) for row, _, _, who in result.rejects] == [(5, "x")]


def test_short_row_loads_and_is_listed(read):
    result = read(HEADER + filler(2) + "x,2025-01-31\n")
    assert result.rows[-1] == ("x", "2025-01-31", None, None)
    assert result.rejected == [(4, None)]


def test_writer_that_always_drops_empty_last_cells_causes_no_rejects(read):
    result = read(HEADER + filler(5).replace(",1\n", "\n"))
    assert (len(result.rows), result.rejects) == (5, [])


@pytest.mark.parametrize("rows", [0, 200, 60_000])
@pytest.mark.parametrize("later", ["", 'y,2025-01-31,"Graz",1\n'])
@pytest.mark.parametrize("broken", ['x,2025-01-31,"Wien,1\n', 'x,2025-01-31,Wien,"1\n'])
def test_unclosed_quote_refuses_the_file_and_names_its_row(read, broken, rows, later):
    before = 'a,2025-01-31,"two\nlines",1\n\n'
    with pytest.raises(SourceError, match="a quote opens in row 4 "):
        read(HEADER + before + broken + filler(rows) + later)


@pytest.mark.parametrize("rows", [0, 5])
def test_two_stray_quotes_make_valid_csv_which_loads_and_is_listed(read, rows):
    result = read(HEADER + 'x,2025-01-31,"Wien,1\n' + filler(rows) + 'y,2025-01-31,Graz",1\n')
    assert result.column(0) == ["x"]
    assert [(row, "look like rows" in why) for row, _, why, _ in result.rejects] == [(2, True)]


def test_quoted_line_break_before_many_separators_is_one_cell(read):
    note = "Called.\nSpeaks German, Turkish, English, and Arabic"
    result = read(f'id,day,score,office\na,2025-01-31,1,"{note}"\n')
    assert (result.column(2), result.rejects) == ([note], [])


def test_quote_inside_a_cell_is_text(read):
    result = read(HEADER + 'a,2025-01-31,5" Str.,1\nb,2025-01-31, "x, ""y""",1\n')
    assert (result.column(2), result.rejects) == (['5" Str.', 'x, "y"'], [])


def test_repeated_header_must_hold_the_same_cells(read):
    assert read("id,day,office,score,SCORE\na,2025-01-31,x,1,1\n").column(3) == [1]
    with pytest.raises(SourceError, match='2 columns are headed "score"'):
        read("id,day,office,score,SCORE\na,2025-01-31,x,1,2\n")


def test_missing_column_names_the_nearest_header_and_the_remedy(read):
    text = PLAIN.replace("office", "Ofice")
    with pytest.raises(SourceError, match=r'^input: .*"office".*\[columns\].*"office" = "Ofice"'):
        read(text)
    assert read(text, KEY, DAY, replace(OFFICE, optional=True), SCORE).column(2) == [None, None]


def test_file_without_header_does_not_show_its_first_row(read):
    with pytest.raises(SourceError) as caught:
        read("4711,2025-01-31,Mödling,0.5\n")
    assert not any(cell in str(caught.value) for cell in ("4711", "2025", "Mödling"))


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_csv_module_writes_is_read_back(read, small_blocks, seed):
    chance = random.Random(seed)
    labels = ["a", "ö", 'say "x"', "a,b;c", "two\nlines", 'x\r\n"y"', None, "Wien", "Graz"]
    rows = [
        (f"{n:03}", "2025-01-31", chance.choice(labels), chance.choice([None, n / 8 + 0.0625]))
        for n in range(300)
    ]
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    writer = csv.writer(text, delimiter=chance.choice(",;\t|"), quoting=quoting)
    writer.writerows([HEADER.strip().split(","), *rows])
    result = read(text.getvalue().encode(chance.choice(["utf-8", "cp1252", "utf-16"])))
    assert (result.rows, result.numbers, result.rejects) == (rows, list(range(2, 302)), [])


@pytest.mark.parametrize("seed", range(12))
def test_damaged_file_reads_the_same_wherever_batches_end(read, request, seed):
    chance = random.Random(seed)
    text = list(filler(400))
    for _ in range(80):
        text[chance.randrange(len(text))] = chance.choice([",", "\n", "", " ", "ä", 'x"', '""'])
    text = HEADER + "".join(text)
    whole = read(text)
    request.getfixturevalue("small_blocks")
    assert read(text) == whole
    assert len(whole.rows) > 300
    listed = {*whole.numbers, *(row for row, _ in whole.rejected)}
    assert listed == {n for n, line in enumerate(text.split("\n"), 1) if line.strip(' ,"')} - {1}


def test_lone_carriage_return_ends_a_row(read):
    assert read(HEADER + 'a,2025-01-31,"x",1\rb,2025-01-31,"y",1\n').column(0) == ["a", "b"]
