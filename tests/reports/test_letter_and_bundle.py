"""The two documents that stay out of reports/."""

import csv
import io
import re
import stat
import subprocess
from datetime import date
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup

from fairwatch import Monitor
from tests.monitor import BASIC, HEADER, daily
from tests.reports.reading import words

FORMULA = """
title = "Made up"
provenance = "Made up."
intercept = -0.5
[inputs.school]
coefficients = { basic = 0, trade = 2 }
changeable = true
[inputs.health]
coefficients = { good = 0, poor = -0.6 }
"""
COLUMNS = ("id", "day", "gender", "school", "health", "final", "outcome")


@pytest.fixture
def decided(monitor):
    """The threshold rose on 1 February, from 0.5 to above every score."""
    (monitor.folder / "formula.toml").write_text(FORMULA)
    changes = [{"from": date(2025, 2, 1), "threshold": 0.95}]
    model = {"kind": "coefficients", "file": "formula.toml", "threshold": 0.5, "live": True}
    monitor.configure(
        models={"m": model | {"changes": changes}},
        caseworkers={"decision": "final", "positive": ["A"], "negative": ["B"]},
        about={"contact": "help@example.org"},
        labels={"school": "schooling", "trade": "<b>a trade</b>"},
    )
    rows = [
        (
            f"p{i}",
            "2025-01-10",
            "male",
            ("basic", "trade")[i % 2],
            ("good", "poor")[i // 2 % 2],
            "B",
            1,
        )
        for i in range(80)
    ]
    monitor.write("reg.csv", [*rows, ("gap", "2025-01-10", "male", "", "good", "", 1)], COLUMNS)
    monitor.run("2025-03-01")
    return monitor


def letter(monitor, id):
    return words(BeautifulSoup(monitor.call("explain", id, "--letter").stdout, "html.parser").body)


def test_a_letter_gives_the_decision_of_its_day_the_caseworkers_and_the_reasons(decided):
    text = letter(decided, "p3")
    assert "would have selected you. That is calculated from your details" in text
    assert (
        "a score of 0.7109. The line between the two decisions lay at 0.5." in text
    )  # 1 / (1 + e^-0.9)
    assert "Your caseworker decided that you are not selected" in text
    assert "decision: Schooling: <b>a trade</b> These spoke against it: Health: poor" in text
    assert "decided the other way: Schooling: basic" in text
    assert "help@example.org" in text
    # For one who was not selected, the same details stand on the other sides.
    refused = letter(decided, "p0")
    assert "decision: Schooling: basic These spoke against it: Health: good" in refused
    assert "Your caseworker came to the same decision" in letter(decided, "p0")
    assert "it could not: schooling is missing" in letter(decided, "gap")


def test_a_letter_is_private_and_never_under_reports(decided, tmp_path):
    (tmp_path / "link").symlink_to(decided.folder / "reports")
    for folder in (decided.folder / "reports/alerts", tmp_path / "link"):
        said = decided.call("explain", "p3", "--letter", "-o", folder / "x.html", status=2).output
        assert "must stay out of reports/" in said
    decided.call("explain", "p3", "--letter", "-o", tmp_path / "x.html")
    assert stat.S_IMODE((tmp_path / "x.html").stat().st_mode) == 0o600
    assert [page for page in decided.pages() if "Registration p3" in page.read_text("utf-8")] == []


def test_a_letter_invents_no_reason_for_another_systems_score(monitor):
    monitor.write("reg.csv", rows := daily("2025-01-01", [0]))
    monitor.run()
    assert "another system, whose reasons are not on record here" in letter(monitor, rows[0][0])


def test_a_bundle_holds_exact_tables_incidents_the_plan_and_checksums(monitor, web, tmp_path):
    monitor.configure(
        selection="benefit", notify=[{"url": web.url + "/s3cret", "name": "audit team"}]
    )
    monitor.write("reg.csv", rows := daily("2025-01-01", [-0.2] * 31, n=103))
    monitor.run()
    (breach,) = monitor.export("alerts", level="breach")
    monitor.call("alerts", "ack", breach["id"], "--note", "Asked the vendor")
    path = Monitor(monitor.folder).record("2025-01-05", "2025-01-20", bundle=True)
    assert (path.parent, stat.S_IMODE(path.stat().st_mode)) == (monitor.folder / "bundles", 0o600)
    with ZipFile(path) as archive:
        archive.extractall(tmp_path / "unpacked")
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=tmp_path / "unpacked", check=True)
    assert len(files["SHA256SUMS"].splitlines()) == len(files) - 1

    def row(table, **where):
        found = csv.DictReader(io.StringIO(files[f"tables/{table}.csv"]))
        wanted = where | {"period": "all", "model": "m", "group": "female"}
        return next(each for each in found if wanted.items() <= each.items())

    own = [row for row in rows if date(2025, 1, 5) <= row[1] <= date(2025, 1, 20) and row[3] > 0.5]
    women = sum(row[2] == "female" for row in own)
    assert (row("counts")["n"], row("counts")["selected"]) == ("1648", str(women))
    assert float(row("metrics", metric="impact_ratio")["value"]) == pytest.approx(
        women / (len(own) - women)
    )
    assert "Asked the vendor" in files[f"alerts/{breach['id']}.html"]
    assert re.search(r"(?s)±10 points.*points in about \d+ days.*audit team", files["plan.html"])
    assert "Confidential." in files["index.html"]
    assert "s3cret" not in str(files)
    for name, html in files.items():
        for target in re.findall(r"""<a [^>]*href=["']([^"']+)""", html):
            assert (tmp_path / "unpacked" / name).parent.joinpath(target).exists()


def test_a_letter_tells_of_a_correction_and_the_decision_before_it(decided):
    decided.write("reg2.csv", [("p0", "2025-01-10", "male", "trade", "good", "B", 1)], COLUMNS)
    decided.run("2025-03-02")
    assert "With the earlier details, it did not select you." in letter(decided, "p0")
    assert "earlier details" not in letter(decided, "p1")


def test_a_letter_tells_a_score_from_the_threshold_and_names_what_the_line_depended_on(monitor):
    fix = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 20)}
    in_use = BASIC["models"]["m"] | {"changes": [{"from": date(2025, 1, 25), "use": "fix"}]}
    monitor.configure(models={"m": in_use, "fix": fix})
    rows = daily("2025-01-01", [0.3] * 31)
    monitor.write("reg.csv", [("near", "2025-01-02", "male", 0.50001, 1), *rows])
    monitor.run()
    assert "a score of 0.50001. The line between the two decisions lay at 0.5." in letter(
        monitor, "near"
    )
    assert "It depended on: gender." in letter(monitor, rows[-1][0])


def test_a_segments_bundle_holds_no_other_segment(monitor):
    monitor.configure(limits=[{"metric": "spd", "within": 0.1, "by": "office"}])
    rows = [(*row, "Graz") for row in daily("2025-01-01", [0] * 31, n=400)]
    rows += [(f"x{id}", *row, "Linz") for id, *row in daily("2025-01-01", [0.4] * 31, n=40)]
    monitor.write("reg.csv", rows, (*HEADER, "office"))
    monitor.run()
    assert monitor.export("alerts", segment="Linz")
    with ZipFile(Monitor(monitor.folder).record(segment="office=Graz", bundle=True)) as archive:
        assert [name for name in archive.namelist() if b"Linz" in archive.read(name)] == []
        assert "Only office “Graz”" in archive.read("index.html").decode()
