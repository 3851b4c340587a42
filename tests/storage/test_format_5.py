"""A store of format 5 opens whole. format-5/make.py says what happened to it."""

import io
from pathlib import Path

import duckdb
import pandas as pd

from fairwatch.counts import detector

ARCHIVE = Path(__file__).with_name("format-5") / "simulated-workspace.tar.xz"
LAST_RUN = "2025-01-02"


def assert_as_released(monitor, *, but=()):
    tables = {path.stem for path in monitor.folder.glob("expected/*.csv")}
    assert len(tables) == 19
    for table in tables - set(but):
        now = pd.read_csv(io.StringIO(monitor.call("export", table).stdout))
        if "metric" in now:  # These are new.
            now = now[~now.metric.isin(["accuracy_reversed", "auc_reversed", "di_unselected"])]
        then = pd.read_csv(monitor.folder / f"expected/{table}.csv")
        if table == "rules":  # The rule in force and the recommended one are new.
            now = now[now.model == "remedy"].astype({"version": int})
        if table == "alerts":
            now["headline"] = now.headline.str.replace(", as calculated from the score", "")
        pd.testing.assert_frame_equal(
            now[then.columns].reset_index(drop=True), then, rtol=0, atol=1e-12, obj=table
        )
    assert monitor.call("models").stdout == (monitor.folder / "expected/models.txt").read_text()


def test_every_export_is_as_the_release_wrote_it(old):
    with duckdb.connect(old.folder / "fairwatch.duckdb", read_only=True) as store:
        assert store.sql("SELECT max(version) FROM format").fetchall() == [(5,)]
        assert "crossings" in str(store.sql("SELECT json FROM alerts").fetchall())  # Its advice.
    assert_as_released(old)
    assert (old.folder / ".fairwatch/backups/format-5.duckdb").exists()


def test_the_same_night_again_changes_no_figure_and_brings_the_advice_back(old):
    said = old.run(LAST_RUN)
    assert "Trained" not in said
    assert "Recorded" not in said
    assert "(until 30 Sep 2024; what has happened since is not verified)" in said
    assert old.export("alerts", level="breach", state="resolved", basis="calculated")
    config = old.folder / "fairwatch.toml"  # The changelog's upgrade step.
    config.write_text(config.read_text().replace(".changes]]", '.changes]]\nconfirmed_by = "us"'))
    old.run(LAST_RUN)
    assert_as_released(old, but=["runs", "changes"])
    assert {row["alternative"] for row in old.export("advice")} == {"remedy", "reweighed"}
    (north,) = old.export("alerts", segment="North")
    page = old.text(north["page"][8:])
    assert "“Asked the office”" in page
    assert "The best alternative is" in page


def test_its_breaches_stay_as_they_are_under_another_method(old, monkeypatch):
    def on_record():
        breaches = old.export("alerts", kind="fairness", level="breach")
        return [
            [alert[key] for key in ("id", "opened", "breached", "resolved")] for alert in breaches
        ]

    before = on_record()
    assert {bool(resolved) for *_, resolved in before} == {True, False}
    monkeypatch.setattr(detector, "HEAD_START", 10**6)
    old.run("2025-01-03")
    assert on_record() == before
