"""Ordinary data that other tools get wrong."""

import shutil
from datetime import date

import pytest

from tests.monitor import BASIC, HEADER, cohort, daily

JAN = "2025-01-15"
APART = {"path": "inbox/out*", "column": "outcome", "horizon": "0 days"}


def test_empty_group_value_is_a_group_and_groups_add_up(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 5, 1) + cohort(JAN, "", 3, 2))
    monitor.run()
    counts = {row["group"]: row["n"] for row in monitor.export("counts", period="all")}
    assert counts == {"all": "8", "male": "5", "(missing)": "3"}


def test_third_gender_is_compared_and_left_alone_by_a_post_processor(monitor):
    post = {"kind": "equalized-odds", "base": "m", "protect": "gender"}
    monitor.configure(training={"until": date(2024, 12, 31)}, models=BASIC["models"] | {"e": post})
    third = cohort(JAN, "diverse", 20, 15)
    monitor.write("reg.csv", daily("2024-12-28", [0.4] * 20) + third)
    monitor.run()
    assert float(monitor.row("metrics", group="diverse", metric="spd")["value"]) > 0.4
    decisions = {row["id"]: row["decision"] for row in monitor.export("scores", model="e")}
    assert [decisions[id] for id, *_ in third] == ["1"] * 15 + ["0"] * 5


def test_one_group_in_a_period_is_undefined_and_not_within_the_limit(monitor):
    monitor.write("reg.csv", cohort("2024-12-15", "male", 20, 5) + cohort(JAN, "female", 20, 5))
    monitor.run("2025-02-01")
    row = monitor.row("metrics", period="2025-01-01", group="female", metric="spd")
    assert (row["value"], row["low"], row["note"]) == ("", "", "nobody in the reference")
    assert "cannot be judged for" in monitor.text()
    assert "No limit is crossed" not in monitor.text()


def test_group_without_positive_outcomes_has_no_recall_gap(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 9, 3, "yes") + cohort(JAN, "female", 9, 3, "no"))
    monitor.run()
    row = monitor.row("metrics", group="female", metric="eod_tpr")
    assert (row["value"], row["note"]) == ("", "no people with a positive outcome in the group")


def test_nobody_selected_gives_no_gap_and_no_ratio(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 9, 0) + cohort(JAN, "female", 9, 0))
    monitor.run()
    rows = {row["metric"]: row for row in monitor.export("metrics", period="all", model="m")}
    assert rows["spd"]["value"] == "0"
    assert [(rows[m]["value"], rows[m]["note"]) for m in ("di", "dis")] == [
        ("", "nobody was selected")
    ] * 2


@pytest.mark.parametrize("words", ["1 0", "y n", "ja nein", "TRUE FALSE", "1.0 0.0"])
def test_usual_labels_mean_yes_and_no(monitor, words):
    yes, no = words.split()
    monitor.write("reg.csv", cohort(JAN, "male", 5, 2, yes) + cohort(JAN, "female", 4, 1, no))
    monitor.run()
    row = monitor.row("counts", group="all")
    assert [row[cell] for cell in ("tp", "fn", "fp", "tn")] == ["2", "3", "1", "3"]


def test_empty_or_unknown_outcome_keeps_the_person_and_is_never_negative(monitor):
    rows = [("a", JAN, "male", 0.9, ""), ("b", JAN, "male", 0.1, "maybe")]
    monitor.write("reg.csv", [*rows, ("c", JAN, "male", 0.9, "yes")])
    monitor.run()
    row = monitor.row("counts", group="all")
    assert [row[cell] for cell in ("n", "tp", "fp", "fn", "tn")] == ["3", "1", "0", "0", "0"]
    (reject,) = monitor.export("rejects")
    assert (reject["file"], reject["row"], reject["column"]) == ("inbox/reg.csv", "3", "outcome")


def test_outcomes_count_from_the_day_they_are_due(monitor):
    monitor.configure(outcomes={"column": "outcome", "horizon": "7 months"})
    monitor.write("reg.csv", cohort("2024-07-31", "male", 4, 4, "yes"))
    for as_of, counted in (("2025-02-27", "0"), ("2025-02-28", "4")):
        monitor.run(as_of)
        assert monitor.row("counts", group="all")["tp"] == counted


def test_unevenly_missing_outcomes_are_shown_and_alerted(monitor):
    women = cohort(JAN, "female", 60, 20, "yes") + cohort(JAN, "female", 40, 10, prefix="x")
    monitor.write("reg.csv", women + cohort(JAN, "male", 100, 30, "no"))
    monitor.run()
    (alert,) = monitor.export("alerts", metric="outcome_coverage")
    assert (alert["kind"], alert["level"], alert["group"]) == ("data", "breach", "female")
    assert "gender: female about 100 0% 40%" in monitor.text()


def test_missing_score_is_unscored_in_its_group(monitor):
    monitor.write("reg.csv", [("a", JAN, "female", "", ""), *cohort(JAN, "male", 2, 1)])
    monitor.run()
    assert [monitor.row("counts", group=g)["unscored"] for g in ("female", "male")] == ["1", "0"]
    assert monitor.export("scores", id="a")[0]["note"] == "score is missing"


def test_category_that_appears_after_training_is_scored_and_drifts(monitor):
    monitor.configure(
        features={"job": "category"},
        training={"until": date(2024, 12, 31)},
        models={"m": {"kind": "logistic", "live": True}},
    )
    rows = daily("2024-10-01", [0] * 123, n=5)
    jobs = [("new" if row[1].year == 2025 else "ab"[i % 2],) for i, row in enumerate(rows)]
    monitor.write("reg.csv", map(tuple.__add__, rows, jobs), (*HEADER, "job"))
    monitor.run()
    row = monitor.row("counts", group="all")
    assert (row["n"], row["unscored"]) == ("310", "0")
    assert monitor.export("drift", column="job", period="2025-01-01")[0]["drifted"] == "1"


def test_constant_column_does_not_drift_and_an_emptying_one_does(monitor):
    monitor.configure(features={"same": "number", "kind": "category", "fading": "number"})
    rows = [
        (*row, 1, "x", "" if row[1].year == 2025 and i % 5 < 2 else i % 7)
        for i, row in enumerate(daily("2024-10-01", [0] * 123, n=5))
    ]
    monitor.write("reg.csv", rows, (*HEADER, "same", "kind", "fading"))
    monitor.run()
    found = {row["column"]: row["drifted"] for row in monitor.export("drift", period="2025-01-01")}
    assert [found[column] for column in ("same", "kind", "fading")] == ["0", "0", "1"]
    assert [alert["attribute"] for alert in monitor.export("alerts", kind="drift")] == ["fading"]


def test_empty_period_keeps_alert_open_and_a_dead_feed_is_an_alert(monitor):
    monitor.write("reg.csv", daily("2025-01-01", [0.4] * 31, n=10))
    monitor.run("2025-02-01")
    assert not monitor.export("alerts", kind="data")
    monitor.run("2025-04-01")
    assert monitor.export("alerts", kind="fairness")[0]["state"] == "open"
    assert monitor.export("alerts", metric="overdue", attribute="registrations", state="open")
    monitor.write("reg2.csv", cohort("2025-03-31", "male", 20, 5))
    monitor.run("2025-04-01")
    empty = monitor.row("metrics", period="2025-02-01", group="female", metric="spd")
    assert (empty["value"], empty["note"]) == ("", "nobody in the group")
    assert monitor.export("alerts", kind="fairness")[0]["state"] == "open"


def test_spare_copy_of_an_overruled_file_changes_nothing(monitor):
    monitor.write("reg1.csv", cohort(JAN, "male", 5, 1))
    monitor.write("reg2.csv", cohort(JAN, "male", 5, 4))
    monitor.run()
    before = monitor.figures()
    shutil.copy(monitor.folder / "inbox/reg1.csv", monitor.folder / "inbox/reg1 - Copy.csv")
    assert "nothing new" in monitor.run()
    assert monitor.figures() == before


def test_returning_id_is_a_correction_of_both_days(monitor):
    monitor.write("reg9.csv", [("a", "2024-12-15", "male", 0.9, ""), ("b", JAN, "male", 0.1, "")])
    monitor.run()
    monitor.write("reg1.csv", [("a", JAN, "female", 0.1, "")])
    monitor.run()
    rows = monitor.export("counts", group="all")
    assert [(r["period"], r["n"], r["selected"]) for r in rows] == [
        ("2025-01-01", "2", "0"),
        ("all", "2", "0"),
    ]


def test_id_twice_in_a_file_with_different_values_is_rejected_twice(monitor):
    twice = [("a", JAN, "male", 0.9, ""), ("a", JAN, "male", 0.1, "")]
    monitor.write("reg.csv", twice + cohort(JAN, "male", 1, 1) * 2)
    monitor.run()
    assert [(r["row"], r["column"]) for r in monitor.export("rejects")] == [
        ("2", "id"),
        ("3", "id"),
    ]
    assert monitor.row("counts", group="all")["n"] == "1"


def test_ids_are_text(monitor):
    monitor.write("reg.csv", [("007", JAN, "male", 0.9, ""), ("7", JAN, "male", 0.1, "")])
    monitor.run()
    assert [(r["id"], r["decision"]) for r in monitor.export("scores")] == [
        ("007", "1"),
        ("7", "0"),
    ]


def test_outcome_waits_for_its_registration(monitor):
    monitor.configure(outcomes=APART)
    monitor.write("out.csv", [("a", "yes")], ("id", "outcome"))
    monitor.run()
    monitor.write("reg.csv", [("a", JAN, "male", 0.9, "")])
    monitor.run()
    assert monitor.row("counts", group="all")["tp"] == "1"


def test_future_registration_counts_when_its_day_comes(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 1, 1) + cohort("2025-02-02", "male", 1, 1))
    for as_of, n in (("2025-02-01", "1"), ("2025-02-02", "2")):
        monitor.run(as_of)
        assert monitor.row("counts", group="all")["n"] == n


def test_each_date_spelling_gives_the_local_day(monitor):
    monitor.configure(period="day", timezone="Europe/Vienna")
    for i, day in enumerate(["31.01.2025", "2025-01-31", "45688", "2025-01-30T23:30:00+00:00"]):
        monitor.write(f"reg{i}.csv", [(i, day, "male", 0.9, "")])
    monitor.run()
    assert monitor.row("counts", period="2025-01-31", group="all")["n"] == "4"


def test_ambiguous_dates_name_the_setting_that_settles_them(monitor):
    monitor.write("reg.csv", cohort("03/04/2025", "male", 2, 1))
    assert "date_order" in monitor.run("2025-06-01", status=1)
    monitor.configure(registrations=BASIC["registrations"] | {"date_order": "dmy"})
    monitor.run("2025-06-01")
    assert monitor.row("counts", period="2025-04-01", group="all")["n"] == "2"


def test_markup_and_formulas_stay_text(monitor):
    script = "</script><b>"
    monitor.configure(name=script, drift={"reference_periods": 1}, features={"gender": "category"})
    rows = [
        row
        for day in ("2024-12-15", JAN)
        for group, selected in (("male", 2), (script, 28), ("=1+1", 28))
        for row in cohort(day, group, 30, selected, "yes")
    ]
    monitor.write("reg.csv", rows)
    monitor.run()
    assert {row["group"] for row in monitor.export("counts")} == {"all", "male", script, "'=1+1"}
    assert f"“{script}”" in monitor.text()
    assert monitor.folder / "reports/drift.html" in monitor.pages()
    assert not [page for page in monitor.pages() if script in page.read_text("utf-8")]


def test_missing_codes_in_numbers_are_missing(monitor):
    monitor.configure(
        values={"score": {"(missing)": [-1, "keine"]}, "age": {"(missing)": ["999"]}},
        groups={"age": {"bands": [50], "reference": "under 50"}},
    )
    cells = [(0.9, 20), (-1.0, 20), ("Keine", 60), (0.1, 999)]
    rows = [(i, JAN, score, age, "") for i, (score, age) in enumerate(cells)]
    monitor.write("reg.csv", rows, ("id", "day", "score", "age", "outcome"))
    monitor.run()
    found = {
        r["group"]: (r["n"], r["unscored"])
        for r in monitor.export("counts", period="all", model="m")
    }
    assert found == {
        "all": ("2", "2"),
        "under 50": ("1", "1"),
        "50 and over": ("0", "1"),
        "(missing)": ("1", "0"),
    }
    assert not monitor.export("rejects")
    monitor.configure(values={"score": {"1": ["high"]}})
    assert 'take only "(missing)"' in monitor.run(status=2)


@pytest.mark.parametrize("reference", [False, 0])
def test_one_value_spelt_two_ways_is_one_value(monitor, reference):
    outcomes = BASIC["outcomes"] | {"positive": [1], "negative": [0]}
    monitor.configure(groups={"gender": {"reference": reference}}, outcomes=outcomes)
    cells = ["1", "1.0", "true", "WAHR", "１", "0", "false", "0.0"]  # noqa: RUF001
    monitor.write("reg.csv", [(i, JAN, cell, 0.9, cell) for i, cell in enumerate(cells)])
    monitor.run()
    rows = monitor.export("counts", period="all", model="m", attribute="gender")
    assert sorted((row["n"], row["tp"], row["fp"]) for row in rows) == [
        ("3", "0", "3"),
        ("5", "5", "0"),
    ]
    assert not monitor.export("rejects")


@pytest.mark.parametrize(
    ("setting", "months"), [("@name", ["01", "02"]), (date(2025, 3, 9), ["03"])]
)
def test_files_without_a_date_are_dated_by_name_or_as_a_whole(monitor, setting, months):
    monitor.configure(registrations=BASIC["registrations"] | {"id": "@row", "date": setting})
    for month in months:
        monitor.write(
            f"reg-2025-{month}.csv", [("male", 0.9, "")] * 5, ("gender", "score", "outcome")
        )
    monitor.run("2025-04-01")
    found = {
        r["period"]: r["n"]
        for r in monitor.export("counts", model="m", group="all")
        if r["n"] != "0"
    }
    assert found == {f"2025-{month}-01": "5" for month in months} | {"all": str(5 * len(months))}
