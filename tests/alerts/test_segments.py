"""Limits inside segments: the one office is named, a general gap is one alert, chance is none."""

import re
from datetime import date, timedelta

import numpy as np
import pytest
from msgspec import structs

from fairwatch.alerts import screening
from fairwatch.alerts.general import General
from fairwatch.domain.breach import Breach, Proof
from fairwatch.limits.scope import scopes_of
from fairwatch.models.loading import load_workspace
from fairwatch.pipeline.opening import as_last_run
from tests.reports.reading import Page

HEADER = ("id", "day", "office", "gender", "score", "outcome")
BY_OFFICE = {"metric": "spd", "within": 0.1, "by": "office"}
FIRST = date(2025, 1, 1)


def offices(gap, *, number=12, days=90, n=20, seed=0):
    """`n` women and `n` men a day in each office. Men are selected at 0.3, women `gap` more."""
    rng, rows = np.random.default_rng(seed), []
    for day in range(days):
        for office in range(number):
            for gender, rate in (("female", 0.3 + gap(office, day)), ("male", 0.3)):
                rows += [
                    (
                        f"{day}-{office}-{gender}-{i}",
                        FIRST + timedelta(day),
                        f"Town {office}",
                        gender,
                        0.9 if rng.random() < rate else 0.1,
                        int(rng.random() < 0.4),
                    )
                    for i in range(n)
                ]
    return rows


def in_town_3(office, day):
    return 0.35 * (office == 3 and day >= 30)


@pytest.fixture
def watched(monitor):
    monitor.configure(period="week", limits=[BY_OFFICE], selection="burden")
    return monitor


def fairness(monitor, **where):
    return monitor.export("alerts", kind="fairness", **where)


def test_gap_in_one_office_is_a_breach_that_names_it(watched, web):
    watched.configure(notify=[{"url": web.url}])
    watched.write("reg.csv", offices(in_town_3), HEADER)
    watched.run("2025-04-01")
    (alert,) = fairness(watched, level="breach")
    assert (alert["by"], alert["segment"], alert["level"]) == ("office", "Town 3", "breach")
    assert "2025-01-31" < alert["breached"] < "2025-03-07"
    assert "Town 3" in alert["headline"]
    where = Page(watched, f"alerts/{alert['id']}.html").answers()["Where"]
    assert re.match(r"It sits in office “Town 3”\. .* inside the limit", where)
    (told,) = web.posts[0]["alerts"]
    assert (told["by"], told["segment"]) == ("office", "Town 3")
    verdicts = {row["segment"]: row["verdict"] for row in watched.export("verdicts")}
    assert (verdicts.pop("Town 3"), verdicts.pop("")) == ("breach", "within")
    assert (len(verdicts), {*verdicts.values()} <= {"within", "unknown"}) == (11, True)
    assert "“Town 3” stands out." in watched.text("where.html")


@pytest.mark.parametrize(("worst", "named"), [(0.36, [""]), (0.65, ["", "Town 11"])])
def test_the_usual_differences_between_large_offices_name_none_of_them(watched, worst, named):
    gaps = [*np.linspace(0.14, 0.34, 11), worst]
    watched.write("reg.csv", offices(lambda office, _: gaps[office], days=60, n=60), HEADER)
    watched.run("2025-03-02")
    assert sorted(alert["segment"] for alert in fairness(watched)) == named


def test_gap_that_is_everywhere_is_one_alert(watched):
    watched.write("reg.csv", offices(lambda *_: 0.3), HEADER)
    watched.run("2025-04-01")
    (alert,) = fairness(watched)
    assert (alert["segment"], alert["level"]) == ("", "breach")
    assert "It is general: none of the 12 values of office" in watched.text(alert["page"][8:])
    assert "within" not in {row["verdict"] for row in watched.export("verdicts")}
    assert "” stands out." not in watched.text("where.html")


def test_office_far_beyond_a_general_gap_gets_its_own_alert(watched):
    watched.write("reg.csv", offices(lambda office, _: 0.65 if office == 3 else 0.2), HEADER)
    watched.run("2025-04-01")
    assert {alert["segment"] for alert in fairness(watched, level="breach")} == {"", "Town 3"}


def test_crossings_by_chance_are_marked_on_the_chart_alone(watched):
    watched.configure(period="day")
    watched.write("reg.csv", offices(lambda *_: 0, number=3, n=12), HEADER)
    watched.run("2025-04-01")
    assert fairness(watched) == []
    flagged = Page(watched).chart("female against male").flagged()
    assert len(flagged) > 10
    assert min(map(abs, flagged)) > 9


@pytest.mark.parametrize(
    "limit",
    [
        {"metric": "impact_ratio", "min": 0.8},
        {"metric": "di", "max": 1.25},
        {"metric": "eod_fpr", "within": 0.1},
        {"metric": "selection_rate", "max": 0.45, "groups": ["gender"]},
    ],
)
def test_every_form_of_metric_finds_the_office(watched, limit):
    watched.configure(limits=[limit | {"by": "office"}])
    watched.write("reg.csv", offices(lambda *at: 1.5 * in_town_3(*at), number=8), HEADER)
    watched.run("2025-04-01")
    found = {(alert["segment"], alert["group"]) for alert in fairness(watched, by="office")}
    assert found == {("Town 3", "female")}


@pytest.mark.parametrize("seed", range(3))
def test_screen_hides_nothing_that_the_full_check_finds(another, monkeypatch, seed):
    sizes = np.random.default_rng(seed).choice([0, 0.1, 0.2, 0.3, -0.25], 10)
    rows, found = offices(lambda at, day: sizes[at] * (day > 5 * at), number=10, seed=seed), []
    for _ in ("screened", "in full"):
        monitor = another(period="week", limits=[BY_OFFICE])
        monitor.write("reg.csv", rows, HEADER)
        monitor.run("2025-04-01")
        found.append(fairness(monitor))
        monkeypatch.setattr(screening._Screen, "flagged", lambda *_: np.ones(10, bool))
    assert found[0] == found[1]
    assert any(alert["segment"] for alert in found[0])


def test_one_run_finds_what_weekly_runs_find(watched, another):
    rows = offices(lambda office, day: 0.4 * (office == 1 and 20 <= day < 50), number=4, days=120)
    once = another(**watched.config)
    for monitor in (watched, once):
        monitor.write("reg.csv", rows, HEADER)
    for days in range(8, 121, 14):
        watched.run(FIRST + timedelta(days))
    once.run("2025-05-01")
    keys = ("segment", "opened", "breached", "resolved")
    dates = [[[alert[key] for key in keys] for alert in fairness(m)] for m in (watched, once)]
    assert dates[0] == dates[1]
    assert [segment for segment, _, _, resolved in dates[0] if resolved and segment] == ["Town 1"]


def test_export_and_record_of_a_segment_match_a_count_by_hand(watched):
    rows = offices(in_town_3, number=5, days=60)
    watched.write("reg.csv", rows, HEADER)
    watched.run("2025-03-02")

    def rate(gender, first="", last="9"):
        own = [r[4] for r in rows if r[2:4] == ("Town 3", gender) and first <= str(r[1]) <= last]
        return own.count(0.9) / len(own)

    row = watched.row("segments", segment="Town 3", group="female", metric="spd")
    assert (row["by"], row["n"]) == ("office", "1200")
    assert float(row["value"]) == pytest.approx(rate("female") - rate("male"))
    span = "2025-02-05", "2025-02-20"
    watched.call("record", "--segment", "Office=town 3", "--from", span[0], "--until", span[1])
    (path,) = (watched.folder / "reports/records").iterdir()
    shown = Page(watched, path).column("By gender", "Selection rate")
    for gender in ("female", "male"):
        assert float(shown[gender].split("%")[0]) == pytest.approx(
            100 * rate(gender, *span), abs=0.6
        )
    assert "Only office “Town 3”" in watched.text(path)
    assert "Town 3" in watched.call("record", "--segment", "office=Twon 3", status=2).output
    assert "a limit's `by`" in watched.call("record", "--segment", "gender=male", status=2).output


def test_small_office_is_named_nowhere_and_goes_with_its_person(watched):
    lone = ("lone", "2025-01-05", "Hermitage", "female", 0.9, 1)
    watched.write("reg.csv", [*offices(in_town_3, number=4, days=20), lone], HEADER)
    watched.run("2025-01-21")
    assert not any("hermitage" in page.read_text().lower() for page in watched.pages())
    assert watched.export("segments", segment="Hermitage")
    watched.call("forget", "lone")
    assert b"hermitage" not in (watched.folder / "fairwatch.duckdb").read_bytes().lower()


def test_excepted_office_is_not_judged(watched):
    watched.configure(limits=[BY_OFFICE | {"except": ["town 3"]}])
    watched.write("reg.csv", offices(in_town_3, number=8), HEADER)
    watched.run("2025-04-01")
    assert fairness(watched, by="office") == []
    assert len(watched.export("verdicts", by="office")) == 7


def test_taking_by_away_would_rewrite_the_past(watched):
    watched.write("reg.csv", offices(in_town_3, number=8), HEADER)
    watched.run("2025-04-01")
    watched.configure(limits=[{"metric": "spd", "within": 0.1}])
    assert "restate" in watched.run("2025-04-02", status=2)
    assert len(fairness(watched, segment="Town 3", state="open")) == 1


def test_without_by_an_alert_is_placed_among_the_features(watched):
    watched.configure(limits=[{"metric": "spd", "within": 0.1}], features={"office": "category"})
    watched.write("reg.csv", offices(lambda office, _: 0.65 * (office < 2), number=8), HEADER)
    watched.run("2025-04-01")
    (alert,) = fairness(watched, level="breach")
    assert "It sits in office “Town 0” and “Town 1”" in watched.text(alert["page"][8:])


def test_every_open_breach_is_explained(monitor):
    rng = np.random.default_rng(0)
    rows = [
        (f"{group}-{i}", FIRST + timedelta(i % 30), f"g{group}", score, score > 0.5)
        for group in range(9)
        for i, score in enumerate(
            rng.choice([0.1, 0.9], 900, p=[0.3, 0.7] if group else [0.8, 0.2])
        )
    ]
    monitor.configure(outcomes=None, groups={"gender": {"reference": "g0"}})
    monitor.configure(features={"skilled": "category"})
    monitor.write("reg.csv", rows, ("id", "day", "gender", "score", "skilled"))
    monitor.run()
    breaches = fairness(monitor, level="breach")
    assert len(breaches) == 8
    assert all("What carries the gap" in monitor.text(alert["page"][8:]) for alert in breaches)


def test_new_fault_is_found_in_the_latest_periods_alone(monitor):
    rng, rows = np.random.default_rng(0), []
    for i in range(36_000):
        day, job = FIRST + timedelta(i // 100), f"job {rng.integers(10)}"
        rate = 0.55 if job == "job 7" and day >= date(2025, 11, 15) else 0.3
        rows.append((i, day, rng.choice(["male", "female"]), int(rng.random() < rate), job))
    monitor.configure(period="week", outcomes=None, features={"job": "category"})
    monitor.write("reg.csv", rows, ("id", "day", "gender", "score", "job"))
    monitor.run("2025-12-29")
    (found,) = monitor.export("slices")
    assert ("job 7" in found["slice"], found["first"]) == (True, "2025-11-17")


def test_init_proposes_by_where_it_sees_offices(monitor, tmp_path):
    monitor.write("reg.csv", offices(in_town_3, days=5), HEADER)
    monitor.call("init", tmp_path / "new", "--from", monitor.folder / "inbox/reg.csv")
    assert re.search(r'(?m)^(# )?by = "office"', (tmp_path / "new/fairwatch.toml").read_text())


def breached(monitor):
    return {alert["segment"]: alert for alert in fairness(monitor, level="breach")}


def where(monitor, alert):
    return Page(monitor, f"alerts/{alert['id']}.html").answers()["Where"]


def test_office_that_worsens_during_a_general_breach_gets_its_own(watched):
    rows = offices(lambda office, day: 0.65 if office == 3 and day >= 60 else 0.22)
    watched.write("reg.csv", rows, HEADER)
    watched.run("2025-04-01")
    assert set(found := breached(watched)) == {"", "Town 3"}
    assert "2025-03-02" <= found["Town 3"]["breached"] <= "2025-03-16"


def test_many_bad_offices_are_each_named_and_the_gap_is_not_called_general(watched):
    watched.write("reg.csv", offices(lambda office, _: 0.4 * (office < 5)), HEADER)
    watched.run("2025-04-01")
    assert set(found := breached(watched)) == {"", *(f"Town {n}" for n in range(5))}
    assert where(watched, found[""]).startswith("It sits in office “Town 0”, “Town 1”")
    assert "No segment stands out" not in watched.text("where.html").split("Selection rate by")[0]


def test_one_large_office_is_not_the_typical_one(watched):
    large = [
        (f"x{id}", day, "City", *rest) for id, day, _, *rest in offices(lambda *_: 0.3, number=6)
    ]
    watched.write("reg.csv", large + offices(lambda *_: 0, number=5, seed=1), HEADER)
    watched.run("2025-04-01")
    assert where(watched, breached(watched)[""]).startswith("It sits in office “City”.")
    assert "“City” stands out." in watched.text("where.html")


def test_offices_that_are_no_longer_filled_in_are_not_within(watched):
    rows = offices(lambda office, _: 0.4 * (office == 0), number=8, days=120)
    blank = [(id, day, office * (day.month < 3), *rest) for id, day, office, *rest in rows]
    watched.write("reg.csv", blank, HEADER)
    watched.run("2025-05-01")
    row = watched.export("verdicts", segment="Town 5")[0]
    assert (row["verdict"], "stopped being filled in" in row["note"]) == ("unknown", True)
    assert (
        "Apr 2025" not in watched.text(breached(watched)["Town 0"]["page"][8:]).split("Opened")[0]
    )


def test_exception_of_an_office_keeps_to_its_dates(watched):
    earlier = BY_OFFICE | {"except": ["Town 3"], "until": date(2025, 2, 28)}
    watched.configure(limits=[earlier, BY_OFFICE | {"from": date(2025, 3, 1)}])
    watched.write("reg.csv", offices(lambda office, _: 0.4 * (office in (3, 4))), HEADER)
    watched.run("2025-04-01")
    found = breached(watched)
    assert found["Town 4"]["breached"] < "2025-03-01" <= found["Town 3"]["breached"]
    assert (found["Town 4"]["state"], len(fairness(watched, segment="Town 4"))) == ("open", 1)


def test_a_breach_of_the_whole_covers_only_the_offices_on_its_own_side(watched):
    watched.write("reg.csv", offices(lambda *_: -0.25, days=30), HEADER)
    watched.run("2025-01-31")
    own = Breach("low", FIRST, FIRST + timedelta(20), None)
    with as_last_run(load_workspace(watched.folder), "test") as context:
        history = context.history()
        (scope,) = scopes_of(town := history.inside("office", "town 3"))
        for side, until in (("low", date.max), ("high", own.breached)):
            proof = Proof(Breach(side, FIRST, FIRST + timedelta(2), None), "", "")
            alert = structs.replace(scope.alert(history, FIRST), proof=proof)
            assert General(town, scope, [alert]).covers(own) == until


def test_where_counts_as_overrides_only_the_decisions_that_caseworkers_changed(watched):
    """In Town 0 they change every third decision, and elsewhere every tenth."""
    rows = [
        (*row, "AB"[(row[4] < 0.5) != (i % (3 if row[2] == "Town 0" else 10) == 0)])
        for i, row in enumerate(offices(lambda *_: 0, number=6, days=30, n=30))
    ]
    watched.configure(caseworkers={"decision": "final", "positive": ["A"], "office": "office"})
    watched.write("reg.csv", rows, (*HEADER, "final"))
    watched.run("2025-01-31")
    shown = Page(watched, "where.html").column("overrides by office", "Measured")
    assert shown == {"Town 0": "33.5%"} | {f"Town {number}": "10.0%" for number in range(1, 6)}
    by_office = Page(watched, "why.html").column("Overrides by office", "Put in")
    assert float(by_office["Town 0"][:2]) == pytest.approx(33, abs=2)
