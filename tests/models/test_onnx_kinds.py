"""Margins, boosted trees, codes and fixed batches, against the libraries that made them."""

import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

from fairwatch.models.onnx_graph import Graph
from tests.monitor import CommandLine

RNG = np.random.default_rng(0)
X = RNG.integers(0, 5, (400, 2)).astype(np.float32)
Y = (X @ [1, -1] + RNG.normal(size=400) > 0) * 1
GAPPY = np.where((RNG.random(X.shape) < 0.4) & (Y[:, None] == 1), np.nan, X).astype(np.float32)


def scores_of(folder, model, cells, *, by_position=True):
    own = {"kind": "onnx", "file": "own.onnx", "threshold": 0.5, "live": True}
    own |= {"features": ["a", "b"]} if by_position else {}
    monitor = CommandLine(folder, models={"own": own}, outcomes=None)
    (folder / "own.onnx").write_bytes(model.SerializeToString())
    frame = pd.DataFrame(cells, columns=["a", "b"]).assign(day="2025-01-15", gender="male")
    frame.assign(id=range(1000, 1000 + len(frame))).to_csv(folder / "inbox/reg.csv", index=False)
    monitor.run()
    rows = monitor.export("scores")
    return np.array([float(row["score"] or "nan") for row in rows]), [row["note"] for row in rows]


@pytest.mark.parametrize("kind", [SVC, LinearSVC, RidgeClassifier])
@pytest.mark.parametrize("classes", [(0, 1), ("no", "yes")])
def test_a_margin_is_scikit_learns_in_any_batch(kind, classes):
    fitted = kind().fit(X, np.take(classes, Y))
    graph = Graph(to_onnx(fitted, X[:1]).SerializeToString())
    one_by_one = np.concat([graph.scores({"X": row[None]}) for row in X])
    for found in (graph.scores({"X": X}), one_by_one):
        assert found == pytest.approx(fitted.decision_function(X), abs=1e-4)


def test_margins_of_three_classes_are_refused():
    fitted = LinearSVC().fit(X, Y + (X[:, 0] > 2))
    with pytest.raises(ValueError, match="neither probabilities nor a margin"):
        Graph(to_onnx(fitted, X[:1]).SerializeToString()).scores({"X": X})


def test_probabilities_that_run_against_the_labels_are_refused():
    model = to_onnx(LogisticRegression().fit(X, Y), X[:1], options={"zipmap": False})
    (labels,) = (a for n in model.graph.node for a in n.attribute if "classlabels" in a.name)
    labels.ints[:] = [1, 0]
    with pytest.raises(ValueError, match="run against its own labels"):
        Graph(model.SerializeToString()).scores({"X": X})


@pytest.mark.parametrize("trained_on", [X, GAPPY], ids=["whole", "gappy"])
@pytest.mark.parametrize(
    ("model", "convert"),
    [
        (XGBClassifier(n_estimators=5, n_jobs=1), onnxmltools.convert_xgboost),
        (LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1), onnxmltools.convert_lightgbm),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_boosted_trees_score_missing_numbers_as_their_library_does(
    tmp_path, model, convert, trained_on
):
    model.fit(trained_on, Y)
    converted = convert(model, initial_types=[("X", FloatTensorType([None, 2]))])
    found, _ = scores_of(tmp_path, converted, GAPPY)
    assert found == pytest.approx(model.predict_proba(GAPPY)[:, 1], abs=2e-6)


def test_a_forest_gives_scikit_learns_score_or_none_for_a_missing_number(tmp_path):
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(GAPPY, Y)
    found, _ = scores_of(tmp_path, to_onnx(forest, X[:1]), GAPPY)
    known = ~np.isnan(found)
    assert known[~np.isnan(GAPPY).any(axis=1)].all()
    assert found[known] == pytest.approx(forest.predict_proba(GAPPY)[known, 1], abs=2e-6)


@pytest.mark.parametrize("has_seen_it", [True, False])
def test_a_missing_category_is_scored_as_the_pipeline_does(tmp_path, has_seen_it):
    frame = pd.DataFrame({"a": np.take(["x", "y", "y", "z", "z"], X[:, 0].astype(int))})
    whole = frame.assign(b=X[:, 1]).astype({"a": object})
    gappy = whole.assign(a=whole.a.where(~np.isnan(GAPPY[:, 0]), np.nan))
    encoder = OneHotEncoder(handle_unknown="error" if has_seen_it else "ignore")
    columns = make_column_transformer((encoder, ["a"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression()).fit(gappy if has_seen_it else whole, Y)
    found, _ = scores_of(tmp_path, to_onnx(pipeline, whole[:1]), gappy, by_position=False)
    assert found == pytest.approx(pipeline.predict_proba(gappy)[:, 1], abs=2e-6)


def test_an_empty_cell_is_not_ignored_where_training_filled_it_with_a_word(tmp_path):
    frame = pd.DataFrame({"a": np.where(X[:, 0] > 2, "missing", "x"), "b": X[:, 1]})
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["a"]), remainder="passthrough")
    model = to_onnx(make_pipeline(columns, LogisticRegression()).fit(frame, Y), frame[:1])
    _, notes = scores_of(tmp_path, model, [["", 1], ["x", 1]], by_position=False)
    assert notes == ["a is missing", ""]


@pytest.mark.parametrize("by_position", [True, False])
@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_an_unseen_code_leaves_only_that_person_unscored(tmp_path, encoder, by_position):
    codes = X.astype(np.int64) * [1, 10]
    cells = codes if by_position else pd.DataFrame(codes, columns=["a", "b"])
    columns = make_column_transformer((encoder(), [0, 1] if by_position else ["a", "b"]))
    pipeline = make_pipeline(columns, LogisticRegression()).fit(cells, Y)
    odd = np.vstack([[10, 10], [1, 1], codes[2:]])
    found, notes = scores_of(tmp_path, to_onnx(pipeline, cells[:1]), odd, by_position=by_position)
    assert notes[:2] == [f"{name} has a value that the model does not know" for name in "ab"]
    assert found[2:] == pytest.approx(pipeline.predict_proba(cells)[2:, 1], abs=2e-6)


def test_any_other_value_that_fails_a_batch_leaves_only_that_person_unscored(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        table (int64[N, 2] X) => (float[N, 1, 1] found) <float[3, 1] chances = {0.1, 0.5, 0.9}> {
            looked_up = Gather(chances, X)
            found = ReduceMean <axes = [1]> (looked_up)
        }""")
    found, notes = scores_of(tmp_path, model, [[0, 0], [0, 7], [1, 2], [2, 2], [9, 0]])
    assert found == pytest.approx([0.1, np.nan, 0.7, 0.9, np.nan], nan_ok=True)
    assert notes[1] == "the model gave no score"


@pytest.mark.parametrize("size", [1, 7])
def test_a_fixed_batch_size_works(tmp_path, size):
    fitted = LogisticRegression().fit(X, Y)
    model = to_onnx(fitted, X[:1])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = size
    found, _ = scores_of(tmp_path, model, X)
    assert found == pytest.approx(fitted.predict_proba(X)[:, 1], abs=2e-6)
