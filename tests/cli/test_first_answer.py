"""`init --from` and `run` give a right answer from a file as people bring it."""

import tomllib
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from fairwatch.sources import draft_config


def people(size=2000, men=0.5, women=0.5, first=None, days=30):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": np.where(np.arange(size) % 5 < 3, "male", "female")})
    frame["y_pred"] = (rng.random(size) < np.where(frame.sex == "male", men, women)) * 1
    frame["y_true"] = rng.integers(0, 2, size)
    if first:
        frame["date"] = [first + timedelta(at * days // size) for at in range(size)]
    return frame


def draft_of(folder, frame, **options):
    frame.to_csv(folder / "in.csv", index=False, **options)
    text = draft_config(folder / "in.csv", folder, "benefit")
    (folder / "fairwatch.toml").write_text(text, "utf-8")
    return tomllib.loads(text), text


@pytest.mark.parametrize("first", [None, date(2019, 3, 1), date.today() - timedelta(35)])
def test_an_undated_old_or_new_file_gives_error_rates_today_and_is_not_overdue(monitor, first):
    frame = people(first=first, days=33)
    draft_of(monitor.folder, frame)
    monitor.call("check")
    monitor.call("run", "--direct", "--fail-on", "breach")
    recall = frame[frame.y_true == 1].groupby("sex").y_pred.mean()
    found = monitor.row("metrics", model="current", metric="eod_tpr")
    assert float(found["value"]) == pytest.approx(recall.female - recall.male)
    assert not monitor.export("alerts", kind="data")


def test_a_long_extract_is_judged_by_its_end(tmp_path):
    frame = people(30_000, first=date.today() - timedelta(900), days=899)
    frame["y_true"] = frame.y_true.astype(str).where(frame.index < 24_000, "pending")
    draft, _ = draft_of(tmp_path, frame)
    assert draft["outcomes"]["horizon"] == "7 months"
    assert "once" not in draft["registrations"]


def test_a_fixed_date_is_never_overdue_and_once_lasts_until_more_comes(monitor, another):
    source = {"path": "inbox/reg*", "id": "id", "date": "day"}
    fixed = another(registrations=source | {"date": date(2019, 6, 30)})
    monitor.configure(registrations=source | {"once": True})
    for each in (monitor, fixed):
        each.write("reg1.csv", [(n, "2019-06-30", "male", 0.9, "") for n in range(20)])
        each.run("2025-01-01")
        assert not each.export("alerts")
        assert "Registrations: No more expected" in each.text()
    monitor.write("reg2.csv", [(-n, "2019-07-31", "male", 0.9, 1) for n in range(1, 20)])
    monitor.run("2025-01-02")
    monitor.run("2035-01-02")
    assert monitor.export("alerts", metric="overdue", attribute="registrations")


@pytest.mark.parametrize(
    ("men", "women", "metric", "value"),
    [(0.1, 0.04, "di", 0.4), (0.96, 0.9, "di_unselected", 2.5), (0.6, 0.4, "spd", -0.2)],
)
def test_the_drafted_limit_finds_a_gap_however_rare_the_decision(
    monitor, men, women, metric, value
):
    draft_of(monitor.folder, people(20_000, men, women, date(2025, 1, 1), 60))
    monitor.run("2025-03-02")
    (breach,) = monitor.export("alerts", level="breach")
    assert breach["metric"] == metric
    found = monitor.row("metrics", model="current", metric=metric)
    assert float(found["value"]) == pytest.approx(value, rel=0.15)
    assert "“female” are the worse off" in monitor.text(breach["page"].removeprefix("reports/"))


@pytest.mark.parametrize(
    ("header", "reference"),
    [
        *dict.fromkeys(["Native American", "non_white", "NonWhite", "is_disabled"], "0").items(),
        *dict.fromkeys(["Non-Hispanic Black", "noncitizen", "female"], "0").items(),
        *dict.fromkeys(["Non-Hispanic", "Not Hispanic or Latino", "native"], "1").items(),
        *dict.fromkeys(["White non-Hispanic", "no_disability", "male"], "1").items(),
    ],
)
def test_an_indicators_reference_does_not_depend_on_the_majority(tmp_path, header, reference):
    for cells in ([0, 1, 1], [0, 0, 1]):
        draft, _ = draft_of(tmp_path, people(60).assign(**{header: cells * 20}))
        assert draft["groups"][header]["reference"] == reference


def test_words_for_unknown_are_proposed_as_missing_and_no_others(tmp_path):
    cells = ["Unknown"] * 3 + ["Not Hispanic"] * 2 + ["Hispanic", "Declined", "Other"]
    draft, _ = draft_of(tmp_path, people(160).assign(ethnicity=cells * 20, sex=[1, 2, 2, 2] * 40))
    assert draft["values"] == {"ethnicity": {"(missing)": ["Unknown", "Declined"]}}
    assert [group["reference"] for group in draft["groups"].values()] == ["2", "Not Hispanic"]


@pytest.mark.parametrize(
    ("outcome", "decision"), [("ground_truth", "Promoted"), ("y_true", "y_hat"), ("Actual", "pred")]
)
def test_usual_names_and_what_comes_after_the_decision_is_no_feature(tmp_path, outcome, decision):
    rng = np.random.default_rng(1)
    later = ["rearrested", "final_decision", "got_offer", "prior_defaults"]
    frame = people(200).rename(columns={"y_true": outcome, "y_pred": decision})
    frame = frame.assign(**{name: rng.integers(0, 2, 200) for name in later})
    draft, _ = draft_of(tmp_path, frame.assign(support=rng.choice(["none", "course"], 200)))
    assert draft["outcomes"]["column"] == outcome
    assert draft["models"]["current"]["column"] == decision
    assert set(draft["features"]) == {"sex", "prior_defaults"}
    assert (draft["caseworkers"]["decision"], draft["caseworkers"]["support"]) == (
        "final_decision",
        "support",
    )


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_a_file_without_a_header_loses_no_row_and_its_first_is_not_quoted(monitor, separator):
    frame = people(400, 0.6, 0.3).assign(pay=range(72_254, 192_254, 300))
    frame["y_pred"] = frame.y_pred.map({1: "granted", 0: "refused"})
    draft, text = draft_of(monitor.folder, frame, header=False, sep=separator)
    assert draft["registrations"]["header"] == ["gender", "decision", "column3", "column4"]
    assert "72254" not in text
    monitor.call("run", "--direct")
    found = monitor.row("counts", model="current", group="all")
    assert (int(found["n"]), int(found["selected"])) == (400, (frame.y_pred == "granted").sum())


def test_the_main_decision_is_watched_and_no_rule_is_invented_for_it(tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"awards_won": rng.integers(0, 2, 500)}).join(people(500))
    frame = frame.rename(columns={"y_pred": "is_promoted"}).assign(
        training_score=rng.integers(40, 99, 500), charge=np.where(frame.y_true, "theft", "")
    )
    draft, _ = draft_of(tmp_path, frame)
    model = draft["models"]["current"]
    assert (model["column"], model["positive"]) == ("is_promoted", ["1"])
    assert set(draft["features"]) == {"sex", "awards_won", "training_score"}


def test_a_small_undated_file_names_its_gap_and_says_how_to_settle_it(monitor):
    draft_of(monitor.folder, people(600, 0.55, 0.35))
    said = monitor.call("run", "--direct").output
    assert "Watch     People with sex “female” got the unfavourable decision" in said
    assert "`fairwatch gate FILE` judges a file as a whole" in said


def test_an_extract_of_many_years_that_ends_yesterday_is_a_feed(tmp_path):
    draft, _ = draft_of(tmp_path, people(7300, first=date.today() - timedelta(7300), days=7300))
    assert "once" not in draft["registrations"]


def test_the_religion_none_is_a_group_and_may_be_the_reference(tmp_path):
    cells = ["None", "None", "Catholic", "Muslim"]
    draft, _ = draft_of(tmp_path, people(160).assign(religion=cells * 40))
    assert draft["groups"]["religion"]["reference"] == "None"
    assert "values" not in draft


def test_the_largest_band_of_age_is_the_reference(tmp_path):
    ages = [19, 22, 27, 33, 38, 44, 49, 55, 61, 64]
    draft, _ = draft_of(tmp_path, people(200).assign(age=ages * 20))
    assert draft["groups"]["age"] == {"bands": [25, 50], "reference": "25 to 49"}
