"""The user's own model, checked against scikit-learn."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from tests.models.builders import applicants
from tests.monitor import CommandLine

OWN = {"kind": "onnx", "file": "own.onnx", "threshold": 0.5, "live": True}
INPUTS = ["gender", "school", "hours"]


def people(size=1500):
    columns, outcome = applicants(size)
    frame = pd.DataFrame(columns | {"outcome": outcome, "id": [f"p{i:05}" for i in range(size)]})
    frame["hours"] = frame.hours.round()  # Single precision can put 0.1 on a split's other side.
    frame["gender"] = frame.gender.str.title()
    frame["day"] = np.where(frame.index < size // 2, "2024-06-01", "2025-01-10")
    return frame


def fitted(frame, encoder=None, numbers=None, classifier=None):
    columns = make_column_transformer(
        (encoder or OneHotEncoder(), ["gender", "school"]), (numbers or StandardScaler(), ["hours"])
    )
    pipeline = make_pipeline(columns, LogisticRegression() if classifier is None else classifier)
    return pipeline.fit(frame[INPUTS], frame.outcome)


def save(monitor, pipeline, frame, name="own.onnx", **options):
    sample = frame[INPUTS].astype({"hours": "float32"})[:1]
    (monitor.folder / name).write_bytes(to_onnx(pipeline, sample, **options).SerializeToString())


def deliver(monitor, frame):
    frame.to_csv(monitor.folder / "inbox/reg.csv", index=False)
    monitor.run()
    return pd.DataFrame(monitor.export("scores", model="own"))


@pytest.fixture
def monitor(tmp_path):
    return CommandLine(tmp_path, models={"own": OWN})


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ({}, {}),
        ({}, {"options": {"zipmap": False}}),
        (
            {
                "encoder": OrdinalEncoder(),
                "numbers": "passthrough",
                "classifier": RandomForestClassifier(10, max_depth=3, random_state=0),
            },
            {},
        ),
    ],
)
def test_scores_are_scikit_learns_however_the_file_spells_categories(monitor, parts, options):
    frame = people()
    pipeline = fitted(frame, **parts)
    save(monitor, pipeline, frame, **options)
    scores = deliver(monitor, frame.assign(gender=frame.gender.str.upper()))
    expected = pipeline.predict_proba(frame[INPUTS])[:, 1]
    assert scores.score.astype(float).to_numpy() == pytest.approx(expected, abs=2e-6)
    assert (scores.decision.astype(int) == (expected > 0.5)).all()


def test_what_the_model_cannot_take_is_unscored_and_what_it_imputes_is_scored(monitor, another):
    frame = people()
    odd = frame.copy()
    odd.loc[0, "school"], odd.loc[1, "hours"], odd.loc[2, "school"] = "evening", np.nan, ""
    save(monitor, fitted(frame), frame)
    assert deliver(monitor, odd).note[:4].tolist() == [
        "school has a value that the model does not know",
        "hours is missing",
        "school is missing",
        "",
    ]
    lenient = fitted(frame, OneHotEncoder(handle_unknown="ignore"), SimpleImputer())
    save(other := another(models={"own": OWN}), lenient, frame)
    assert deliver(other, odd).score[:2].astype(float).to_numpy() == pytest.approx(
        lenient.predict_proba(odd[INPUTS][:2])[:, 1], abs=2e-6
    )


def test_it_is_flipped_explained_and_mitigated_like_a_formula(monitor):
    frame = people(6000)
    pipeline = fitted(frame)
    save(monitor, pipeline, frame)
    remedy = {"kind": "within-limits", "base": "own", "blind": True, "learn_until": "2024-12-31"}
    monitor.configure(models={"own": OWN, "fix": remedy}, changeable=["school"])
    deliver(monitor, frame)
    women = frame[frame.gender == "Female"][INPUTS]
    lose = pipeline.predict(women) > pipeline.predict(women.assign(gender="Male"))
    assert int(monitor.export("flips", model="own", group="Female")[0]["lose"]) == lose.sum()
    assert {(row["gain"], row["lose"]) for row in monitor.export("flips", model="fix")} == {
        ("0", "0")
    }
    near = frame[
        pipeline.predict(frame[INPUTS].assign(school="trade")) > pipeline.predict(frame[INPUTS])
    ]
    assert "With school = trade: selected" in monitor.call("explain", near.id.iloc[0]).output
    gaps = [
        float(monitor.row("metrics", model=m, group="Female", metric="spd")["value"])
        for m in ("own", "fix")
    ]
    assert gaps[0] > 0.3
    assert gaps[1] < 0.1


def test_a_replaced_file_rewrites_the_past_and_a_dated_one_does_not(monitor):
    frame = people()
    save(monitor, fitted(frame), frame)
    before, original = deliver(monitor, frame), (monitor.folder / "own.onnx").read_bytes()
    save(monitor, fitted(frame[:100]), frame)
    assert "restate" in monitor.run("2025-02-02", status=2)
    (monitor.folder / "own.onnx").rename(monitor.folder / "new.onnx")
    (monitor.folder / "own.onnx").write_bytes(original)
    changes = [{"from": "2025-02-02", "file": "new.onnx"}]
    monitor.configure(models={"own": OWN | {"changes": changes}})
    monitor.run("2025-02-03")
    assert pd.DataFrame(monitor.export("scores")).equals(before)


def test_an_overwritten_file_stops_no_erasure_and_the_printed_lines_keep_the_past(monitor):
    frame = people()
    save(monitor, fitted(frame), frame)
    before, newer = deliver(monitor, frame), fitted(frame[:100])
    save(monitor, newer, frame)
    monitor.call("forget", "p00000")
    said = monitor.run("2025-02-02", status=2)
    pin, change = (
        tomllib.loads(re.search(rf"(?ms)^{x}.*?\n$", said)[0]) for x in ("sha256", r"\[\[")
    )
    monitor.configure(models={"own": OWN | pin})
    assert "Put that one back, or paste this" in monitor.run("2025-02-02", status=2)
    monitor.configure(models={"own": OWN | pin | change["models"]["own"]})
    later = frame[:50].assign(id="q" + frame.id, day="2025-02-02")
    later.to_csv(monitor.folder / "inbox/reg2.csv", index=False)
    monitor.run("2025-02-03")
    scores = pd.DataFrame(monitor.export("scores"))
    assert scores[:-50].equals(before[1:].reset_index(drop=True))
    expected = newer.predict_proba(later[INPUTS])[:, 1]
    assert scores.score[-50:].astype(float).tolist() == pytest.approx(expected, abs=1e-5)


def test_one_wide_input_needs_its_columns_named(monitor):
    frame = people().assign(age=lambda rows: rows.index % 30)
    x = frame[["hours", "age"]].to_numpy("float32")
    model = LogisticRegression().fit(x, frame.outcome)
    (monitor.folder / "own.onnx").write_bytes(to_onnx(model, x[:1]).SerializeToString())
    assert "features = [...]" in monitor.run(status=2)
    monitor.configure(models={"own": OWN | {"features": ["hours", "age"]}})
    scores = deliver(monitor, frame).score.astype(float).to_numpy()
    assert scores == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-5)


@pytest.mark.parametrize("content", [b"\x80\x04\x95 a pickle", b""])
def test_any_other_file_is_refused(monitor, content):
    (monitor.folder / "own.onnx").write_bytes(content)
    assert "own.onnx cannot be used: it is no ONNX model" in monitor.run(status=2)


def test_check_and_the_card_name_the_class_that_is_scored(monitor):
    frame = people()
    save(
        monitor,
        fitted(frame.assign(outcome=np.where(frame.outcome, "employed", "unemployed"))),
        frame,
    )
    deliver(monitor, frame)
    assert 'A higher score of own speaks for the class "unemployed"' in monitor.call("check").output
    assert "A higher score speaks for unemployed" in monitor.text("cards/own.html")
