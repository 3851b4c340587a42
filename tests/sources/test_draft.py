import csv
import random
from datetime import date, timedelta

import openpyxl
import pytest

from fairwatch.config.columns import feeds_of
from fairwatch.config.schema import Decisions
from fairwatch.models.loading import load_workspace
from fairwatch.sources import draft_config, find_files, read_file
from tests.sources.feeds import collect


def drafted(folder, columns, count=60):
    """The draft for a file whose columns repeat the given cells, and that file read by it."""
    path = folder / "cases [1].csv"
    with path.open("w", newline="", encoding="cp1252") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Export", "January"], list(columns)])
        writer.writerows(
            [cells[n % len(cells)] for cells in columns.values()] for n in range(count)
        )
    text = draft_config(path, folder)
    (folder / "fairwatch.toml").write_text(text, encoding="utf-8")
    workspace = load_workspace(folder)
    feed = feeds_of(workspace)[0]
    result = collect(read_file(find_files(folder, feed)[0], feed), feed)
    assert (len(result.rows), result.rejects) == (count, [])
    return workspace.config, text


def test_draft_finds_each_role_and_holds_no_rare_value(tmp_path):
    config, text = drafted(
        tmp_path,
        {
            "person_id": range(100, 160),
            "CaseNo": range(60),
            "birth_date": ["01.02.1999"],
            "Registered": ["31.01.2025"],
            'Gender "m\\f"': ['wo"man\\'] * 40 + ["man"] * 19 + ["rare"],
            "surname": [f"Huber{n}" for n in range(60)],
            "risk_score": ["0,25", "0,75"],
            "outcome": ["ja", "nein", ""],
            "income": ["1.234,50", "900", "70", "70", "900"],
        },
    )
    source = config.registrations
    assert (source.id, source.date, source.person) == ("CaseNo", "Registered", "person_id")
    assert config.groups['Gender "m\\f"'].reference == 'wo"man\\'
    assert (config.models["current"].column, config.outcomes.column) == ("risk_score", "outcome")
    assert config.features == {'Gender "m\\f"': "category", "income": "number"}
    assert len(config.limits) == 1
    assert "rare" not in text
    assert "Huber" not in text


def test_draft_recognises_the_inputs_of_amas(tmp_path):
    inputs = ["education", "Care Duties", "region_type", "Beeinträchtigt", "occupation", "measures"]
    columns = {"Fallnummer": range(60), "Vormerkung": ["31.01.2025"], "Geschlecht": "MMW"}
    columns |= {"Alter": range(17, 25), "prior_cases": "012"} | dict.fromkeys(inputs, "01")
    config, _ = drafted(tmp_path, columns)
    assert config.models["amas"].kind == "amas-youth"
    assert (config.columns["gender"], config.groups["gender"].reference) == ("Geschlecht", "M")


def test_draft_from_a_tiny_file_loads_and_names_nobody(tmp_path):
    config, text = drafted(tmp_path, {"id": "ab", "date": ["2025-01-31"], "sex": ["xq", "xz"]}, 2)
    assert not config.groups
    assert "xq" not in text


def usual(count, **more):
    rng = random.Random(1)
    columns = {
        "id": range(count),
        "day": [date(2025, 1, 1) + timedelta(n * 150 // count) for n in range(count)],
        "gender": rng.choices(["male", "female"], k=count),
        "score": [round(rng.random(), 3) for _ in range(count)],
    }
    return {name: cells for name, cells in (columns | more).items() if cells is not None}


@pytest.mark.parametrize(
    ("header", "cells"), [("score", ["1.0", "0.0"]), ("is_flagged", ["TRUE", "FALSE", "FALSE"])]
)
def test_yes_and_no_are_a_decision(tmp_path, header, cells):
    config, _ = drafted(tmp_path, usual(60, score=None) | {header: cells})
    assert (config.models["current"].column, config.models["current"].positive) == (
        header,
        (cells[0],),
    )


def test_indicators_are_groups_and_unknown_is_no_reference(tmp_path):
    more = {"female": "110", "is_white": "001", "Foreign Background": "01", "gender": None}
    config, _ = drafted(tmp_path, usual(60, race=["Unknown", "Unknown", "b"], **more))
    references = {name: group.reference for name, group in config.groups.items()}
    assert references == {"female": "0", "is_white": "1", "Foreign Background": "0", "race": "b"}


def test_codes_are_categories_and_restatements_are_left_out(tmp_path):
    rng, columns = random.Random(2), usual(600)
    worked = [rng.randrange(200) for _ in range(600)]
    columns |= {
        "office_code": rng.choices(range(101, 141), k=600),
        "wave": [day.month for day in columns["day"]],
        "weekday": [day.weekday() for day in columns["day"]],
        "band": ["high" if score > 0.5 else "low" for score in columns["score"]],
        "percent": [round(100 * score) for score in columns["score"]],
        "days_worked": worked,
        "outcome": [int(days >= 90) for days in worked],
        "income": [rng.randrange(3000) for _ in range(600)],
    }
    config, text = drafted(tmp_path, columns, 600)
    assert config.features == {"gender": "category", "office_code": "category", "income": "number"}
    assert [text.count(f"restates the {it}") for it in ("date", "score", "outcome")] == [2, 2, 1]


def test_without_an_id_or_a_date_the_draft_still_loads(tmp_path):
    times = [f"{n // 60 + 9}:{n % 60:02}:00" for n in range(60)]
    config, _ = drafted(tmp_path, usual(60, id=None, day=None, time=times))
    assert config.registrations.id == "@row"
    assert date.fromisoformat(config.registrations.date) < date.today()


def test_years_set_the_period(tmp_path):
    config, _ = drafted(tmp_path, usual(60, day=None, year=[2022, 2023]))
    assert (config.registrations.date, config.period) == ("year", "year")


def test_draft_takes_the_longest_sheet_and_names_the_others(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["variable", "label", "type", "values", "remark"])
    sheet, columns = book.create_sheet("Data"), usual(30)
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    text = draft_config(tmp_path / "a.xlsx", tmp_path)
    assert 'sheet = "Data"  # CHECK: the others are "Sheet"' in text
    assert 'column = "score"' in text


def test_pending_is_no_decision_and_nine_no_reference(tmp_path):
    columns = usual(60, score=None, gender="9912", decision=["denied", "approved", "pending"])
    config, _ = drafted(tmp_path, columns)
    model = config.models["current"]
    assert (model.positive, model.negative) == (("approved",), ("denied",))
    assert (config.groups["gender"].reference, config.features) == ("1", {"gender": "category"})


@pytest.mark.parametrize(
    ("header", "words", "rule"),
    [
        ("chosen", ("no", "yes"), (0.3, False, Decisions("chosen"))),
        ("x7", ("0", "1"), (0.3, False, Decisions("x7"))),
        ("flagged", ("1", "0"), (0.4, True, Decisions("flagged"))),
        ("rejected", ("Y", "N"), (0.3, False, Decisions("rejected", ("N",), ("Y",)))),
        (
            "decision",
            ("denied", "approved"),
            (0.3, False, Decisions("decision", ("approved",), ("denied",))),
        ),
    ],
)
def test_a_decision_beside_a_score_is_drafted_as_issued_with_its_threshold(
    tmp_path, header, words, rule
):
    scores = [n / 10 for n in range(10)]
    columns = {"id": range(60), "gender": "mmw", "score": scores}
    config, text = drafted(tmp_path, columns | {header: [words[score > 0.3] for score in scores]})
    model = config.models["current"]
    assert (model.threshold, model.selects_below, model.issued_in) == rule
    assert "it gives 100% of the issued decisions" in text
    assert header not in config.features
