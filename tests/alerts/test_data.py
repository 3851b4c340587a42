"""Faults in the data reach people; ordinary rhythms do not."""

from datetime import date, timedelta

import pytest

from fairwatch.analysis.explain.explainer import Explainer
from tests.monitor import cohort, daily

START = date(2025, 1, 6)


def faults(monitor, **where):
    return [alert["metric"] for alert in monitor.export("alerts", kind="data", **where)]


@pytest.mark.long
def test_nightly_feed_rests_at_weekends_and_is_overdue_within_days_of_dying(monitor):
    monitor.configure(outcomes=None)
    for night in range(19):
        day = START + timedelta(days=night)
        if day.weekday() < 5:
            monitor.write(f"reg{night:02}.csv", cohort(day, "male", 5, 1))
        monitor.run(day + timedelta(days=1))
    monitor.run("2025-01-28")
    assert faults(monitor) == []
    monitor.run("2025-02-02")
    assert faults(monitor, state="open") == ["overdue"]
    assert "Overdue , up to 24 Jan 2025" in monitor.text()
    assert "overdue" in monitor.call("status").output
    monitor.write("reg99.csv", cohort("2025-02-02", "male", 5, 1))
    monitor.run("2025-02-03")
    assert faults(monitor, state="resolved") == ["overdue"]


def test_monthly_files_set_a_monthly_rhythm(monitor):
    for month, days in ((1, 31), (2, 28)):
        monitor.write(f"reg{month}.csv", daily(f"2025-0{month}-01", [0] * days, n=3))
    monitor.run("2025-04-05")
    assert faults(monitor) == []
    monitor.run("2025-04-20")
    assert faults(monitor) == ["overdue"]


def test_outcomes_that_stop_arriving_are_overdue(monitor):
    rows = daily("2025-01-01", [0] * 120, n=3)
    monitor.write("reg.csv", [(*row[:4], row[4] if row[1].month == 1 else "") for row in rows])
    monitor.run("2025-05-01")
    (alert,) = monitor.export("alerts", kind="data")
    assert (alert["metric"], alert["attribute"]) == ("overdue", "outcomes")


@pytest.mark.parametrize(("n", "expected"), [(12, []), (4, ["volume"])])
def test_volume_alerts_on_a_fall_but_not_on_a_season(monitor, n, expected):
    monitor.write(
        "reg.csv", daily("2024-09-01", [0] * 122, n=20) + daily("2025-01-01", [0] * 31, n=n)
    )
    monitor.run()
    assert faults(monitor) == expected


def test_rise_in_unscored_people_alerts_before_the_period_ends(monitor):
    rows = daily("2024-10-01", [0] * 96, n=30)
    broken = [
        (*r[:3], "", r[4]) if r[1].year == 2025 and i % 3 == 0 else r for i, r in enumerate(rows)
    ]
    monitor.write("reg.csv", broken)
    monitor.run("2025-01-04")
    monitor.run("2025-01-05")
    (alert,) = monitor.export("alerts", kind="data")
    assert (alert["metric"], alert["opened"]) == ("unscored", "2025-01-04")


def test_rise_in_rejects_alerts_until_a_clean_file_comes(monitor):
    for day, bad, expected in ((10, 2, []), (11, 40, ["rejects"]), (12, 3, [])):
        rows = cohort(f"2025-01-{day}", "male", 200, 50, "no")
        monitor.write(f"reg{day}.csv", [("", *row[1:]) for row in rows[:bad]] + rows[bad:])
        monitor.run(f"2025-01-{day + 1}")
        assert faults(monitor, state="open") == expected


def test_unexpected_failure_is_an_alert_that_quotes_no_row(monitor, monkeypatch):
    def fail(*_):
        raise ValueError("could not convert 'Secret-diagnosis'")

    monitor.write("reg.csv", cohort("2025-01-31", "male", 12, 3, "no"))
    monkeypatch.delenv("FAIRWATCH_DEBUG", raising=False)
    monkeypatch.setattr(Explainer, "overview", fail)
    said = monitor.run(status=1)
    (alert,) = monitor.export("alerts", metric="failed_run", state="open")
    assert "ValueError" in said
    assert "Secret" not in said + monitor.text(alert["page"][8:]) + str(monitor.export("runs"))
    assert "The data needs attention" in monitor.text()
    assert "overdue" in monitor.call("status", status=1).output
    monkeypatch.undo()
    monitor.run()
    assert faults(monitor, state="open") == []


def test_empty_inbox_never_looks_healthy(monitor):
    monitor.run()
    assert faults(monitor, state="open") == ["overdue"]
    assert "The data needs attention" in monitor.text()


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda i, outcome: "" if i % 19 else outcome, "outcomes_missing"),
        (lambda i, outcome: 0, "outcome_rate"),
    ],
)
def test_outcomes_that_thin_out_or_turn_alike_alert_once_late_ones_are_in(monitor, spoil, expected):
    rows = daily("2025-01-01", [0] * 181, n=10)
    spoilt = [(*r[:4], spoil(i, r[4]) if r[1].month > 3 else r[4]) for i, r in enumerate(rows)]
    monitor.write("reg.csv", spoilt)
    monitor.run("2025-05-20")
    assert faults(monitor) == []
    monitor.run("2025-07-01")
    assert faults(monitor, state="open") == [expected]


def test_group_that_vanishes_is_an_alert_and_is_named_as_unjudged(monitor):
    rows = daily("2024-09-01", [0] * 153, n=10)
    rows = [(*r[:2], "", *r[3:]) if r[1].year == 2025 and r[2] == "female" else r for r in rows]
    monitor.write("reg.csv", rows)
    monitor.run()
    (alert,) = monitor.export("alerts", kind="data")
    assert (alert["metric"], alert["group"]) == ("volume", "female")
    assert "cannot be judged for “female”: an alert about the data is open" in monitor.text()


def test_a_look_back_does_not_backdate_a_fault_of_the_present(monitor):
    monitor.write("reg.csv", [("a",)], ("id",))
    for as_of in ("2025-02-01", "2024-06-01", "2025-02-02"):
        monitor.run(as_of, status=1)
    opened = {alert["metric"]: alert["opened"] for alert in monitor.export("alerts")}
    assert opened == {"overdue": "2025-02-01", "refused": "2025-02-01"}
    assert [event["event"] for event in monitor.export("events")] == ["breach", "breach"]
