"""However the data and the settings came about, the figures are those of one fresh run."""

import random
from datetime import date, timedelta

import pytest

from tests.monitor import BASIC, HEADER, cohort, daily

JAN = "2025-01-15"
WIDE = ("id", "day", "gender", "score", "office", "age")
SETTINGS = {
    "period": ["day", "week", "month", "quarter"],
    "features": [None, {"age": "number"}, {"age": "number", "office": "category"}],
    "values": [None, {"gender": {"female": ["w"]}}],
    "conditional": [None, {"on": ["office"]}],
    "groups": [
        BASIC["groups"],
        BASIC["groups"] | {"age": {"bands": [40], "reference": "under 40"}},
        {"gender": {"reference": "female"}, "office": {"reference": "a"}},
    ],
    "models": [{"m": BASIC["models"]["m"] | {"threshold": threshold}} for threshold in (0.3, 0.5)],
    "outcomes": [
        {"path": "inbox/out*", "column": "outcome", "horizon": horizon, "positive": positive}
        for horizon, positive in (("0 days", None), ("1 month", ["yes", "maybe"]))
    ],
}


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_changes_ends_where_a_fresh_run_does(monitor, another, seed):
    rng, files, as_of = random.Random(seed), {}, date(2025, 2, 15)
    days = {id: date(2025, 1, 1) + timedelta(days=rng.randrange(150)) for id in range(150)}
    monitor.configure(**{key: options[0] for key, options in SETTINGS.items()})

    def registration(id):
        draws = random.Random(id * 7 + rng.randrange(2))  # Two versions of each, so some repeat.
        day = days[id] + timedelta(days=draws.randrange(40) * (id % 20 == 0))
        gender = draws.choice(["male", "female", "male", "female", "w", ""])
        return (
            id,
            day,
            gender,
            round(draws.random(), 2),
            draws.choice("ab"),
            draws.randrange(18, 65),
        )

    for step in range(14):
        action, ids = rng.random() * bool(step), rng.sample(sorted(days), 60)
        if action < 0.3:
            files[f"reg{step:02}.csv"] = [registration(id) for id in ids], WIDE
        elif action < 0.5:
            rows = [(id, rng.choice(["yes", "no", "maybe", ""])) for id in ids]
            files[f"out{step:02}.csv"] = rows, ("id", "outcome")
        elif action < 0.6 and len(files) > 1:
            monitor.run(as_of)
            name = rng.choice(sorted(set(files) - {"reg00.csv"}))
            monitor.call("withdraw", f"inbox/{name}")
            del files[name]
        elif action < 0.9:
            key = rng.choice(sorted(SETTINGS))
            monitor.configure(**{key: rng.choice(SETTINGS[key])})
            if (monitor.folder / "fairwatch.duckdb").exists():
                monitor.call("restate", "--reason", "So it was all along")
        for name, content in files.items():
            monitor.write(name, *content)
        if rng.random() < 0.6:
            as_of += timedelta(days=rng.randrange(20))
            monitor.run(as_of)
    monitor.run(as_of)
    fresh = another(**monitor.config)
    for name, content in files.items():
        fresh.write(name, *content)
    fresh.run(as_of)
    assert int(fresh.row("counts", group="all")["n"]) > 10
    assert monitor.figures() == fresh.figures()


def test_file_by_file_equals_one_run_with_trained_models_and_a_rerun_changes_nothing(another):
    settings = {
        "features": {"score": "number"},
        "training": {"until": date(2025, 1, 20)},
        "outcomes": {"column": "outcome", "horizon": "10 days"},
        "models": BASIC["models"]
        | {"lr": {"kind": "logistic", "threshold": 0.5}}
        | {"e": {"kind": "equalized-odds", "base": "m", "protect": "gender"}},
    }
    stepwise, at_once = another(**settings), another(**settings)
    rows = daily("2025-01-01", [0.2] * 100, n=10)
    for i in range(5):
        stepwise.write(f"reg{i}.csv", rows[400 * i :][:400])
        stepwise.run(date(2025, 1, 21) + timedelta(days=20 * i))
    at_once.write("reg.csv", rows[::-1])
    at_once.run("2025-04-11")
    assert stepwise.figures() == at_once.figures()
    assert stepwise.export("scores") == at_once.export("scores")
    pages = {page: page.read_bytes() for page in at_once.pages()}
    (at_once.folder / "reports/index.html").unlink()
    at_once.run("2025-04-11")
    assert at_once.figures() == stepwise.figures()
    assert {page: page.read_bytes() for page in at_once.pages()} == pages


def test_deleting_or_overwriting_a_file_removes_nothing(monitor):
    for prefix in "ab":
        monitor.write("reg.csv", cohort(JAN, "male", 3, 1, prefix=prefix))
        monitor.run()
    (monitor.folder / "inbox/reg.csv").unlink()
    monitor.run()
    assert monitor.row("counts", group="all")["n"] == "6"


def test_withdrawing_restores_what_the_file_overruled_and_can_be_undone(monitor):
    monitor.write("reg1.csv", cohort(JAN, "male", 3, 0))
    monitor.write("reg2.csv", cohort(JAN, "male", 5, 5))
    monitor.run()
    for words, expected in (((), ("3", "0")), (("--undo",), ("5", "5"))):
        monitor.call("withdraw", "inbox/reg2.csv", *words)
        monitor.run()
        row = monitor.row("counts", group="all")
        assert (row["n"], row["selected"]) == expected


def test_new_column_is_read_again_or_its_absence_is_named(monitor):
    for name in ("reg1.csv", "reg2.csv"):
        rows = [(*row, "a") for row in cohort(JAN, "male", 3, 1, prefix=name)]
        monitor.write(name, rows, (*HEADER, "office"))
    monitor.run()
    (monitor.folder / "inbox/reg1.csv").unlink()
    monitor.configure(groups={"office": {"reference": "a"}})
    message = monitor.run(status=2)
    assert 'needs "office", which was not kept from inbox/reg1.csv,' in message
    assert "older than the configuration" in monitor.call("export", "counts", status=1).output
    monitor.configure(registrations=BASIC["registrations"] | {"optional": ["office"]})
    monitor.run()
    assert [monitor.row("counts", group=group)["n"] for group in ("a", "(missing)")] == ["3", "3"]


def test_renamed_header_keeps_the_old_files_rows(monitor):
    monitor.write("reg1.csv", cohort(JAN, "male", 3, 1))
    monitor.run()
    monitor.configure(columns={"gender": "sex"})
    monitor.write("reg2.csv", cohort(JAN, "female", 2, 1), ("id", "day", "sex", "score", "outcome"))
    assert '"gender" = ["sex", "gender"]' in monitor.run(status=2)
    monitor.configure(columns={"gender": ["sex", "gender"]})
    monitor.run()
    assert [monitor.row("counts", group=group)["n"] for group in ("male", "female")] == ["3", "2"]


def test_ids_that_return_with_other_dates_refuse_only_that_file(monitor):
    people = [(i, JAN, "male", 0.9, "") for i in range(50)]
    monitor.write("reg1.csv", people)
    monitor.write("reg2.csv", [(i, "2025-01-20", *rest) for i, _, *rest in people])
    monitor.write("reg3.csv", [*people, ("new", JAN, "male", 0.1, "")])
    assert 'reg2.csv: 50 ids return with another date, so "id" probably' in monitor.run(status=1)
    assert monitor.row("counts", group="all")["n"] == "51"
    monitor.configure(registrations=BASIC["registrations"] | {"allow_redating": True})
    monitor.run()


def test_bad_file_loads_nothing_while_the_others_load(monitor):
    monitor.write("reg1.csv", [("a", JAN)], ("id", "day"))
    monitor.write("reg2.csv", [("", JAN, "male", 1, ""), ("b", JAN, "male", "high", "")])
    assert "reg1.csv" in monitor.run(status=1)
    assert monitor.row("counts", group="all")["unscored"] == "1"
    assert [(r["file"][6:], r["row"], r["column"]) for r in monitor.export("rejects")] == [
        ("reg1.csv", "", ""),
        ("reg2.csv", "2", "id"),
        ("reg2.csv", "3", "score"),
    ]
    assert monitor.export("alerts", metric="refused")[0]["state"] == "open"
    (monitor.folder / "inbox/reg1.csv").unlink()
    monitor.run()
    assert monitor.export("alerts", metric="refused")[0]["state"] == "resolved"
    assert [run["result"] for run in monitor.export("runs")] == ["failed", "ok"]


def test_id_column_named_as_a_group_is_refused_and_not_stored(monitor):
    monitor.configure(groups={"who": {"column": "id", "reference": "x"}})
    monitor.write("reg.csv", cohort(JAN, "male", 1500, 1, prefix="MARKER"))
    assert "more than 1,000 different values" in monitor.run(status=1)
    assert b"MARKER" not in (monitor.folder / "fairwatch.duckdb").read_bytes()


def test_another_id_column_never_counts_people_twice(monitor):
    rows = [(*row, f"case-{i}") for i, row in enumerate(cohort(JAN, "male", 8, 2))]
    gone = ("x", JAN, "male", 0.9, "", "case-x")
    for name, part in (("reg0.csv", [gone]), ("reg.csv", rows[:4]), ("reg.csv", rows)):
        monitor.write(name, part, (*HEADER, "case"))
        monitor.run()
    (monitor.folder / "inbox/reg0.csv").unlink()
    monitor.configure(registrations=BASIC["registrations"] | {"id": "case"})
    assert 'now reads "case" where inbox/reg0.csv gave "id"' in monitor.run(status=2)
    monitor.call("withdraw", "--outdated")
    monitor.run()
    assert monitor.row("counts", group="all")["n"] == "8"


def test_misspelt_column_after_a_good_run_is_an_error(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 3, 1, "yes"))
    monitor.run()
    monitor.configure(outcomes=BASIC["outcomes"] | {"column": "outcom"})
    assert 'it has no column "outcom"' in monitor.run(status=2)


def test_putting_back_an_earlier_version_of_a_file_overrules_the_later(monitor):
    for selected in (2, 9, 2):
        monitor.write("reg.csv", cohort(JAN, "male", 10, selected))
        monitor.run()
        assert monitor.row("counts", group="all")["selected"] == str(selected)
    assert "nothing new" in monitor.run()


def test_undone_withdrawal_keeps_its_place_and_needs_its_file(monitor):
    for name, selected in (("reg1.csv", 2), ("reg2.csv", 9)):
        monitor.write(name, cohort(JAN, "male", 10, selected))
    monitor.run()
    monitor.call("withdraw", "inbox/reg1.csv")
    monitor.call("withdraw", "inbox/reg1.csv", "--undo")
    monitor.run()
    assert monitor.row("counts", group="all")["selected"] == "9"
    monitor.call("withdraw", "inbox/reg2.csv")
    (monitor.folder / "inbox/reg2.csv").unlink()
    assert "Put it back" in monitor.call("withdraw", "inbox/reg2.csv", "--undo", status=2).output


@pytest.mark.long
def test_withdrawn_values_no_longer_count_against_the_limit(monitor):
    monitor.write(
        "reg1.csv", [(i, JAN, f"junk {i}", 0.1, "") for i in range(999)] + cohort(JAN, "male", 1, 1)
    )
    monitor.run()
    monitor.call("withdraw", "inbox/reg1.csv")
    monitor.write("reg2.csv", cohort(JAN, "diverse", 2, 1))
    monitor.run()
    assert monitor.row("counts", group="all")["n"] == "2"


def test_nothing_is_trained_or_dropped_while_a_file_is_refused(monitor):
    monitor.configure(
        retention="1 month",
        features={"score": "number"},
        training={"until": date(2024, 10, 31)},
        models=BASIC["models"] | {"lr": {"kind": "logistic"}},
    )
    rows = daily("2024-10-01", [0] * 123, n=5)
    monitor.write("reg1.csv", rows[:200], ("wrong", *HEADER[1:]))
    monitor.write("reg2.csv", rows[200:])
    assert "Trained" not in monitor.run(status=1)
    monitor.write("reg1.csv", rows[:200])
    monitor.run()
    assert monitor.row("counts", group="all")["n"] == "1230"
    assert " 310 " in monitor.call("models").output


def test_counts_that_forget_cleared_come_back(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 3, 1))
    monitor.run()
    monitor.configure(period="week")
    monitor.call("forget", "nobody")
    monitor.configure(period="month")
    monitor.run()
    assert monitor.row("counts", group="all")["n"] == "3"
