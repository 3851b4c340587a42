"""An undated edit cannot rewrite the past, and both ways on work as the message gives them."""

import re
from datetime import date

import pytest

from tests.monitor import BASIC
from tests.policy.cases import APRIL, MODEL, WIDE, changed, heard, in_breach, people

SPD = BASIC["limits"][0]
SHADOW = {"kind": "column", "column": "second", "threshold": 50}
BOTH = {"m": MODEL, "new": SHADOW}
FORMULA = 'title = "t"\nprovenance = "{}"\nintercept = {}\n[inputs.score]\nper_unit = 10\n'
AS_TABLES = """
[registrations]
path = "inbox/reg*"
id = "id"
date = "day"
[drift]
drill_down = false
[groups.gender]
reference = "male"
[models.new]
kind = "column"
column = "second"
threshold = 50
[models.m]
kind = "column"
column = "score"
threshold = 0.5
live = true
[[limits]]
metric = "spd"
within = 0.1
"""


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"models": BOTH | changed(threshold=0.8)}, "threshold was 0.5 and is now 0.8"),
        ({"models": BOTH | changed(column="second")}, "column was score and is now second"),
        ({"models": BOTH | changed(**{"from": date(2025, 2, 1)})}, "models.m.from was added"),
        ({"models": BOTH | changed({"from": date(2020, 1, 1), "threshold": 0.8})}, "is now 0.8"),
        ({"models": BOTH | changed(until=date(2020, 1, 1))}, "models.m.until was added"),
        ({"models": {"new": SHADOW | {"live": True}}}, "models.m was removed"),
        ({"models": BOTH | {"new": SHADOW | {"live": True}}}, "new.live was false and is now true"),
        ({"models": BOTH | {"third": MODEL}}, "models.third was added"),
        ({"limits": [SPD | {"within": 0.6}]}, "limits.spd.within was 0.1 and is now 0.6"),
        ({"limits": [SPD | {"false_alarms": 0.001}]}, "false_alarms was 0.05"),
        ({"limits": [SPD | {"from": date(2025, 3, 1)}]}, "limits.spd.from was added"),
        ({"limits": [SPD | {"models": ["new"]}]}, "limits.spd.models"),
        ({"limits": None}, "limits.spd was removed"),
        ({"groups": {"gender": {"reference": "female"}}}, "reference was male and is now female"),
    ],
)
def test_undated_edit_stops_and_changes_nothing(monitor, edit, named):
    breach = in_breach(monitor, models=BOTH)
    config, figures = monitor.config, monitor.figures()
    monitor.configure(**edit)
    for said in (monitor.call("check", status=2).output, monitor.run("2025-04-03", status=2)):
        assert named in said
        assert 'fairwatch restate --reason "..."' in said
    assert monitor.figures() == figures
    monitor.configure(**config)
    monitor.run("2025-04-03")
    assert monitor.figures() == figures
    assert monitor.export("alerts", state="open")[0]["id"] == breach["id"]
    assert monitor.export("changes") == []


@pytest.mark.parametrize(
    "edit",
    [
        {"models": BOTH | {"new": SHADOW | {"threshold": 70}}},
        {"models": changed()},
        {"models": BOTH | {"third": SHADOW | {"live": True, "from": APRIL}}},
        {"limits": [SPD, {"metric": "di", "min": 0.3}]},
        {"groups": BASIC["groups"] | {"second": {"bands": [-10, 0, 10], "reference": "0 to 9"}}},
        {"name": "Another name", "period": "week"},
    ],
)
def test_edits_that_change_no_decision_in_use_go_through_and_move_no_breach(monitor, edit):
    monitor.configure(models=BOTH)
    monitor.write("reg1.csv", people("2025-01-01", 90, women=35), WIDE)
    monitor.run("2025-04-01")
    (before,) = monitor.export("alerts", level="breach")
    monitor.configure(**edit)
    monitor.run("2025-04-02")
    assert monitor.export("alerts", id=before["id"])[0]["breached"] == before["breached"]
    assert monitor.export("changes")


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(["diverse"], ["diverse", "female"], 2), (["diverse", "female"], ["Diverse"], 0)],
)
def test_a_limit_may_cover_more_groups_without_a_date_but_not_fewer(monitor, before, after, status):
    monitor.configure(limits=[SPD | {"except": before}])
    monitor.write("reg1.csv", people("2025-03-01", 3), WIDE)
    monitor.run("2025-04-01")
    monitor.configure(limits=[SPD | {"except": after}])
    said = monitor.run("2025-04-02", status=status)
    assert ("would rewrite the past: limits.spd.except" in said) == bool(status)


def test_message_counts_the_decisions_and_reaches_the_channel_and_the_page(monitor, web):
    breach = in_breach(monitor, notify=[{"url": web.url}])
    monitor.configure(models=changed(threshold=0.8))
    monitor.write("reg2.csv", people(APRIL, 1), WIDE)
    said = monitor.run("2025-04-03", status=2)
    assert (
        "18,000 registrations from 1 Jan 2025 to 31 Mar 2025, and would change about 2,700" in said
    )
    assert breach["id"] in said
    assert "would rewrite the past" in web.posts[-1]["message"]
    assert "would rewrite the past" in monitor.text()
    (monitor.folder / "inbox/reg2.csv").unlink()
    monitor.configure(models=changed())
    monitor.run("2025-04-04")
    assert monitor.row("counts", group="all")["n"] == "18200"


@pytest.mark.parametrize(
    ("edits", "selected", "closed"),
    [
        ([("threshold = 0.5\n", "threshold = 0.8\n")], 40, ""),
        ([("live = true\n", ""), ("threshold = 50\n", "threshold = 50\nlive = true\n")], 60, ""),
        ([("threshold = 0.5\n", 'positive = ["0.9"]\n')], 40, ""),
        ([("[models.m]", "[models.acme]"), ("threshold = 0.5\n", "threshold = 0.8\n")], 40, ""),
        ([("within = 0.1", "within = 0.6")], 70, "Its limit ended"),
    ],
)
def test_the_proposed_lines_can_be_pasted(monitor, edits, selected, closed):
    path, edited = monitor.folder / "fairwatch.toml", AS_TABLES
    path.write_text(AS_TABLES)
    monitor.write("reg1.csv", people("2025-01-01", 90), WIDE)
    monitor.run("2025-03-31")
    for old, new in edits:
        edited = edited.replace(old, new)
    path.write_text(edited)
    said = monitor.run("2025-04-01", status=2)
    lines = re.search(r"(?s)the true date:\n(.*)If the edited", said)[1]
    path.write_text(AS_TABLES + lines.replace(".changes]]", '.changes]]\nconfirmed_by = "us"'))
    monitor.write("reg2.csv", people(APRIL, 30), WIDE)
    monitor.run("2025-05-01")
    counts = [
        monitor.row("counts", group="all", period=f"2025-0{m}-01")["selected"] for m in (3, 4)
    ]
    assert counts == [str(31 * 70), str(30 * selected)]
    (alert,) = monitor.export("alerts", kind="fairness")
    assert (alert["state"], alert["closed"][:15]) == ("resolved", closed)


def test_edited_coefficients_stop_but_their_description_does_not(monitor):
    file = monitor.folder / "f.toml"
    file.write_text(FORMULA.format("first", -5))
    model = {"kind": "coefficients", "file": "f.toml", "threshold": 0.5, "live": True}
    in_breach(monitor, models={"m": model})
    file.write_text(FORMULA.format("corrected", -5))
    monitor.run("2025-04-03")
    file.write_text(FORMULA.format("corrected", -8))
    said = monitor.run("2025-04-04", status=2)
    assert "formula.intercept was -5.0 and is now -8.0" in said
    assert 'file = "f-2025-04-04.toml"' in said
    file.rename(monitor.folder / "g.toml")
    file.write_text(FORMULA.format("corrected", -5))
    monitor.configure(models={"m": model | {"changes": [{"from": APRIL, "file": "g.toml"}]}})
    monitor.write("reg2.csv", people(APRIL, 1), WIDE)
    monitor.run("2025-04-04")
    assert monitor.row("counts", group="all")["selected"] == str(90 * 70 + 40)


def test_restating_corrects_the_past_and_closes_with_that_cause(monitor, web):
    in_breach(monitor, notify=[{"url": web.url}])
    monitor.configure(models=changed(threshold=0.8))
    assert "Say why" in monitor.call("restate", "--reason", " ", status=2).output
    said = monitor.call("restate", "--reason", "Mistyped", "--by", "the auditor").output
    assert "models.m.threshold: 0.5 to 0.8" in said
    monitor.run("2025-04-03")
    assert monitor.row("counts", group="all")["selected"] == str(90 * 40)
    assert heard(web)[-1]["change"] == "closed"
    assert "reaches into the past" in heard(web)[-1]["closed"]
    (entry,) = monitor.export("changes")
    del entry["recorded"]
    assert list(entry.values()) == [
        "3",
        "the auditor",
        "models.m.threshold",
        "0.5",
        "0.8",
        "2025-01-01",
        "Mistyped",
        "true",
    ]
    assert "nothing to restate" in monitor.call("restate", "--reason", "Again").output


def test_change_that_is_recorded_late_says_so_and_cannot_be_edited_later(monitor):
    in_breach(monitor)
    late = {"from": date(2025, 3, 20), "threshold": 0.8}
    monitor.configure(models=changed(late))
    assert "That restates days already counted." in monitor.run("2025-04-03")
    monitor.configure(models=changed(late | {"threshold": 0.7}))
    monitor.run("2025-04-03")
    for edit in ([late], [late | {"from": date(2025, 3, 25), "threshold": 0.7}], []):
        monitor.configure(models=changed(*edit))
        assert "registrations from 20 Mar 2025 to 31 Mar" in monitor.run("2025-04-04", status=2)


def test_change_that_is_still_to_come_may_be_edited(monitor):
    in_breach(monitor, models=changed({"from": date(2025, 6, 1), "threshold": 0.8}))
    monitor.configure(models=changed({"from": date(2025, 7, 1), "threshold": 0.7}))
    monitor.run("2025-04-03")


@pytest.mark.parametrize("resting", ["nothing", "message", "acknowledgement", "record"])
def test_setting_is_free_on_its_first_day_until_something_rests_on_it(monitor, web, resting):
    monitor.configure(notify=[{"url": web.url}] if resting == "message" else None)
    monitor.write("reg1.csv", people("2025-01-01", 90), WIDE)
    monitor.run("2025-04-01")
    if resting == "acknowledgement":
        monitor.call("alerts", "ack", monitor.export("alerts", kind="fairness")[0]["id"])
    if resting == "record":
        monitor.call("record")
    monitor.configure(models=changed(threshold=0.8))
    monitor.run("2025-04-01", status=0 if resting == "nothing" else 2)


def test_first_use_is_the_first_day_with_registrations(monitor):
    monitor.run("2025-03-01")
    monitor.write("reg1.csv", people("2025-01-01", 5), WIDE)
    monitor.run("2025-04-01")
    monitor.configure(models=changed(threshold=0.8))
    monitor.run("2025-04-01")


def test_looking_back_frees_nothing(monitor):
    in_breach(monitor)
    monitor.run("2024-01-01")
    monitor.configure(models=changed(threshold=0.8))
    monitor.run("2024-01-01", status=2)


def test_ledger_holds_every_setting_but_no_secret(monitor, web):
    in_breach(monitor)
    url = f"json://user:s3cr3t@{web.host}/t0ken"
    monitor.configure(
        notify=[{"url": url, "name": "team"}],
        heartbeat={"url": f"http://{web.host}/t0ken"},
        schedule="0 5 * * *",
    )
    monitor.run("2025-04-03")
    monitor.configure(notify=[{"url": url.replace("s3cr3t", "s3cr3t2"), "name": "team"}])
    monitor.run("2025-04-04")
    entries = [(e["run"], e["setting"], e["old"], e["new"][:20]) for e in monitor.export("changes")]
    assert entries == [
        ("3", "schedule", "0 4 * * *", "0 5 * * *"),
        ("3", "notify.1", "", '{url = "(not shown)"'),
        ("3", "heartbeat", "", '{url = "(not shown)"'),
        ("4", "notify.1.url", "(not shown)", "(not shown)"),
    ]
    assert "schedule 0 4 * * * 0 5 * * * 3 Apr 2025" in monitor.text("changes.html")
    for path in [monitor.folder / "fairwatch.duckdb", *monitor.pages()]:
        assert not re.search(b"s3cr3t|t0ken", path.read_bytes())


def test_pending_edit_reaches_no_other_command(monitor):
    in_breach(monitor)
    scores, id = monitor.export("scores"), "male-2025-01-01-30"
    monitor.configure(models=changed(threshold=0.8))
    assert monitor.export("scores") == scores
    assert "above the threshold 0.5" in monitor.call("explain", id).output
    monitor.call("forget", id)
    assert "That reaches about 18,000 registrations" in monitor.run("2025-04-03", status=2)


MARCH = date(2025, 3, 1)


@pytest.mark.parametrize(
    "edit",
    [
        {"limits": None},
        {"limits": [SPD | {"until": date(2025, 2, 1)}]},
        {"limits": [SPD | {"until": MARCH, "within": 0.5}]},
        {"models": changed()},
        {"models": changed(until=date(2025, 2, 1))},
    ],
)
def test_ending_that_is_on_record_cannot_be_edited_and_no_lines_are_proposed(monitor, edit):
    monitor.configure(limits=[SPD | {"until": MARCH}], models=changed(until=MARCH))
    monitor.write("reg1.csv", people("2025-01-01", 90), WIDE)
    monitor.run("2025-04-01")
    monitor.configure(**edit)
    said = monitor.run("2025-04-02", status=2)
    assert "If the record is right, undo the edit" in said
    assert "paste" not in said


@pytest.mark.parametrize(
    "edit",
    [
        {"limits": [SPD | {"until": date(2025, 1, 2)}]},
        {"models": changed({"from": date(2025, 1, 2), "threshold": 0.8})},
    ],
)
def test_new_date_cannot_reach_back_to_a_breach(monitor, edit):
    monitor.write("reg1.csv", people("2025-01-01", 90, women=35), WIDE)
    monitor.run("2025-04-01")
    monitor.configure(**edit)
    assert "must come after the last breach" in monitor.run("2025-04-03", status=2)


def test_ledger_calls_nothing_a_restatement_that_changes_no_decision(monitor):
    trained = {"kind": "logistic", "threshold": 0.5, "live": True}
    features = {"score": "number", "second": "number"}
    in_breach(
        monitor,
        features=features,
        training={"until": date(2025, 1, 9)},
        models=changed() | {"lr": trained},
    )
    monitor.configure(models=changed() | {"lr": trained | {"features": ["score"]}})
    monitor.run("2025-04-03")
    assert [(e["effective"], e["restates"]) for e in monitor.export("changes")] == [
        ("2025-04-03", "false")
    ]
