"""The rules that the deciding system gets, the cases to reopen, and what a decision rested on."""

import io
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.monitor import CommandLine
from tests.observed.people import applicants, breaches, deliver
from tests.pipeline.test_remedies import population
from tests.policy.cases import MODEL, changed, in_breach

LEARNED = date(2024, 12, 31)
FIX = {"kind": "within-limits", "base": "m", "learn_until": LEARNED}
MODELS = {
    "m": MODEL | {"changes": [{"from": date(2025, 1, 15), "use": "fix"}]},
    "fix": FIX,
    "blind": FIX | {"blind": True},
    "logistic": {"kind": "logistic", "threshold": 0.5},
    "odds": {"kind": "equalized-odds", "base": "m", "protect": "gender"},
    "margin": {"kind": "reject-option", "base": "logistic", "protect": "age"},
}
GROUPS = {"gender": {"reference": "male"}, "age": {"bands": [30], "reference": "under 30"}}


def table(monitor, *words):
    return pd.read_csv(io.StringIO(monitor.call("export", *words).stdout))


def decisions(monitor):
    return table(monitor, "scores").pivot(index="id", columns="model", values="decision")


def workspace(folder):
    monitor = CommandLine(folder, models=MODELS, groups=GROUPS, selection="benefit")
    monitor.configure(features={"area": "category", "hours": "number"}, training={"until": LEARNED})
    people = population(8_000)
    people["age"] = np.where(people.origin == "abroad", 35, 20) + people.index % 10
    people["hours"] = (people.score * 20 + people.index % 7).where(people.index % 9 > 0).round()
    people.loc[people.index % 10 == 0, "gender"] = people.gender.replace({"female": "w"})
    monitor.people = people
    deliver(monitor, people)
    monitor.run("2025-02-01")
    return monitor


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return workspace(tmp_path_factory.mktemp("rules"))


@pytest.fixture
def monitor(shared, tmp_path):
    """A copy of it."""
    shutil.copytree(shared.folder, tmp_path / "copy")
    copy = CommandLine(tmp_path / "copy", **shared.config)
    copy.people = shared.people
    return copy


def chances(lines, people):
    """As docs/remedies.md tells the deciding system to."""
    score, weights = people.score, lines[lines.selected_if.isna()]
    people = people.assign(age=np.where(people.age < 30, "under 30", "30 and over"))
    if len(weights):
        by = {(w.input, str(w.value)): w.weight for w in weights.itertuples()}
        hours = by["hours", "(present)"] + by["hours", "(per unit)"] * people.hours
        area = people.area.map(lambda value: by.get(("area", value), by["area", "(other)"]))
        score = expit(by["(intercept)", "nan"] + area + hours.fillna(by["hours", "(missing)"]))
    chance = np.zeros(len(people))
    for _, line in lines.dropna(subset="selected_if").iterrows():
        above = score > line.threshold
        applies = {"above": above, "not above": ~above}.get(line.selected_if, True)
        for key in line.dropna().filter(like="is:").index:
            values = people[key[3:]]
            applies = applies & (values.where(values.isin(lines[key]), "(other)") == line[key])
        chance = np.maximum(chance, applies * line.chance)
    return chance


@pytest.mark.parametrize("model", ["logistic", "odds", "margin"])
def test_the_table_of_any_alternative_gives_its_decisions(shared, model):
    people = shared.people.join(decisions(shared)[model].dropna(), on="id", how="inner")
    chance = chances(table(shared, "rules", "--model", model), people)
    by_lot = (chance > 0) & (chance < 1)
    assert (people[model] == chance)[~by_lot].all()
    assert by_lot.any() == (model == "odds")
    assert people[model].mean() == pytest.approx(chance.mean(), abs=0.02)


def test_the_rule_in_force_and_the_next_come_with_their_dates(monitor):
    back = {"from": date(2025, 3, 1), "use": "m", "threshold": 0.6}
    monitor.configure(models=MODELS | changed(*MODELS["m"]["changes"], back))
    rules = table(monitor, "rules", "--model", "m").fillna("")
    assert set(zip(rules.model, rules["first"], rules["last"], rules.decides_for, strict=True)) == {
        ("fix", "2025-01-15", "2025-02-28", "m"),
        ("m", "2025-03-01", "", "m"),
    }
    assert rules.threshold.iloc[-1] == 0.6


def test_a_rule_whose_settings_changed_is_refused_or_left_out(monitor):
    monitor.configure(models=MODELS | {"blind": FIX})
    assert set(table(monitor, "rules").model) >= {"fix"}
    assert "blind" not in set(table(monitor, "rules").model)
    monitor.configure(models=MODELS | {"fix": FIX | {"blind": True}})
    said = monitor.call("export", "rules", status=2).output
    assert "The rule fix is stale, since blind has changed" in said
    monitor.call("train", "fix", "--as-of", "2025-02-02")
    rules = table(monitor, "rules", "--model", "fix")
    assert set(rules.version) == {2}
    assert "is:gender" not in rules


@pytest.mark.parametrize("how", ["threshold", "column", "unannounced"])
def test_a_rule_for_a_score_that_now_runs_to_100_is_refused(monitor, how):
    people, change = monitor.people, {"from": date(2025, 2, 10), "use": "m", "threshold": 50}
    if how == "unannounced":
        deliver(
            monitor, people.assign(score=people.score * np.where(people.day > "2025-02-09", 100, 1))
        )
        monitor.run("2025-02-20")
    else:
        change |= {"column": "hours", "threshold": 0.5} if how == "column" else {}
        monitor.configure(models=MODELS | changed(*MODELS["m"]["changes"], change))
        monitor.run("2025-02-10")
    said = monitor.call("export", "rules", "--model", "blind", status=2).output
    assert "the score that it was fitted on has been replaced or rescaled" in said


def test_new_spellings_and_bands_decide_nobody_again(monitor, shared):
    before, values = (
        decisions(monitor),
        {"gender": {"women": ["female", "w"]}, "area": {"z": ["e"]}},
    )
    monitor.configure(values=values, groups=GROUPS | {"young": GROUPS["age"] | {"column": "age"}})
    monitor.run("2025-02-02")
    monitor.configure(
        groups=monitor.config["groups"] | {"age": {"bands": [22], "reference": "under 22"}}
    )
    monitor.call("restate", "--reason", "other bands")
    monitor.run("2025-03-03")
    after = decisions(monitor)
    pd.testing.assert_frame_equal(after.loc[before.index], before)

    # From then on, "w" is decided as "female" is, and a renamed value as it was before.
    later = monitor.people[monitor.people.day > "2025-02-02"].join(after, on="id")
    later["gender"] = later.gender.replace({"w": "female"})
    for model in ("fix", "logistic", "margin"):
        chance = chances(table(shared, "rules", "--model", model), later)
        assert (later[model] == chance)[(chance == 0) | (chance == 1)].all(), model

    assert "now merges values" in monitor.call("export", "rules", status=2).output

    monitor.call("restate", "--reason", "w always meant female")
    monitor.run("2025-03-04")
    moved = (decisions(monitor).loc[before.index] - before).abs().sum(axis=1) > 0
    assert set(monitor.people.set_index("id").gender[moved.index[moved]]) == {"w"}


def test_a_value_that_is_merged_into_the_reference_does_not_take_the_reference_with_it(
    monitor, shared
):
    monitor.configure(values={"gender": {"male": ["w"]}})
    monitor.run("2025-03-03")
    men = (
        monitor.people[monitor.people.gender == "male"]
        .join(decisions(monitor), on="id")
        .dropna(subset="fix")
    )
    chance = chances(table(shared, "rules", "--model", "fix"), men)
    assert (men.fix == chance)[(chance == 0) | (chance == 1)].all()


def test_review_lists_the_worse_off_whom_the_other_model_would_have_helped(another):
    other = MODEL | {"threshold": 0.1, "live": False}
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 31)}
    monitor = another(models={"m": MODEL, "other": other, "remedy": remedy}, selection="benefit")
    people = applicants(days=31)
    deliver(monitor, people)
    monitor.run("2025-02-01")
    words = "review", "--alert", breaches(monitor, model="m")[0]["id"], "--model"
    refused = set(people.id[(people.gender == "female") & (people.score < 0.5)])
    assert set(table(monitor, *words, "other").id) == refused
    by_remedy = table(monitor, *words, "remedy")  # It learned from these very people.
    assert 0 < len(by_remedy) < len(refused)
    assert set(by_remedy.id) < refused
    monitor.call("export", *words, "other", "-o", monitor.folder / "reports/x.csv", status=2)

    monitor.configure(selection="burden", models={"m": MODEL, "other": other | {"threshold": 0.8}})
    monitor.run("2025-02-01")
    spared = set(people.id[(people.gender == "male") & (people.score == 0.6)])
    assert set(table(monitor, *words, "other").id) == spared


def test_review_needs_to_know_which_decision_is_the_better(another):
    monitor = another()
    words = "export", "review", "--alert", in_breach(monitor)["id"], "--model", "m"
    assert 'needs selection = "benefit" or "burden"' in monitor.call(*words, status=2).output


def test_a_remedy_moves_no_places_between_offices_and_the_ledger_invents_no_aim(another):
    monitor = another()
    rng = np.random.default_rng(3)
    people = applicants(days=60).assign(office=rng.choice(["Graz", "Linz", "Wien"], 12_000))
    lead = np.where(people.office == "Wien", 0.3, 0.15) * (people.gender == "male")
    people["score"] = (0.7 * rng.random(len(people)) + lead).round(3)
    deliver(monitor, people)
    monitor.configure(limits=[{"metric": "spd", "within": 0.1, "by": "office"}])
    monitor.run("2025-03-02")
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 31)}
    monitor.configure(models={"m": MODEL, "fix": remedy})
    monitor.run("2025-03-02")
    assert "is:office" in monitor.export("rules", model="fix")[0]
    later = people[people.day > "2025-01-31"].set_index("id")
    fixed = {row["id"]: row["decision"] for row in monitor.export("scores", model="fix")}
    moved = later.index.map(fixed).astype(int) - (later.score > 0.5)
    assert moved.groupby(later.office).mean().abs().max() < 0.03
    assert "aim" not in monitor.export("changes", setting="models.fix")[0]["new"]


def test_review_leaves_out_those_who_came_earlier_in_the_month_than_the_gap(another):
    other = MODEL | {"threshold": 0.1, "live": False}
    monitor = another(models={"m": MODEL, "other": other}, selection="benefit", outcomes=None)
    unfair = applicants("2025-01-15", 10)
    deliver(monitor, applicants(days=14, women=50), unfair)
    monitor.run("2025-01-25")
    id = breaches(monitor, model="m")[0]["id"]
    listed = table(monitor, "review", "--alert", id, "--model", "other")
    assert set(listed.id) == set(unfair.id[(unfair.gender == "female") & (unfair.score < 0.5)])
