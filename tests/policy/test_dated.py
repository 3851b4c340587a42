"""Each registration is judged by what was in force on its day."""

from datetime import date

import pytest

from tests.monitor import BASIC, HEADER
from tests.policy.cases import APRIL, MODEL, WIDE, changed, heard, in_breach, page_of, people

FIX = {"from": APRIL, "threshold": 0.8, "reason": "Board decision 14", "confirmed_by": "operations"}
SECOND = {"kind": "column", "column": "second", "threshold": 50}
SPD = BASIC["limits"][0]


def selected(monitor, period, model="m"):
    return [
        int(monitor.row("counts", period=period, model=model, group=g)["selected"])
        for g in ("female", "male")
    ]


def test_breach_that_opened_under_one_rule_resolves_by_evidence_from_the_next(monitor, web):
    breach = in_breach(monitor, notify=[{"url": web.url}])
    monitor.configure(models=changed(FIX))
    monitor.write("reg2.csv", people(APRIL, 30), WIDE)
    assert "Recorded models.m.threshold: 0.5 to 0.8, from 1 Apr 2025." in monitor.run("2025-05-01")
    assert selected(monitor, "2025-03-01") == [31 * 20, 31 * 50]
    assert selected(monitor, "2025-04-01") == [30 * 20, 30 * 20]
    (alert,) = monitor.export("alerts", kind="fairness")
    assert (alert["id"], alert["breached"], alert["closed"]) == (
        breach["id"],
        breach["breached"],
        "",
    )
    assert "2025-04-01" < alert["resolved"] < "2025-04-30"
    assert [item["change"] for item in heard(web)] == ["breach", "resolved"]
    said = (
        "On 1 Apr 2025, the threshold went from 0.5 to 0.8. “operations” confirmed that it is "
        "in use. "
        "Its decisions are calculated, not observed. "
        "The reason given: “Board decision 14”."
    )
    assert said in web.posts[-1]["message"]
    assert "m selected gender “female” 30.0 points less often" in alert["headline"]
    assert ">0.8</text>" in (monitor.folder / "reports/index.html").read_text()


def test_open_alert_leads_with_the_gap_since_the_change_and_how_near_it_is(monitor, web):
    groups = BASIC["groups"] | {"outcome": {"reference": 0}}
    breach = in_breach(monitor, notify=[{"url": web.url, "remind_after": "1 day"}], groups=groups)
    monitor.configure(models=changed(FIX))
    monitor.run("2025-04-02")
    assert (
        "30.0 points less often than “male”, as calculated from the score "
        "(before the change of 1 Apr 2025)" in monitor.call("alerts").output
    )
    assert "Too few people have registered since then" in page_of(monitor, breach)
    monitor.write("reg2.csv", people(APRIL, 2), WIDE)
    monitor.run("2025-04-03")
    reminder = heard(web)[-1]
    assert reminder["change"] == "reminder"
    assert reminder["headline"].endswith(
        "0 points less often than “male”, as calculated from the score "
        "(1 Apr 2025 to 2 Apr 2025, inside the limit)"
    )
    assert next(iter(reminder["facts"])) == "Now"
    text = page_of(monitor, breach)
    # Newcombe's intervals for 1,800 against 4,500 of 9,000 each, and for 40 of 200 on both sides.
    assert "before: −30.0 points (−31.4 to −28.6). After: 0 points (−8 to +8)." in text
    assert "Of everyone, 35.0% were selected before, and 20% after." in text
    assert "outcome “1” 0.0 −1.4 to +1.4 0 −8 to +8" in text
    assert "of what it takes. At this pace that is about" in text


def test_without_a_change_the_headline_is_of_the_latest_weeks(monitor):
    in_breach(monitor)
    monitor.write("reg2.csv", people(APRIL, 60, women=37), WIDE)
    monitor.run("2025-05-31")
    (alert,) = monitor.export("alerts", kind="fairness")
    assert alert["headline"].endswith(
        "13.0 points less often than “male”, as calculated from the score "
        "(3 May 2025 to 30 May 2025)"
    )


def test_change_that_harms_another_group_says_so(monitor):
    rows = [(*row[:4], "", 99 * (row[2] != "diverse")) for row in people(APRIL, 1)]
    others = [
        (f"x{id}", day, "diverse", score, *rest[:1], 0)
        for id, day, g, score, *rest in people("2025-03-02", 31)
        if g == "male"
    ]
    monitor.write("reg0.csv", others, WIDE)
    breach = in_breach(monitor)
    monitor.configure(models=changed({"from": APRIL, "column": "second", "threshold": 50}))
    monitor.write("reg2.csv", rows, WIDE)
    monitor.run("2025-04-03")
    assert "gender “diverse” is outside these bounds, at −100 points" in page_of(monitor, breach)


def test_wider_limit_closes_the_breach_and_says_why(monitor, web):
    breach = in_breach(monitor, notify=[{"url": web.url}])
    wider = {"metric": "spd", "within": 0.6, "from": date(2025, 4, 3), "reason": "New guidance"}
    monitor.configure(limits=[SPD | {"until": date(2025, 4, 2)}, wider])
    monitor.write("reg2.csv", people(APRIL, 40), WIDE)
    monitor.run("2025-05-11")
    (alert,) = monitor.export("alerts", kind="fairness")
    assert (alert["breached"], alert["resolved"]) == (breach["breached"], "2025-04-03")
    assert [item["change"] for item in heard(web)] == ["breach", "closed"]
    assert "Closed: " in web.posts[-1]["title"]
    assert "Its limit ended. That says nothing of the gap" in web.posts[-1]["message"]
    assert [e["event"] for e in monitor.export("events", alert=alert["id"])] == ["breach", "closed"]
    assert [
        (e["setting"], e["new"], e["effective"], e["reason"]) for e in monitor.export("changes")
    ] == [
        ("limits.spd.until", "2025-04-02", "2025-04-03", ""),
        ("limits.spd", "{within = 0.6, from = 2025-04-03}", "2025-04-03", "New guidance"),
    ]


def test_limit_is_blind_to_the_days_before_its_from(monitor):
    monitor.configure(limits=[SPD | {"from": date(2025, 1, 20)}])
    monitor.write("reg.csv", people("2025-01-01", 19) + people("2025-01-20", 40, women=50), WIDE)
    monitor.run("2025-03-01")
    assert monitor.export("alerts", kind="fairness") == []
    assert "outside the limit" not in monitor.text("record.html")


def test_limit_that_is_narrowed_to_some_groups_keeps_their_breach_open(monitor):
    breach = in_breach(monitor)
    monitor.configure(
        limits=[SPD | {"until": APRIL}, SPD | {"from": date(2025, 4, 2), "groups": ["gender"]}]
    )
    monitor.run("2025-04-04")
    assert [(a["id"], a["state"]) for a in monitor.export("alerts", kind="fairness")] == [
        (breach["id"], "open")
    ]


def test_retired_model_is_closed_and_its_successor_needs_no_column_in_old_files(monitor, web):
    monitor.write("reg1.csv", [row[:5] for row in people("2025-01-01", 90)])
    monitor.configure(notify=[{"url": web.url}])
    monitor.run("2025-04-01")
    successor = SECOND | {"live": True, "from": APRIL}
    monitor.configure(models=changed(until=date(2025, 3, 31)) | {"v2": successor})
    monitor.write(
        "reg2.csv", [(*row[:3], *row[4:]) for row in people(APRIL, 61)], (*HEADER[:3], *WIDE[4:])
    )
    monitor.run("2025-06-01")
    assert monitor.export("alerts", state="open") == []
    assert [(item["change"], item["closed"]) for item in heard(web)][1:] == [
        ("closed", "Its model is no longer in use.")
    ]
    periods = {
        model: [r["period"][:7] for r in monitor.export("counts", model=model, group="all")]
        for model in ("m", "v2")
    }
    assert periods == {
        "m": ["2025-01", "2025-02", "2025-03", "all"],
        "v2": ["2025-04", "2025-05", "all"],
    }
    assert "The decisions of v2 at present" in monitor.text()
    assert (
        "outside the model's from and until" in monitor.call("explain", "male-2025-04-01-0").output
    )


def test_model_that_uses_another_stays_one_model(monitor):
    breach = in_breach(monitor, models=changed() | {"new": SECOND})
    monitor.configure(
        models=changed({"from": APRIL, "use": "new", "confirmed_by": "us"}) | {"new": SECOND}
    )
    monitor.write("reg2.csv", people(APRIL, 30), WIDE)
    monitor.run("2025-05-01")
    assert selected(monitor, "all") == [90 * 20 + 30 * 30, 90 * 50 + 30 * 30]
    assert [(a["id"], a["state"]) for a in monitor.export("alerts")] == [(breach["id"], "resolved")]
    assert (
        "m, by new selected (calculated). The score 80.000"
        in monitor.call("explain", "male-2025-04-01-0").output
    )
    assert "In use From 1 Apr 2025." in monitor.text("cards/new.html")


def test_model_can_use_the_post_processor_that_rests_on_it(monitor):
    remedy = {"kind": "reject-option", "base": "m", "protect": "gender"}
    monitor.configure(
        training={"until": date(2025, 1, 31)},
        models=changed({"from": date(2025, 3, 1), "use": "remedy"}) | {"remedy": remedy},
    )
    monitor.write("reg.csv", people("2025-01-01", 90), WIDE)
    monitor.run("2025-04-01")
    assert selected(monitor, "2025-02-01") == [28 * 20, 28 * 50]
    assert (
        selected(monitor, "2025-03-01")
        == selected(monitor, "2025-03-01", "remedy")
        == [31 * 20] * 2
    )


def test_drift_reference_starts_again_with_a_new_score_but_not_with_a_new_threshold(monitor):
    changes = [FIX, {"from": date(2025, 6, 16), "column": "second", "threshold": 50}]
    monitor.configure(models=changed(*changes), drift={"reference_periods": 2, "drill_down": False})
    monitor.write("reg.csv", people("2025-01-01", 243), WIDE)
    monitor.run("2025-09-01")
    rows = monitor.export("drift", column="score:m")
    assert [row["period"][5:7] for row in rows if row["note"]] == ["01", "02", "06", "07"]
    assert [float(row["distance"]) for row in rows if not row["note"]] == pytest.approx(
        [0] * 4, abs=1e-6
    )
    assert monitor.export("alerts", kind="drift") == []


def test_auc_compares_only_people_with_the_same_score(monitor):
    monitor.configure(
        models=changed({"from": date(2025, 1, 16), "column": "second", "threshold": 50})
    )
    rows = [
        (i, f"2025-01-{day}", "male", 0.2 + i % 2 / 2, i % 2, 20 + i % 2 * 50)
        for i, day in enumerate([10] * 20 + [20] * 20)
    ]
    monitor.write("reg.csv", rows, WIDE)
    monitor.run()
    assert [row["value"] for row in monitor.export("metrics", metric="auc", group="all")] == [
        "1",
        "1",
    ]


@pytest.mark.parametrize(
    ("changes", "keys", "cause"),
    [
        ([{"threshold": 0.8}], {}, 'changes no. 1] needs the key "from"'),
        ([{"from": APRIL, "treshold": 0.8}], {}, 'Did you mean "threshold"?'),
        ([{"from": APRIL}], {}, "it says nothing"),
        ([{"from": APRIL, "kind": "amas-youth"}], {}, "the kind cannot change"),
        ([{"from": APRIL, "until": APRIL, "threshold": 1}], {}, "until belongs under [models.m]"),
        ([FIX, FIX], {}, "begin on the same day"),
        ([FIX], {"until": date(2025, 3, 1)}, "outside the model's from and until"),
        ([], {"from": APRIL, "until": date(2025, 3, 1)}, "from is after until"),
        ([{"from": APRIL, "use": "nwe"}], {}, 'Did you mean "new"?'),
        (
            [{"from": APRIL, "positive": ["a"]}],
            {},
            "changes from 2025-04-01] needs either threshold",
        ),
        ([{"from": date(2025, 3, 1), "use": "new"}, FIX], {}, 'use = "m" or use = "new"'),
        ([{"from": date(2024, 3, 1), "use": "new"}], {}, "on days outside the from and until"),
    ],
)
def test_faulty_dates_are_named(monitor, changes, keys, cause):
    monitor.configure(
        models=changed(*changes, **keys)
        | {"new": MODEL | {"live": False, "from": date(2025, 1, 1)}}
    )
    assert cause in monitor.call("check", status=2).output
