"""Each method's defining property, and its agreement with scikit-learn, SciPy or AIF360."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from fairwatch.domain.fitted import Caution
from fairwatch.models import aif, design
from fairwatch.models.cautions import cautions_for
from fairwatch.models.kind import TrainingData
from fairwatch.models.kinds import lfr
from fairwatch.models.model_set import apply
from tests.models.builders import EVERY_KIND, TRAINING, applicants, people_of, train, workspace_of


def matrix(study):
    x = pd.get_dummies(pd.DataFrame(study.columns)).astype(float)
    x["hours"] = (x["hours"] - x["hours"].mean()) / x["hours"].std(ddof=0)
    return x.to_numpy()


def result(study, name):
    return apply(study.workspace, study.versions, study.people)[name]


def gap(study, values, among=True):
    return values[study.female & among].mean() - values[study.male & among].mean()


def sklearn_scores(study, weights=1):
    x, y = matrix(study), study.people.outcome
    weights = compute_sample_weight("balanced", y) * weights
    return LogisticRegression(tol=1e-10, max_iter=1000).fit(x, y, weights).predict_proba(x)[:, 1]


def sides(study):
    return np.select([study.male, study.female], [0, 1], 2)


def test_logistic_agrees_with_scikit_learn(study):
    assert result(study, "lr").score == pytest.approx(sklearn_scores(study), abs=1e-5)
    assert gap(study, result(study, "lr").decision) > 0.3


def test_reweighing_makes_the_outcome_independent_of_the_group(study):
    y, weights = study.people.outcome, np.ones(len(study.people))
    for row in study.fitted["rw"].parameters["weights"]:
        group, outcome = study.people.groups["gender"].holds(row["group"]), row["outcome"]
        alike = y == (outcome == "positive")
        assert row["people"] == (group & alike).sum()
        assert row["weight"] == pytest.approx(group.mean() * alike.mean() / (group & alike).mean())
        weights[group & alike] = row["weight"]
    for group in (study.female, study.male):
        assert np.average(y[group], weights=weights[group]) == pytest.approx(y.mean())
    assert result(study, "rw").score == pytest.approx(sklearn_scores(study, weights), abs=1e-5)


def test_reweighing_gives_three_groups_the_weights_worked_out_by_hand(tmp_path):
    """Of 1,000 people 400 did well. The 50 "other" count in that, but are too few to balance."""
    sizes = {"male": (100, 400), "female": (200, 100), "diverse": (75, 75), "other": (25, 25)}
    gender = np.repeat(list(sizes), [sum(size) for size in sizes.values()])
    outcome = np.concat([np.repeat([1, 0], size) for size in sizes.values()])
    table = '[models.m]\nkind = "reweighing"\nprotect = "gender"'
    workspace = workspace_of(tmp_path, TRAINING + table)
    columns = applicants(1000)[0] | {"gender": gender.tolist()}
    (fitted,) = train(workspace, people_of(workspace, columns, outcome=outcome))
    weights = {
        (row["group"], row["outcome"]): row["weight"] for row in fitted.parameters["weights"]
    }
    assert weights == pytest.approx(
        {
            ("male", "positive"): 200 / 100,
            ("male", "negative"): 300 / 400,
            ("female", "positive"): 120 / 200,
            ("female", "negative"): 180 / 100,
            ("diverse", "positive"): 60 / 75,
            ("diverse", "negative"): 90 / 75,
        }
    )


def test_aif360_cannot_reseed_the_process():
    np.random.seed(7)
    with aif.quietly():
        from aif360.algorithms.postprocessing import EqOddsPostprocessing

        side, outcome, decision = np.indices((2, 2, 2)).reshape(3, -1)
        truth, decided = aif.dataset(side, outcome), aif.dataset(side, decision)
        EqOddsPostprocessing(**aif.GROUPS, seed=1).fit_predict(truth, decided)
    assert np.random.random() == np.random.RandomState(7).random()


@pytest.mark.parametrize("bound", [0, 0.1, 5])
def test_fair_logistic_is_the_best_model_within_its_bound(study, tmp_path, bound):
    table = (
        f'[models.m]\nkind = "fair-logistic"\nprotect = "gender"\ngroup = "female"\nbound = {bound}'
    )
    workspace = workspace_of(tmp_path, TRAINING + table)
    versions = train(workspace, study.people)
    distance = logit(apply(workspace, versions, study.people)["m"].score)
    both, x, y = study.female | study.male, matrix(study), study.people.outcome
    weights = compute_sample_weight("balanced", y)

    def covariance(values):
        return np.cov(study.female[both], values[both], ddof=0)[0, 1]

    def loss(p):
        z = x @ p[1:] + p[0]
        return (weights @ np.logaddexp(0, np.where(y, -z, z)) + p[1:] @ p[1:] / 2) / len(y)

    limit = {"type": "ineq", "fun": lambda p: bound - covariance(x @ p[1:]) * np.array([1, -1])}
    best = minimize(loss, np.zeros(8), method="SLSQP", constraints=limit, tol=1e-13).x
    assert abs(covariance(distance)) <= bound + 1e-9
    assert distance == pytest.approx(x @ best[1:] + best[0], abs=2e-3)
    assert versions[0].cautions == ()


def test_lfr_minimises_aif360s_objective_with_its_true_gradient(study, monkeypatch):
    with aif.quietly():
        from aif360.algorithms.preprocessing.lfr_helpers.helpers import LFR_optim_objective
    monkeypatch.setattr(lfr, "SMOOTHING", 1e-12)
    monkeypatch.setattr(LFR_optim_objective, "steps", 0, raising=False)
    task, model = (
        TrainingData(study.workspace, study.people, 0),
        study.workspace.config.models["lfr"],
    )
    profiles = design.Design.of(task, model, design.Sides.of(task, model))
    assert len(profiles.x) < len(study.people)
    x = np.hstack([feature.columns(study.people) for feature in profiles.features])
    y = study.people.outcome
    data = (x[study.female], x[study.male], y[study.female], y[study.male], 5, 0.01, 1, 1, 1, 0)
    point = np.random.default_rng(1).uniform(size=5 + 5 * x.shape[1])
    loss, gradient = lfr.Objective(profiles, model, 2)(point)
    assert loss == pytest.approx(LFR_optim_objective(point, *data))
    assert gradient == pytest.approx(
        approx_fprime(point, LFR_optim_objective, 1e-7, *data), abs=1e-6
    )


def test_lfr_scores_are_a_regression_on_aif360s_representation(study):
    with aif.quietly():
        from aif360.algorithms.preprocessing.lfr_helpers.helpers import get_xhat_y_hat
    x = pd.DataFrame(matrix(study)).iloc[:, [1, 2, 3, 0, 4, 5, 6]].to_numpy()
    prototypes, y = np.array(study.fitted["lfr"].parameters["prototypes"]), study.people.outcome
    shares, rebuilt, _ = get_xhat_y_hat(prototypes, np.zeros(5), x - x.mean(axis=0))
    model = LogisticRegression(class_weight="balanced", tol=1e-10).fit(rebuilt, y)
    scored = result(study, "lfr")
    assert scored.score == pytest.approx(model.predict_proba(rebuilt)[:, 1], abs=1e-4)
    assert max(abs(gap(study, share)) for share in shares.T) < 0.01
    assert abs(gap(study, scored.decision)) < 0.1
    assert roc_auc_score(y, scored.score) > 0.65


def test_a_fit_that_stops_early_says_so(study, monkeypatch):
    assert study.fitted["lfr"].cautions == ()
    monkeypatch.setattr(lfr, "MAX_ITERATIONS", 2)
    [stopped] = [v for v in train(study.workspace, study.people[:500]) if v.name == "lfr"]
    assert stopped.cautions[0].kind == "not_converged"


def test_equalized_odds_equalises_both_error_rates(study):
    rates, base = study.fitted["eop"].parameters["rates"], result(study, "lr").decision
    chance = base.astype(float)
    for group, rows in (("female", study.female), ("male", study.male)):
        chance[rows] = np.where(base[rows], rates[group]["selected"], rates[group]["unselected"])
    drawn = result(study, "eop")
    for outcome in (0, 1):
        among = study.people.outcome == outcome
        assert gap(study, base, among) > 0.2
        assert gap(study, chance, among) == pytest.approx(0, abs=1e-9)
        assert gap(study, drawn.decision, among) == pytest.approx(0, abs=0.05)
    assert np.isnan(drawn.score).all()


def test_equalized_odds_selects_as_many_as_aif360(study):
    both, base = study.female | study.male, result(study, "lr").decision
    with aif.quietly():
        from aif360.algorithms.postprocessing import EqOddsPostprocessing

        truth = aif.dataset(sides(study)[both], study.people.outcome[both])
        decided = aif.dataset(sides(study)[both], base[both])
        theirs = EqOddsPostprocessing(**aif.GROUPS).fit_predict(truth, decided).labels[:, 0]
    cell, ours = (sides(study) * 2 + base)[both], result(study, "eop").decision[both]
    for code in range(4):
        assert ours[cell == code].mean() == pytest.approx(theirs[cell == code].mean(), abs=0.04)


def test_reject_option_closes_the_gap_as_aif360_does(study):
    with aif.quietly():
        from aif360.algorithms.postprocessing import RejectOptionClassification

        truth = aif.dataset(sides(study), study.people.outcome)
        scored = truth.copy()
        scored.scores = result(study, "lr").score[:, None]
        theirs = RejectOptionClassification([{"side": 0}], [{"side": 1}], 0.5, 0.6, 1)
        labels = theirs.fit_predict(truth, scored).labels[:, 0]
    ours, y = result(study, "roc").decision, study.people.outcome
    assert (ours == labels).mean() > 0.99
    assert balanced_accuracy_score(y, ours) >= balanced_accuracy_score(y, labels)
    assert abs(gap(study, ours)) <= 0.05


def on_column(tmp_path, scores, threshold):
    workspace = workspace_of(
        tmp_path,
        f'{TRAINING}[models]\nbase = {{ kind = "column", column = "s", threshold = {threshold} }}\n'
        'roc = { kind = "reject-option", base = "base", protect = "gender" }',
    )
    columns, outcome = applicants(1000)
    female = np.array(columns["gender"]) == "female"
    people = people_of(workspace, columns | {"s": scores(female)}, outcome=outcome)
    [fitted] = train(workspace, people)
    return fitted, apply(workspace, [fitted], people), people.groups["gender"]


def test_reject_option_takes_scores_on_any_scale_and_keeps_the_unscored(tmp_path):
    noise = np.append(np.nan, np.random.default_rng(5).normal(500, 100, 999))
    fitted, results, gender = on_column(tmp_path, lambda female: noise - 60 * female, 500)
    decision = results["roc"].decision
    assert (decision[0], fitted.people, fitted.cautions) == (2, 999, ())
    assert fitted.parameters["shifts"]["female"] == pytest.approx(-30, abs=15)
    rates = [decision[1:][gender.holds(group)[1:]].mean() for group in ("female", "male")]
    assert abs(rates[0] - rates[1]) <= 0.05


def test_reject_option_finds_no_solution_where_every_margin_leaves_a_gap(tmp_path):
    fitted, results, _ = on_column(tmp_path, lambda female: np.where(female, 0.8, 0.52), 0.66)
    assert fitted.cautions[0].kind == "no_solution"
    assert results["roc"].decision.tolist() == results["base"].decision.tolist()


@pytest.mark.parametrize("name", ["eop", "roc"])
def test_a_group_without_rates_keeps_its_decisions(study, name):
    others = ~(study.female | study.male)
    same = result(study, name).decision == result(study, "lr").decision
    assert same[others].all()
    assert not same.all()


def test_a_sampled_fit_is_close_to_the_full_one_whatever_the_order(study, monkeypatch):
    monkeypatch.setattr(design, "MAX_CELLS", 7 * 1500)
    versions = train(study.workspace, study.people)
    assert versions == train(study.workspace, study.people[::-1])
    sampled = apply(study.workspace, versions, study.people)["lr"].score
    assert 0 < np.abs(sampled - result(study, "lr").score).mean() < 0.03


@pytest.mark.parametrize(
    ("rate", "auc", "expected"),
    [
        (0.03, float("nan"), [Caution("extreme_share", 0.03)]),
        (0.97, 0.51, [Caution("extreme_share", 0.97), Caution("chance", 0.51)]),
        (0.05, 0.55, []),
        (float("nan"), float("nan"), []),
    ],
)
def test_a_model_that_gives_up_on_its_task_gets_a_caution(rate, auc, expected):
    assert cautions_for(rate, auc) == expected


def test_a_model_of_noise_gets_cautions(tmp_path):
    workspace = workspace_of(tmp_path, TRAINING + EVERY_KIND.replace("0.5", "0.66"))
    people = people_of(workspace, applicants(4000)[0], outcome=applicants(4000, seed=1)[1])
    for fitted in train(workspace, people):
        cautions = {caution.kind: caution.value for caution in fitted.cautions}
        assert cautions["extreme_share"] < 0.05
        assert ("chance" in cautions) == (fitted.name not in ("eop", "roc"))


def test_without_group_every_large_enough_group_is_balanced(tmp_path):
    models = EVERY_KIND.replace(', group = "female"', "").replace('"lfr",', '"lfr", Az = 20.0,')
    workspace = workspace_of(tmp_path, TRAINING + models)  # LFR's parity is only a penalty.
    columns, outcome = applicants(12_000)
    gender = np.array(columns["gender"])
    outcome[(gender == "diverse") & (np.arange(len(gender)) % 2 == 0)] = 0
    columns["gender"][:40] = ["rare"] * 40
    people = people_of(workspace, columns, outcome=outcome)
    versions = train(workspace, people)
    found = apply(workspace, versions, people)

    def gaps(name, among=True):
        rates = [
            found[name].decision[(gender == g) & among].mean()
            for g in ("male", "female", "diverse")
        ]
        return np.abs(np.array(rates[1:]) - rates[0])

    assert gaps("lr").min() > 0.2
    assert {tuple(v.parameters["groups"]) for v in versions[1:]} == {("male", "female", "diverse")}
    assert [name for name in ("flr", "lfr", "roc") if gaps(name).max() >= 0.08] == []
    assert max(gaps("eop", outcome == known).max() for known in (0, 1)) < 0.08
    weights = next(v for v in versions if v.name == "rw").parameters["weights"]
    positive = [row["weight"] * row["people"] for row in weights]
    assert np.divide(positive[::2], np.add(positive[::2], positive[1::2])) == pytest.approx(
        outcome.mean()
    )


def test_reject_option_finds_the_one_margin_between_whole_scores(tmp_path):
    deciles = np.random.default_rng(5).integers(1, 8, 1000)
    fitted, results, gender = on_column(tmp_path, lambda female: deciles + 3.0 * female, 4)
    rates = [results["roc"].decision[gender.holds(group)].mean() for group in ("female", "male")]
    assert fitted.cautions == ()
    assert abs(rates[0] - rates[1]) <= 0.05
