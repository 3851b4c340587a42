"""The night, `gate`, `preview` and the advice give one answer, whichever way things point."""

import re
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fairwatch import Monitor
from tests.monitor import BASIC
from tests.reports.reading import Page, words

LIMITS = [
    {"metric": "spd", "within": 0.1},
    {"metric": "spd", "within": 0.15, "by": "office"},
    {"metric": "di", "min": 0.8, "max": 1.25, "until": date(2999, 1, 1)},
    {"metric": "impact_ratio", "min": 0.8, "except": ["diverse"]},
    {"metric": "impact_ratio", "min": 0.7, "by": "office", "except": ["B"]},
    {"metric": "eod_fpr", "within": 0.1},
    {"metric": "aod", "within": 0.2, "by": "office"},
    {"metric": "selection_rate", "max": 0.5},
    {"metric": "auc", "min": 0.45},
]
COLUMN = {"kind": "column", "column": "score", "threshold": 0.5}


def anybody(rng):
    """One day's people. Sizes, rates and gaps vary, and some lack a group or a score."""
    size, level = (
        rng.choice([400, 3000, 12_000]),
        rng.choice([0.03, 0.3, 0.5, 0.97], p=[0.1, 0.4, 0.4, 0.1]),
    )
    shares = rng.dirichlet([9, 9, 1, rng.choice([0.01, 4])])
    gender, office = rng.choice(4, size, p=shares), rng.choice(3, size)
    gaps = rng.choice([0, 0, 0, 0.08, -0.25], 4)[gender] + 0.3 * (rng.random() < 0.3) * (
        office == 0
    ) * (gender == 1)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "day": "2025-01-31",
            "gender": np.array(["male", "female", "diverse", ""])[gender],
            "office": np.array(list("ABC"))[office],
            "score": 1.0 * (rng.random(size) < level + gaps),
            "outcome": rng.integers(0, 2, size),
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_night_gate_preview_and_advice_never_contradict_one_another(monitor, seed):
    rng = np.random.default_rng(seed)
    monitor.configure(
        selection=str(rng.choice(["benefit", "burden"])),
        limits=[LIMITS[at] for at in rng.choice(len(LIMITS), rng.integers(1, 4), replace=False)],
        models=BASIC["models"] | {"twin": COLUMN},
    )
    (people := anybody(rng)).to_csv(monitor.folder / "inbox/reg.csv", index=False)
    api = Monitor(monitor.folder)
    summary, gate, night = api.run("2025-02-01"), api.gate(people), api.export("verdicts")
    assert api.preview().verdicts == summary.verdicts

    # An alert rests on the evidence or on a period's value, which `gate` does not have.
    may_be = {"within": {"pass"}, "unknown": {"unknown"}, "watch": {"fail"}}
    answers = Counter(each.verdict for each in gate.comparisons)
    rows = night.fillna("").itertuples()
    allowed = [{"fail", "unknown"} if row.alert else may_be[row.verdict] for row in rows]
    assert len(allowed) == len(gate.comparisons)
    for answer in ("pass", "unknown", "fail"):
        assert allowed.count({answer}) <= answers[answer] <= sum(answer in each for each in allowed)
    passed = {(c.metric, c.group, c.segment or "") for c in gate.comparisons if c.verdict == "pass"}
    within = night[night.verdict == "within"].fillna("")
    assert passed == set(zip(within.metric, within.group, within.segment, strict=True))

    (advice,) = api.export("advice").itertuples()
    assert advice.verdict == {"pass": "within", "fail": "watch", "unknown": "unknown"}[gate.verdict]


def test_the_advice_names_the_office_in_which_an_alternative_fails(monitor):
    rng, size = np.random.default_rng(0), 24_000
    gender, office = rng.choice(["male", "female"], size), rng.choice(list("ABCDEFGH"), size)
    chances = {
        "score": 0.3 * (gender == "female"),
        "fair": 0,
        "local": 0.2 * ((gender == "female") & (office == "C")),
    }
    people = pd.DataFrame(
        {name: 1 * (rng.random(size) < 0.5 - gap) for name, gap in chances.items()}
    )
    people = people.assign(id=people.index, day="2025-01-31", gender=gender, office=office)
    people.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    others = {name: COLUMN | {"column": name} for name in ("local", "fair")}
    monitor.configure(
        outcomes=None, limits=[LIMITS[0] | {"by": "office"}], models=BASIC["models"] | others
    )
    monitor.run()
    fair, local = monitor.export("advice")
    assert [(row["alternative"], row["verdict"], row["recommended"]) for row in (fair, local)] == [
        ("fair", "within", "1"),
        ("local", "watch", "0"),
    ]
    by_gender = people[people.office == "C"].groupby("gender").local.mean()
    said = re.fullmatch(
        r"It is outside a limit for gender “female” in office “C” \(Selection gap: "
        r"−([\d.]+) points\)\.",
        local["note"],
    )
    assert float(said[1]) == pytest.approx(100 * (by_gender.male - by_gender.female), abs=0.3)
    verdicts = Page(monitor, "models.html").column("Verdicts on local", "Verdict")
    assert verdicts == {"gender “female” in office “C”": "Outside"}


FORMULA = """
title = "Made up"
provenance = "Made up."
intercept = 0
[inputs.skill]
per_unit = {sign}
[inputs.area]
coefficients = {{ east = {east}, west = {west} }}
"""


def job_seekers(size=16_000):
    """`skill` foretells work. Women mostly live in the east, which the model in use marks down."""
    rng = np.random.default_rng(0)
    is_woman, skill = rng.random(size) < 0.5, rng.normal(0, 1, size).round(3) + 0.0005
    return pd.DataFrame(
        {
            "id": [f"p{i}" for i in range(size)],
            "day": np.datetime64("2025-01-01") + np.arange(size) * 59 // size,
            "gender": np.where(is_woman, "female", "male"),
            "area": np.where(rng.random(size) < 0.1 + 0.8 * is_woman, "east", "west"),
            "skill": skill,
            "noisy": (skill + rng.normal(0, 2, size)).round(3) + 0.0001,
            "outcome": 1 * (rng.random(size) < expit(2.5 * skill)),
        }
    )


def helping(another, selection, select, sign=1):
    """With `sign` -1, every score is turned upside down."""
    side, people = {"select": select}, job_seekers()
    columns = {
        name: {"kind": "column", "column": column, "threshold": 0} | side
        for name, column in (("noisy", "y"), ("sharp", "x"))
    }
    formula = {"kind": "coefficients", "file": "f.toml", "threshold": 0.5, "live": True} | side
    remedy = {
        "kind": "within-limits",
        "base": "m",
        "aim": 0.5,
        "learn_until": date(2025, 1, 20),
    }
    monitor = another(
        selection=selection,
        models={"m": formula} | columns | {"fix": remedy},
        limits=[LIMITS[0], {"metric": "impact_ratio", "min": 0.8}],
    )
    (monitor.folder / "f.toml").write_text(
        FORMULA.format(sign=sign, east=-0.4 * sign, west=0.4 * sign)
    )
    people.assign(x=sign * people.skill, y=sign * people.noisy).to_csv(
        monitor.folder / "inbox/reg.csv", index=False
    )
    monitor.said = monitor.run("2025-03-01")
    return monitor


def letter(monitor, id):
    html = monitor.call("explain", id, "--letter").stdout
    return re.sub(r"a score of [\d.]+", "", words(BeautifulSoup(html, "html.parser").body))


def test_where_low_scores_get_the_help_the_sharpest_model_is_the_most_accurate(another):
    monitor, people = helping(another, "benefit", "below"), job_seekers()
    order = [row["alternative"] for row in monitor.export("advice")]
    assert order.index("sharp") < order.index("noisy") > order.index("fix")
    right = ((people.skill < 0) == (people.outcome == 0)).mean()
    auc = roc_auc_score(people.outcome, people.skill)
    for name, expected in (
        ("accuracy_reversed", right),
        ("auc_reversed", auc),
        ("accuracy", 1 - right),
    ):
        row = monitor.row("metrics", model="sharp", metric=name, group="all")
        assert float(row["value"]) == pytest.approx(expected, abs=0.001)
    models = Page(monitor, "models.html")
    for caption, column in (
        ("In place of m", "Accuracy"),
        ("Performance", "Accuracy (accuracy_reversed)"),
    ):
        shown = models.column(caption, column)["sharp"].partition("%")[0]
        assert float(shown) == pytest.approx(100 * right, abs=0.1)
    for page in ("index.html", "cards/sharp.html"):
        table = Page(monitor, page).column("How well", "Everyone")
        assert float(table["Accuracy (accuracy_reversed)"][:2]) > 70
        assert "Accuracy" not in table
    Monitor(monitor.folder).audit(repeats=1, as_of="2025-03-01")
    audit = Page(monitor, "audit.html").table("Performance")["sharp"]
    assert float(words(audit["Accuracy (accuracy_reversed)"])[:4]) == pytest.approx(
        100 * right, abs=2
    )
    assert float(words(audit["AUC"])[:4]) == pytest.approx(auc, abs=0.02)
    pages = monitor.text("models.html") + monitor.text("audit.html")
    assert "better than chance" not in monitor.said + pages
    assert "hardly tells people apart" not in monitor.text("models.html")


def test_a_remedy_for_a_model_that_helps_gives_more_help_where_more_need_it(monitor):
    """The base marks men up for no reason. The limit would allow most of that to stay."""
    people = job_seekers()
    people["score"] = people.skill + 1.5 * (people.gender == "male") - 0.75
    people.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 31)}
    below = BASIC["models"]["m"] | {"threshold": 0, "select": "below"}
    monitor.configure(models={"m": below, "fix": remedy}, limits=[LIMITS[0] | {"within": 0.5}])
    monitor.run("2025-03-01")
    assert abs(float(monitor.row("metrics", model="fix", metric="spd")["value"])) < 0.1


def test_a_release_that_is_upside_down_does_not_change_which_decision_is_correct(monitor):
    people = job_seekers()
    people["score"] = np.where(people.day < np.datetime64("2025-01-15"), 1, -1) * people.skill
    people.assign(noise=people.skill.sample(frac=1, random_state=0).to_numpy()).to_csv(
        monitor.folder / "inbox/reg.csv", index=False
    )
    others = {name: COLUMN | {"column": name} for name in ("noise", "skill")}
    monitor.configure(period="week", models=BASIC["models"] | others)
    monitor.run("2025-03-01")
    assert [row["alternative"] for row in monitor.export("advice")] == ["skill", "noise"]


def test_selecting_below_a_score_mirrors_selecting_above_its_opposite(another):
    below, above = helping(another, "benefit", "below"), helping(another, "benefit", "above", -1)
    assert below.export("verdicts", metric="spd")[0]["verdict"] == "breach"
    for table in ("verdicts", "alerts"):
        assert below.export(table) == above.export(table)
    ours, theirs = (
        [(row["alternative"], row["verdict"], row["recommended"]) for row in m.export("advice")]
        for m in (below, above)
    )
    assert ours == theirs
    for id in ("p1", "p2", "p3", "p4"):
        assert letter(below, id) == letter(above, id)


def test_a_burden_mirrors_a_benefit(another):
    """Women are selected more often, and every alternative selects them less."""
    for selection, harmed, spared in (("benefit", "male", "female"), ("burden", "female", "male")):
        monitor = helping(another, selection, "below")
        verdicts = {
            row["group"]: row["verdict"]
            for row in monitor.export("verdicts", metric="impact_ratio")
        }
        assert verdicts == {harmed: "breach", spared: "within"}
        for alert in monitor.export("alerts", level="breach"):
            assert alert["headline"].startswith(
                f"People with gender “{harmed}” got the unfavourable"
            )
            assert f"So people with gender “{harmed}” are the worse off" in monitor.text(
                alert["page"][8:]
            )
        assert f"outside the limit for gender “{harmed}” (since" in monitor.text("brief.html")
        whom = Page(monitor, "models.html").answers()["Who gains and loses"]
        better, _, worse = whom.partition("Worse off")
        assert (f"“{harmed}”" in better, f"“{spared}”" in worse) == (True, True)
        assert f"which is a {selection}" in letter(monitor, "p1")


@pytest.mark.parametrize("selection", ["benefit", "burden"])
def test_a_remedy_keeps_an_impact_ratio_for_whoever_is_worse_off(monitor, selection):
    """That group is too small to be anybody's benchmark, so the ratio holds one way only."""
    rng, size = np.random.default_rng(0), 60_000
    gender = rng.choice(["male", "female", "few"], size, p=[0.492, 0.492, 0.016])
    shift = (0.3 if selection == "burden" else -0.3) * (gender == "few")
    people = pd.DataFrame(
        {"id": range(size), "gender": gender, "score": (rng.random(size) + shift).round(3)}
    )
    people["day"] = np.where(people.id % 2, "2025-01-10", "2025-01-31")
    people.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    remedy = {"kind": "within-limits", "base": "m", "learn_until": date(2025, 1, 10)}
    monitor.configure(
        selection=selection,
        outcomes=None,
        limits=[{"metric": "impact_ratio", "min": 0.8}],
        models=BASIC["models"] | {"fix": remedy},
    )
    monitor.run()
    before, after = (
        float(monitor.row("metrics", model=m, metric="impact_ratio", group="few")["value"])
        for m in ("m", "fix")
    )
    assert before < 0.7 < 0.8 <= after
