"""Training, versions, the audit and `explain`, on the simulated population."""

import re
from datetime import date

import pyarrow.compute as pc
import pytest
from pyarrow import parquet

from fairwatch.demo import population
from tests.monitor import HEADER, cohort

UNTIL = date(2023, 6, 30)
MODELS = {
    "amas": {"kind": "amas-youth", "live": True},
    "lr": {"kind": "logistic"},
    "rw": {"kind": "reweighing", "protect": "gender"},
    "eop": {"kind": "equalized-odds", "base": "lr", "protect": "gender"},
}
PEOPLE = population(12_000, seed=3)


def youth(monitor, people=PEOPLE):
    monitor.configure(
        registrations={"path": "inbox/*", "id": "id", "date": "registered_on"},
        outcomes={"column": "reemployed", "horizon": "7 months"},
        training={"until": UNTIL},
        models=MODELS,
    )
    parquet.write_table(people, monitor.folder / "inbox/people.parquet")
    return monitor


def after(day):
    return pc.greater(PEOPLE["registered_on"], day)


def test_models_wait_for_their_outcomes_and_are_measured_only_afterwards(monitor):
    assert "due 30 Jan 2024: lr, rw and eop" in youth(monitor).run("2024-01-29")
    assert {row["model"] for row in monitor.export("counts")} == {"amas"}
    assert "waiting" in monitor.call("models").output
    assert "Trained lr v1, rw v1, eop v1" in monitor.run("2024-01-30")
    assert "Trained" not in monitor.run("2025-01-01")
    row = monitor.row("counts", model="eop", group="all")
    assert (int(row["n"]), row["unscored"]) == (pc.sum(after(UNTIL)).as_py(), "0")
    assert monitor.export("counts", model="lr")[0]["period"] == "2023-07-01"


def test_later_outcomes_do_not_reach_the_model(monitor, another):
    flipped = pc.if_else(after(UNTIL), "yes", PEOPLE["reemployed"])
    other = youth(another(), PEOPLE.drop_columns("reemployed").append_column("reemployed", flipped))
    for workspace in (youth(monitor), other):
        workspace.run("2025-01-01")
    assert monitor.export("scores") == other.export("scores")


def test_new_version_starts_on_the_day_that_it_is_trained(monitor):
    youth(monitor).run("2024-08-14")
    before = {row["id"]: row for row in monitor.export("scores", model="lr")}
    monitor.configure(training={"until": date(2023, 12, 31)})
    said = monitor.call("train", "lr", "--direct", "--as-of", "2024-08-15").output
    assert "Trained lr v2, eop v2." in said
    assert "From 15 Aug 2024 on" in said
    monitor.run("2025-01-01")
    later = set(PEOPLE.filter(after(date(2024, 8, 14)))["id"].to_pylist())
    for row in monitor.export("scores", model="lr"):
        assert row["version"] == "2" if row["id"] in later else row == before[row["id"]]
    assert re.search(
        r"lr +logistic +2 +2024-08-15 +2023-01-01 to 2023-12-31", monitor.call("models").output
    )
    (entry,) = monitor.export("changes", setting="models.lr.version")
    assert (entry["old"], entry["new"], entry["effective"]) == ("1", "2", "2024-08-15")
    assert " v2 " in monitor.text("models.html")
    assert "scored from 1 Jul 2023 to 14 Aug 2024" in monitor.text("cards/lr-v1.html")
    assert "scored from 15 Aug 2024 to 31 Dec 2024" in monitor.text("cards/lr-v2.html")


def test_training_with_an_earlier_date_cannot_reach_counted_days(monitor):
    youth(monitor).run("2025-01-01")
    before = monitor.export("scores")
    monitor.configure(training={"until": date(2023, 12, 31)})
    assert (
        "From 31 Dec 2024 on" in monitor.call("train", "--direct", "--as-of", "2024-08-15").output
    )
    monitor.run("2025-01-01")
    last_day = set(PEOPLE.filter(after(date(2024, 12, 30)))["id"].to_pylist())
    assert {
        old["id"] for old, new in zip(before, monitor.export("scores"), strict=True) if old != new
    } == last_day


def test_training_before_the_outcomes_are_due_is_refused(monitor):
    said = youth(monitor).call("train", "--direct", "--as-of", "2023-12-01", status=2).output
    assert "with its outcomes due, before 30 Jan 2024" in said


def test_gains_and_losses_equal_a_count_of_the_exported_decisions(monitor):
    youth(monitor).run("2025-01-01")
    decisions = {}
    for row in monitor.export("scores"):
        decisions.setdefault(row["id"], {})[row["model"]] = row["decision"]
    women = set(PEOPLE.filter(pc.equal(PEOPLE["gender"], "female"))["id"].to_pylist())
    common = [
        by_model
        for id, by_model in decisions.items()
        if id in women and len(by_model) == 4 and by_model["amas"]
    ]
    lose = sum((by_model["amas"], by_model["eop"]) == ("1", "0") for by_model in common)
    row = monitor.row("splits", model="eop", group="female", split="against", label="selected")
    assert int(row["n"]) - int(row["selected"]) == lose > 20
    section = monitor.text("models.html").split("eop in place of AMAS")[1]
    assert re.search(rf"gender: women about [\d,]+ .*? about {round(lose, -1)}\b", section)


def test_empty_victory_is_said_on_the_page_and_by_models(monitor):
    youth(monitor).configure(models=MODELS | {"rw": MODELS["rw"] | {"threshold": 0.95}})
    monitor.run("2025-01-01")
    assert "selects almost nobody" in monitor.text("models.html")
    assert "rw: Since training: It selects almost nobody" in monitor.call("models").output


def test_audit_repeats_the_study_and_depends_only_on_its_seed(monitor):
    youth(monitor, population(678, seed=1))

    def audit(*words):
        monitor.call("audit", "--direct", "--repeats", "3", *words)
        return monitor.text("audit.html")

    text = audit()
    assert "learned from about 470 people and are judged on about 200 others" in text
    for part in (
        "observed the true outcomes",
        "Performance among people with earlier measures = none",
        "Weights of the training data",
        "Precision and recall by threshold",
        "lr, and eop on top",
        "lowest and highest, of 3 splits",
    ):
        assert part in text
    assert audit() == text != audit("--seed", "1")
    assert "among people with age = 19" in audit("--where", "Age=19")
    assert "measures" in monitor.call("audit", "--direct", "--where", "measure=x", status=2).output


def test_explain_gives_the_terms_the_distance_and_a_way_across(monitor):
    monitor.configure(models={"amas": MODELS["amas"]}, outcomes=None)
    header = "id day gender age education care_duties health_impairment occupation region_type"
    row = "a 2025-01-15 W 21 Pflichtschule nein nein service 1 0 none"
    monitor.write("reg.csv", [row.split()], [*header.split(), "prior_cases", "measures"])
    monitor.run()
    said = monitor.call("explain", "a").output
    # 1 / (1 + 10^-(-0.13 + 0.09 + 0.13)) is 0.552; an apprenticeship adds 0.48, for 0.788.
    assert "The score 0.552 is 0.108 below the threshold 0.66" in said
    assert "With education = apprenticeship: selected (score 0.788)" in said
    assert "No registration" in monitor.call("explain", "b", status=2).output


@pytest.mark.parametrize(("age", "tier"), [(24, "B"), (25, "C")])
def test_nobody_under_25_is_put_in_group_c(monitor, age, tier):
    monitor.configure(tiers={"model": "m", "column": "long"})
    rows = [(*row, age, 0.1) for row in cohort("2025-01-15", "male", 30, 10)]
    monitor.write("reg.csv", rows, (*HEADER, "age", "long"))
    monitor.run()
    found = monitor.export("splits", period="all", group="male", split="tier")
    assert {row["label"]: row["n"] for row in found} == {"A": "10", tier: "20"}
    assert f"Group {tier} by gender" in monitor.text("models.html")


def test_overrides_and_support_are_counted_by_hand(monitor):
    settings = {"decision": "final", "positive": ["A"], "office": "office", "support": "help"}
    monitor.configure(caseworkers=settings)
    women, men = (cohort("2025-01-15", g, 100, k, "yes") for g, k in (("female", 60), ("male", 20)))
    rows = [(*row, "A" if i < 30 else "B", "North", "course") for i, row in enumerate(women)]
    rows += [(*row, "A" if i < 30 else "B", "South", "none") for i, row in enumerate(men)]
    monitor.write("reg.csv", rows, (*HEADER, "final", "office", "help"))
    monitor.run()
    text = monitor.text("why.html")
    assert re.search(r"female about 100 50% few under 10 people \+40 \S+ to \S+ 0 ", text)
    assert "South about 100 few under 10 people 10%" in text
    assert "course about 100 60% 100%" in text
    assert "Support changes outcomes" in text
