"""An alert ends only on what people got, or on somebody's word."""

from datetime import date

import pytest

from tests.observed.people import FIX, ISSUED, applicants, breaches, deliver, letter
from tests.policy.cases import APRIL, MODEL, changed, heard, in_breach, page_of

DECIDED = {"kind": "column", "column": "chosen", "positive": ["1"], "live": True}


def after_a_change(monitor, model, *changes, cut, **settings):
    monitor.configure(models={"m": model | {"changes": list(changes)}} | settings.pop("others", {}))
    monitor.configure(selection="benefit", **settings)
    deliver(monitor, applicants(days=90), applicants(APRIL, 45, cut=cut))
    monitor.run("2025-05-16")
    (breach,) = breaches(monitor)
    return breach


def test_a_change_on_paper_keeps_the_breach_open_until_somebody_vouches(monitor):
    in_breach(monitor)
    monitor.configure(models=changed(FIX), selection="benefit")
    deliver(monitor, applicants(APRIL, 45), name="reg2.csv")
    monitor.run("2025-05-16")
    (breach,) = breaches(monitor, state="open", basis="calculated")
    assert "30.0 points" in breach["headline"]
    assert "until 31 Mar 2025; what has happened since is not verified" in breach["headline"]
    (verdict,) = monitor.export("verdicts", verdict="breach")
    assert (float(verdict["value"]), verdict["last"]) == (pytest.approx(-0.3), "2025-03-31")
    page = page_of(monitor, breach)
    assert "If the change is in use, it is now 0.0 points" in page
    assert 'add confirmed_by = "NAME" to the change' in page
    assert "That is not verified, so the breach is still open." in monitor.text("brief.html")
    assert "fairwatch calculated these decisions" in monitor.text("record.html")
    assert "would not have selected you" in letter(monitor, "2025-04-10male30")

    monitor.configure(models=changed(FIX | {"confirmed_by": "operations"}))
    monitor.run("2025-05-17")
    (ended,) = breaches(monitor, id=breach["id"], state="resolved", basis="calculated")
    assert "Resolved breach (calculated)" in page_of(monitor, ended)
    brief = monitor.text("brief.html")
    assert "“operations” confirmed that it is in use" in brief
    assert "back inside the limit, as calculated from the score" in brief
    assert monitor.export("changes", setting="models.m.confirmed_by", new="operations")

    # A resolution on record stays, even when late rows have its evidence gathered again.
    monitor.configure(models=changed(FIX))
    deliver(
        monitor, applicants("2025-04-02", 1).assign(id=lambda f: f.id + "late"), name="reg3.csv"
    )
    monitor.run("2025-05-18")
    assert breaches(monitor, id=breach["id"], state="resolved")
    assert "Nobody has confirmed that it is in use" in monitor.text("brief.html")


def test_a_watch_is_not_ended_on_paper_either(monitor):
    monitor.configure(limits=[{"metric": "selection_rate", "max": 0.4}], models=changed(FIX))
    deliver(monitor, applicants(days=151))
    monitor.run("2025-06-01")
    (watch,) = monitor.export("alerts", kind="fairness", state="open")
    assert (watch["group"], watch["level"]) == ("male", "watch")
    monitor.configure(models=changed(FIX | {"confirmed_by": "operations"}))
    monitor.run("2025-06-02")
    assert monitor.export("alerts", id=watch["id"], resolved="2025-04-30")


@pytest.mark.parametrize(
    ("changes", "is_resolved"),
    [
        ([{"from": APRIL, "reason": "the vendor rolled back"}], True),
        ([FIX | {"threshold": 0.55}, FIX | {"from": date(2025, 4, 3), "threshold": 0.5}], True),
        ([FIX | {"confirmed_by": "x"}, FIX | {"from": date(2025, 4, 2), "threshold": 0.5}], False),
    ],
)
def test_scores_that_mend_end_a_breach_only_under_a_rule_known_to_be_in_use(
    monitor, changes, is_resolved
):
    monitor.configure(models=changed(*changes))
    deliver(monitor, applicants(), applicants(APRIL, 45, women=50))
    monitor.run("2025-05-16")
    (breach,) = breaches(monitor)
    assert bool(breach["resolved"]) == is_resolved


def test_a_fix_that_was_issued_resolves_as_observed_and_names_who_lost(monitor):
    breach = after_a_change(monitor, ISSUED, FIX, cut=0.8)
    assert (breach["state"], breach["basis"]) == ("resolved", "observed")
    assert not monitor.export("alerts", kind="data")
    assert monitor.export("verdicts", verdict="within", basis="observed")
    brief = monitor.text("brief.html")
    assert "the decisions on record show it back inside the limit" in brief
    assert (
        "Worse off than before, by the change in selection: gender “male” (−30.0 points)." in brief
    )


def test_a_fix_that_was_never_issued_is_found_out_whoever_vouches(monitor, web):
    change = FIX | {"confirmed_by": "operations"}
    breach = after_a_change(monitor, ISSUED, change, cut=0.5, notify=[{"url": web.url}])
    assert [(item["change"], item["basis"]) for item in heard(web)] == [("breach", "observed")]
    assert "30.0 points" in breach["headline"]
    (departures,) = monitor.export("alerts", metric="departures", state="open")
    page = page_of(monitor, departures)
    assert "Registrations from 1 Apr 2025 to 15 May 2025" in page
    assert "15.0% of people got another decision" in page  # 30 of 200 a day.
    assert "Selected although the rule says no: about 1,350." in page
    assert "It is most common for gender: male (30.0%)." in page
    assert monitor.export("verdicts", verdict="breach", basis="observed")
    said = letter(monitor, "2025-04-10male30")
    assert "and it selected you" in said
    assert "does not give this decision for your details" in said
    (row,) = monitor.export("scores", id="2025-04-10male30")
    assert (row["decision"], row["by_rule"], row["basis"]) == ("1", "0", "observed")


def test_a_change_made_elsewhere_gets_an_entry_and_a_before_and_after(monitor):
    breach = after_a_change(monitor, DECIDED, {"from": APRIL, "reason": "rollback"}, cut=0.8)
    assert (breach["state"], breach["basis"]) == ("resolved", "observed")
    assert monitor.export("changes", reason="rollback", effective="2025-04-01")
    page = page_of(monitor, breach)
    assert "On 1 Apr 2025, a change was made outside fairwatch." in page
    assert "before: −30.0 points" in page
    assert "After: 0.0 points" in page


def test_a_column_of_decisions_is_not_decided_a_second_time(monitor):
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 2, 28)}
    change = {"from": APRIL, "use": "remedy"}
    breach = after_a_change(monitor, DECIDED, change, cut=0.8, others={"remedy": remedy})
    assert breach["state"] == "resolved"
    for model in ("m", "remedy"):
        assert (
            monitor.row("counts", model=model, period="2025-04-01", group="male")["selected"]
            == "600"
        )
    assert not monitor.export("alerts", kind="data")
    assert "the records, you were selected" in letter(monitor, "2025-04-10male3")


@pytest.mark.parametrize("model", [MODEL, DECIDED])
def test_using_a_column_that_is_only_shown_beside_resolves_nothing(monitor, model):
    other = DECIDED | {"column": "outcome", "live": False}
    change = {"from": APRIL, "use": "other"}
    breach = after_a_change(monitor, model, change, cut=0.5, others={"other": other})
    assert breach["state"] == "open"
    assert bool(monitor.export("alerts", metric="departures")) == (model == DECIDED)


def test_issued_may_be_added_without_a_date_but_not_taken_away(monitor):
    before = in_breach(monitor)  # Its file has no such column.
    monitor.configure(models={"m": ISSUED})
    assert "No issued decisions have arrived" in monitor.run("2025-04-03")
    deliver(monitor, applicants(APRIL, 45, cut=0.8), name="reg2.csv")
    monitor.run("2025-05-16")
    (breach,) = breaches(monitor, id=before["id"], breached=before["breached"])
    assert (breach["state"], breach["basis"]) == ("resolved", "observed")
    assert monitor.row("counts", group="male")["selected"] == str(90 * 50 + 45 * 20)
    assert "Some of these decisions are on record as issued" in monitor.text("record.html")
    monitor.configure(models={"m": MODEL})
    assert "models.m.issued was removed" in monitor.run("2025-05-17", status=2)


def test_calculated_days_cannot_end_a_gap_in_the_issued_decisions(monitor):
    """The rule is fair, and the system is not. For six weeks its decisions are not delivered."""
    people = applicants(days=136, women=50)
    people["chosen"] = applicants(days=136).chosen.where(
        ~people.day.between("2025-04", "2025-05-14")
    )
    monitor.configure(models={"m": ISSUED})
    deliver(monitor, people)
    monitor.run("2025-05-17")
    assert [breach["state"] for breach in breaches(monitor)] == ["open"]
