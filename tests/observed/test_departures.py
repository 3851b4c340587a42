"""Issued decisions against the rule, and the days for which there are none."""

from datetime import date, timedelta

import numpy as np
import pytest

from fairwatch.config.schema import Decisions
from fairwatch.models.observed import days_without
from tests.observed.people import ISSUED, applicants, deliver
from tests.policy.cases import page_of

BY_OFFICE = [{"metric": "spd", "within": 0.1, "by": "office"}]


def test_one_small_office_is_named_with_its_days_and_a_few_strays_are_not(monitor):
    people, rng = applicants(days=120, women=50), np.random.default_rng(0)
    people["office"] = "office " + (people["rank"] % 25).astype(str)
    ignores = (people.office == "office 7") & people.day.between("2025-02-01", "2025-02-14")
    people.loc[ignores & (people.score == 0.6), "chosen"] = 0
    people["chosen"] ^= (rng.random(len(people)) < 0.001) & (people.office != "office 7")
    monitor.configure(models={"m": ISSUED}, limits=BY_OFFICE)
    deliver(monitor, people)
    monitor.run("2025-05-01")
    (alert,) = monitor.export("alerts", metric="departures")
    assert alert["headline"].startswith("In office “office 7”, the issued decisions do not follow")
    assert alert["opened"] == "2025-02-04"  # Two a day, and it takes seven.
    # For its four women a day, 15 of evidence go at 4 * 0.028 + 15 / 90 a day: in 54 days.
    assert alert["resolved"] == "2025-04-09"
    page = page_of(monitor, alert)
    assert "Registrations from 1 Feb 2025 to 14 Feb 2025" in page
    assert "It was found in office office 7 (" in page
    assert "No group is clearly more affected" in page


@pytest.mark.parametrize("applies_it", [True, False])
def test_a_system_may_draw_its_own_lot_but_not_with_other_chances(monitor, applies_it):
    people = applicants(days=90).assign(old=lambda frame: frame.chosen)
    base = {"kind": "column", "column": "old", "positive": ["1"], "issued": "chosen", "live": True}
    change = {"from": date(2025, 2, 1), "use": "fix"}
    fix = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 31)}
    monitor.configure(models={"m": base | {"changes": [change]}, "fix": fix}, outcomes=None)
    deliver(monitor, people[people.day < "2025-02"])
    monitor.run("2025-02-01")
    chance = np.zeros(len(people))
    for line in monitor.export("rules", model="fix"):
        is_theirs = (people.gender == "female") == (line["is:gender"] == "female")
        applies = is_theirs & (people.old > float(line["threshold"] or "-inf"))
        chance = np.maximum(chance, applies * float(line["chance"]))
    assert ((chance > 0) & (chance < 1)).mean() > 0.5
    if applies_it:
        people["chosen"] = (np.random.default_rng(1).random(len(people)) < chance) * 1
    deliver(monitor, people[people.day >= "2025-02"], name="reg2.csv")
    monitor.run("2025-04-01")
    found = monitor.export("alerts", metric="departures")
    assert len(found) == (not applies_it)
    assert applies_it or "not selected with the rule's chances" in page_of(monitor, found[0])


def day(number):
    return date(2025, 1, 1) + timedelta(days=number)


@pytest.mark.parametrize(
    ("known", "gaps"),
    [
        ([0, 0, 0], [(date.min, date.max)]),
        ([80, 70, 80], []),
        ([0, 2, 0, 80, 80], [(date.min, day(2))]),  # Two corrected rows do not speak for a day.
        ([80, 0, 80], []),
        ([80, 0, 0, 80], [(day(1), day(2))]),
        ([80, 80, 0], [(day(2), date.max)]),
        ([8, 7, 9], []),  # A later stage, which few reach.
    ],
)
def test_days_count_as_undelivered_only_if_they_are_far_emptier_than_usual(known, gaps):
    filled = [(day(at), 80, people) for at, people in enumerate(known)]
    assert days_without(Decisions("chosen"), filled) == gaps


def test_an_empty_or_unknown_word_is_no_decision_unless_it_is_listed(monitor):
    people = applicants(days=10)
    people["chosen"] = np.select([people["rank"] < 30, people["rank"] < 90], ["A", "b"], "")
    people.loc[people["rank"] == 89, "chosen"] = "pending"
    deliver(monitor, people)
    for negative, expected in ((["B"], [1780, 220, 600]), (["B", "(missing)"], [1980, 20, 600])):
        issued = {"column": "chosen", "positive": ["a"], "negative": negative}
        monitor.configure(models={"m": ISSUED | {"issued": issued}})
        monitor.run("2025-01-11")
        row = monitor.row("counts", group="all")
        assert [int(row[key]) for key in ("n", "unscored", "selected")] == expected


def test_those_put_in_and_those_taken_out_are_counted_apart(monitor):
    people = applicants(days=2, women=50)
    people.loc[people["rank"] < 5, "chosen"] = 0  # 5 of each gender on each of two days.
    people.loc[people["rank"] >= 90, "chosen"] = 1  # And 10.
    monitor.configure(models={"m": ISSUED}, outcomes=None)
    deliver(monitor, people)
    monitor.run("2025-01-03")
    (alert,) = monitor.export("alerts", metric="departures")
    page = page_of(monitor, alert)
    assert "says no: about 40. Not selected although it says yes: about 20." in page


def test_a_lot_that_nobody_wins_is_found(monitor):
    people = applicants(days=14).assign(old=lambda frame: frame.chosen)
    people.loc[people.day > "2025-01-10", "chosen"] = 0
    base = {"kind": "column", "column": "old", "positive": ["1"], "issued": "chosen", "live": True}
    base["changes"] = [{"from": date(2025, 1, 11), "use": "fix"}]
    fix = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 10)}
    monitor.configure(models={"m": base, "fix": fix}, outcomes=None)
    deliver(monitor, people)
    monitor.run("2025-01-15")
    (alert,) = monitor.export("alerts", metric="departures")
    assert "Against fairwatch's own lot, 0 were put in" in page_of(monitor, alert)


def test_where_an_empty_cell_is_a_decision_only_days_before_the_first_word_are_undelivered():
    filled = [(day(at), 80, known) for at, known in enumerate([0, 40, 0, 0, 40, 0])]
    source = Decisions("chosen", positive=("yes",), negative=("(missing)",))
    assert days_without(source, filled) == [(date.min, day(0))]
