from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import roc_auc_score

from fairwatch.config.columns import feeds_of
from fairwatch.demo import amas_config, incidents, population, write_demo
from fairwatch.domain.cells import UNKNOWN, UNSCORED
from fairwatch.models.loading import load_workspace
from fairwatch.models.model_set import ModelSet, apply
from tests.models.builders import people_of, train


def scored(workspace, frame):
    """The people, and `frame` with AMAS's results."""
    frame["y"] = frame.reemployed.map({"yes": 1, "no": 0})
    columns = {
        name: frame[name].fillna("").tolist() for name in [*workspace.features, "citizenship"]
    }
    days = frame.registered_on.astype(str).tolist()
    people = people_of(workspace, columns, day=days, outcome=frame.y.fillna(UNKNOWN))
    amas = ModelSet(workspace, []).by_rule(people, "amas")
    chosen = np.where(amas.decision == UNSCORED, np.nan, amas.decision)
    return people, frame.assign(score=amas.score, chosen=chosen)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("init")
    (folder / "fairwatch.toml").write_text(amas_config(date(2024, 6, 30)), encoding="utf-8")
    workspace = load_workspace(folder)
    people, frame = scored(workspace, population(60_000, seed=1).to_pandas())
    return SimpleNamespace(workspace=workspace, people=people, frame=frame)


@pytest.fixture(scope="module", params=[date(2026, 3, 1), date(2027, 10, 31)], ids=str)
def demo(request, tmp_path_factory):
    folder, today = tmp_path_factory.mktemp("demo"), request.param
    write_demo(folder, today)
    registrations, outcomes = (
        pd.concat(pd.read_csv(path, dtype=str) for path in sorted(folder.glob(f"inbox/{feed}*")))
        for feed in ("registrations", "outcomes")
    )
    frame, bad_cells = registrations.merge(outcomes, how="left", validate="1:1"), 0
    for name in ("age", "prior_cases"):
        frame[name] = pd.to_numeric(frame[name], errors="coerce")
        bad_cells += frame[name].isna().sum()
    workspace = load_workspace(folder)
    frame = scored(workspace, frame)[1].assign(month=frame.registered_on.str[:7])
    planted = {
        incident.name: set(pd.date_range(incident.since, incident.until).strftime("%Y-%m"))
        for incident in incidents(today)
    }
    return SimpleNamespace(
        today=today, workspace=workspace, frame=frame, bad_cells=bad_cells, planted=planted
    )


def test_the_population_resembles_the_study(sample):
    frame, known = sample.frame, sample.frame.dropna(subset="score")
    by_gender, by_education = (frame.groupby(name).y.mean() for name in ("gender", "education"))
    assert (frame.gender == "female").mean() == pytest.approx(0.42, abs=0.01)
    assert (frame.measures != "none").mean() == pytest.approx(0.28, abs=0.02)
    assert [by_gender.female, by_gender.male] == pytest.approx([0.38, 0.30], abs=0.015)
    assert by_education.compulsory == pytest.approx(0.22, abs=0.015)
    assert min(by_education.apprenticeship, by_education.matura_plus) > 0.40
    assert roc_auc_score(known.y, known.score) == pytest.approx(0.64, abs=0.01)
    assert known.chosen.mean() == pytest.approx(0.10, abs=0.01)
    assert 0.02 < frame.score.isna().mean() < 0.05


def test_the_seed_alone_decides_the_population():
    assert population(500, 1) == population(500, 1) != population(500, 2)


def test_winter_is_busier_than_june(sample):
    months = pd.to_datetime(sample.frame.registered_on).dt.month.value_counts()
    assert months[1] / 31 / (months[6] / 30) == pytest.approx(1.3 / 0.8, rel=0.06)


def test_the_mitigations_narrow_the_gender_gap_at_a_modest_cost(sample):
    versions, people = train(sample.workspace, sample.people[:40_000]), sample.people[40_000:]
    assert [[c.kind for c in version.cautions] for version in versions] == [[]] * 4 + [
        ["by_lot"]
    ] * 2
    female, gaps, accuracies = people.groups["gender"].holds("female"), {}, {}
    for name, result in apply(sample.workspace, versions, people).items():
        rows = result.decision != UNSCORED
        gaps[name] = result.decision[rows & female].mean() - result.decision[rows & ~female].mean()
        accuracies[name] = (result.decision == people.outcome)[rows].mean()
    assert gaps["amas"] == pytest.approx(0.05, abs=0.015)
    for name in set(gaps) - {"amas", "logistic"}:
        base = "amas" if name == "amas_eop" else "logistic"
        assert abs(gaps[name]) < gaps[base] / 2
        assert accuracies[name] > accuracies[base] - 0.02


def test_the_demo_covers_two_years_and_holds_only_outcomes_that_are_due(demo):
    frame, config = demo.frame, demo.workspace.config
    assert config.simulated
    assert not {field.header for field in feeds_of(demo.workspace)[0].fields} - set(frame)
    assert frame.registered_on.min() == str(demo.today.replace(demo.today.year - 2, day=1))
    assert frame.registered_on.max() == str(demo.today - timedelta(1))
    assert 250 < len(frame) / frame.registered_on.nunique() < 300
    due = frame.registered_on <= str(demo.workspace.due_through(demo.today))
    assert frame.y[due].notna().mean() > 0.98
    assert frame.y[~due].isna().all()
    assert demo.bad_cells == 5


def test_only_the_planted_gaps_cross_the_limits(demo):
    def crossed(frame, attribute, group, reference):
        frame = frame[frame.groupby("month").id.transform("size") > 1000]  # Not a few due days.
        rates = frame.groupby([attribute, "month"]).chosen.mean()
        gaps = rates[group] - rates[reference]
        return set(gaps.index[gaps.abs() > 0.10])

    negatives = demo.frame[demo.frame.y == 0]
    assert crossed(demo.frame, "gender", "female", "male") == demo.planted["gender_gap"]
    assert not crossed(negatives, "gender", "female", "male")
    for frame in (demo.frame, negatives):
        before_the_fix = sorted(demo.planted["citizenship_gap"])[:2]
        assert crossed(frame, "citizenship", "eu", "austria") == set(before_the_fix)
        assert not crossed(frame, "citizenship", "third_country", "austria")


def test_only_the_planted_columns_drift(demo):
    drifted = {}
    for name in [*demo.workspace.features, "citizenship"]:
        counts = demo.frame.groupby(["month", name], dropna=False).size().unstack(fill_value=0)
        reference = counts[:6].sum()
        if months := {m for m, row in counts.iterrows() if jensenshannon(row, reference) > 0.1}:
            drifted[name] = months
    assert drifted == {
        "education": demo.planted["gender_gap"],
        "region_type": demo.planted["citizenship_gap"],
        "health_impairment": demo.planted["missing_health"],
    }
