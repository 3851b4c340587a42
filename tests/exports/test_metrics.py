"""Exported metrics against AIF360, scikit-learn, statsmodels and hand arithmetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from fairwatch.models.aif import quietly
from tests.monitor import HEADER, CommandLine, cohort


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    rng, n = np.random.default_rng(1), 30_000
    people = pd.DataFrame(
        {
            "id": np.arange(n),
            "day": np.datetime64("2025-01-06") + rng.integers(0, 70, n),
            "gender": rng.choice(["male", "female", "other"], n, p=[0.5, 0.4, 0.1]),
            "score": 0.0,
            "outcome": rng.integers(0, 2, n),
            "age": rng.integers(18, 65, n),
        }
    )
    signal = people.outcome + 0.4 * (people.gender == "female") + rng.standard_normal(n)
    people["score"] = 1 / (1 + np.exp(0.7 - signal))
    people["decile"] = (people.score * 10).astype(int)
    groups = {
        "gender": {"reference": "male"},
        "age": {"bands": [30, 50], "reference": "30 to 49"},
        "both": {"of": ["gender", "age"]},
    }
    models = {
        "m": {"kind": "column", "column": "score", "threshold": 0.5, "live": True},
        "d": {"kind": "column", "column": "decile", "threshold": 4},
    }
    monitor = CommandLine(tmp_path_factory.mktemp("m"), period="week", groups=groups, models=models)
    people.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    monitor.run("2025-04-01")
    keys = ("period", "model", "group", "metric")
    found = {tuple(row[key] for key in keys): row for row in monitor.export("metrics")}
    return people, found


def spans(people):
    return {"all": people, "2025-01-13": people[people.day.between("2025-01-13", "2025-01-19")]}


def test_per_group_metrics_agree_with_scikit_learn(measured):
    people, found = measured
    for period, rows in spans(people).items():
        for group, members in [("all", rows), *rows.groupby("gender")]:
            truth, chosen = members.outcome, members.score > 0.5
            expected = {
                "selection_rate": chosen.mean(),
                "base_rate": truth.mean(),
                "accuracy": sk.accuracy_score(truth, chosen),
                "precision": sk.precision_score(truth, chosen),
                "recall": sk.recall_score(truth, chosen),
                "fpr": 1 - sk.recall_score(truth, chosen, pos_label=0),
                "fnr": 1 - sk.recall_score(truth, chosen),
                "fdr": 1 - sk.precision_score(truth, chosen),
                "for": 1 - sk.precision_score(truth, chosen, pos_label=0),
                "f1": sk.f1_score(truth, chosen),
            }
            got = {name: float(found[period, "m", group, name]["value"]) for name in expected}
            assert got == pytest.approx(expected, abs=1e-12)


def test_auc_is_exact_in_a_period_or_for_few_scores_and_else_within_a_thousandth(measured):
    people, found = measured
    for period, rows in spans(people).items():
        for group, members in [("all", rows), *rows.groupby("gender")]:
            for model, column in (("m", "score"), ("d", "decile")):
                tolerance = 1e-3 if (period, model) == ("all", "m") else 1e-12
                expected = pytest.approx(
                    sk.roc_auc_score(members.outcome, members[column]), abs=tolerance
                )
                assert float(found[period, model, group, "auc"]["value"]) == expected


def test_comparisons_agree_with_aif360(measured):
    with quietly():
        from aif360.datasets import BinaryLabelDataset
        from aif360.metrics import BinaryLabelDatasetMetric, ClassificationMetric

    people, found = measured
    for period, rows in spans(people).items():
        female, male = rows.gender == "female", rows.gender == "male"
        for group, members, reference in (
            ("female", female, male),
            ("female & under 30", female & (rows.age < 30), male & rows.age.between(30, 49)),
        ):
            side = np.select([members, reference], [0, 1], 2)
            truth, chosen = (
                BinaryLabelDataset(
                    df=pd.DataFrame({"side": side, "y": labels.astype(float)}),
                    label_names=["y"],
                    protected_attribute_names=["side"],
                )
                for labels in (rows.outcome, rows.score > 0.5)
            )
            sides = {"unprivileged_groups": [{"side": 0}], "privileged_groups": [{"side": 1}]}
            aif = ClassificationMetric(truth, chosen, **sides)
            ratio = aif.disparate_impact()
            expected = {
                "spd": aif.statistical_parity_difference(),
                "di": ratio,
                "di_unselected": (1 - aif.selection_rate(False)) / (1 - aif.selection_rate(True)),
                "dis": 1 - 1 / ratio if ratio > 1 else ratio - 1,
                "eod_tpr": aif.equal_opportunity_difference(),
                "eod_fpr": aif.false_positive_rate_difference(),
                "aod": aif.average_odds_difference(),
                "accuracy_diff": aif.accuracy(False) - aif.accuracy(True),
                "for_diff": aif.false_omission_rate_difference(),
                "fpr_ratio": aif.false_positive_rate_ratio(),
                "tpr_ratio": aif.true_positive_rate(False) / aif.true_positive_rate(True),
                "precision_diff": aif.precision(False) - aif.precision(True),
            }
            got = {name: float(found[period, "m", group, name]["value"]) for name in expected}
            assert got == pytest.approx(expected, abs=1e-12)
            observed = BinaryLabelDatasetMetric(truth, **sides).mean_difference()
            assert float(found[period, "observed", group, "spd"]["value"]) == pytest.approx(
                observed
            )


def test_intervals_agree_with_statsmodels(measured):
    people, found = measured
    (k1, n1), (k2, n2) = (
        ((members.score > 0.5).sum(), len(members))
        for members in (people[people.gender == gender] for gender in ("other", "male"))
    )
    for metric, expected in {
        "selection_rate": proportion_confint(k1, n1, method="wilson"),
        "spd": confint_proportions_2indep(k1, n1, k2, n2, method="newcomb"),
    }.items():
        row = found["all", "m", "other", metric]
        assert (float(row["low"]), float(row["high"])) == pytest.approx(expected)


def test_the_studys_published_figures_follow_from_its_table(monitor):
    # Achterhold et al. (2025): 86 women and 118 men in the test set.
    monitor.write(
        "reg.csv",
        cohort("2025-01-15", "female", 33, 8, "yes")
        + cohort("2025-01-16", "female", 53, 10, "no")
        + cohort("2025-01-15", "male", 35, 2, "yes")
        + cohort("2025-01-16", "male", 83, 0, "no"),
    )
    monitor.run()
    published = {"spd": 0.19, "dis": 0.92, "eod_tpr": 0.19, "eod_fpr": 0.19}
    got = {m: float(monitor.row("metrics", group="female", metric=m)["value"]) for m in published}
    assert got == pytest.approx(published, abs=0.005)


def test_a_reversal_within_strata_is_measured_and_pointed_out(monitor):
    monitor.configure(conditional={"on": ["dept"]}, outcomes=None)
    table = [("easy", "male", 400, 280), ("easy", "female", 100, 80)]
    table += [("hard", "male", 100, 10), ("hard", "female", 400, 80)]
    rows = [
        (*row, dept)
        for dept, gender, n, selected in table
        for row in cohort("2025-01-15", gender, n, selected, prefix=dept)
    ]
    monitor.write("reg.csv", rows, (*HEADER, "dept"))
    monitor.run()
    got = {
        name: float(monitor.row("metrics", group="female", metric=name)["value"])
        for name in ("spd", "conditional_spd", "cdd")
    }
    cdd = (20 / 140 - 80 / 360 + 320 / 410 - 80 / 90) / 2
    assert got == pytest.approx({"spd": -0.26, "conditional_spd": 0.1, "cdd": cdd})
    assert "Simpson's reversal" in monitor.text()
    assert "Simpson's reversal" in monitor.text("why.html")
