"""`fairwatch.measure`, against scikit-learn, hand arithmetic and a stored workspace."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import fairwatch
from tests.monitor import daily


def measured(frame, **arguments):
    arguments = {"decision": "chosen", "groups": {"gender": "male"}} | arguments
    return fairwatch.measure(frame, **arguments).set_index(["model", "group", "metric"])


def two_groups(women, men):
    genders = ["female"] * len(women) + ["male"] * len(men)
    return pd.DataFrame({"gender": genders, "chosen": [*women, *men]})


@pytest.mark.parametrize("seed", range(5))
def test_values_agree_with_scikit_learn_in_any_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"gender": rng.choice(["male", "female", "diverse"], 900)})
    frame["chosen"] = rng.random(900) < 0.3 + 0.2 * (frame.gender == "female")
    frame["employed"] = (rng.random(900) < 0.3 + 0.3 * frame.chosen).astype(int)
    found = measured(frame.sample(frac=1, random_state=seed), outcome="employed").value
    men = frame[frame.gender == "male"]
    for group, rows in frame[frame.gender != "male"].groupby("gender"):
        for name in ("accuracy", "precision", "recall", "f1"):
            expected = getattr(metrics, f"{name}_score")(rows.employed, rows.chosen)
            assert found["chosen", group, name] == pytest.approx(expected)
        recalls = [metrics.recall_score(side.employed, side.chosen) for side in (rows, men)]
        assert found["chosen", group, "eod_tpr"] == pytest.approx(recalls[0] - recalls[1])
        assert found["chosen", group, "di"] == pytest.approx(rows.chosen.mean() / men.chosen.mean())
        observed = rows.employed.mean() - men.employed.mean()
        assert found["observed", group, "spd"] == pytest.approx(observed)


def test_it_equals_the_export_of_a_workspace_with_the_same_rows(monitor):
    rows = daily("2025-01-01", [0.2] * 10, n=30)
    monitor.write("reg.csv", rows)
    monitor.run()
    stored = fairwatch.Monitor(monitor.folder).export("metrics")
    frame = pd.DataFrame(rows, columns=["id", "day", "gender", "score", "outcome"])
    frame["m"] = frame.score > 0.5
    found = fairwatch.measure(frame, decision="m", groups={"gender": "male"}, outcome="outcome")
    expected = stored.query("period == 'all' and metric not in ('auc', 'auc_reversed')")
    expected = expected.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    "chosen",
    [
        [True, False, None, True, True, False],
        [1.0, 0.0, np.nan, 1.0, 1.0, 0.0],
        ["Ja", " nein", "", "YES", "true", "0"],
        pd.array([1, 0, None, 1, 1, 0], "Int64"),
        pd.array([True, False, None, True, True, False], "boolean"),
        pd.Categorical(["yes", "no", None, "yes", "yes", "no"]),
    ],
)
def test_any_spelling_of_yes_and_no_gives_the_same_and_an_empty_one_is_left_out(chosen):
    genders = ["Female", "Female", "female ", "MALE", "MALE", "male"]
    found = measured(pd.DataFrame({"gender": genders, "chosen": chosen}))
    gap = found.loc["chosen", "Female", "spd"]
    assert (gap.value, gap.n, gap.reference) == (pytest.approx(1 / 2 - 2 / 3), 2, "MALE")


def test_the_advised_way_from_scores_to_decisions_leaves_a_missing_score_out():
    scores = pd.Series([0.9, 0.1, np.nan, 0.9])
    frame = two_groups([0] * 3, [0]).assign(chosen=(scores > 0.5).where(scores.notna()))
    assert measured(frame).value["chosen", "female", "selection_rate"] == 1 / 2


def test_groups_may_be_numbers_or_missing():
    frame = pd.DataFrame({"sex": [1, 1, 2, 2, np.nan], "chosen": [1, 0, 1, 1, 0]})
    found = measured(frame, groups={"sex": 1}).value
    assert found["chosen", "2", "spd"] == 0.5
    assert found["chosen", "(missing)", "spd"] == -0.5


def test_what_cannot_be_computed_is_nan_with_its_reason():
    found = measured(two_groups([1, 0], [0, 0]))
    ratio = found.loc["chosen", "female", "di"]
    assert np.isnan(ratio.value)
    assert ratio.note == "nobody in the reference was selected"
    assert "recall" not in found.index.get_level_values("metric")


def test_the_frame_is_left_as_it_was():
    frame = two_groups(["yes", None], ["no", "yes"])
    measured(frame)
    pd.testing.assert_frame_equal(frame, two_groups(["yes", None], ["no", "yes"]))


@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        (two_groups([0.7], [0.2]), {}, "holds values other than yes and no"),
        (two_groups(np.linspace(0, 1, 5000), [0]), {}, "Make decisions of scores as in"),
        (two_groups([1], [0]), {"decision": "choosen"}, 'Did you mean "chosen"?'),
        (two_groups([1], [0]), {"groups": {"gender": "m"}}, 'reference "m" is not in the column'),
        (two_groups([1], [0]), {"groups": ["gender"]}, 'as in groups={"gender": "male"}'),
        (two_groups([], []), {}, "no rows"),
        (two_groups([1], [0]), {"outcome": 0}, "Name each column by text"),
        (two_groups([1], [0]), {"decision": pd.Series([1, 0])}, "Name each column by text"),
        (pa.table(two_groups([1], [0])), {}, "Expected a pandas DataFrame, not a Table."),
    ],
)
def test_bad_input_names_its_cause(frame, arguments, message):
    with pytest.raises(fairwatch.ConfigError) as raised:
        measured(frame, **arguments)
    assert message in str(raised.value)
