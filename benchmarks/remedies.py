"""`within-limits` beside Fairlearn, on held-out people. docs/remedies.md has the results.

    python -m benchmarks.remedies [simulated] [speed] [compas=FILE]

Fairlearn's rule is fitted first. fairwatch then gets that rule's share of selected people, and its
gaps as limits. It keeps a margin inside a limit, so the limits are also widened in steps, and the
rule whose gaps are nearest to Fairlearn's is compared.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from fairwatch.models.model_set import apply
from tests.models.builders import people_of, train, workspace_of

REFERENCES = {"gender": "male", "origin": "home"}
WIDENINGS = (1, 1.3, 1.7, 2.2)
CONSTRAINTS = {
    "selection": ("demographic_parity", DemographicParity, ["spd"]),
    "errors": ("equalized_odds", EqualizedOdds, ["eod_tpr", "eod_fpr"]),
}


class Given(ClassifierMixin, BaseEstimator):
    """The score that is already there."""

    def fit(self, x, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, x):
        return np.column_stack([1 - x[:, 0], x[:, 0]])


def simulated(size, seed):
    rng = np.random.default_rng(seed)
    gender = rng.choice(["male", "female"], size)
    origin = rng.choice(["home", "near", "far"], size, p=[0.65, 0.2, 0.15])
    shift = -0.9 * (gender == "female") - 0.5 * (origin == "near") - 1.1 * (origin == "far")
    score = expit(rng.normal(0.5 + shift, 1.2))
    outcome = (rng.random(size) < score).astype(int)
    return pd.DataFrame({"gender": gender, "origin": origin, "score": score, "outcome": outcome})


def compas(path):
    rows = pd.read_csv(path)
    rows = rows[rows.race.isin(["Caucasian", "African-American", "Hispanic"])]
    origin = rows.race.replace("Caucasian", "home")
    columns = {"gender": rows.sex.str.lower(), "origin": origin, "outcome": rows.two_year_recid}
    return pd.DataFrame(columns | {"score": (rows.decile_score + 0.5) / 11})


def gaps(frame, chance, metric):
    """The largest against the reference, by attribute."""
    among = {
        "spd": frame.outcome >= 0,
        "eod_tpr": frame.outcome == 1,
        "eod_fpr": frame.outcome == 0,
    }
    chance = pd.Series(chance, frame.index)[among[metric]]
    rates = {name: chance.groupby(frame[name]).mean() for name in REFERENCES}
    return {name: (rates[name] - rates[name][ref]).abs().max() for name, ref in REFERENCES.items()}


def mean_gap(frame, chance, metrics):
    return np.mean([list(gaps(frame, chance, metric).values()) for metric in metrics])


def accuracy(frame, chance):
    return np.where(frame.outcome == 1, chance, 1 - chance).mean()


def ours(learned, held_out, limits, share=None):
    """Decisions, and the seconds that the fit took. `limits` are by metric and attribute."""
    text = '[outcomes]\ncolumn = "outcome"\nhorizon = "0 days"\n[training]\nuntil = 2024-12-31\n'
    text += "".join(f'[groups.{name}]\nreference = "{ref}"\n' for name, ref in REFERENCES.items())
    text += '[models.m]\nkind = "column"\ncolumn = "score"\nthreshold = 0.5\nlive = true\n'
    text += '[models.fix]\nkind = "within-limits"\nbase = "m"\n' + (
        f"share = {share}\n" if share else ""
    )
    for (metric, name), width in limits.items():
        text += f'[[limits]]\nmetric = "{metric}"\nwithin = {width}\ngroups = ["{name}"]\n'
    with tempfile.TemporaryDirectory() as folder:
        workspace = workspace_of(Path(folder), text)
    old, new = (
        people_of(workspace, frame.to_dict("list"), day="2024-06-01", outcome=frame.outcome)
        for frame in (learned, held_out)
    )
    start = time.perf_counter()
    versions = train(workspace, old)
    seconds = time.perf_counter() - start
    return apply(workspace, versions, new)["fix"].decision.astype(float), seconds


def rivals(learned, held_out, constraint):
    """Each one's chances of selection. Both see the score and the groups, as fairwatch does."""
    name, moment, _metrics = CONSTRAINTS[constraint]
    old, new = ({"sensitive_features": frame[list(REFERENCES)]} for frame in (learned, held_out))
    optimizer = ThresholdOptimizer(
        estimator=Given(), constraints=name, predict_method="predict_proba"
    ).fit(learned[["score"]].to_numpy(), learned.outcome, **old)
    yield "ThresholdOptimizer", optimizer._pmf_predict(held_out[["score"]].to_numpy(), **new)[:, 1]
    x, later = (
        pd.get_dummies(frame[list(REFERENCES)], dtype=float).assign(score=logit(frame.score))
        for frame in (learned, held_out)
    )
    gradient = ExponentiatedGradient(LogisticRegression(), moment(difference_bound=0.04))
    yield "ExponentiatedGradient", gradient.fit(x, learned.outcome, **old)._pmf_predict(later)[:, 1]


def compare(title, splits):
    rows = []
    for learned, held_out in splits:
        for constraint, (*_names, metrics) in CONSTRAINTS.items():
            for rival, chance in rivals(learned, held_out, constraint):
                limits = {
                    (metric, name): width
                    for metric in metrics
                    for name, width in gaps(held_out, chance, metric).items()
                }
                theirs = mean_gap(held_out, chance, metrics)
                tried = [
                    ours(
                        learned, held_out, {k: times * v for k, v in limits.items()}, chance.mean()
                    )[0]
                    for times in WIDENINGS
                ]
                decision = min(tried, key=lambda d: abs(mean_gap(held_out, d, metrics) - theirs))
                its_accuracy = accuracy(held_out, chance)
                rows.append(
                    {"gaps of": constraint, "rival": rival, "its gap": theirs}
                    | {"our gap": mean_gap(held_out, decision, metrics)}
                    | {"it selects": chance.mean(), "we select": decision.mean()}
                    | {"its accuracy": its_accuracy}
                    | {"ours, less its": accuracy(held_out, decision) - its_accuracy}
                    | {"unwidened": accuracy(held_out, tried[0]) - its_accuracy}
                )
    table = pd.DataFrame(rows).groupby(["gaps of", "rival"])
    print(title)
    print((100 * table.mean().assign(error=table["ours, less its"].sem())).round(2).to_string())


def true_gaps(fits=100):
    """A population of 300,000 stands in for the truth."""
    truth = simulated(300_000, 10**6)
    for size in (3_000, 20_000):
        for constraint, (*_names, metrics) in CONSTRAINTS.items():
            limits = {(metric, name): 0.1 for metric in metrics for name in REFERENCES}
            kept = 0
            for seed in range(fits):
                decision, _seconds = ours(simulated(size, seed), truth, limits)
                kept += all(max(gaps(truth, decision, m).values()) <= 0.1 for m in metrics)
            print(
                f"{size:,} people, gaps of {constraint}: within the limits in {kept} of {fits} fits"
            )


def speed():
    limits = {(m, name): 0.1 for m in ("spd", "eod_fpr") for name in REFERENCES}
    _decision, seconds = ours(simulated(1_000_000, 0), simulated(100, 1), limits)
    print(f"A fit on 1M rows, with its frontier: {seconds:.1f} s")


def main(parts):
    warnings.simplefilter("ignore")
    for part in parts or ["speed", "simulated"]:
        if part == "speed":
            speed()
        elif part == "simulated":
            compare(
                "Simulated", ((simulated(10_000, s), simulated(100_000, s + 99)) for s in range(10))
            )
            true_gaps()
        else:
            frame = compas(part.removeprefix("compas="))
            halves = (frame.sample(frac=0.5, random_state=seed) for seed in range(10))
            compare("COMPAS", ((half, frame.drop(half.index)) for half in halves))


if __name__ == "__main__":
    main(sys.argv[1:])
