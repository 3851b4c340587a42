"""Caseworkers, support and later stages."""

import re
from datetime import date

import pytest

from fairwatch.alerts.stories import in_stories
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import GapFacts
from fairwatch.models.loading import load_workspace
from tests.observed.people import FIX, ISSUED, applicants, breaches, deliver, letter
from tests.policy.cases import APRIL, MODEL, heard, page_of
from tests.reports.reading import Page, words

CASEWORKERS = {"decision": "final", "positive": ["1"], "support": "help"}


def with_caseworkers(people, *, women_in=0, women_out=0):
    """They put in or take out so many women a day. Half of the selected then get a course."""
    is_woman, rank = people.gender == "female", people["rank"]
    final = (people.chosen == 1) | (is_woman & (rank >= 100 - women_in))
    final &= ~(is_woman & (rank < women_out))
    course = (final & (rank % 2 == 0)).map({True: "course", False: "none"})
    return people.assign(final=final * 1, help=course)


@pytest.fixture
def monitor(monitor, web):
    monitor.configure(selection="benefit", caseworkers=CASEWORKERS, notify=[{"url": web.url}])
    return monitor


def test_a_gap_that_the_caseworkers_make_is_their_breach(monitor, web):
    deliver(monitor, with_caseworkers(applicants(days=40, women=50), women_out=30))
    monitor.run("2025-02-10")
    (breach,) = breaches(monitor, model="caseworkers", part_of="", basis="observed")
    assert "30.0 points more often" in breach["headline"]
    assert "in the caseworkers' final decisions" in breach["headline"]
    assert [item["model"] for item in heard(web)] == ["caseworkers"]
    assert monitor.export("verdicts", model="m", verdict="within", basis="calculated")
    monitor.configure(caseworkers=None)
    assert "Keep [caseworkers]" in monitor.run("2025-02-11", status=2)


@pytest.mark.parametrize(
    ("selection", "support"), [("benefit", "Got support"), ("burden", "Got no support")]
)
def test_a_gap_in_both_is_one_message_that_gives_every_step(monitor, web, selection, support):
    people = applicants(days=40)
    people.loc[(people.gender == "male") & (people["rank"] == 50), "chosen"] = 1
    monitor.configure(models={"m": ISSUED}, selection=selection)
    deliver(monitor, with_caseworkers(people, women_in=10))
    said = monitor.run("2025-02-10")
    (breach,) = breaches(monitor, model="m")
    assert breaches(monitor, model="caseworkers", part_of=breach["id"])
    assert len(monitor.export("verdicts", verdict="breach")) == 2
    assert (
        [item["id"] for item in heard(web)] == re.findall(r"fairness-\w+", said) == [breach["id"]]
    )
    assert "A limit is breached" in monitor.text()
    # Women: 20, 20, 30 and 15 of 100. Men: 50, 51, 51 and 26.
    steps = heard(web)[0]["facts"]["At each step"]
    assert steps.endswith(
        "Calculated from the score: −30.0 points. Issued decisions: −31.0 points. "
        f"Caseworkers' final decisions: −21.0 points. {support}: "
        f"{'−' if selection == 'benefit' else '+'}11.0 points."
    )
    assert "Caseworkers' final decisions 30.0% 51.0% −21.0" in page_of(monitor, breach)


def test_the_caseworkers_breach_is_sent_once_it_outlasts_the_models(monitor, web):
    monitor.configure(models={"m": ISSUED | {"changes": [FIX]}})
    fixed = with_caseworkers(applicants(APRIL, 45, cut=0.8), women_out=19)
    deliver(monitor, with_caseworkers(applicants()), fixed)
    for as_of in ("2025-04-01", "2025-05-16"):
        monitor.run(as_of)
    told = [(item["model"], item["change"]) for item in heard(web)]
    assert told == [("m", "breach"), ("caseworkers", "breach"), ("m", "resolved")]


def test_the_models_breach_is_no_second_message_after_the_caseworkers(monitor, web):
    early = with_caseworkers(applicants(days=20, women=50), women_out=30)
    deliver(monitor, early, with_caseworkers(applicants("2025-01-21", 6)))
    for as_of in ("2025-01-21", "2025-01-27"):
        monitor.run(as_of)
    assert len(breaches(monitor, state="open")) == 2
    assert [item["model"] for item in heard(web)] == ["caseworkers"]


def test_a_later_stage_is_judged_on_those_who_reached_it(another):
    people = applicants(days=40, women=50)
    # Of the 50 who are selected, 10 women and 25 men get an offer. The others' cells say no.
    people["offer"] = (people["rank"] < people.gender.map({"female": 10, "male": 25})) * 1
    offer = {"kind": "column", "column": "offer", "positive": ["1"], "live": True, "among": "m"}
    fix = {"kind": "within-limits", "base": "offer", "learn_until": date(2025, 1, 20)}
    monitor = another(models={"m": MODEL, "offer": offer, "fix": fix})
    deliver(monitor, people)
    monitor.run("2025-02-10")
    assert [breach["model"] for breach in breaches(monitor)] == ["offer"]
    assert not monitor.export("alerts", kind="data")
    assert float(monitor.row("metrics", model="offer", metric="spd")["value"]) == pytest.approx(
        -0.3
    )
    for model, days in (("offer", 40), ("fix", 20)):
        row = monitor.row("counts", model=model, group="all")
        assert (row["n"], row["unscored"]) == (str(days * 100), "0")
        assert int(row["selected"]) == pytest.approx(days * 35, rel=0.1)
    assert [(row["model"], row["alternative"]) for row in monitor.export("advice")] == [
        ("offer", "fix")
    ]
    assert "not among those whom m selected" in monitor.call("explain", "2025-02-01male70").output
    said = monitor.call("gate", monitor.folder / "inbox/reg1.csv", "--model", "offer", status=3)
    assert "−30.0 points" in said.output


@pytest.mark.parametrize(
    ("among", "said"), [("nobody", 'among "nobody" is unknown'), ("m", "[models.m] follows m")]
)
def test_among_must_name_an_earlier_stage(another, among, said):
    monitor = another(models={"m": MODEL | {"among": among}})
    assert said in monitor.call("check", status=2).output


def test_a_change_on_paper_neither_blames_the_caseworkers_nor_hides_their_breach(monitor, web):
    monitor.configure(models={"m": MODEL | {"changes": [FIX]}})
    deliver(monitor, with_caseworkers(applicants(days=135)))
    monitor.run("2025-05-16")
    assert breaches(monitor, model="caseworkers", state="open", part_of="")
    assert "caseworkers" in [item["model"] for item in heard(web)]
    overrides = Page(monitor, "why.html").table("Overrides by gender")
    assert {words(row["Put in"]) for row in overrides.values()} == {"0.0%"}
    for page in ("index.html", "brief.html", "why.html", "models.html", "record.html"):
        assert (
            "Not observed. From 1 Apr 2025, the decisions of m are calculated with a changed rule. "
            "Nobody has confirmed" in monitor.text(page)
        )
    monitor.configure(models={"m": ISSUED | {"changes": [FIX]}})
    monitor.run("2025-05-17")
    assert "Not observed." not in monitor.text()
    (breach,) = breaches(monitor, model="m", state="open")
    page = page_of(monitor, breach)
    assert "The rule itself is inside the limit on these days" in page
    assert "within-limits" not in page


def test_a_letter_tells_a_corrected_decision_from_changed_details(monitor):
    monitor.configure(models={"m": ISSUED}, caseworkers=None)
    people = applicants(days=3)
    deliver(monitor, people)
    monitor.run("2025-01-04")
    deliver(monitor, people.assign(chosen=people.chosen.where(people.index > 0, 0)))
    monitor.run("2025-01-05")
    said = letter(monitor, people.id[0])
    assert "corrected later. At first, it said that you were selected." in said
    assert "Your details were changed" not in said


@pytest.mark.parametrize(
    ("is_above", "breached", "part_of"),
    [(False, APRIL, "lead"), (True, APRIL, ""), (False, None, "")],
)
def test_no_watch_and_no_opposite_gap_speaks_for_the_caseworkers_breach(
    monitor, is_above, breached, part_of
):
    about = {"kind": "fairness", "metric": "spd", "opened": APRIL, "first": APRIL, "last": APRIL}
    known = {"reference": "male", "period": "month", "last_day": APRIL, "smallest": 100}
    known |= {"figure": None, "rates": None, "false_alarms": 0.0}
    facts, below = (GapFacts(**known, is_above=side) for side in (is_above, False))
    lead = Alert(**about, id="lead", model="m", breached=breached, facts=facts)
    theirs = Alert(**about, id="theirs", model="caseworkers", breached=APRIL, facts=below)
    told = in_stories(load_workspace(monitor.folder), [lead, theirs])
    assert [alert.part_of for alert in told] == ["", part_of]
