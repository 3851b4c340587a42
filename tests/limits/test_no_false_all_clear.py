"""Counts that look fine, or bad, for a reason that has nothing to do with the gap."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from fairwatch import ConfigError, Monitor
from fairwatch.limits.scope import scopes_of
from fairwatch.models.loading import load_workspace
from fairwatch.pipeline.opening import as_last_run
from tests.monitor import BASIC, cohort, daily
from tests.reports.reading import Page

SPD = BASIC["limits"][0]
FIRST = date(2025, 1, 1)


def frame(n, women, men):
    rows = cohort("", "female", n, round(women * n)) + cohort("", "male", n, round(men * n))
    return pd.DataFrame([row[2:4] for row in rows], columns=["gender", "score"])


def verdict(monitor, group="female"):
    (row,) = monitor.export("verdicts", group=group)
    return row


def breaches(monitor):
    return monitor.export("alerts", kind="fairness", level="breach")


def test_a_limit_binds_until_its_end_whatever_other_limits_last_longer(monitor, clock):
    lasting = {"metric": "selection_rate", "max": 0.9}
    twin = {"kind": "column", "column": "score", "threshold": 0.5}
    monitor.configure(
        limits=[SPD | {"until": date(2025, 6, 30)}, lasting],
        models=BASIC["models"] | {"twin": twin},
    )
    monitor.write("reg.csv", daily("2025-01-01", [0.4] * 31))
    monitor.run()
    assert [(row["verdict"], row["recommended"]) for row in monitor.export("advice")] == [
        ("watch", "0")
    ]
    for today, answer in (("2025-06-30", "fail"), ("2025-07-01", "pass")):
        clock(today)
        assert Monitor(monitor.folder).gate(frame(2000, 0.7, 0.3)).verdict == answer
    monitor.configure(limits=[SPD | {"until": date(2025, 6, 30)}])
    with pytest.raises(ConfigError, match="that cover m from 2025-07-01 on"):
        Monitor(monitor.folder).gate(frame(2000, 0.7, 0.3))


def test_a_remedy_keeps_a_limit_that_has_an_end(monitor):
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 15)}
    monitor.configure(
        limits=[SPD | {"until": date(2099, 1, 1)}, {"metric": "selection_rate", "max": 0.9}],
        models=BASIC["models"] | {"fix": remedy},
    )
    monitor.write("reg.csv", daily("2025-01-01", [0.4] * 45))
    monitor.run("2025-02-15")
    assert abs(float(monitor.row("metrics", model="fix", metric="spd")["value"])) <= 0.1


@pytest.mark.parametrize(
    ("limit", "women", "men", "instead", "could_cross"),
    [
        (SPD, 0.96, 1.0, "±2 points", {"metric": "spd", "within": 0.02}),
        (SPD, 0.01, 0.07, "±5 points", {"metric": "spd", "within": 0.05}),
        ({"metric": "di", "min": 0.8}, 0.95, 1.0, "at least 0.96", {"metric": "di", "min": 0.96}),
    ],
)
def test_a_limit_that_no_gap_could_cross_is_unknown_and_names_one_that_can(
    monitor, limit, women, men, instead, could_cross
):
    monitor.configure(limits=[limit])
    gate = Monitor(monitor.folder).gate(people := frame(20_000, women, men))
    assert (gate.verdict, gate.people_needed) == ("unknown", None)
    assert f"(a limit of {instead} could be crossed)" in gate.comparisons[0].text
    monitor.write("reg.csv", [(i, "2025-01-31", *row, "") for i, row in enumerate(people.values)])
    monitor.run()
    assert f"a limit of {instead} could be crossed" in verdict(monitor)["note"]
    assert f"a limit of {instead} could be crossed" in monitor.text()
    monitor.configure(limits=[could_cross])
    assert Monitor(monitor.folder).gate(people).verdict == "fail"


def test_a_small_group_can_cross_a_limit_although_nearly_everybody_is_selected(monitor):
    rows = cohort("", "female", 1000, 980) + cohort("", "male", 19_000, 18_620)
    people = pd.DataFrame([row[2:4] for row in rows], columns=["gender", "score"])
    assert Monitor(monitor.folder).gate(people).verdict == "pass"


@pytest.mark.parametrize("n", [10, 300])
@pytest.mark.parametrize("spoil", [lambda luck: 0, lambda luck: 100 * luck**2])
def test_an_outage_opens_a_data_alert_and_resolves_nothing(monitor, n, spoil):
    rng, sound = np.random.default_rng(0), 9000 // n
    rows = daily("2025-01-01", [0.3] * sound + [0] * 2 * sound, n=n)
    out, back = FIRST + timedelta(sound), FIRST + timedelta(2 * sound)
    rows = [(*r[:3], spoil(rng.random()), r[4]) if out <= r[1] < back else r for r in rows]
    monitor.configure(outcomes=None)
    monitor.write("reg.csv", rows)
    monitor.run(back)
    (breach,), (fault,) = breaches(monitor), monitor.export("alerts", kind="data")
    assert (breach["state"], fault["metric"], fault["state"]) == ("open", "outage", "open")
    assert out <= date.fromisoformat(fault["opened"]) <= out + timedelta(100 // n)
    assert float(verdict(monitor)["value"]) > 0.2
    assert (
        "scores failed on some of these days"
        in (Page(monitor, breach["page"][8:]).answers()["How near to resolving"])
    )
    monitor.run(back + timedelta(sound))
    (breach,), (fault,) = breaches(monitor), monitor.export("alerts", kind="data")
    assert str(back) <= fault["resolved"] <= breach["resolved"]


def test_a_dated_change_is_no_outage_but_selecting_nobody_resolves_nothing(monitor):
    change = {"from": date(2025, 2, 1), "threshold": 0.95}
    monitor.configure(outcomes=None, models={"m": BASIC["models"]["m"] | {"changes": [change]}})
    monitor.write("reg.csv", daily("2025-01-01", [0.3] * 90))
    monitor.run("2025-04-01")
    assert monitor.export("alerts", kind="data") == []
    assert [alert["state"] for alert in breaches(monitor)] == ["open"]


def test_an_outage_in_one_office_resolves_no_breach_there(monitor):
    rows = [
        (f"{office}{id}", day, gender, 0 if office == "A" and day.month > 1 else score, office)
        for seed, office in enumerate("ABCD")
        for id, day, gender, score, _ in daily(
            "2025-01-01", [0.35 * (not seed)] * 59, n=60, seed=seed
        )
    ]
    monitor.configure(outcomes=None, limits=[SPD | {"by": "office"}])
    monitor.write("reg.csv", rows, ("id", "day", "gender", "score", "office"))
    monitor.run("2025-03-01")
    assert [(alert["segment"], alert["state"]) for alert in breaches(monitor)] == [("A", "open")]


def graded(days, gap=0.2):
    """Scores that all differ. 0.5 selects 29% of men, and `gap` fewer women."""
    rng, top = np.random.default_rng(0), {"male": 1, "female": 0.707 / (0.707 + gap)}
    return [
        (*row[:3], (top[row[2]] * rng.random()) ** 2, 1) for row in daily("2025-01-01", [0] * days)
    ]


@pytest.mark.parametrize(
    ("spoil", "changes"),
    [
        (lambda score, luck: score * (luck < 0.4), []),
        (lambda score, luck: 100 * score**2, []),
        (lambda score, luck: 100 * score**2, [{"from": date(2025, 2, 1), "threshold": 0.45}]),
        (lambda score, luck: score * (luck < 0.4), [{"from": date(2025, 2, 1), "threshold": 0.45}]),
        (lambda score, luck: 0, [{"from": date(2025, 2, 1), "threshold": 0.45}]),
    ],
)
def test_scores_that_fail_for_some_or_with_a_dated_change_are_an_outage_too(
    monitor, spoil, changes
):
    rng, rows = np.random.default_rng(1), graded(59)
    model = BASIC["models"]["m"]
    others = {"twin": model | {"live": False}, "fair": model | {"live": False, "column": "fair"}}
    monitor.configure(outcomes=None, models={"m": model | {"changes": changes}} | others)
    rows = [
        (*r[:3], spoil(r[3], rng.random()) if r[1].month == 2 else r[3], rng.random() ** 2)
        for r in rows
    ]
    monitor.write("reg.csv", rows, ("id", "day", "gender", "score", "fair"))
    monitor.run("2025-03-01")
    (fault,) = monitor.export("alerts", kind="data", state="open")
    assert (fault["metric"], fault["opened"][:9]) == ("outage", "2025-02-0")
    (breach,) = breaches(monitor)
    assert breach["state"] == "open"
    assert ("had a sound score since" in monitor.text(breach["page"][8:])) == bool(changes)
    january = pd.DataFrame([row[2:4] for row in rows if row[1].month == 1])
    rates = (january[1] > 0.5).groupby(january[0]).mean()
    assert float(verdict(monitor)["value"]) == pytest.approx(rates.female - rates.male, abs=0.025)
    assert "twin" not in [row["alternative"] for row in monitor.export("advice", recommended="1")]


def test_a_new_scale_with_its_threshold_and_a_quiet_season_are_no_outage(monitor):
    rows = [(*r[:3], r[3] * (1, 0.55, 100)[r[1].month - 1], 1) for r in graded(90, gap=0)]
    change = {"from": date(2025, 3, 1), "threshold": 50}
    monitor.configure(outcomes=None, models={"m": BASIC["models"]["m"] | {"changes": [change]}})
    monitor.write("reg.csv", rows)
    monitor.run("2025-04-01")
    assert (
        float(
            monitor.row("metrics", metric="selection_rate", group="all", period="2025-02-01")[
                "value"
            ]
        )
        < 0.06
    )
    assert monitor.export("alerts", kind="data") == []


def test_repeating_the_threshold_accepts_scores_of_zero(monitor):
    rows = [(*r[:3], r[3] * (r[1].month == 1 or i % 2), 1) for i, r in enumerate(graded(59, gap=0))]
    monitor.configure(outcomes=None)
    monitor.write("reg.csv", rows)
    monitor.run("2025-03-01")
    assert [alert["state"] for alert in monitor.export("alerts", metric="outage")] == ["open"]
    change = {"from": date(2025, 3, 1), "threshold": 0.5}
    monitor.configure(models={"m": BASIC["models"]["m"] | {"changes": [change]}})
    later = [(*r[:3], r[3] * (i % 2), 1) for i, r in enumerate(graded(90, gap=0))]
    monitor.write("reg2.csv", [row for row in later if row[1].month == 3])
    monitor.run("2025-04-01")
    assert [alert["resolved"] for alert in monitor.export("alerts", metric="outage")] == [
        "2025-03-01"
    ]


def test_zeros_do_not_get_a_file_through_the_gate(monitor):
    people = pd.DataFrame([row[2:4] for row in graded(100)], columns=["gender", "score"])
    gate = Monitor(monitor.folder).gate(people.assign(score=people.score * (people.index % 5 < 2)))
    assert (gate.verdict, "exactly 0" in gate.doubt) == ("unknown", True)


def test_days_of_an_outage_that_has_ended_clear_nothing(monitor):
    rows = graded(62, gap=0)
    monitor.write("reg.csv", [(*r[:3], r[3] * (r[1].month != 2), 1) for r in rows])
    monitor.configure(outcomes=None)
    monitor.run("2025-03-04")
    assert verdict(monitor)["first"] >= "2025-03-01"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda row, i: (*row[:3], row[3] * (i % 2), "no"),  # Half of the scores fail.
        lambda row, i: (*row[:3], 0.1, "no"),  # Nobody is selected.
        lambda row, i: (*row[:2], row[2] if i % 3 else "", *row[3:]),  # A third have no group.
    ],
)
def test_a_doubtful_month_ends_no_watch(monitor, spoil):
    def month(number, women, men):
        day = date(2025, number, 1)
        return cohort(day, "female", 400, women, "no") + cohort(day, "male", 400, men, "no")

    february = [spoil(row, i) for i, row in enumerate(month(2, 200, 200))]
    monitor.configure(limits=[SPD | {"false_alarms": 0.01}])
    monitor.write("reg.csv", month(1, 150, 200) + february + month(3, 200, 200))
    monitor.run("2025-04-01")
    alerts = monitor.export("alerts", kind="fairness", group="female")
    assert [alert["resolved"] for alert in alerts] == ["2025-03-31"]


def with_late_negatives(monitor, gap, late, days):
    """Precision is 55% for men. The `late` groups' negative outcomes take 21 days longer."""
    rng, rows = np.random.default_rng(0), daily("2025-01-01", [0.2] * days)
    monitor.configure(
        outcomes={"path": "inbox/out*", "column": "outcome", "horizon": "30 days"},
        limits=[{"metric": "precision_diff", "within": 0.1}],
    )
    as_of, outcomes = FIRST + timedelta(days), []
    for id, day, gender, *_ in rows:
        is_positive = rng.random() < 0.55 + gap * (gender == "female")
        if (as_of - day).days >= 30 + 21 * (not is_positive and gender in late):
            outcomes.append((id, int(is_positive)))
    monitor.write("reg.csv", rows)
    monitor.write("out.csv", outcomes, ("id", "outcome"))
    monitor.run(as_of)
    return verdict(monitor), str(as_of - timedelta(51))


def test_late_outcomes_raise_no_alert_and_only_settled_cohorts_are_judged(monitor):
    found, settled = with_late_negatives(monitor, 0, ["female"], 160)
    assert (found["verdict"], found["last"]) == ("within", settled)
    assert monitor.export("alerts") == []
    estimates = monitor.export("estimates", metric="precision_diff")
    assert [row["period"][5:7] for row in estimates] == ["04", "05", "06"]
    assert max(abs(float(row["value"])) for row in estimates) < 0.03


def test_late_outcomes_resolve_no_breach(monitor):
    found, settled = with_late_negatives(monitor, 0.25, ["female", "male"], 160)
    assert (found["verdict"], found["last"]) == ("breach", settled)
    assert float(found["value"]) == pytest.approx(0.25, abs=0.04)


def test_the_first_cohorts_wait_for_their_late_outcomes_too(monitor):
    found, _settled = with_late_negatives(monitor, 0, ["female"], 48)
    assert (found["verdict"], "still arriving" in found["note"]) == ("unknown", True)
    assert breaches(monitor) == []


def test_outcomes_that_are_always_partly_missing_are_not_waited_for(monitor):
    rows = daily("2025-01-01", [0] * 120)
    monitor.configure(limits=[{"metric": "precision_diff", "within": 0.1}])
    monitor.write("reg.csv", [(*r[:4], "" if i % 7 < 2 else r[4]) for i, r in enumerate(rows)])
    monitor.run("2025-05-01")
    assert verdict(monitor)["last"] == "2025-04-30"


def partly_grouped(share, gap):
    known = 10_000 * (1 - share)
    rows = cohort("2025-01-31", "", round(20_000 * share), round(7_000 * share), "no")
    for gender, rate in (("female", 0.3 + gap), ("male", 0.3)):
        rows += cohort("2025-01-31", gender, round(known), round(known * rate), "no")
    return rows


@pytest.mark.parametrize(
    ("share", "gap", "limit", "expected"),
    [
        (0.3, 0.05, SPD, "unknown"),
        (0.3, 0.05, SPD | {"except": ["(missing)"]}, "within"),
        (0.3, 0.05, SPD | {"within": 0.4}, "within"),  # At worst the gap is 28.9 points.
        (0.04, 0.08, SPD, "within"),
        (0.3, 0.2, SPD, "breach"),
    ],
)
def test_many_people_without_a_group_give_no_all_clear(monitor, share, gap, limit, expected):
    monitor.configure(limits=[limit])
    monitor.write("reg.csv", partly_grouped(share, gap))
    monitor.run()
    found = verdict(monitor)
    assert (found["verdict"], "no known group" in found["note"]) == (
        expected,
        expected == "unknown",
    )


def test_a_breach_does_not_resolve_because_groups_go_missing_until_they_are_excepted(monitor):
    rows = daily("2025-01-01", [0.3] * 31 + [0] * 59)
    rows = [
        (*r[:2], "", *r[3:]) if r[1].month > 1 and i % 3 == 0 else r for i, r in enumerate(rows)
    ]
    monitor.configure(outcomes=None)
    monitor.write("reg.csv", rows)
    monitor.run("2025-03-01")
    (breach,) = breaches(monitor)
    assert "no known group" in Page(monitor, breach["page"][8:]).answers()["How near to resolving"]
    excepting = SPD | {"from": date(2025, 3, 1), "except": ["(missing)"]}
    monitor.configure(limits=[SPD | {"until": date(2025, 2, 28)}, excepting])
    monitor.run("2025-04-01")
    (breach,) = breaches(monitor)
    assert (breach["resolved"][:7], breach["closed"]) == ("2025-03", "")


def test_an_excepted_group_is_no_benchmark_from_the_day_that_it_is_excepted(monitor):
    limit = {"metric": "impact_ratio", "min": 0.8}
    later = limit | {"from": date(2025, 2, 1), "except": ["unknown"]}
    rates = {"female": 49, "male": 50, "unknown": 85}
    days = [FIRST + timedelta(n) for n in range(59)]
    monitor.configure(selection="benefit", limits=[limit | {"until": date(2025, 1, 31)}, later])
    monitor.write(
        "reg.csv", [r for d in days for g, k in rates.items() for r in cohort(d, g, 100, k, "no")]
    )
    monitor.run("2025-03-01")
    for period, expected in (("2025-01-01", 49 / 85), ("2025-02-01", 49 / 50)):
        row = monitor.row("metrics", metric="impact_ratio", group="female", period=period)
        assert float(row["value"]) == pytest.approx(expected)
    assert {(a["group"], a["resolved"][:7], a["closed"][:15]) for a in breaches(monitor)} == {
        (group, "2025-02", "Its limit ended") for group in ("female", "male")
    }
    record = Page(monitor, "record.html")
    assert record.column("taken together", "Value")["gender: female"].startswith("0.58")
    assert "except “unknown”" in monitor.text("record.html")
    assert {row["verdict"] for row in monitor.export("verdicts")} == {"within"}


@pytest.mark.parametrize("december", [22, 16])
def test_a_gap_in_every_month_is_shown_over_the_year_and_in_the_record(monitor, december):
    """Each month alone says little. In the second case December's opens a watch."""
    groups = {f"g{number}": 40 for number in range(20)} | {"male": 40}
    rows = [
        row
        for month in range(1, 13)
        for group, k in (groups | {"female": december if month == 12 else 22}).items()
        for row in cohort(date(2025, month, 15), group, 100, k, "no")
    ]
    monitor.configure(limits=[{"metric": "di", "min": 0.7}])
    monitor.write("reg.csv", rows)
    monitor.run("2026-01-01")
    found = verdict(monitor)
    assert (found["verdict"], bool(found["alert"])) == ("watch", december == 16)
    assert (found["first"], found["last"]) == ("2025-01-15", "2025-12-15")
    assert float(found["value"]) == pytest.approx((11 * 22 + december) / 480)
    record = monitor.text("record.html")
    assert "1 comparison is outside its limit without having become a breach" in record
    assert "No breach of a limit is on record" not in record
    column = Page(monitor, "record.html").column("over these days taken together", "Verdict")
    assert column["gender: female"].startswith("Watch")


def test_a_record_does_not_average_a_breach_away(monitor):
    monitor.write("reg.csv", daily("2025-01-01", [0.3] * 10 + [0] * 110))
    monitor.run("2025-05-01")
    caption = "over these days taken together"
    shown = Page(monitor, "record.html").column(caption, "Verdict")
    assert shown["gender: female"] == "Breach a breach is on record for some or all of these days"
    later = monitor.call("record", "--from", "2025-03-01").output.split()[-1]
    assert Page(monitor, later).column(caption, "Verdict") == {"gender: female": "Within"}


def test_a_record_gives_no_all_clear_for_days_with_an_outage(monitor):
    rows = daily("2025-01-01", [0] * 90)
    monitor.write("reg.csv", [(*r[:3], r[3] * (r[1].month != 2), r[4]) for r in rows])
    monitor.run("2025-04-01")
    assert verdict(monitor)["verdict"] == "within"
    shown = Page(monitor, "record.html").column("over these days taken together", "Verdict")
    assert shown["gender: female"].startswith("Unknown the model's scores failed")


def test_a_verdict_ends_with_the_last_registration(monitor):
    monitor.configure(period="year")
    monitor.write("reg.csv", daily("2025-01-01", [0.3] * 31))
    monitor.run("2028-06-01")
    assert (verdict(monitor)["verdict"], verdict(monitor)["last"]) == ("breach", "2025-01-31")
    assert "about 1 Jan 2025 to 31 Jan 2025" in monitor.text("record.html")


@pytest.mark.parametrize(("limit", "of_the_whole"), [(SPD, 0.05), (SPD | {"by": "office"}, 0.025)])
def test_a_limits_false_alarms_add_up_to_its_own(monitor, limit, of_the_whole):
    rows = [(*row[:4], "ABCD"[i % 4]) for i, row in enumerate(daily("2025-01-01", [0] * 3))]
    monitor.configure(outcomes=None, limits=[limit])
    monitor.write("reg.csv", rows, ("id", "day", "gender", "score", "office"))
    monitor.run()
    with as_last_run(load_workspace(monitor.folder), "test") as context:
        shares = {s.by: s.chances[-1] * s.segments.sum() for s in scopes_of(context.history())}
    assert (shares[""], sum(shares.values())) == pytest.approx((of_the_whole, 0.05))
