import random
from datetime import date, timedelta

import pytest
from dateutil.relativedelta import relativedelta

from tests.monitor import BASIC

PEOPLE = ("id", "day", "gender", "score", "who")
SPELLS = ("who", "from", "to", "type")


@pytest.fixture
def monitor(monitor):
    monitor.configure(
        registrations=BASIC["registrations"] | {"person": "who"},
        outcomes={"horizon": "7 months"},
        spells={"path": "inbox/spells*", "person": "who", "start": "from", "end": "to"}
        | {"kind": "type", "exclude": ["subsidised"]},
    )
    return monitor


def outcome(monitor, spells, reach="2024-09-01"):
    monitor.write("reg.csv", [("r", "2024-01-01", "male", 0.9, "p")], PEOPLE)
    rows = [("p", *spell) for spell in spells] + [("someone else", reach, "", "job")]
    monitor.write("spells.csv", rows, SPELLS)
    monitor.run("2024-10-01")
    row = monitor.row("counts", group="all")
    return {("1", "0"): "yes", ("0", "1"): "no", ("0", "0"): "unknown"}[row["tp"], row["fp"]]


@pytest.mark.parametrize(
    ("spells", "reach", "expected"),
    [
        ([("2024-02-01", "2024-04-30", "job")], "2024-09-01", "yes"),  # 29 + 31 + 30 days
        ([("2024-02-01", "2024-04-29", "job")], "2024-09-01", "no"),
        (
            [("2024-02-01", "2024-03-31", "job"), ("2024-03-01", "2024-04-29", "job")],
            "2024-09-01",
            "no",
        ),
        ([("2024-02-01", "2024-12-31", "Subsidised")], "2024-09-01", "no"),
        ([("2024-05-03", "", "job")], "2024-09-01", "yes"),
        ([("2024-05-04", "", "job")], "2024-09-01", "no"),
        ([("2024-05-03", "", "job")], "2024-07-30", "unknown"),
        ([], "2024-07-31", "no"),
        ([], "2024-07-30", "unknown"),
    ],
)
def test_ninety_days_within_seven_months(monitor, spells, reach, expected):
    assert outcome(monitor, spells, reach) == expected


def test_an_open_spell_that_is_later_closed_is_corrected(monitor):
    assert outcome(monitor, [("2024-02-01", "", "job")]) == "yes"
    assert outcome(monitor, [("2024-02-01", "2024-02-10", "job")]) == "no"


def test_no_spell_becomes_no_when_the_feed_moves_on(monitor):
    assert outcome(monitor, [], reach="2024-07-01") == "unknown"
    assert outcome(monitor, [], reach="2024-08-01") == "no"


@pytest.mark.parametrize(("months", "needed"), [(7, 90), (24, 180)])
def test_agrees_with_counting_days_one_by_one(monitor, months, needed):
    rng, start = random.Random(months), date(2020, 1, 1)
    people = [(i, start + timedelta(rng.randrange(700)), "male", 0.9, i % 80) for i in range(200)]
    spells = {}
    for _ in range(400):
        first = start + timedelta(rng.randrange(-100, 1500))
        spells[rng.randrange(80), first] = first + timedelta(rng.randrange(130))
    monitor.configure(outcomes={"horizon": f"{months} months", "days_employed": needed})
    monitor.write("reg.csv", people, PEOPLE)
    rows = [(*key, last, "job") for key, last in spells.items()]
    monitor.write("spells.csv", [*rows, ("x", "2024-12-31", "", "job")], SPELLS)
    monitor.run("2025-01-01")

    def worked(day, person):
        window = range(day.toordinal(), (day + relativedelta(months=months)).toordinal())
        spans = [(a.toordinal(), b.toordinal()) for (p, a), b in spells.items() if p == person]
        return sum(any(a <= n <= b for a, b in spans) for n in window)

    expected = sum(worked(day, person) >= needed for _, day, _, _, person in people)
    row = monitor.row("counts", group="all")
    assert 20 < expected < 180
    assert (int(row["tp"]), int(row["fp"])) == (expected, 200 - expected)


def test_a_spell_is_closed_whatever_the_letter_case_of_its_kind(monitor):
    assert outcome(monitor, [("2024-02-01", "", "Job")]) == "yes"
    assert outcome(monitor, [("2024-02-01", "2024-02-10", "job")]) == "no"


def test_spells_that_match_nobody_give_no_outcomes_and_an_alert(monitor):
    monitor.write("reg.csv", [(i, "2024-01-01", "male", 0.9, f"{i:05}") for i in range(30)], PEOPLE)
    monitor.write("spells.csv", [(i, "2024-12-30", "", "job") for i in range(30)], SPELLS)
    monitor.run("2025-01-01")
    assert monitor.row("counts", group="all")["outcome_missing"] == "30"
    assert monitor.export("alerts", metric="outcomes_missing", state="open")


def jobs(first, last):
    """Two strangers start a job on each day."""
    start = date.fromisoformat(first)
    days = (start + timedelta(n) for n in range((date.fromisoformat(last) - start).days + 1))
    return [(f"{n}-{day}", day, "", "job") for day in days for n in range(2)]


def known(monitor, status=0):
    """The months whose people have an outcome, with how many."""
    monitor.run("2025-06-01", status=status)
    rows = monitor.export("counts", model="m", group="all")
    found = {r["period"][:7]: sum(int(r[cell]) for cell in ("tp", "fp")) for r in rows}
    return {month: people for month, people in found.items() if people and month != "all"}


@pytest.fixture
def three_cohorts(monitor):
    days = ("2024-01-10", "2024-05-10", "2024-09-10")
    rows = [(f"{day}-{i}", day, "male", 0.9, f"p{day}-{i}") for day in days for i in range(20)]
    monitor.write("reg.csv", rows, PEOPLE)
    monitor.write("spells-theirs.csv", [("p2024-05-10-0", "2024-06-01", "", "job")], SPELLS)
    return monitor


def test_a_stray_spell_at_either_end_covers_no_window(three_cohorts):
    strays = [("early", "2023-12-01", "", "job"), ("late", "2025-05-20", "", "job")]
    three_cohorts.write("spells.csv", jobs("2024-05-01", "2024-12-31") + strays, SPELLS)
    assert known(three_cohorts) == {"2024-05": 20}
    assert "windows from 1 May 2024 up to 31 Dec 2024" in three_cohorts.call("check").output
    spells = three_cohorts.config["spells"] | {"covers_from": date(2024, 1, 1)}
    three_cohorts.configure(spells=spells)
    assert known(three_cohorts) == {"2024-01": 20, "2024-05": 20}


def test_while_a_file_is_refused_the_coverage_stands_still(three_cohorts):
    three_cohorts.write("spells1.csv", jobs("2024-01-01", "2024-08-31"), SPELLS)
    assert known(three_cohorts) == {"2024-01": 20}
    three_cohorts.write("spells2.csv", jobs("2024-09-01", "2024-10-31"), ("x", *SPELLS[1:]))
    three_cohorts.write("spells3.csv", jobs("2024-11-01", "2024-12-31"), SPELLS)
    assert known(three_cohorts, status=1) == known(three_cohorts, status=1) == {"2024-01": 20}
    three_cohorts.write("spells2.csv", jobs("2024-09-01", "2024-10-31"), SPELLS)
    assert known(three_cohorts) == {"2024-01": 20, "2024-05": 20}


def test_a_rejected_spell_leaves_its_person_unknown_until_it_is_mended(three_cohorts):
    three_cohorts.write("spells1.csv", jobs("2024-01-01", "2024-08-31"), SPELLS)
    assert known(three_cohorts) == {"2024-01": 20}
    for end, people in (("soon", 19), ("2024-02-02", 20)):
        three_cohorts.write("spells2.csv", [("p2024-01-10-3", "2024-02-01", end, "job")], SPELLS)
        assert known(three_cohorts) == {"2024-01": people}


def test_a_month_without_spells_in_a_steady_feed_is_a_hole(three_cohorts):
    rows = jobs("2024-01-01", "2024-02-29") + jobs("2024-04-01", "2025-05-01")
    three_cohorts.write("spells.csv", rows, SPELLS)
    assert known(three_cohorts) == {"2024-05": 20, "2024-09": 20}


def test_jobs_agreed_for_later_do_not_extend_a_stalled_feed(three_cohorts):
    agreed = [(f"a{n}", "2025-05-01", "", "job") for n in range(60)]
    three_cohorts.write("spells.csv", jobs("2024-01-01", "2024-08-31") + agreed, SPELLS)
    three_cohorts.run("2024-09-01")
    assert known(three_cohorts) == {"2024-01": 20}


def test_spells_that_may_be_anyones_or_are_misspelt_make_nobody_a_no(three_cohorts):
    rows = [*jobs("2024-01-01", "2024-08-31"), ("P2024-01-10-7", "2024-02-01", "", "job")]
    three_cohorts.write("spells.csv", rows, SPELLS)
    assert known(three_cohorts) == {"2024-01": 19}
    nameless = [("", *row[1:]) for row in jobs("2024-03-01", "2024-03-10")]
    three_cohorts.write("spells2.csv", nameless + jobs("2024-03-05", "2024-03-09"), SPELLS)
    assert known(three_cohorts) == {}


def test_an_extract_of_current_spells_drops_none_that_ended_before(three_cohorts):
    three_cohorts.configure(spells=three_cohorts.config["spells"] | {"mode": "snapshot"})
    ended = ("p2024-01-10-0", "2024-02-01", "2024-06-30", "job")
    for more in ([ended], [("x", "2024-08-01", "2024-08-20", "job")]):
        three_cohorts.write("spells.csv", more + jobs("2024-01-01", "2024-08-31"), SPELLS)
        known(three_cohorts)
    assert three_cohorts.row("counts", group="all")["tp"] == "1"
