"""The bundle and the audit check their figures against the rows, and fail where they differ."""

import csv
import gc
import io
import re
import subprocess
import sys
import weakref
from datetime import date, timedelta
from zipfile import ZipFile

import duckdb
import numpy as np
import pytest
from bs4 import BeautifulSoup

from fairwatch import Monitor
from fairwatch.analysis.audit import study
from fairwatch.counts.measure import tally
from fairwatch.models import aif
from tests.monitor import BASIC, HEADER, cohort
from tests.reports.reading import words

MODEL = BASIC["models"]["m"]
COLUMNS = (*HEADER, "other", "office")
BY_OFFICE = [{"metric": "spd", "within": 0.1, "by": "office"}]


def applicants(size=900):
    """From January to March. Some lack a score or an outcome, and three are in a tiny group."""
    rng, rows = np.random.default_rng(0), []
    for i in range(size):
        gender = "tiny" if i < 3 else rng.choice(["male", "female"])
        score = rng.random()
        outcome = int(rng.random() < score) if i % 17 else ""
        day, office = date(2025, 1, 1) + timedelta(i % 90), rng.choice(["Graz", "Linz"])
        rows.append((i, day, gender, score if i % 23 else "", outcome, score**2 + i % 2, office))
    return rows


def counted(monitor, rows=None, **settings):
    monitor.configure(**settings)
    monitor.write("reg.csv", rows or applicants(), COLUMNS)
    monitor.run("2025-04-01")
    return monitor


def bundle(monitor, *days, **options):
    """Its first page, and both values of each figure by period, model, group and metric."""
    with ZipFile(Monitor(monitor.folder).record(*days, bundle=True, **options)) as archive:
        page = words(BeautifulSoup(archive.read("index.html"), "html.parser").body)
        recomputed, metrics = (
            {
                (row["period"], row["model"], row["group"], row["metric"]): row
                for row in csv.DictReader(io.StringIO(archive.read(f"tables/{name}.csv").decode()))
            }
            for name in ("recomputed", "metrics")
        )
    for key, row in recomputed.items():
        assert key[3] in ("n", "n_with_outcome") or row["fairwatch"] == metrics[key]["value"]
    unchecked = {key for key, row in metrics.items() if row["value"]} - recomputed.keys()
    return page, {key: float(row["recomputed"]) for key, row in recomputed.items()}, unchecked


def test_a_bundle_shows_that_every_value_of_its_metrics_agrees(monitor):
    page, figures, unchecked = bundle(counted(monitor, selection="benefit"))
    assert f"recomputed from the rows: {len(figures)}. All agree" in page
    assert float(re.search(r"difference is (\S+)\. ", page)[1].replace("−", "-")) < 1e-12
    assert {metric for *_, metric in unchecked} == {"impact_ratio"}
    checked, left_out = page.split("Not recomputed:")
    assert ("Average odds gap" in checked, "Impact ratio" in checked) == (True, False)
    assert "Impact ratio" in left_out
    assert "tiny" not in page


def test_low_scores_that_select_give_the_values_worked_out_by_hand(monitor):
    people = {("female", 0.1, 1): 30, ("female", 0.1, 0): 10, ("female", 0.9, 0): 60}
    people |= {("male", 0.1, 1): 20, ("male", 0.9, 1): 30, ("male", 0.9, 0): 50}
    rows = [
        (f"{kind}{i}", "2025-01-10", *kind, 0, "Graz")
        for kind in people
        for i in range(people[kind])
    ]
    _, figures, unchecked = bundle(
        counted(monitor, rows, models={"m": MODEL | {"select": "below"}})
    )
    assert figures["all", "m", "female", "spd"] == pytest.approx(0.4 - 0.2)
    assert figures["all", "m", "female", "dis"] == pytest.approx(0.5)
    assert figures["all", "m", "female", "auc"] == pytest.approx((60 + 10 / 2) / 70)
    assert unchecked == set()


@pytest.mark.parametrize("days", [(), ("2025-01-20", "2025-03-10"), ("2025-02-03", "2025-02-09")])
def test_any_span_agrees_across_dated_changes(monitor, days):
    changes = [
        {"from": date(2025, 1, 25), "threshold": 0.7},
        {"from": date(2025, 2, 15), "column": "other"},
    ]
    late = MODEL | {"from": date(2025, 2, 5), "until": date(2025, 2, 20), "live": False}
    counted(monitor, models={"m": MODEL | {"changes": changes}, "late": late})
    _, figures, unchecked = bundle(monitor, *days)
    first, last = days or ("2025", "2026")
    scored = [row for row in applicants() if first <= str(row[1]) <= last]
    scored = [row for row in scored if row[3] != "" or row[1] >= date(2025, 2, 15)]
    assert (figures["all", "m", "all", "n"], unchecked) == (len(scored), set())


def test_a_segment_is_recomputed_from_its_own_rows(monitor):
    counted(monitor, limits=BY_OFFICE)
    _, figures, unchecked = bundle(monitor, "2025-01-20", segment="office=Graz")
    own = [r for r in applicants() if r[6] == "Graz" and r[3] != "" and r[1] >= date(2025, 1, 20)]
    assert (figures["all", "m", "all", "n"], unchecked) == (len(own), set())


def test_only_an_auc_from_sketches_may_differ_by_more_than_rounding(monitor):
    page, _, _ = bundle(counted(monitor, applicants(9000)))
    assert 1e-9 < float(re.search(r"difference is (\S+)\. ", page)[1].replace("−", "-")) < 0.001
    assert "may differ by up to 0.001" in page
    assert "may differ" not in bundle(monitor, "2025-02-01")[0]


def test_values_that_allow_for_missing_outcomes_are_left_out_and_the_page_says_so(monitor):
    rows = [row for row in applicants(3000) if row[3] != ""]
    rows = [(*r[:4], "" if r[3] < 0.5 and r[0] % 3 else r[4], *r[5:]) for r in rows]
    page, figures, unchecked = bundle(counted(monitor, rows))
    assert ("all", "m", "female", "recall") in unchecked
    assert ("all", "m", "female", "precision") in figures
    assert "missing more often after one decision" in page


def test_a_rate_among_nobody_is_not_taken_for_zero(monitor):
    rows = cohort("2025-01-10", "male", 40, 10, 1) + cohort("2025-01-10", "female", 40, 0, 1)
    _, figures, unchecked = bundle(counted(monitor, [(*row, 0, "Graz") for row in rows]))
    of_women = {metric for _, model, group, metric in figures if (model, group) == ("m", "female")}
    assert {"precision", "fdr", "precision_diff", "fpr", "auc"} & of_women == set()
    assert (figures["all", "m", "female", "recall"], unchecked) == (0, set())


def test_periods_without_rows_are_left_out_and_nothing_compared_is_no_agreement(monitor):
    counted(monitor, retention="2 months").call("forget", "--expired")
    page, figures, _ = bundle(monitor)
    assert {period for period, *_ in figures} == {"2025-02-01", "2025-03-01"}
    assert "The periods before 1 Feb 2025, and so the span as a whole" in page
    page, figures, _ = bundle(monitor, None, "2025-01-31")
    assert (figures, "agree" in page) == ({}, False)
    assert "No figure could be recomputed" in page


WOMEN = "WHERE model = 'm' AND \"group\" = 'female'"
TAMPERING = {
    "one more selected": f"UPDATE counts SET selected_positive = selected_positive + 1 {WOMEN} "
    "AND day = '2025-02-10'",
    "moved to another month": f"UPDATE counts SET day = '2025-02-01' {WOMEN} "
    "AND day = '2025-01-31'",
    "same rates of more people": "UPDATE counts SET "
    + ", ".join(
        f"{decision}_{outcome} = 2 * {decision}_{outcome}"
        for decision in ("selected", "unselected")
        for outcome in ("positive", "negative", "unknown")
    ),
    "a group gone": "DELETE FROM counts WHERE \"group\" = 'tiny'",
    "a better ranking": f"UPDATE rankings SET concordant = concordant + 1 {WOMEN}",
}


@pytest.mark.parametrize("sql", TAMPERING.values(), ids=TAMPERING)
def test_changed_counts_give_no_bundle_and_no_record(monitor, sql):
    counted(monitor)
    with duckdb.connect(monitor.folder / "fairwatch.duckdb") as store:
        assert store.execute(sql).fetchone()[0]
    said = monitor.call("record", "--bundle", status=1).output
    assert "figures differ from what AIF360 and scikit-learn make of the rows" in said
    assert "tiny" not in said
    assert [*monitor.folder.glob("bundles/*"), *monitor.folder.glob("reports/records/*")] == []


def test_rows_that_await_a_run_stop_the_bundle_until_they_are_counted(monitor):
    counted(monitor).write("reg2.csv", [("late", "2025-03-05", "male", 0.9, 1, 0, "Graz")], COLUMNS)
    monitor.call("audit", "--direct", "--repeats", "1", "--as-of", "2025-04-01")
    assert "use `fairwatch run` first" in monitor.call("record", "--bundle", status=1).output
    monitor.run("2025-04-01")
    assert "All agree" in bundle(monitor)[0]


def test_the_audit_shows_that_its_figures_agree(monitor):
    counted(monitor).call("audit", "--direct", "--repeats", "2")
    # Two splits and 19 thresholds have 9 metrics, 5 gaps and n. The splits add 2 observed gaps.
    assert f"from the rows: {21 * 15 + 2 * 2}. All agree" in monitor.text("audit.html")


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("weighted_auc", lambda **_: 0.5),
        ("tally", lambda decision, *rest: tally(np.roll(decision, 1), *rest)),
    ],
)
def test_a_broken_figure_gives_no_audit(monitor, monkeypatch, name, broken):
    monkeypatch.setattr(study, name, broken)
    said = counted(monitor).call("audit", "--direct", "--repeats", "1", status=1).output
    assert "figures differ from what AIF360 and scikit-learn make of the rows" in said
    assert not (monitor.folder / "reports/audit.html").exists()


def test_aif360_keeps_nothing_of_what_it_measured():
    with aif.quietly(), aif.classified(np.ones((2, 2, 2), int)) as metric:
        assert metric.accuracy() == 0.5
    metric = weakref.ref(metric)
    gc.collect()
    assert metric() is None


NIGHT = """
import logging, sys
from fairwatch import Monitor
assert not Monitor(sys.argv[1]).run(sys.argv[2]).problems
print("aif360" in sys.modules, logging.getLogger().handlers)
"""


@pytest.mark.long
def test_only_a_night_that_trains_imports_aif360_and_it_prints_nothing(monitor):
    monitor.configure(
        features={"other": "number"},
        training={"until": date(2025, 2, 15)},
        models={"m": MODEL, "rw": {"kind": "reweighing", "protect": "gender"}},
    )
    for as_of, rows, printed in (
        ("2025-03-01", 600, "True []\n"),
        ("2025-04-01", 900, "False []\n"),
    ):
        monitor.write("reg.csv", applicants(rows), COLUMNS)
        command = [sys.executable, "-c", NIGHT, monitor.folder, as_of]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == (printed, "")
