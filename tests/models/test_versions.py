"""Training, and what a stored version goes on doing afterwards."""

import subprocess
import sys
from dataclasses import replace
from datetime import date

import msgspec
import numpy as np
import pytest
from scipy.special import logit

from fairwatch.domain.cells import SELECTED, UNCOVERED, UNKNOWN, UNSCORED, WAITING
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.people import Categories
from fairwatch.models.kinds import KINDS
from fairwatch.models.model_set import ModelSet, apply
from fairwatch.models.training import fit, settings_changed, training_order
from tests.models.builders import (
    EVERY_KIND,
    TRAINING,
    UNTIL,
    applicants,
    people_of,
    train,
    workspace_of,
)

NAMES = ["eop", "lr", "rw", "lfr", "flr", "roc"]
CONFIG = TRAINING + EVERY_KIND


def bits(scored, rows=slice(None)):
    return scored.score[rows].tobytes(), scored.decision[rows].tobytes()


def with_unused_label(people):
    def padded(columns):
        return {k: Categories.of([*c.labels, "a"], c.codes) for k, c in columns.items()}

    return replace(people, categories=padded(people.categories), groups=padded(people.groups))


def test_models_wait_until_they_and_their_base_are_trained(study):
    workspace, without_base = study.workspace, [v for v in study.versions if v.name != "lr"]
    assert training_order(workspace) == ["lr", "rw", "lfr", "flr", "eop", "roc"]
    assert ModelSet(workspace, []).names == []
    assert ModelSet(workspace, without_base).names == ["rw", "lfr", "flr"]
    assert not ModelSet(workspace, without_base).needs_id_hash
    assert ModelSet(workspace, study.versions).names == NAMES
    assert ModelSet(workspace, study.versions).needs_id_hash


def test_order_unused_labels_and_rows_without_outcomes_do_not_change_a_fit(study):
    extra, _ = applicants(50, seed=3)
    columns = {name: values + extra[name] for name, values in study.columns.items()}
    outcome = [*study.people.outcome, *[UNKNOWN, WAITING] * 25]
    people = people_of(study.workspace, columns, outcome=outcome)
    shuffled = people[np.random.default_rng(0).permutation(len(people))]
    assert train(study.workspace, with_unused_label(shuffled)) == study.versions


def test_one_changed_value_changes_the_data_digest(study):
    columns = study.columns | {"hours": [99, *study.columns["hours"][1:]]}
    people = people_of(study.workspace, columns, outcome=study.people.outcome)
    for fitted in train(study.workspace, people):
        assert fitted.data_digest != study.fitted[fitted.name].data_digest


@pytest.mark.parametrize("size", [1, 7, 64])
def test_a_result_is_the_same_to_the_bit_in_any_batch(study, size):
    panel = ModelSet(study.workspace, study.versions)
    whole = panel.score(study.people)
    for rows in np.random.default_rng(size).integers(0, 4000, (30, size)):
        columns = {name: [values[row] for row in rows] for name, values in study.columns.items()}
        for name, part in panel.score(people_of(study.workspace, columns, ids=rows)).items():
            assert bits(part) == bits(whole[name], rows)


def test_an_empty_batch_has_empty_results(study):
    nobody = people_of(study.workspace, {name: [] for name in study.columns})
    panel = ModelSet(study.workspace, study.versions)
    assert [len(scored.decision) for scored in panel.score(nobody).values()] == [0] * 6
    assert panel.flips(nobody, "gender") == []


def test_trained_models_score_missing_unseen_and_absurd_values(study):
    columns = {"gender": [None, "new"], "school": ["new", None], "hours": [None, 1e308]}
    results = apply(study.workspace, study.versions, people_of(study.workspace, columns))
    assert all((scored.decision < UNSCORED).all() for scored in results.values())
    assert logit(results["lr"].score[0]) == pytest.approx(
        study.fitted["lr"].parameters["intercept"]
    )


@pytest.mark.parametrize("column", ["hours", "school"])
def test_a_missing_value_is_information(study, column):
    columns, outcome = applicants(600)
    columns[column] = [None if y else v for y, v in zip(outcome, columns[column], strict=True)]
    people = people_of(study.workspace, columns, outcome=outcome)
    scored = apply(study.workspace, train(study.workspace, people), people)["lr"]
    assert scored.decision.tolist() == outcome.tolist()


@pytest.mark.parametrize("hours", [[40] * 300, [None] * 300, [1e308, *range(299)]])
def test_a_constant_empty_or_wild_number_does_not_stop_a_fit(study, hours):
    columns, outcome = applicants(300)
    people = people_of(study.workspace, columns | {"hours": hours}, outcome=outcome)
    results = apply(study.workspace, train(study.workspace, people), people)
    assert all(np.isfinite(results[name].score).all() for name in ("lr", "rw", "lfr", "flr"))


def test_rare_labels_are_not_stored(study):
    columns, outcome = applicants(300)
    columns["school"][:19] = ["seminary"] * 9 + ["academy"] * 10
    text = msgspec.json.encode(
        train(study.workspace, people_of(study.workspace, columns, outcome=outcome))
    )
    assert b"academy" in text
    assert b"seminary" not in text


def test_each_person_is_scored_by_the_newest_version_that_ended_before_their_day(study):
    workspace, later = study.workspace, date(2025, 6, 30)
    versions = train(workspace, study.people[:500], study.versions, later)
    days = ["2024-12-31", "2025-01-01", "2025-06-30", "2025-07-01"] * 1000
    people, panel = (
        people_of(workspace, study.columns, day=days),
        ModelSet(workspace, versions[::-1]),
    )
    first, second = apply(workspace, study.versions, people), apply(workspace, versions, people)
    for name, scored in panel.score(people).items():
        assert (scored.decision[::4] == UNCOVERED).all()
        assert np.isnan(scored.score[::4]).all()
        for start, expected in ((1, first), (2, first), (3, second)):
            rows = slice(start, None, 4)
            assert bits(scored, rows) == bits(expected[name], rows)
        assert bits(first[name]) != bits(second[name])
    numbers = [panel.explain(people[row : row + 1])[0].version for row in range(4)]
    assert numbers == [None, 1, 1, 2]


def test_a_post_processor_stays_on_the_base_version_it_was_fitted_on(study):
    workspace, people = study.workspace, study.people
    newer = fit(workspace, "lr", people[:200], study.versions, until=UNTIL, trained_on=UNTIL)
    before, after = (apply(workspace, [*study.versions, *more], people) for more in ([], [newer]))
    assert bits(before["lr"]) != bits(after["lr"])
    assert bits(before["eop"]) == bits(after["eop"])


@pytest.mark.parametrize(
    ("old", "new", "stale", "set_aside"),
    [
        ('"logistic"', '"logistic", live = true', [], []),
        ('"gender", threshold = 0.5', '"gender", threshold = 0.7', [], []),
        ('"logistic", threshold = 0.5', '"logistic", threshold = 0.7', ["eop", "roc"], []),
        ('"lfr",', '"lfr", k = 3,', ["lfr"], []),
        ('"male"', '"female"', ["eop", "rw", "lfr", "flr", "roc"], []),
        ("2024-12-31", "2024-12-31\nseed = 1", NAMES, []),
        ('"reweighing"', '"lfr"', ["rw"], ["rw"]),
        ('"logistic"', '"column", column = "hours"', ["eop", "lr", "roc"], ["eop", "roc"]),
    ],
)
def test_changed_settings_make_versions_stale(study, tmp_path, old, new, stale, set_aside):
    workspace = workspace_of(tmp_path, CONFIG.replace(old, new))
    assert [name for name in NAMES if settings_changed(workspace, study.fitted[name])] == stale
    assert ModelSet(workspace, study.versions).names == [n for n in NAMES if n not in set_aside]


def test_a_post_processor_whose_group_table_is_gone_is_set_aside(study, tmp_path):
    text = CONFIG.replace("[groups.gender]", '[groups.sex]\ncolumn = "gender"')
    workspace = workspace_of(tmp_path, text.replace('protect = "gender"', 'protect = "sex"'))
    assert ModelSet(workspace, study.versions).names == ["lr", "rw", "lfr", "flr"]


def test_only_the_threshold_comes_from_todays_configuration(study, tmp_path):
    text = CONFIG.replace("threshold = 0.5", 'threshold = 0.7, features = ["school"]')
    before = apply(study.workspace, study.versions, study.people)["lr"]
    after = apply(workspace_of(tmp_path, text), study.versions, study.people)["lr"]
    assert after.score.tolist() == before.score.tolist()
    assert after.decision.tolist() == (before.score > 0.7).tolist()


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("lr", lambda s: slice(0), "nobody has a known outcome"),
        ("lr", lambda s: s.people.outcome == 1, "everyone has the same outcome"),
        ("rw", lambda s: s.male, '"female" has fewer than 10 people'),
        ("lfr", lambda s: s.female, '"male" has fewer than 10 people'),
        ("flr", lambda s: s.male | (s.people.outcome == 1), '"female" has the same outcome'),
        ("eop", lambda s: slice(None), 'base model "lr" is not trained'),
    ],
)
def test_a_fit_that_cannot_be_made_names_the_cause(study, name, rows, cause):
    with pytest.raises(FairwatchError, match=f"models.{name}.*{cause}"):
        fit(study.workspace, name, study.people[rows(study)], [], until=UNTIL, trained_on=UNTIL)


def test_the_group_to_protect_can_be_named_and_may_be_an_intersection(study, tmp_path):
    workspace = workspace_of(
        tmp_path,
        TRAINING
        + '[groups.school]\nreference = "trade"\n[groups.both]\nof = ["gender", "school"]\n'
        '[models.lr]\nkind = "logistic"\nfeatures = ["hours"]\nthreshold = 0.5\n'
        '[models.roc]\nkind = "reject-option"\nbase = "lr"\nprotect = "both"\n'
        'group = "Female & Trade"',
    )
    people = people_of(workspace, study.columns, outcome=study.people.outcome)
    versions = train(workspace, people)
    assert versions[1].parameters["groups"] == ["male & trade", "female & trade"]
    flips = {(f.model, f.group): f for f in ModelSet(workspace, versions).flips(people, "gender")}
    assert flips["lr", "female"].gain == 0
    assert flips["roc", "female"].gain > 0


def test_flips_equal_scoring_the_same_people_as_men(study):
    panel = ModelSet(study.workspace, study.versions)
    as_men = people_of(study.workspace, study.columns | {"gender": ["male"] * 4000})
    before, after = panel.score(study.people), panel.score(as_men)
    flips = [flip for flip in panel.flips(study.people, "gender") if flip.group == "female"]
    assert [flip.model for flip in flips] == NAMES
    for flip in flips:
        change = (after[flip.model].decision - before[flip.model].decision)[study.female]
        assert (flip.people, flip.gain, flip.lose) == (
            len(change),
            sum(change > 0),
            sum(change < 0),
        )


def test_explanations_add_up_and_their_changes_come_true(study, tmp_path):
    workspace = workspace_of(tmp_path, CONFIG, top='changeable = ["school", "hours"]\n')
    panel, changed = ModelSet(workspace, study.versions), set()
    values = {"gender": ["female"], "school": ["basic"], "hours": [28]}
    for found in panel.explain(people_of(workspace, values)):
        if found.score is not None:
            assert sum(t.contribution or 0 for t in found.terms) == pytest.approx(
                logit(found.score)
            )
        for change in found.changes:
            person = people_of(workspace, values | {change.input: [change.value]})
            assert panel.score(person)[found.model].decision[0] == change.decision == SELECTED
            changed.add((found.model, change.input))
    assert changed >= {("lr", "school"), ("lr", "hours"), ("lfr", "hours"), ("roc", "hours")}


def test_every_trained_kind_lays_out_its_parameters(study):
    tables = {name: KINDS[fitted.kind].tables(fitted) for name, fitted in study.fitted.items()}
    for found in tables.values():
        assert found
        assert all({len(row) for row in table.rows} == {len(table.columns)} for table in found)
    rows = tables["lr"][0].rows
    assert [row[2] for row in rows if row[0] == "hours"] == pytest.approx([0.12], abs=0.02)


SIDE_EFFECTS = """
import logging, pathlib, sys, msgspec, numpy as np
from fairwatch.models.model_set import ModelSet
from tests.models.builders import *

folder = pathlib.Path(sys.argv[1])
workspace = workspace_of(folder, TRAINING + EVERY_KIND)
columns, outcome = applicants(300)
people = people_of(workspace, columns, outcome=outcome)
ModelSet(workspace, msgspec.json.decode(sys.stdin.read(), type=list[Fitted])).score(people)
assert not {"aif360", "pandas", "scipy", "sklearn"} & set(sys.modules)
np.random.seed(7)
train(workspace, people)
assert np.random.random() == np.random.RandomState(7).random()
assert not logging.getLogger().handlers
"""


def test_scoring_needs_only_numpy_and_fitting_leaves_no_trace(study, tmp_path, request):
    done = subprocess.run(
        [sys.executable, "-c", SIDE_EFFECTS, tmp_path],
        input=msgspec.json.encode(study.versions),
        capture_output=True,
        cwd=request.config.rootpath,
    )
    assert (done.returncode, done.stdout, done.stderr.decode()) == (0, b"", "")
