"""Audit records: exactly the dates asked for, what was in force then, and never overwritten."""

from datetime import date
from pathlib import Path

from tests.monitor import BASIC
from tests.policy.cases import APRIL, WIDE, changed, in_breach, people


def record(monitor, first, last):
    path = Path(monitor.call("record", "--from", first, "--until", last).output.split()[-1])
    return path, monitor.text(path)


def test_record_covers_exactly_its_dates_and_states_what_was_in_force(monitor):
    in_breach(monitor)
    spd = BASIC["limits"][0]
    monitor.configure(
        models=changed({"from": APRIL, "threshold": 0.8, "reason": "Board decision"}),
        limits=[
            spd | {"until": date(2025, 4, 4)},
            spd | {"within": 0.05, "from": date(2025, 4, 5)},
        ],
    )
    monitor.write("reg2.csv", people(APRIL, 30), WIDE)
    monitor.run("2025-05-01")
    _, text = record(monitor, "2025-02-10", "2025-03-05")
    assert "Registrations from 10 Feb 2025 to 5 Mar 2025" in text
    assert "female about 2,400 20.0% 18.4% to 21.7% 0.40 " in text  # 24 days, and 20 against 50.
    assert "above 0.5" in text
    assert "above 0.8" not in text
    assert "±5 points" not in text
    _, text = record(monitor, "2025-03-22", "2025-04-10")
    assert (
        "m 22 Mar 2025 to 31 Mar 2025 Kind: column, “score”. Selected if the score is above 0.5."
        in text
    )
    assert (
        "1 Apr 2025 to 10 Apr 2025 Kind: column, “score”. Selected if the score is above 0.8. B"
        in text
    )
    assert "±10 points 22 Mar 2025 to 4 Apr 2025 m gender" in text
    assert "±5 points 5 Apr 2025 to 10 Apr 2025 m gender" in text
    assert "male about 2,000 35.0%" in text
    assert "above 0.5. – m from 1 Apr 2025" in monitor.text("cards/m.html")


def test_new_record_leaves_the_old_one_and_says_what_was_restated(monitor):
    in_breach(monitor)
    span = ("2025-01-01", "2025-03-31")
    first, _ = record(monitor, *span)
    written = first.read_bytes()
    second, text = record(monitor, *span)
    assert (
        "No setting has been restated since it was written. Its counts are still the same." in text
    )
    monitor.configure(models=changed(threshold=0.8))
    monitor.call("restate", "--reason", "Mistyped at set-up")
    monitor.run("2025-04-02")
    third, text = record(monitor, *span)
    assert len({first, second, third}) == 3
    assert first.read_bytes() == written
    assert "Settings have been restated since it was written. Its counts have changed." in text
    assert "models.m.threshold 0.5 0.8 1 Jan 2025 restates days already counted" in text
    assert "Mistyped at set-up" in text
    assert third.name in (monitor.folder / "reports/documents.html").read_text()


def test_new_record_tells_of_corrected_data(monitor):
    in_breach(monitor)
    record(monitor, "2025-01-01", "2025-03-31")
    monitor.write("reg2.csv", people("2025-02-01", 1, women=50), WIDE)
    monitor.run("2025-04-03")
    assert (
        "have changed, through late or corrected data"
        in record(monitor, "2025-01-01", "2025-03-31")[1]
    )


def test_spans_that_cut_a_period_do_not_give_away_a_day_of_a_small_group(monitor):
    rows = people("2025-01-01", 31)
    monitor.write(
        "reg.csv", [row for row in rows if row[2] == "male" or row[0][-2] == "-"][::2], WIDE
    )
    monitor.run()
    assert "female about 160 " in record(monitor, "2025-01-01", "2025-01-31")[1]
    assert "female about 80 " in record(monitor, "2025-01-01", "2025-01-15")[1]


def test_record_across_a_change_of_limit_judges_each_part(monitor):
    spd = BASIC["limits"][0]
    monitor.configure(
        limits=[spd | {"until": date(2025, 1, 31)}, spd | {"within": 0.5, "from": date(2025, 2, 1)}]
    )
    monitor.write("reg.csv", people("2025-01-01", 59), WIDE)
    monitor.run("2025-03-01")
    january, february = record(monitor, "2025-01-01", "2025-02-28")[1].split("Only 1 ")[1:]
    assert ("outside the limit" in january, "outside the limit" in february) == (True, False)
