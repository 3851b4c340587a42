"""Nothing irreversible by accident: the grace period, and clocks that are wrong."""

import pytest

from tests.monitor import BASIC, cohort, daily

OLD, NEW = cohort("2023-01-15", "male", 30, 9, "yes"), daily("2024-12-01", [0] * 62, n=5)


@pytest.fixture
def expiring(monitor):
    monitor.configure(retention="1 year")
    monitor.write("reg1.csv", OLD)
    monitor.write("reg2.csv", NEW)
    return monitor


def kept(monitor):
    return len(monitor.export("scores"))


def test_run_and_status_say_what_will_go_and_it_goes_on_that_day(expiring):
    notice = (
        "On 15 Feb 2025, a retention of 1 year drops the rows of about 30 registrations from before"
    )
    for as_of in ("2025-02-01", "2025-02-14"):
        assert notice in expiring.run(as_of)
        assert notice in expiring.call("status").output
        assert kept(expiring) == 650
    assert "Retention dropped the rows of about 30 registrations" in expiring.run("2025-02-15")
    assert (kept(expiring), expiring.row("counts", group="all")["n"]) == (620, "650")
    assert "cannot be withdrawn" in expiring.call("withdraw", "inbox/reg1.csv", status=2).output


def test_notice_comes_early_enough_for_rows_to_go_on_time(monitor):
    monitor.configure(retention="2 months")
    monitor.write("reg.csv", NEW)
    assert "retention" not in monitor.run("2025-02-13")
    assert "On 28 Feb 2025" in monitor.run("2025-02-14")
    monitor.run("2025-02-28")
    assert kept(monitor) == 310


@pytest.mark.parametrize("change", ["shorter span", "more rows"])
def test_what_was_not_announced_gets_its_own_notice(expiring, change):
    expiring.run("2025-02-01")
    if change == "shorter span":
        expiring.configure(retention="1 month")
    else:
        expiring.write("reg3.csv", cohort("2015-01-01", "male", 50, 1))
    assert "On 1 Mar 2025" in expiring.run("2025-02-15")
    assert kept(expiring) >= 650


def test_corrected_span_calls_the_notice_off(expiring):
    expiring.run("2025-02-01")
    expiring.configure(retention="5 years")
    assert "retention of" not in expiring.run("2025-03-01")
    assert kept(expiring) == 650


def test_refused_file_holds_retention_up_and_that_is_said(expiring):
    (expiring.folder / "inbox/reg-README").write_text("Ask the data team.")
    for as_of in ("2025-02-01", "2025-02-20"):
        said = expiring.run(as_of, status=1)
    for text in (said, expiring.call("status", status=1).output):
        assert "Nothing is dropped while a source is refused: inbox/reg-README." in text
    assert kept(expiring) == 650


def test_clock_that_stays_ten_years_fast_drops_nothing_early(monitor, clock):
    monitor.configure(retention="5 years")
    monitor.write("reg.csv", [*NEW, ("stray", "2035-01-01", "male", 1, "")])
    for day in ("2025-02-01", "2035-02-02", "2035-02-20", "2035-06-01"):
        clock(day)
        said = monitor.call("run", "--direct").output
    assert "The date has jumped to 1 Jun 2035" in said
    assert kept(monitor) == 621
    assert "620 registrations" in monitor.call("forget", "--expired").output
    assert kept(monitor) == 1


def test_feed_that_has_ended_still_expires(monitor, clock):
    monitor.configure(retention="3 years")
    monitor.write("reg.csv", NEW)
    for day in ("2025-02-01", "2026-01-01", "2027-01-01", "2028-01-01", "2028-02-01", "2028-02-15"):
        clock(day)
        monitor.call("run", "--direct")
    assert kept(monitor) == 0


def test_spelling_that_is_mapped_after_retention_joins_its_group(expiring):
    rows = cohort("2023-01-15", "W", 20, 5) + cohort("2023-01-15", "female", 10, 5)
    expiring.write("reg3.csv", rows)
    expiring.configure(features={"gender": "category"})
    expiring.run()
    expiring.call("forget", "--expired")
    expiring.configure(values={"gender": {"female": ["w"]}})
    expiring.run()
    rows = expiring.export("counts", period="2023-01-01", attribute="gender")
    assert [(row["group"], row["n"], row["selected"]) for row in rows] == [
        ("female", "30", "10"),
        ("male", "30", "9"),
    ]
    assert "w (" not in expiring.text("datasheet.html").lower()


def test_bands_cannot_change_once_rows_are_gone(expiring):
    def configure(edge):
        expiring.configure(
            groups=BASIC["groups"] | {"score": {"bands": [edge], "reference": f"under {edge}"}},
            limits=None,
        )

    configure(0.5)
    expiring.run()
    expiring.call("forget", "--expired")
    configure(0.7)
    assert "cannot divide people in another way" in expiring.run(status=2)


def test_clock_that_is_set_back_changes_nothing_and_resolves_nothing(monitor, clock, web):
    monitor.configure(notify=[{"url": web.url}])
    monitor.write("reg.csv", daily("2025-01-01", [0] * 30 + [0.4] * 29))
    clock("2025-03-01")
    monitor.call("run", "--direct")
    before = monitor.export("alerts", kind="fairness")
    clock("2025-01-20")
    assert "The clock says 20 Jan 2025" in monitor.call("run", "--direct", status=1).output
    assert monitor.export("alerts", kind="fairness") == before
    monitor.run("2025-01-25")
    sent = [(alert["metric"], alert["change"]) for post in web.posts for alert in post["alerts"]]
    assert sent == [("spd", "breach"), ("failed_run", "breach")]


def test_alerts_of_a_fast_clock_are_closed_and_reminders_go_on(monitor, clock, web):
    monitor.configure(notify=[{"url": web.url}])
    monitor.write("reg.csv", daily("2025-01-01", [0.4] * 31))
    for day in ("2025-02-01", "2035-02-02", "2025-02-03"):
        clock(day)
        monitor.call("run", "--direct")
    last = {alert["metric"]: alert["change"] for alert in web.posts[-1]["alerts"]}
    assert last == {"spd": "reminder", "overdue": "closed"}


def test_overdue_feed_that_is_only_given_more_time_is_closed(monitor, web):
    monitor.configure(notify=[{"url": web.url}])
    monitor.write("reg.csv", NEW)
    monitor.run("2025-03-01")
    monitor.configure(registrations=BASIC["registrations"] | {"expect_every": "1 year"})
    monitor.run("2025-03-02")
    assert [post["alerts"][0]["change"] for post in web.posts] == ["breach", "closed"]


def test_decisions_whose_rows_are_gone_cannot_be_restated(expiring):
    expiring.run()
    expiring.call("forget", "--expired")
    expiring.configure(models={"m": BASIC["models"]["m"] | {"threshold": 0.95}})
    said = expiring.call("restate", "--reason", "Mistyped", status=2).output
    assert "with from = 2024-02-01 at the earliest" in said
