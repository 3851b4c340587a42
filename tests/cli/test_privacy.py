import itertools
import re
import stat
from datetime import date

import numpy as np
import pytest

from fairwatch.counts.measure import measure
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.numbers import Numbers
from tests.monitor import BASIC, HEADER, cohort, daily
from tests.reports.reading import Page

JAN = "2025-01-15"
ID, PERSON = "Zq7Xw9-registration", "Kv3Yp8-person"


def own_files(monitor):
    inputs = {monitor.folder / "fairwatch.toml", *(monitor.folder / "inbox").iterdir()}
    return [path for path in monitor.folder.rglob("*") if path.is_file() and path not in inputs]


def holding(monitor, text):
    return [path.name for path in own_files(monitor) if text.encode() in path.read_bytes()]


def test_forget_removes_every_trace_and_bars_the_person(monitor):
    monitor.configure(
        registrations=BASIC["registrations"] | {"person": "who"},
        outcomes={"path": "inbox/out*", "column": "outcome", "horizon": "0 days"},
    )
    header = ("id", "day", "gender", "score", "who")
    theirs = [(ID, JAN, "Rare-value", "bad", PERSON), (f"{ID}-2", JAN, "male", 0.9, PERSON)]
    monitor.write("reg1.csv", [*theirs, ("other", JAN, "male", 0.9, "p")], header)
    monitor.write("reg2.csv", [("third", JAN, "male", 0.9, "q")], header)
    monitor.write(
        "reg0.csv", [(f"{ID}-0", "bad", "male", 1, PERSON), ("x", ID, "male", 1, "x")], header
    )
    monitor.write("out.csv", [(ID, "Rare-value too"), ("other", "no")], ("id", "outcome"))
    monitor.run()
    backups = monitor.folder / ".fairwatch/backups"
    backups.mkdir()
    (backups / "format-1.duckdb").write_text(ID)
    assert "fairwatch.duckdb" in holding(monitor, "Zq7Xw9")

    said = monitor.call("forget", ID).output
    assert re.findall(r"inbox/\S+", said) == ["inbox/reg0.csv", "inbox/reg1.csv", "inbox/out.csv"]
    for marker in ("Zq7Xw9", "Kv3Yp8", "Rare-value", "rare-value"):
        assert holding(monitor, marker) == []
    assert monitor.row("counts", group="all")["n"] == "2"

    monitor.write("reg3.csv", [*theirs, (f"{ID}-3", JAN, "male", "bad", PERSON)], header)
    monitor.write("out2.csv", [(ID, "no"), (f"{ID}-3", "perhaps")], ("id", "outcome"))
    monitor.run()
    assert [row["id"] for row in monitor.export("scores")] == ["other", "third"]
    for marker in ("Zq7Xw9", "Kv3Yp8", "Rare-value"):
        assert holding(monitor, marker) == []


def test_forget_asks_when_an_id_could_be_two_people(monitor):
    monitor.configure(registrations=BASIC["registrations"] | {"person": "who"})
    rows = [("1", JAN, "male", 0.9, "", "2"), ("2", JAN, "male", 0.9, "", "3")]
    monitor.write("reg.csv", rows, (*HEADER, "who"))
    monitor.run()
    assert "--by" in monitor.call("forget", "2", status=2).output
    monitor.call("forget", "2", "--by", "person")
    assert [row["id"] for row in monitor.export("scores")] == ["2"]


def test_retention_drops_old_rows_and_keeps_their_counts(monitor, another):
    rows = cohort("2023-01-15", "male", 30, 9, "yes", prefix=ID) + daily(
        "2024-10-01", [0] * 123, n=3
    )
    keeping = another()
    monitor.configure(retention="1 year")
    for workspace in (monitor, keeping):
        workspace.write("reg.csv", rows)
        workspace.run()
        workspace.run("2025-02-15")
        workspace.write("reg2.csv", rows[:30] + cohort("2025-02-01", "male", 5, 1, "no"))
        workspace.run("2025-02-16")
    assert monitor.figures() == keeping.figures()
    assert holding(monitor, "Zq7Xw9") == []
    assert holding(keeping, "Zq7Xw9") == ["fairwatch.duckdb"]
    monitor.configure(period="week")
    assert "period cannot change" in monitor.run("2025-02-16", status=2)


def test_files_are_their_owners_alone_and_only_named_columns_are_kept(monitor):
    rows = [(*row, "Secret-diagnosis") for row in cohort(JAN, "male", 12, 3, prefix=ID)]
    monitor.write("reg.csv", rows, (*HEADER, "diagnosis"))
    for words in (("run", "--direct"), ("export", "scores", "-o", monitor.folder / "s.csv")):
        with monitor.process(*words, umask=0o022) as process:
            assert ID not in process.stdout.read()
        assert process.returncode == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in own_files(monitor)} == {0o600}
    assert holding(monitor, "Secret") == []
    assert not [name for name in holding(monitor, "Zq7Xw9") if name.endswith(".html")]


def test_small_group_is_withheld_and_cannot_be_had_by_subtraction(monitor):
    monitor.configure(drift={"reference_periods": 1}, features={"gender": "category"})
    rows = cohort(JAN, "male", 1213, 100, "yes") + cohort(JAN, "female", 1114, 500, "no")
    rows += cohort("2024-12-15", "male", 1000, 90) + cohort("2024-12-15", "female", 1000, 90)
    monitor.write("reg.csv", rows + cohort(JAN, "Quoigender", 7, 7, "yes"))
    monitor.run()
    assert monitor.row("counts", group="Quoigender")["n"] == "7"
    assert "fewer than 10 people are withheld" in monitor.text()
    assert "about 2,210" in monitor.text()
    for page in monitor.pages():
        html = page.read_text("utf-8")
        if page.name == "drift.html":
            html = "".join(re.findall(r'"(?:x|y|count)": ?\[[^]]*]', html))
            assert {"500", "519"} <= set(re.findall(r"\d+", html))  # Per thousand: 1,210 of 2,330.
        assert "quoigender" not in html.lower()
        assert not re.search(r"\b(1,?213|1,?114|1,?121|2,?213|2,?114|2,?334|4,?334)\b", html), page


def test_export_never_overwrites_an_input_or_the_store(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 2, 1))
    monitor.run()
    for name in ("inbox/reg.csv", "fairwatch.duckdb"):
        monitor.call("export", "counts", "-o", monitor.folder / name, status=2)
    assert monitor.row("counts", group="all")["n"] == "2"


def test_registration_without_a_person_is_not_taken_for_a_person(monitor):
    monitor.configure(registrations=BASIC["registrations"] | {"person": "who"})
    rows = [("7", JAN, "male", 0.9, "", ""), ("20", JAN, "male", 0.9, "", "7")]
    monitor.write("reg.csv", rows, (*HEADER, "who"))
    monitor.run()
    monitor.call("forget", "500", status=2)
    monitor.call("forget", "7", "--by", "registration")
    assert [row["id"] for row in monitor.export("scores")] == ["20"]


def test_another_id_column_does_not_bring_erased_people_back(monitor):
    monitor.write("reg.csv", [(i, JAN, "male", 1, "", f"c{i}") for i in "ab"], (*HEADER, "case"))
    monitor.run()
    monitor.call("forget", "a")
    monitor.configure(registrations=BASIC["registrations"] | {"id": "case"})
    assert "would let them back in" in monitor.run(status=2)
    monitor.call("forget", "ca")
    monitor.run()
    assert [row["id"] for row in monitor.export("scores")] == ["cb"]


def test_outcomes_of_dropped_people_do_not_return(monitor):
    outcomes = {"path": "inbox/out*", "column": "outcome", "horizon": "0 days"}
    monitor.configure(retention="1 year", outcomes=outcomes)
    monitor.write("reg.csv", [(ID, "2023-01-15", "male", 1, ""), ("new", JAN, "male", 1, "")])
    for rows, as_of in (
        ([(ID, "yes")], "2025-02-01"),
        ([(ID, "yes"), ("new", "yes")], "2025-02-16"),
    ):
        monitor.write("out.csv", rows, ("id", "outcome"))
        monitor.run(as_of)
        monitor.run("2025-02-15" if as_of < "2025-02-15" else as_of)
    assert monitor.row("counts", group="all")["tp"] == "2"
    assert holding(monitor, "Zq7Xw9") == []


def test_rates_gaps_and_intervals_do_not_give_the_exact_counts_away():
    def printed(figures, *sides):
        counts = np.zeros((2, 12), int)
        counts[:, [6, 2]] = [(k, n - k) for k, n in sides]
        rate, gap = METRICS["selection_rate"], METRICS["spd"]
        cells = [figures.cell(rate, measure(rate, side)) for side in counts]
        return [*cells, figures.cell(gap, measure(gap, *counts))]

    def totals(figures, *truth):
        near = [
            [(k, size) for size in range(n - 3, n + 4) for k in range(hits - 2, hits + 3)]
            for hits, n in truth
        ]
        page = printed(figures, *truth)
        fitting = (side for side in itertools.product(*near) if printed(figures, *side) == page)
        return {tuple(np.sum(side, axis=0)) for side in fitting}

    for truth in (((24, 43), (18, 63)), ((16, 45), (25, 60))):
        assert len(totals(Numbers(Disclosure(10)), *truth)) > 3


def test_a_drift_alert_neither_names_nor_draws_a_rare_label(monitor):
    monitor.configure(
        features={"job": "category"}, drift={"reference_periods": 1, "drill_down": False}
    )
    before = [(*row, "cook") for row in cohort("2024-12-15", "male", 300, 90)]
    jobs = ["Rarejob"] * 3 + ["clerk"] * 200 + ["cook"] * 97
    now = [(*row, job) for row, job in zip(cohort(JAN, "male", 300, 90), jobs, strict=True)]
    monitor.write("reg.csv", before + now, (*HEADER, "job"))
    monitor.run()
    (alert,) = monitor.export("alerts", attribute="job")
    assert "clerk" in monitor.text(alert["page"].removeprefix("reports/"))
    assert [page for page in monitor.pages() if "rarejob" in page.read_text("utf-8").lower()] == []


def test_a_card_rounds_its_training_count_where_a_group_is_withheld(monitor):
    monitor.configure(
        models=BASIC["models"] | {"lfr": {"kind": "lfr", "protect": "gender", "k": 2}},
        features={"score": "number"},
        training={"until": date(2024, 12, 31)},
    )
    rows = cohort("2024-12-15", "diverse", 3, 1, "yes") + daily("2024-12-30", [0] * 4, n=50)
    monitor.write("reg.csv", rows)
    monitor.run()
    card = Page(monitor, "cards/lfr-v1.html")
    assert "with about 200 registrations" in card.answers()["Provenance"]
    assert list(card.table("Prototypes")) == ["1", "2"]


@pytest.mark.parametrize("removal", [("forget", PERSON), ("withdraw", "inbox/reg2.csv")])
def test_removed_rows_leave_nothing_in_rejects_findings_or_the_file(monitor, removal):
    monitor.configure(
        registrations=BASIC["registrations"] | {"person": "who"},
        models=BASIC["models"] | {"lr": {"kind": "logistic"}},
        features={"gender": "category"},
        training={"until": date(2025, 1, 2)},
    )
    header = (*HEADER, "who")
    monitor.write("reg1.csv", [(*row, row[0]) for row in daily("2025-01-01", [0.2] * 4)], header)
    theirs = [(ID, JAN, "raregroup", 0.9, 1, PERSON), ("x2", "Free-text", "male", 0.9, 1, PERSON)]
    monitor.write("reg2.csv", theirs, header)
    monitor.run()
    markers = ("Zq7Xw9", "raregroup", "Free-text")
    assert all("fairwatch.duckdb" in holding(monitor, marker) for marker in markers)
    monitor.call(*removal)
    assert [marker for marker in markers if holding(monitor, marker)] == []
    assert [row["group"] for row in monitor.export("flips")] == ["female"]


def test_forgotten_persons_rejected_row_stays_out_under_any_id(monitor):
    monitor.configure(registrations=BASIC["registrations"] | {"person": "who"})
    for number in (1, 2):
        rows = [(f"x{number}", "Zq7Xw9", "male", 1, "", PERSON), (number, JAN, "male", 1, "", "p")]
        monitor.write(f"reg{number}.csv", rows, (*HEADER, "who"))
        monitor.run()
        if number == 1:
            monitor.call("forget", PERSON)
        assert holding(monitor, "Zq7Xw9") == holding(monitor, PERSON) == []


@pytest.mark.parametrize("is_file_kept", [True, False])
def test_what_the_configuration_no_longer_names_goes_after_notice(monitor, is_file_kept):
    monitor.configure(
        registrations=BASIC["registrations"] | {"person": "who"},
        outcomes={"path": "inbox/out*", "column": "outcome", "horizon": "0 days"},
        features={"health": "category", "debt": "number"},
    )
    rows = [(*row, "Diagnosis7", 1, "Kv3Yp8") for row in cohort(JAN, "male", 30, 5)]
    rows[0] = (*rows[0][:-2], "Bankrupt3", "Kv3Yp8")
    monitor.write("reg.csv", rows, (*HEADER, "health", "debt", "who"))
    monitor.write("out.csv", [(rows[1][0], "Deceased5")], ("id", "outcome"))
    monitor.run()
    markers, named = ("Diagnosis7", "Bankrupt3", "Kv3Yp8", "Deceased5"), monitor.config
    assert all(holding(monitor, marker) for marker in markers)
    if not is_file_kept:
        (monitor.folder / "inbox/reg.csv").rename(monitor.folder.parent / "reg.csv")
    monitor.configure(registrations=BASIC["registrations"], outcomes=None, features=None)
    notice = '"debt", "health", "person", the outcomes. What is stored of that goes on 16 Feb 2025'
    assert notice in monitor.run("2025-02-02")
    assert notice in monitor.run("2025-02-15")
    assert notice in monitor.call("status", status=0).output
    assert "Dropped" in monitor.run("2025-02-16")
    assert [marker for marker in markers if holding(monitor, marker)] == []
    assert monitor.row("counts", group="all")["n"] == "30"
    if not is_file_kept:
        (monitor.folder.parent / "reg.csv").rename(monitor.folder / "inbox/reg.csv")
    monitor.configure(**named)
    monitor.run("2025-02-17")
    assert all(holding(monitor, marker) for marker in markers)
