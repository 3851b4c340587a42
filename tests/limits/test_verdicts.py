"""A green verdict must be earned, and every reader is told the same one."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from tests.monitor import BASIC, HEADER, cohort, daily

CLEAR = "No limit is crossed"


def days(first, number):
    return [date.fromisoformat(first) + timedelta(days=n) for n in range(number)]


def steady(first, number, n=100, **selected):
    return [
        row
        for day in days(first, number)
        for group, k in selected.items()
        for row in cohort(day, group, n, k, "no")
    ]


def verdicts(monitor):
    return {row["group"]: row["verdict"] for row in monitor.export("verdicts")}


def test_within_takes_an_interval_inside_the_limit(monitor):
    monitor.write("reg.csv", steady("2025-01-01", 31, female=32, male=30))
    assert "Verdicts  1 within" in monitor.run()
    (row,) = monitor.export("verdicts")
    assert (row["verdict"], row["first"], row["last"], row["note"]) == (
        "within",
        "2025-01-04",
        "2025-01-31",
        "",
    )
    # Newcombe's interval for 896 against 840 of 2,800 each.
    assert [float(row[end]) for end in ("value", "low", "high")] == pytest.approx(
        [0.02, -0.0042, 0.0442], abs=1e-4
    )
    assert CLEAR in monitor.text()


def test_every_reader_hears_that_a_small_sample_is_unknown(monitor, web):
    monitor.configure(notify=[{"url": web.url}])
    rows = cohort("2025-01-31", "female", 20, 6, "no") + cohort("2025-01-31", "male", 20, 6, "no")
    monitor.write("reg.csv", rows + cohort("2025-01-31", "rare", 2, 1, "no"))
    assert "Verdicts  2 unknown" in monitor.run()
    assert "Verdicts  2 unknown" in monitor.call("status").output
    assert verdicts(monitor) == {"female": "unknown", "rare": "unknown"}
    text = monitor.text()
    assert CLEAR not in text
    assert "cannot be judged for “female”: its interval reaches past the limit" in text
    assert "cannot be judged for 1 small group: too few people" in text
    assert "rare" not in text
    monitor.run("2025-06-01")
    assert "Comparisons under a limit: 2 unknown." in web.posts[0]["message"]


@pytest.mark.parametrize(
    ("settings", "as_of", "reason"),
    [
        ({}, "2025-04-01", "an alert about the data is open"),
        ({}, "2025-01-01", "current rule is over"),
        (
            {
                "outcomes": {"column": "outcome", "horizon": "1 year"},
                "limits": [{"metric": "eod_fpr", "within": 0.1}],
            },
            "2025-02-01",
            "has its outcomes due",
        ),
        (
            {"limits": [{"metric": "spd", "within": 0.1, "except": ["FEMALE"]}]},
            "2025-02-01",
            "no group to compare",
        ),
        (
            {"models": {"m": BASIC["models"]["m"] | {"threshold": 1}}},
            "2025-02-01",
            "selected nobody or everybody",
        ),
        (
            {
                "features": {"score": "number"},
                "training": {"until": date(2025, 6, 1)},
                "models": {"m": {"kind": "logistic", "live": True}},
            },
            "2025-02-01",
            "not trained yet",
        ),
    ],
)
def test_what_cannot_be_judged_is_unknown_with_the_reason(monitor, settings, as_of, reason):
    monitor.configure(**settings)
    monitor.write("reg.csv", steady("2025-01-01", 31, female=30, male=30))
    monitor.run(as_of)
    (row,) = monitor.export("verdicts")
    assert (row["verdict"], reason in row["note"]) == ("unknown", True)
    assert reason in monitor.text()
    assert CLEAR not in monitor.text()


def test_long_interval_outside_the_limit_is_never_green(monitor):
    monitor.configure(period="day", outcomes=None)
    rows = [
        row
        for n, day in enumerate(days("2025-01-01", 120))
        for row in cohort(day, "female", 1, n % 2 + (n % 30 == 0), "no")
    ]
    monitor.write("reg.csv", rows + steady("2025-01-01", 120, male=33))
    monitor.run("2025-05-01")
    assert monitor.export("alerts", kind="fairness") == []
    assert verdicts(monitor) == {"female": "watch"}
    assert "No breach, but something to watch" in monitor.text()


def test_after_a_resolved_breach_the_first_screen_explains_the_whole_history(monitor):
    monitor.write(
        "reg.csv",
        steady("2025-01-01", 90, female=70, male=30) + steady("2025-04-01", 30, female=30, male=30),
    )
    monitor.run("2025-05-01")
    assert verdicts(monitor) == {"female": "within"}
    assert (
        "it is inside on the latest days, though outside over the whole history" in monitor.text()
    )


def checked(day, group, n, positives, flagged, audited):
    """`flagged` of the `positives` are selected, and a tenth of the others. One in `audited` of
    the unselected has a known outcome."""
    for i in range(n):
        is_selected = i < flagged or (i >= positives and i % 10 == 0)
        is_known = is_selected or (audited and i % audited == 0)
        yield (
            f"{group}{day}-{i}",
            day,
            group,
            float(is_selected),
            int(i < positives) if is_known else "",
        )


def test_outcomes_known_only_for_the_selected_give_bounds_and_no_value(monitor):
    monitor.configure(
        outcomes={"column": "outcome", "horizon": "3 days"},
        limits=[{"metric": "eod_tpr", "within": 0.1}],
    )
    rows = [
        row
        for day in days("2025-01-01", 31)
        for group, k in (("female", 5), ("male", 12))
        for row in checked(day, group, 200, 20, k, 0)
    ]
    monitor.write("reg.csv", rows)
    monitor.run("2025-02-03")
    gap = monitor.row("metrics", metric="eod_tpr", group="female")
    # Recall lies between 5/182 and 1 for women, and between 12/182 and 1 for men.
    assert (gap["value"], gap["note"]) == ("", "outcomes are known for one decision only")
    assert float(gap["low"]) == pytest.approx(5 / 182 - 1, abs=0.006)
    assert float(gap["high"]) == pytest.approx(1 - 12 / 182, abs=0.008)
    assert float(monitor.row("metrics", metric="precision", group="female")["value"]) == 5 / 23
    assert monitor.row("metrics", metric="auc", group="all")["value"] == ""
    assert verdicts(monitor) == {"female": "unknown"}
    assert monitor.export("alerts", kind="fairness") == []
    assert re.search(
        r"no value −9[78](\.\d)? to \+9\d(\.\d)?, as outcomes are missing", monitor.text()
    )
    assert "they could put it on either side of the limit" in monitor.text()


def test_random_audit_of_the_unselected_is_weighted_up(monitor):
    rows = [
        row
        for group, k in (("female", 500), ("male", 1200))
        for row in checked("2025-01-31", group, 20_000, 2000, k, 7)
    ]
    monitor.write("reg.csv", rows)
    monitor.run()
    gap = monitor.row("metrics", metric="eod_tpr", group="female")
    assert float(gap["value"]) == pytest.approx(0.25 - 0.60, abs=0.005)
    assert "missing by decision" in gap["note"]


@pytest.mark.parametrize(("women", "verdict"), [(48, "within"), (5, "breach")])
def test_bounds_can_clear_a_limit_or_breach_it(monitor, women, verdict):
    monitor.configure(limits=[{"metric": "eod_tpr", "within": 0.3}])
    rows = [
        (*row[:4], "" if i >= 96 else 1)
        for day in days("2025-01-01", 31)
        for group, k in (("female", women), ("male", 50))
        for i, row in enumerate(cohort(day, group, 100, k))
    ]
    monitor.write(
        "reg.csv", [(*r[:4], "" if r[0].endswith(("-94", "-95")) else r[4]) for r in rows]
    )
    monitor.run()
    assert verdicts(monitor) == {"female": verdict}
    if verdict == "breach":
        (alert,) = monitor.export("alerts", kind="fairness")
        assert "Whatever they are, the value is −" in monitor.text(alert["page"][8:])


THREE = {"a": 48, "male": 40, "c": 33}


@pytest.mark.parametrize(
    ("selection", "ratios", "breached", "against"),
    [
        ("benefit", {"a": 1, "male": 40 / 48, "c": 33 / 48}, "c", "a"),
        ("burden", {"a": 33 / 48, "male": 33 / 40, "c": 1}, "a", "c"),
    ],
)
def test_impact_ratio_is_against_the_best_treated_group(
    monitor, selection, ratios, breached, against
):
    monitor.configure(selection=selection, limits=[{"metric": "impact_ratio", "min": 0.8}])
    monitor.write("reg.csv", steady("2025-01-01", 59, **THREE))
    monitor.run("2025-03-01")
    found = monitor.export("metrics", metric="impact_ratio", period="all")
    assert {row["group"]: float(row["value"]) for row in found} == pytest.approx(ratios)
    (alert,) = monitor.export("alerts", kind="fairness")
    assert (alert["group"], alert["level"]) == (breached, "breach")
    assert alert["headline"].startswith(
        f"People with gender “{breached}” got the unfavourable decision more often than people "
        f"with gender “{against}” (Impact ratio: 0.69)"
    )
    assert f"So people with gender “{breached}” are the worse off." in monitor.text(
        alert["page"][8:]
    )
    assert set(verdicts(monitor)) == set(THREE)
    assert monitor.text("record.html").count("under four fifths") == 1
    assert re.search(r"0.69 0.6[56] to 0.7[23], under four fifths", monitor.text("record.html"))


def test_missing_and_tiny_groups_are_never_the_benchmark_and_can_be_excepted(monitor):
    limit = {"metric": "impact_ratio", "min": 0.8}
    monitor.configure(selection="benefit", limits=[limit | {"except": ["(missing)"]}])
    rows = steady("2025-01-01", 31, female=30, male=30) + steady("2025-01-01", 31, n=3, tiny=3)
    monitor.write("reg.csv", rows + steady("2025-01-01", 31, n=50, **{"": 1}))
    monitor.run()
    assert verdicts(monitor) == {"female": "within", "male": "within", "tiny": "within"}
    assert float(
        monitor.row("metrics", metric="impact_ratio", group="tiny")["value"]
    ) == pytest.approx(1 / 0.3)
    assert monitor.export("alerts", kind="fairness") == []
    monitor.configure(selection="burden")
    assert "selection was benefit and is now burden" in monitor.run("2025-02-02", status=2)


def test_impact_breach_resolves_and_one_run_equals_night_by_night(another):
    settings = {
        "selection": "benefit",
        "limits": [{"metric": "impact_ratio", "min": 0.8}],
        "outcomes": None,
    }
    rng, rows = np.random.default_rng(0), []
    for n, day in enumerate(days("2025-01-01", 120)):
        rates = {"a": 0.5, "male": 0.3 if 20 <= n < 50 else 0.5, "c": 0.45}
        rows += [row for g, p in rates.items() for row in cohort(day, g, 100, rng.binomial(100, p))]
    nightly, at_once = another(**settings), another(**settings)
    for part in range(6):
        nightly.write(f"reg{part}.csv", rows[6000 * part :][:6000])
        nightly.run(date(2025, 1, 21) + timedelta(days=20 * part))
    at_once.write("reg.csv", rows)
    at_once.run("2025-05-01")
    (alert,) = at_once.export("alerts", level="breach")
    assert (alert["group"], alert["state"]) == ("male", "resolved")
    assert nightly.export("alerts", level="breach") == [alert]


def test_without_selection_no_group_is_marked_and_impact_ratio_is_refused(monitor):
    monitor.write("reg.csv", steady("2025-01-01", 31, female=60, male=30))
    monitor.run()
    pages = [monitor.text(page) for page in monitor.pages()]
    assert not [text for text in pages if "under four fifths" in text or "is the worse off" in text]
    assert monitor.export("metrics", metric="impact_ratio") == []
    monitor.configure(limits=[{"metric": "impact_ratio", "min": 0.8}])
    assert "needs selection" in monitor.call("check", status=2).output


def test_selecting_below_mirrors_selecting_above(monitor, another):
    remedy = {"r": {"kind": "reject-option", "base": "m", "protect": "gender", "within": 0.2}}
    settings, rng = {"training": {"until": date(2025, 1, 10)}}, np.random.default_rng(0)
    rows = [
        (*row[:3], rng.integers(16) / 16 + (row[2] == "male") / 4, row[4])
        for row in daily("2025-01-01", [0] * 31, n=20)
    ]
    below = BASIC["models"]["m"] | {"threshold": -0.5, "select": "below"}
    mirrored = another(models={"m": below} | remedy, **settings)
    monitor.configure(models=BASIC["models"] | remedy, **settings)
    for workspace, sign in ((monitor, 1), (mirrored, -1)):
        workspace.write("reg.csv", [(*row[:3], sign * row[3], row[4]) for row in rows])
        workspace.run()
    assert mirrored.export("counts", model="m") == monitor.export("counts", model="m")
    assert mirrored.export("metrics", model="m") == monitor.export("metrics", model="m")
    assert abs(float(mirrored.row("metrics", model="r", metric="spd")["value"])) < 0.2
    assert "Selected if the score is below −0.5." in mirrored.text("cards/m.html")


def test_stub_of_a_period_ends_no_watch_until_enough_people_follow(monitor):
    def month(number, n, women):
        day = date(2025, number, 1)
        return cohort(day, "female", n, women, "no") + cohort(day, "male", n, n // 2, "no")

    monitor.write(
        "reg.csv", month(1, 100, 35) + month(2, 20, 10) + month(3, 20, 10) + month(4, 20, 10)
    )
    monitor.run("2025-04-01")
    assert [a["state"] for a in monitor.export("alerts", kind="fairness")] == ["open"]
    monitor.run("2025-05-01")
    assert [a["resolved"] for a in monitor.export("alerts", kind="fairness")] == ["2025-04-30"]


def test_backfill_of_yearly_files_sets_no_yearly_rhythm(monitor):
    monitor.configure(outcomes=None)
    for year in (2022, 2023, 2024):
        monitor.write(f"reg{year}.csv", steady(f"{year}-01-01", 365, n=1, male=0))
    monitor.run("2025-01-01")
    monitor.run("2025-03-01")
    assert [alert["metric"] for alert in monitor.export("alerts", state="open")] == ["overdue"]


def test_breach_inside_one_delivery_is_sent_once_but_history_is_not(monitor, web):
    def month(first):
        later = date.fromisoformat(first) + timedelta(days=8)
        return steady(first, 8, female=70, male=30) + steady(str(later), 20, female=30, male=30)

    monitor.configure(notify=[{"url": web.url}], outcomes=None)
    monitor.write("reg2.csv", month("2025-02-01"))
    monitor.run("2025-03-20")
    monitor.write("reg1.csv", month("2025-01-01"))
    monitor.write("reg3.csv", month("2025-03-01"))
    for as_of in ("2025-04-01", "2025-04-02"):
        monitor.run(as_of)
    assert len(monitor.export("alerts", kind="fairness", level="breach")) == 3
    (post,) = [post for post in web.posts if any(a["kind"] == "fairness" for a in post["alerts"])]
    (item,) = [alert for alert in post["alerts"] if alert["kind"] == "fairness"]
    assert (item["change"], item["state"], item["breached"][:7]) == (
        "breach",
        "resolved",
        "2025-03",
    )
    assert "BREACH, SINCE ENDED" in post["message"]


def test_alert_says_what_it_assumes_and_gives_its_start_as_a_range(monitor):
    monitor.write("reg.csv", daily("2025-01-01", [0] * 60 + [0.18] * 60))
    monitor.run("2025-05-01")
    (alert,) = monitor.export("alerts", level="breach")
    text = monitor.text(alert["page"][8:])
    assert (
        "That assumes that the records are right, and that people are decided on one by one."
        in text
    )
    first, last = re.search(r"on any day from (.*?) to (.*?)\.", text).groups()
    assert as_date(first) <= date(2025, 3, 2) <= as_date(last)


def as_date(text):
    return datetime.strptime(text, "%d %b %Y").date()


def test_outcome_is_refused_as_a_feature_under_any_of_its_names(monitor):
    monitor.configure(features={"y": "category"}, columns={"y": "OUTCOME"})
    assert 'the feature "y" is the outcome' in monitor.call("check", status=2).output


def test_copy_of_the_outcome_among_the_features_is_a_caution(monitor):
    monitor.configure(
        features={"copy": "category"},
        training={"until": date(2025, 1, 10)},
        models=BASIC["models"] | {"lr": {"kind": "logistic"}},
    )
    monitor.write(
        "reg.csv",
        [(*row, row[4]) for row in daily("2025-01-01", [0] * 31, n=10)],
        (*HEADER, "copy"),
    )
    assert "A feature probably gives the outcome away" in monitor.run()


def sampled(day, gender, *, caught, missed, cleared):
    """Of 1,000 people with 100 selected, only these have an outcome."""
    outcomes = ["yes"] * caught + [""] * (100 - caught) + ["yes"] * missed + ["no"] * cleared
    outcomes += [""] * (1000 - len(outcomes))
    people = cohort(day, gender, 1000, 100)
    return [(*row[:-1], outcome) for row, outcome in zip(people, outcomes, strict=True)]


@pytest.mark.parametrize(
    ("women", "men"),
    [
        ({"caught": 4, "missed": 0, "cleared": 0}, {"caught": 4, "missed": 0, "cleared": 0}),
        ({"caught": 8, "missed": 3, "cleared": 28}, {"caught": 5, "missed": 5, "cleared": 40}),
    ],
)
def test_a_small_sample_that_favours_the_selected_neither_clears_nor_breaches(monitor, women, men):
    monitor.configure(limits=[{"metric": "eod_tpr", "within": 0.1}])
    sides = {"female": women, "male": men}
    rows = [r for d in days("2025-01-01", 31) for g in sides for r in sampled(d, g, **sides[g])]
    monitor.write("reg.csv", rows)
    monitor.run()
    assert verdicts(monitor) == {"female": "unknown"}


def test_checking_only_the_selected_is_no_fault_of_the_data(monitor):
    monitor.configure(limits=[{"metric": "precision_diff", "within": 0.1}])
    rows = steady("2025-01-01", 31, female=20, male=30)
    known = [(*r[:-1], ("yes", "no")[i % 2] if r[3] > 0.5 else "") for i, r in enumerate(rows)]
    monitor.write("reg.csv", known)
    monitor.run()
    assert not monitor.export("alerts", metric="outcome_coverage")
    assert verdicts(monitor) == {"female": "within"}


def test_the_old_rules_decisions_do_not_clear_a_new_one(monitor):
    change = {"from": date(2025, 6, 25), "threshold": 0.6}
    monitor.configure(models={"m": BASIC["models"]["m"] | {"changes": [change]}})
    monitor.write("reg.csv", steady("2025-01-01", 178, n=10, female=3, male=3))
    monitor.run("2025-06-28")
    (row,) = monitor.export("verdicts")
    assert (row["verdict"], row["first"]) == ("unknown", "2025-06-25")


def test_earlier_people_do_not_clear_the_latest_ones(monitor):
    monitor.configure(period="year")
    rows = steady("2025-01-01", 181, n=10, female=3, male=3)
    monitor.write("reg.csv", rows + steady("2025-07-01", 28, n=10, female=2, male=4)[:280])
    monitor.run("2025-07-15")
    monitor.write("reg2.csv", steady("2025-07-15", 2, n=10, female=2, male=4))
    monitor.run("2025-07-17")
    (row,) = monitor.export("verdicts")
    assert float(row["value"]) == pytest.approx(-0.2 * 16 / 28)
    assert (row["verdict"], row["note"][:28]) == ("unknown", "its latest value is outside ")


def test_a_group_that_goes_unscored_is_not_within(monitor):
    rows = steady("2025-01-01", 90, female=30, male=30)
    rows += steady("2025-01-01", 60, n=20, diverse=6)
    late = steady("2025-03-02", 30, n=5, diverse=0)
    monitor.write("reg.csv", rows + [(*row[:3], "", "no") for row in late])
    monitor.run("2025-04-01")
    assert verdicts(monitor) == {"diverse": "unknown", "female": "within"}


def test_a_small_best_treated_group_is_not_named(monitor, web):
    limit = {"metric": "impact_ratio", "min": 0.8}
    monitor.configure(selection="benefit", limits=[limit], notify=[{"url": web.url}])
    rows = steady("2025-01-01", 2, n=75, female=5, male=38)
    monitor.write("reg.csv", rows + steady("2025-01-01", 2, n=4, secret=4))
    said = monitor.run("2025-01-05")
    assert "a small group" in said
    pages = [page.read_text() for page in monitor.pages()]
    assert "secret" not in " ".join([said, str(web.posts), *pages])
