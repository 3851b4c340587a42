import math

import numpy as np
import pytest

from fairwatch.domain.cells import SELECTED, UNSCORED, UNSELECTED
from fairwatch.domain.findings import Flip
from fairwatch.models.model_set import ModelSet
from tests.models.builders import people_of, words, workspace_of

AMAS = '[models.amas]\nkind = "amas-youth"\n'
GENDER = '[groups.gender]\nreference = "male"\n'
BASE = {
    "gender": "male",
    "age": 19,
    "citizenship": "austria",
    "education": "compulsory",
    "care_duties": "no",
    "region_type": 1,
    "health_impairment": "no",
    "occupation": "service",
    "prior_cases": 0,
    "measures": "none",
    "low_employment": "no",
    "long_case": "no",
    "long_term": 0.5,
}
SAVINGS = """
title = "Savings"
provenance = "Made up."
intercept = -1
inputs.savings = { per_unit = 0.01, changeable = true }
"""


def seekers(workspace, *changes):
    return people_of(
        workspace, {k: [change.get(k, v) for change in changes] for k, v in BASE.items()}
    )


def scored(workspace, *changes):
    return ModelSet(workspace, []).score(seekers(workspace, *changes))["amas"]


def test_amas_youth_adds_base_10_log_odds(tmp_path):
    best = {"gender": "W", "age": 20, "education": "Lehre", "prior_cases": 1}
    result = scored(workspace_of(tmp_path, AMAS), {}, best)
    assert result.score == pytest.approx([1 / (1 + 10**0.13), 0.792], abs=5e-4)
    assert result.decision.tolist() == [UNSELECTED, SELECTED]
    assert result.decision.dtype == np.int8


def test_amas_2018_gives_its_published_examples(tmp_path):
    workspace = workspace_of(tmp_path, '[models.amas]\nkind = "amas-2018"')
    assert scored(workspace, {}, {"gender": "female"}).score.round(2).tolist() == [0.52, 0.49]


def test_care_duties_count_and_are_needed_for_women_only(tmp_path):
    people = [{"gender": g, "care_duties": c} for g in ("M", "diverse", "F") for c in ("ja", None)]
    result = scored(workspace_of(tmp_path, AMAS), *people)
    sums = np.log10(result.score / (1 - result.score))
    assert sums == pytest.approx([-0.13] * 4 + [-0.13 + 0.09 - 0.46, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"age": 25}, "age is outside the model's population"),
        ({"age": None}, "age is missing"),
        ({"gender": None}, "gender is missing"),
        ({"health_impairment": "Prefer not to say"}, "health_impairment is missing"),
        ({"region_type": 5}, "region_type has a value with no known coefficient"),
        ({"age": None, "measures": "supportive"}, "age is missing"),
    ],
)
def test_a_formula_never_guesses(tmp_path, change, reason):
    result = scored(workspace_of(tmp_path, AMAS), change, {})
    assert result.decision.tolist() == [UNSCORED, UNSELECTED]
    assert np.isnan(result.score[0])
    assert words(result.reason) == [reason, ""]


def test_a_column_score_on_the_threshold_is_not_selected(tmp_path):
    workspace = workspace_of(tmp_path, '[models.m]\nkind = "column"\ncolumn = "S"\nthreshold = 4')
    result = ModelSet(workspace, []).score(people_of(workspace, {"s": [4, 4.01, None]}))["m"]
    assert result.decision.tolist() == [UNSELECTED, SELECTED, UNSCORED]
    assert words(result.reason) == ["", "", "S is missing"]


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ('positive = ["A"]', [1, 0, 0, 0, 0, 2]),
        ('positive = ["A"]\nnegative = ["B"]', [1, 0, 2, 2, 2, 2]),
        ("positive = [1]", [0, 0, 1, 1, 0, 2]),
        ('positive = ["yes"]\nnegative = [0]', [2, 2, 1, 1, 0, 2]),
    ],
)
def test_a_column_of_words_gives_decisions_only(tmp_path, lists, expected):
    workspace = workspace_of(tmp_path, f'[models.m]\nkind = "column"\ncolumn = "s"\n{lists}')
    people = people_of(workspace, {"s": [" a", "B", "TRUE", "1.0", "nein", None]})
    result = ModelSet(workspace, []).score(people)["m"]
    assert result.decision.tolist() == expected
    assert np.isnan(result.score).all()
    assert [bool(reason) for reason in words(result.reason)] == [d == UNSCORED for d in expected]


def test_group_c_needs_a_low_long_term_score_and_25_years(tmp_path):
    workspace = workspace_of(
        tmp_path,
        '[models.amas]\nkind = "amas-2018"\n[tiers]\nmodel = "amas"\ncolumn = "long_term"',
    )
    cases = [
        ({"age": 30, "long_term": 0.1, "prior_cases": 3}, "A"),
        ({"age": 25, "long_term": 0.24}, "C"),
        ({"age": 25, "long_term": 0.25}, "B"),
        ({"age": 24, "long_term": 0.01}, "B"),
        ({"age": 24, "long_term": None}, "B"),
        ({"age": 25, "long_term": None}, "unscored"),
        ({"education": None}, "unscored"),
    ]
    people, panel = seekers(workspace, *(c for c, _ in cases)), ModelSet(workspace, [])
    assert words(panel.tiers(people, panel.score(people))) == [tier for _, tier in cases]


def test_the_long_term_score_may_come_from_a_coefficient_file(tmp_path):
    (tmp_path / "long.toml").write_text(SAVINGS)
    workspace = workspace_of(
        tmp_path,
        '[models.m]\nkind = "column"\ncolumn = "s"\nthreshold = 1\n'
        '[tiers]\nmodel = "m"\nfile = "long.toml"',
    )
    people = people_of(workspace, {"s": [0, 0], "age": [40, 40], "savings": [-10, -9]})
    assert words(ModelSet(workspace, []).tiers(people, {})) == ["C", "B"]  # ln(1/3) is -1.0986.


def test_flips_count_the_gender_term_and_the_care_term(tmp_path):
    column = '[models.other]\nkind = "column"\ncolumn = "long_term"\nthreshold = 0.1\n'
    workspace = workspace_of(tmp_path, AMAS + GENDER + column)
    carer = {"gender": "F", "education": "apprenticeship", "care_duties": "yes"}
    graduate = {"gender": "F", "education": "matura_plus"}
    others = [{"gender": "F"}, {"gender": "F", "age": 40}, {"gender": "x"}, {}]
    people = seekers(workspace, carer, graduate, graduate, *others)
    assert ModelSet(workspace, []).flips(people, "gender") == [
        Flip("amas", "gender", "female", people=4, gain=1, lose=2),
        Flip("amas", "gender", "x", people=1, gain=0, lose=0),
    ]


def test_flips_move_a_number_into_the_reference_band(tmp_path):
    workspace = workspace_of(tmp_path, AMAS + '[groups.age]\nbands = [20]\nreference = "under 20"')
    people = seekers(workspace, {"age": 23, "education": "matura_plus"}, {"age": 20}, {})
    assert ModelSet(workspace, []).flips(people, "age") == [
        Flip("amas", "age", "20 and over", 2, 0, 1)
    ]


def test_an_explanation_adds_up_and_lists_the_changes_that_matter(tmp_path):
    workspace = workspace_of(tmp_path, AMAS)
    [found] = ModelSet(workspace, []).explain(seekers(workspace, {"occupation": "production"}))
    assert sum(term.contribution for term in found.terms) == pytest.approx(-0.16 * math.log(10))
    assert (found.decision, found.threshold, found.version) == (UNSELECTED, 0.66, None)
    [change] = found.changes
    assert (change.input, change.value, change.decision) == ("education", "apprenticeship", 1)
    assert change.score == pytest.approx(1 / (1 + 10**-0.32))


def test_the_configuration_says_which_inputs_are_changeable(tmp_path):
    workspace = workspace_of(tmp_path, AMAS, top='changeable = ["age"]')
    [found] = ModelSet(workspace, []).explain(
        seekers(workspace, {"age": 17, "education": "Matura"})
    )
    assert [(change.input, change.value) for change in found.changes] == [("age", "20")]


def test_a_changeable_number_is_moved_as_little_as_will_do(tmp_path):
    (tmp_path / "own.toml").write_text(SAVINGS)
    workspace = workspace_of(tmp_path, '[models.m]\nkind = "coefficients"\nfile = "own.toml"')
    [found] = ModelSet(workspace, []).explain(people_of(workspace, {"savings": [100]}))
    assert [change.value for change in found.changes] == ["167"]  # ln(0.66 / 0.34) is 0.6633.


def test_an_unscored_person_is_explained_by_the_reason(tmp_path):
    workspace = workspace_of(tmp_path, AMAS)
    [found] = ModelSet(workspace, []).explain(seekers(workspace, {"education": None}))
    assert (found.score, found.reason, found.changes) == (None, "education is missing", ())
    assert [term.input for term in found.terms if term.contribution is None] == ["education"]


def test_the_card_has_the_provenance_and_the_coefficients(tmp_path):
    workspace = workspace_of(tmp_path, AMAS)
    (table,) = workspace.config.models["amas"].tables(workspace, "amas")
    assert "Szabo" in workspace.formulas["amas"].provenance
    assert "base-10" in table.caption
    assert ("care_duties", "yes, if gender is female", -0.46) in table.rows
    assert ("age", "from 20 to under 25", 0.13) in table.rows
