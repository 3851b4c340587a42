"""A count is no yes or no, and a steady share of rejects is a fault."""

import pytest

from tests.monitor import BASIC, cohort

WEEKS = ["0", "1", "2", "26", "26,5", "40", "999", "n/a", ""]


def with_outcomes(cells, day="2025-01-15", times=10):
    rows = cohort(day, "male", times * len(cells), 30)
    return [(*row[:4], cell) for row, cell in zip(rows, cells * times, strict=True)]


def test_a_count_is_refused_by_check_and_by_a_run(monitor):
    monitor.write("reg.csv", with_outcomes(["0"] * 15 + ["1"] * 4 + ["2"]))
    for said in (monitor.call("check", status=1).output, monitor.run(status=1)):
        assert "it is no yes or no. With above = 0" in said
    assert not monitor.export("loads")


@pytest.mark.parametrize("is_apart", [False, True])
def test_above_turns_a_number_into_yes_or_no(monitor, is_apart):
    outcomes = BASIC["outcomes"] | {"above": 26} | ({"path": "inbox/out*"} if is_apart else {})
    monitor.configure(outcomes=outcomes, values={"outcome": {"(missing)": [999]}})
    for name in ("reg.csv", "out.csv"):
        monitor.write(name, with_outcomes(WEEKS))
    monitor.run()
    rate = monitor.row("metrics", metric="base_rate", group="all")
    assert (float(rate["value"]), rate["n"]) == (pytest.approx(2 / 6), "60")
    assert not monitor.export("rejects")
    monitor.configure(outcomes=outcomes | {"above": 0})
    assert "outcomes.above: 26.0 to 0.0, from 15 Jan 2025. That restates" in monitor.run()
    rate = monitor.row("metrics", metric="base_rate", group="all")
    assert float(rate["value"]) == pytest.approx(5 / 6)


def test_codes_and_words_for_unknown_are_no_count_and_no_fault(monitor):
    monitor.configure(values={"outcome": {"(missing)": [3, "too early"]}})
    cells = ["0", "1", "1", "1", "3", "too early", "Pending", "NA", "0", "0", "NA", "99"]
    monitor.write("reg.csv", with_outcomes(cells))
    monitor.call("check")
    monitor.run("2025-01-16")
    assert monitor.row("metrics", metric="base_rate", group="all")["value"] == "0.5"
    assert {row["reason"][:4] for row in monitor.export("rejects")} == {'"99"'}


@pytest.mark.parametrize("times", [1, 10])
def test_a_steady_share_of_rejects_keeps_an_alert_open(monitor, times):
    for day in range(10, 22):
        cells = ["yes", "hired", "hired", "no"]
        monitor.write(f"reg{day}.csv", with_outcomes(cells, f"2025-01-{day}", times))
    monitor.run("2025-01-22")
    (alert,) = monitor.export("alerts", metric="rejects", state="open")
    assert alert["headline"].startswith("50% of the ")
    if times > 1:
        assert "50% of its rows have a reject" in monitor.call("check", status=1).output
    monitor.write("reg22.csv", with_outcomes(["yes", "no"], "2025-01-22", 30))
    monitor.run("2025-01-23")
    assert not monitor.export("alerts", metric="rejects", state="open")
