"""Rules within the limits, the advice that names them, and their table."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.monitor import BASIC, CommandLine, daily

REMEDY = {"kind": "within-limits", "base": "m", "learn_until": "2024-12-31"}
SETTINGS = {
    "selection": "benefit",
    "features": {"area": "category"},
    "groups": {"gender": {"reference": "male"}, "origin": {"reference": "home"}},
}


def population(size=16_000, seed=0):
    """The score is the true chance. Women and people from abroad mostly live in poorer areas."""
    rng = np.random.default_rng(seed)
    female, abroad = rng.random(size) < 0.5, rng.random(size) < 0.3
    area = np.clip(np.rint(rng.normal(1.5 + female + 0.7 * abroad, 0.8)), 0, 4).astype(int)
    score = expit(rng.normal(1.2 - 0.8 * area, 1)).round(4)
    return pd.DataFrame(
        {
            "id": [f"p{i:06}" for i in range(size)],
            "day": np.datetime64("2024-11-02") + np.arange(size) * 120 // size,
            "gender": np.where(female, "female", "male"),
            "origin": np.where(abroad, "abroad", "home"),
            "area": np.array(list("abcde"))[area],
            "score": score,
            "outcome": (rng.random(size) < score).astype(int),
        }
    )


def run(monitor, frame, **remedies):
    """The people after the training span, with a column of decisions for each model."""
    monitor.configure(models={"m": monitor.config["models"]["m"], **remedies})
    frame.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    monitor.said = monitor.run("2025-03-03")
    scores = pd.DataFrame(monitor.export("scores")).query("decision != ''")
    decisions = scores.pivot(index="id", columns="model", values="decision").dropna().astype(int)
    return frame.join(decisions, on="id", how="inner")


def gap(people, model, attribute, group):
    is_ours = people[attribute] == group
    return people[model][is_ours].mean() - people[model][~is_ours].mean()


def accuracy(people, model):
    return (people[model] == people.outcome).mean()


@pytest.fixture(scope="module")
def mended(tmp_path_factory):
    monitor = CommandLine(tmp_path_factory.mktemp("mended"), **SETTINGS)
    remedy = REMEDY | {"learn_from": "2024-12-22"}  # Few to learn from, and many to judge on.
    monitor.people = run(monitor, population(80_000), fix=remedy, blind=remedy | {"blind": True})
    return monitor


@pytest.mark.parametrize("model", ["fix", "blind"])
def test_it_keeps_every_limit_on_new_people_and_selects_as_many(mended, model):
    people = mended.people
    assert gap(people, "m", "gender", "female") < -0.2
    assert abs(gap(people, model, "gender", "female")) <= 0.1
    assert abs(gap(people, model, "origin", "abroad")) <= 0.1
    assert people[model].mean() == pytest.approx(people.m.mean(), abs=0.015)
    assert accuracy(people, model) > accuracy(people, "m") - 0.04


@pytest.mark.parametrize("model", ["fix", "blind"])
def test_the_exported_table_gives_the_same_decisions(mended, model):
    people, rules = mended.people, mended.export("rules", model=model)
    read = [column for column in rules[0] if column.startswith("is:") and rules[0][column]]
    assert ("is:gender" in read) == (model == "fix")
    chance = np.zeros(len(people))
    for rule in rules:
        matches = (people.score > float(rule["threshold"] or "-inf")).to_numpy()
        for column in read:
            named, values = {other[column] for other in rules}, people[column[3:]]
            matches = matches & (values.where(values.isin(named), "(other)") == rule[column])
        chance = np.maximum(chance, matches * float(rule["chance"]))
    by_lot = (chance > 0) & (chance < 1)
    assert by_lot.mean() < 0.05
    assert (people[model][~by_lot] == chance[~by_lot]).all()


def test_the_breach_names_the_best_rule_with_its_price_and_the_blind_one(mended):
    people = mended.people
    (alert,) = mended.export("alerts", group="female", level="breach")
    text = mended.text(alert["page"].removeprefix("reports/"))
    best, price = "blind", 100 * (accuracy(people, "fix") - accuracy(people, "blind"))
    assert "It reads no protected attribute, and draws no lot." in text
    said = re.search(r"Doing without costs (?:([\d.]+) points of|no) accuracy", text)[1]
    assert float(said or 0) == pytest.approx(max(price, 0), abs=0.1)
    assert f"The best alternative is “{best}”, tried on the registrations of 1 Jan 2025" in text
    assert "It keeps every limit." in text
    assert "is a legal question" in text
    said = re.search(r"Its accuracy is ([\d.]+)%, against ([\d.]+)%", text).groups()
    expected = [100 * accuracy(people, model) for model in (best, "m")]
    assert list(map(float, said)) == pytest.approx(expected, abs=0.6)
    women = people[people.gender == "female"]
    gain = re.search(r"Better off.*?female” \(\+([\d.]+) points\).*?Worse off: .*?male", text)[1]
    assert float(gain) == pytest.approx(100 * (women[best] - women.m).mean(), abs=0.6)
    page = mended.text("models.html")
    assert f'[[models.m.changes]] from = 2025-03-04 use = "{best}"' in page
    assert "Accuracy against the limit" in page


def test_the_lines_on_a_breachs_page_lead_to_its_resolution(another):
    monitor, frame = another(**SETTINGS), population(60_000)
    frame.to_csv(monitor.folder / "inbox/reg.csv", index=False)

    def paste(start):
        (alert,) = monitor.export("alerts", group="female", level="breach")
        html = (monitor.folder / alert["page"]).read_text("utf-8").replace("&#34;", '"')
        return tomllib.loads(re.search(rf"<code>({re.escape(start)}[^<]*)", html)[1])["models"]

    monitor.run("2024-12-15")
    monitor.configure(models=(models := BASIC["models"] | paste("[models.")))
    monitor.run("2025-01-15")
    changes = [paste("[[models.")["m"]["changes"][0] | {"confirmed_by": "operations"}]
    monitor.configure(models=models | {"m": models["m"] | {"changes": changes}})
    monitor.run("2025-03-03")
    (alert,) = monitor.export("alerts", group="female", level="breach")
    assert (alert["state"], alert["closed"]) == ("resolved", "")


def test_a_model_that_halves_selection_is_not_offered_in_silence(another):
    monitor = another(**SETTINGS)
    run(monitor, population(), strict={"kind": "column", "column": "score", "threshold": 0.8})
    page = monitor.text("models.html")
    selects = re.search(r"It selects ([\d.]+)% of people, against ([\d.]+)% now", page).groups()
    assert float(selects[0]) < float(selects[1]) / 2
    assert "Worse off: " in page


def test_a_model_that_harms_another_group_is_not_offered(another):
    monitor, frame = another(**SETTINGS), population()
    frame["other"] = np.where(frame.origin == "home", frame.index % 2, 0)
    run(monitor, frame, rival={"kind": "column", "column": "other", "threshold": 0.5})
    page = monitor.text("models.html")
    assert "No other configured model keeps every limit" in page
    assert re.search(r"outside a limit for origin “abroad” \(Selection gap: −(49|50)", page)


def test_without_outcomes_it_changes_about_as_few_decisions_as_arithmetic_allows(another):
    monitor = another(outcomes=None)
    people = run(monitor, population(), fix=REMEDY | {"aim": 1})
    closed = gap(people, "fix", "gender", "female") - gap(people, "m", "gender", "female")
    assert -0.1 <= gap(people, "fix", "gender", "female") < -0.05
    assert (people.fix != people.m).mean() == pytest.approx(closed / 2, abs=0.002)


def test_a_share_and_selection_below_the_threshold(another):
    below = BASIC["models"]["m"] | {"select": "below"}
    people = run(another(models={"m": below}), population(), fix=REMEDY | {"share": 0.3})
    assert people.fix.mean() == pytest.approx(0.3, abs=0.015)
    assert abs(gap(people, "fix", "gender", "female")) <= 0.1
    women = people[people.gender == "female"]
    assert women.score[women.fix == 1].median() < women.score[women.fix == 0].min()


def test_where_no_rule_exists_it_says_which_limits_conflict(another):
    limits = [
        {"metric": "eod_fpr", "within": 0.5},
        {"metric": "spd", "within": 0.05},
        {"metric": "di", "min": 1.5},
    ]
    monitor = another(limits=limits)
    people = run(monitor, population(), fix=REMEDY)
    assert re.search(r"No rule keeps the limits on spd and di while it selects 33", monitor.said)
    assert (people.fix == people.m).all()
    assert monitor.export("rules") == []


def test_a_model_that_gives_up_or_scores_only_some_is_not_recommended(another):
    monitor, frame = another(**SETTINGS), population()
    frame["partial"] = np.where(frame.index % 4, np.nan, frame.index // 4 % 3 / 2)
    column = {"kind": "column", "column": "score", "threshold": 0.9999}
    run(monitor, frame, nobody=column, some=column | {"column": "partial", "threshold": 0.7})
    page = monitor.text("models.html")
    assert "The best alternative" not in page
    assert "It selects almost nobody or everybody" in page
    assert re.search(r"It leaves 75(\.\d)?% of people unscored", page)


def test_a_rule_is_neither_used_on_its_own_days_nor_on_another_score(another):
    def using(**change):
        return {"m": BASIC["models"]["m"] | {"changes": [change | {"use": "fix"}]}, "fix": REMEDY}

    monitor, frame = another(), population().assign(percent=lambda rows: 100 * rows.score)
    frame.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    monitor.configure(models=using(**{"from": "2024-12-20"}))
    assert "It can decide from 2025-01-01 on" in monitor.run(status=2)
    monitor.configure(models=using(**{"from": "2025-02-01"}, column="percent", threshold=50))
    monitor.run("2025-03-03")
    assert monitor.row("counts", period="2025-02-01", group="all")["n"] == "0"
    assert monitor.export("alerts", metric="unscored", state="open")


def test_it_opens_no_gap_inside_a_group(monitor):
    """Foreign women and men were selected equally often, and sparing only the men would do."""
    frame, rng = population(40_000), np.random.default_rng(5)
    chosen = rng.random(len(frame)) < np.where(frame.origin == "abroad", 0.125, 0.05)
    model = {"kind": "column", "column": "score", "positive": ["1"], "live": True}
    monitor.configure(**SETTINGS | {"selection": "burden"}, outcomes=None, models={"m": model})
    monitor.configure(limits=[{"metric": "impact_ratio", "min": 0.8}])
    people = run(monitor, frame.assign(score=chosen * 1), fix=REMEDY)
    rates = people[people.origin == "abroad"].groupby("gender").fix.mean()
    assert rates.min() > 0.75 * rates.max()
    assert rates.max() < 0.1
    assert "fix: It is a lottery" in monitor.said


def test_it_reads_only_the_columns_that_it_needs_and_aims_at_half_the_limit(monitor):
    frame = population(60_000)
    frame["origin"] = np.random.default_rng(1).permutation(frame.origin)
    monitor.configure(**SETTINGS)
    people = run(monitor, frame, fix=REMEDY, wide=REMEDY | {"aim": 1})
    assert [key for key in monitor.export("rules")[0] if key.startswith("is:")] == ["is:gender"]
    assert gap(people, "fix", "gender", "female") == pytest.approx(-0.05, abs=0.015)
    assert gap(people, "wide", "gender", "female") < -0.075


def test_where_a_breach_raised_the_total_its_page_proposes_the_share_from_before(monitor):
    rows = daily("2025-01-01", [0] * 60 + [0.3] * 30)
    monitor.write("reg.csv", rows)
    monitor.run("2025-04-01")
    (alert,) = monitor.export("alerts", kind="fairness")
    said = re.search(
        r"share = ([\d.]+) # as before the breach; since then (\d+)% were",
        monitor.text(alert["page"][8:]),
    )
    assert (float(said[1]), int(said[2])) == (
        pytest.approx(0.3, abs=0.011),
        pytest.approx(45, abs=1),
    )
