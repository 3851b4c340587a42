"""Timelines of watches and breaches, through the commands."""

from datetime import date, timedelta

import pytest

from tests.monitor import BASIC, cohort, daily

DATES = ("opened", "breached", "resolved")


def months(*selected):
    """100 women and 100 men on each 15th of 2025. Of every 20 men, 5 are selected."""
    return [
        row
        for month, women in enumerate(selected, 1)
        if women is not None
        for gender, k in (("female", women), ("male", 5))
        for row in cohort(date(2025, month, 15), gender, 100, 5 * k, "no")
    ]


def episodes(monitor, **where):
    alerts = monitor.export("alerts", kind="fairness", **where)
    return sorted(tuple(alert[name] for name in DATES) for alert in alerts)


def test_consecutive_periods_outside_make_one_watch_that_a_gap_does_not_end(monitor):
    monitor.write("reg.csv", months(5, 8, 8, None, 8, 5, 8))
    monitor.run("2025-08-01")
    assert episodes(monitor) == [("2025-02-28", "", "2025-06-30"), ("2025-07-31", "", "")]
    page = monitor.export("alerts", kind="fairness", state="open")[0]["page"]
    text = monitor.text(page.removeprefix("reports/"))
    assert "m selected gender “female” 16 points more often than “male”" in text
    assert "Since 1 Jul 2025" in text


def test_value_exactly_on_the_limit_and_an_unfinished_period_open_nothing(monitor):
    monitor.write("reg.csv", months(7, 9))
    monitor.run("2025-02-28")
    assert episodes(monitor) == []
    monitor.run("2025-03-01")
    assert episodes(monitor) == [("2025-02-28", "", "")]


def test_breach_comes_within_days_resolves_and_gates_the_run(monitor):
    monitor.write("reg.csv", daily("2025-01-01", [0.05] * 40 + [0.35] * 30 + [0] * 40))
    monitor.run("2025-02-09", "--fail-on", "breach")
    monitor.run("2025-02-17", "--fail-on", "breach", status=3)
    monitor.run("2025-04-21", "--fail-on", "breach")
    ((opened, breached, resolved),) = episodes(monitor)
    assert "2025-02-10" <= opened == breached <= "2025-02-15"
    assert "2025-03-12" <= resolved <= "2025-04-02"


def test_error_metric_is_dated_when_outcomes_are_due(monitor):
    monitor.configure(
        outcomes={"column": "outcome", "horizon": "7 months"},
        limits=[{"metric": "eod_fpr", "within": 0.1}],
    )
    monitor.write("reg.csv", months(9))
    monitor.run("2025-08-30")
    assert episodes(monitor) == []
    monitor.run("2025-08-31")
    assert episodes(monitor) == [("2025-08-31", "", "")]


@pytest.mark.long
def test_one_run_over_a_year_finds_what_nightly_runs_find(another):
    settings = {
        "outcomes": {"column": "outcome", "horizon": "1 month"},
        "limits": [{"metric": m, "within": 0.1} for m in ("spd", "eod_fpr", "aod")]
        + [{"metric": "di", "min": 0.8, "max": 1.25}],
    }
    gaps = [0.05] * 80 + [0.13] * 60 + [0.3] * 25 + [0] * 90 + [-0.25] * 40 + [0.02] * 70
    rows = daily("2025-01-01", gaps, n=40)
    rows += [(f"x{id}", day, "diverse", *rest) for id, day, _, *rest in rows[16_000::9]]
    nightly, at_once, delivered = another(**settings), another(**settings), date(2025, 1, 1)
    for night in [*range(9, 365, 11), 365]:
        as_of = date(2025, 1, 1) + timedelta(days=night)
        nightly.write(f"reg{night:03}.csv", [row for row in rows if delivered <= row[1] < as_of])
        nightly.run(delivered := as_of)
    at_once.write("reg.csv", rows)
    at_once.run(delivered)
    ours, theirs = (
        [[a[key] for key in ("id", "level", "closed", *DATES)] for a in alerts]
        for alerts in (
            workspace.export("alerts", kind="fairness") for workspace in (nightly, at_once)
        )
    )
    assert ours == theirs
    assert {level for _, level, *_ in ours} == {"watch", "breach"}
    assert at_once.export("alerts", estimated="1", level="watch")
    assert not at_once.export("alerts", estimated="1", level="breach")
    assert not [e for e in nightly.export("events", event="revised") if "fairness" in e["alert"]]


def test_new_group_never_moves_a_past_breach(monitor):
    monitor.write("reg.csv", daily("2025-01-01", [0.15] * 90))
    monitor.run("2025-04-01")
    before = episodes(monitor, level="breach")
    late = [row for i in range(30) for row in cohort("2025-04-01", f"g{i}", 10, 3)]
    monitor.write("reg2.csv", late)
    monitor.run("2025-04-02")
    assert len(before) == 1
    assert episodes(monitor, level="breach") == before


def test_corrected_data_closes_an_alert_without_erasing_it(monitor):
    monitor.write("reg1.csv", months(15))
    monitor.run()
    (alert,) = monitor.export("alerts", kind="fairness")
    monitor.call("alerts", "ack", alert["id"], "--note", "<b>Looking</b>", "--by", "the auditor")
    assert "acknowledged by the auditor. “<b>Looking</b>”" in monitor.text(alert["page"][8:])
    monitor.write("reg2.csv", months(5))
    monitor.run()
    (closed,) = monitor.export("alerts", kind="fairness")
    assert (closed["id"], closed["state"]) == (alert["id"], "resolved")
    assert "removed its grounds" in closed["closed"]
    monitor.call("withdraw", "inbox/reg2.csv")
    monitor.run()
    events = [event["event"] for event in monitor.export("events", alert=alert["id"])]
    assert events == ["breach", "acknowledged", "closed", "reopened"]


def test_late_data_keeps_the_id_and_the_acknowledgement(monitor):
    monitor.write("reg1.csv", months(5, 8))
    monitor.run("2025-03-01")
    (alert,) = monitor.export("alerts", kind="fairness")
    monitor.call("alerts", "ack", alert["id"])
    monitor.write("reg2.csv", months(8))
    monitor.run("2025-03-01")
    assert episodes(monitor) == [("2025-01-31", "", "")]
    assert f"{alert['id']}, opened 2025-01-31, acknowledged" in monitor.call("alerts").output


def test_limit_on_a_per_group_metric_is_watch_only(monitor):
    monitor.configure(limits=[{"metric": "selection_rate", "max": 0.5}])
    monitor.write("reg.csv", daily("2025-01-01", [0.35] * 31))
    assert "watch-only" in monitor.call("check").output
    monitor.run()
    found = [(a["group"], a["level"]) for a in monitor.export("alerts", kind="fairness")]
    assert found == [("female", "watch")]


def test_alert_names_the_model_that_would_have_stayed_within_the_limit(monitor):
    models = {name: BASIC["models"]["m"] | {"live": False} for name in ("alike", "blind")}
    models["blind"] |= {"column": "outcome"}
    monitor.configure(models=BASIC["models"] | models)
    monitor.write("reg.csv", daily("2025-01-01", [0.3] * 31))
    monitor.run()
    (alert,) = monitor.export("alerts", kind="fairness")
    answer = monitor.text(alert["page"][8:]).split("Other models")[1].split("What to do")[0]
    assert "The best alternative is “blind”" in answer
    assert "alike" not in answer


def test_watch_that_changes_sides_tells_of_its_latest_side(monitor):
    monitor.write("reg.csv", months(8, 2))
    monitor.run("2025-03-01")
    (alert,) = monitor.export("alerts", kind="fairness")
    assert (alert["opened"], "16 points less" in alert["headline"]) == ("2025-01-31", True)


def test_ratio_without_bound_opens_a_watch_that_gives_the_rates(monitor):
    monitor.configure(limits=[{"metric": "di", "min": 0.8, "max": 1.25}])
    monitor.write(
        "reg.csv", cohort("2025-01-15", "female", 12, 6) + cohort("2025-01-15", "male", 12, 0)
    )
    monitor.run()
    (alert,) = monitor.export("alerts", kind="fairness")
    assert "50% were selected among “female”, and at most 10% among “male”" in monitor.text(
        alert["page"][8:]
    )


def test_tables_mark_values_against_every_limit_on_their_model(monitor):
    monitor.configure(limits=[{"metric": "spd", "max": 0.05}, {"metric": "spd", "min": -0.1}])
    monitor.write("reg.csv", months(1))
    monitor.run()
    assert "outside the limit" in monitor.text("record.html")


def test_model_that_selects_nobody_gets_no_green_verdict(monitor):
    monitor.write("reg.csv", [(*row[:3], 0, row[4]) for row in daily("2025-01-01", [0] * 31, n=5)])
    monitor.run()
    assert "the model lately selected nobody or everybody" in monitor.text()
    assert "No limit is crossed" not in monitor.text()


def test_looking_back_closes_later_alerts_with_that_reason(monitor):
    monitor.write("reg.csv", months(5, 8))
    for as_of in ("2025-03-01", "2025-02-01"):
        monitor.run(as_of)
    assert "--as-of looked back" in monitor.export("alerts", kind="fairness")[0]["closed"]


def test_a_resolved_alerts_figures_follow_corrected_data(monitor):
    def deliver(name, women_selected):
        rows = cohort("2025-01-15", "male", 100, 50) + cohort(
            "2025-01-15", "female", 100, women_selected
        )
        rows += cohort("2025-02-15", "male", 100, 50) + cohort("2025-02-15", "female", 100, 50)
        monitor.write(name, rows)
        monitor.run("2025-03-01")
        (alert,) = monitor.export("alerts", kind="fairness", state="resolved")
        return alert["id"], monitor.text(alert["page"].removeprefix("reports/"))

    (id, page), (same_id, corrected) = deliver("reg1.csv", 34), deliver("reg2.csv", 32)
    assert id == same_id
    assert "16 points less often" in page
    assert "18 points less often" in corrected
