"""A store that the first release wrote opens whole. format-1/make.py says what happened to it."""

import io
import random
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from fairwatch.counts import detector
from fairwatch.models.loading import load_workspace
from fairwatch.pipeline.context import Context
from fairwatch.storage.opening import open_store

ARCHIVE = Path(__file__).with_name("format-1") / "simulated-workspace.tar.xz"
LAST_RUN = "2025-01-03"
BREACH, CLOSED = "fairness-3e082273", "fairness-83bf8620"


def run(monitor, as_of):
    """Nobody listens on its channel, so every run ends with that one error."""
    said = monitor.run(as_of, status=1)
    assert [line[:35] for line in said.splitlines() if line.startswith("Error")] == [
        'Error     Channel "nobody listens":'
    ]
    return said


def released_tables(monitor):
    tables = {path.stem for path in monitor.folder.glob("expected/*.csv")}
    assert len(tables) == 15
    return tables


def assert_as_released(monitor, tables):
    for table in tables:
        now = pd.read_csv(io.StringIO(monitor.call("export", table).stdout))
        then = pd.read_csv(monitor.folder / f"expected/{table}.csv")
        now = now[then.columns]  # There are more now.
        if "metric" in then and table != "alerts" and len(then):
            now = now[now.metric.isin(then.metric)].reset_index(drop=True)  # There are more now.
        if table == "alerts":
            now["headline"] = now.headline.str.replace(", as calculated from the score", "")
            for frame in (now, then):  # Their points are now rounded by their own people.
                frame["headline"] = frame.headline.str.replace(r"\.\d points", "", regex=True)
        if table == "proxies":
            now = now[now.feature != "(together)"].reset_index(drop=True)
        if table == "estimates":  # Their intervals now take in their track record.
            assert ((now.low <= then.low + 1e-12) | then.low.isna()).all()
            now, then = (frame.drop(columns=["low", "high"]) for frame in (now, then))
        pd.testing.assert_frame_equal(now, then, rtol=0, atol=1e-12, obj=table)
    models = (monitor.folder / "expected/models.txt").read_text()
    assert monitor.call("models").stdout == models.replace("(0.0%)", "(0%)")


def test_every_export_is_as_the_release_wrote_it(old):
    assert_as_released(old, released_tables(old))
    assert (old.folder / ".fairwatch/backups/format-1.duckdb").exists()


def test_the_same_night_again_changes_no_figure_alert_or_event(old):
    said = run(old, LAST_RUN)
    assert "nothing new" in said
    assert "Trained" not in said
    assert_as_released(old, released_tables(old) - {"runs"})
    assert "“Asked the vendor”" in old.text(f"alerts/{BREACH}.html")
    closed = old.text(f"alerts/{CLOSED}.html")
    assert "Selection ratio of vendor for gender “Female” against “male” was 2.03" in closed
    assert "removed its grounds" in closed


def test_what_people_did_about_alerts_still_holds(old):
    run(old, "2025-01-04")
    listed = old.call("alerts").stdout.splitlines()
    assert f"({BREACH}, opened 2024-08-18, acknowledged)" in listed[0]
    assert sum("silenced until 2025-03-01" in line for line in listed) == 2


def test_erased_withdrawn_and_expired_rows_stay_out(old):
    before = {row["id"] for row in old.export("scores")}
    header = ("id", "person", "day", "gender", "education", "age", "score", "outcome")
    rest = ("male", "basic", 30, 0.9, 1)
    rows = [
        ("sim-2-100", "someone", "2024-07-13", *rest),
        ("returning", "person-2-100", "2025-01-02", *rest),
        ("too-old", "someone else", "2024-02-01", *rest),
        ("new", "newcomer", "2025-01-02", *rest),
    ]
    old.write("2025.csv", rows, header)
    run(old, "2025-01-04")
    after = {row["id"] for row in old.export("scores")}
    assert after - before == {"new"}
    assert not [id for id in after if id.startswith("sim-3-")]  # inbox/mistake.csv is still there.
    assert old.row("counts", model="vendor", period="2024-01-01", group="all")["n"] == "728"
    versions = {row["model"]: row["version"] for row in old.export("scores", id="new")}
    assert versions == {"vendor": "", "logistic": "2", "equalized": "1"}


def test_a_withdrawal_can_still_be_undone(old):
    old.call("withdraw", "--undo", "inbox/mistake.csv")
    run(old, "2025-01-04")
    assert (
        sum(row["id"].startswith("sim-3-") for row in old.export("scores", model="vendor")) == 240
    )


def edit(monitor, old, new):
    path = monitor.folder / "fairwatch.toml"
    path.write_text(path.read_text().replace(old, new))


def test_its_first_configuration_is_the_one_on_record(old):
    old.call("alerts")
    edit(old, "threshold = 0.5", "threshold = 0.95")
    assert "threshold was 0.5 and is now 0.95" in old.run(LAST_RUN, status=2)
    assert old.export("changes") == []


@pytest.mark.parametrize("seed", range(2))
def test_no_upgrade_dated_change_or_training_alters_its_decisions_or_breaches(
    old, seed, monkeypatch
):
    def on_record():
        breaches = old.export("alerts", kind="fairness", level="breach")
        return old.export("scores"), [(a["id"], a["opened"], a["breached"]) for a in breaches]

    before, rng = on_record(), random.Random(seed)
    monkeypatch.setattr(detector, "HEAD_START", 10 ** rng.randint(3, 6))  # A new method.
    change = f"[[models.vendor.changes]]\nfrom = 2025-01-04\nthreshold = {rng.random()}\n[drift]"

    def retrain():
        edit(old, "until = 2024-03-31", "until = 2024-09-30")
        old.call("train", "--direct", "--as-of", "2025-01-05")

    steps = [
        lambda: edit(old, "[drift]", change),
        lambda: edit(old, "[training]", '[groups.education]\nreference = "basic"\n[training]'),
        retrain,
    ]
    for step in rng.sample(steps, 3):
        step()
        run(old, "2025-01-05")
        scores, breaches = on_record()
        assert scores == before[0]
        assert set(before[1]) <= set(breaches)


def test_record_from_before_the_ledger_is_not_said_to_be_unchanged(old):
    (old.folder / "reports/records").mkdir(parents=True)
    (old.folder / "reports/records/2024-07-01-to-2024-09-30-as-of-2024-10-01.html").touch()
    text = old.text(old.call("record").output.split()[-1])
    assert "It is older than the ledger" in text
    assert "No setting has been restated" not in text


def test_ids_that_it_holds_as_7_point_0_go_on_being_read_as_written(old):
    with duckdb.connect(old.folder / "fairwatch.duckdb") as connection:
        connection.execute(
            "UPDATE registrations SET id = '7.0' WHERE row = (SELECT max(row) FROM registrations)"
        )
    with open_store(workspace := load_workspace(old.folder), "test") as store:
        assert all(feed.keeps_ids for feed in Context(workspace, store, date.max).feeds())
    assert "7.0 of 2024-12-31" in old.call("explain", "7.0").output
