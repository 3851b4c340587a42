"""Pages and `explain` say only what was tested."""

import random
from datetime import date, timedelta

import pytest

from tests.monitor import BASIC

HEADER = ("id", "day", "gender", "score", "outcome", "a", "b", "person")
FORMULA = """
title = "t"
provenance = "p"
intercept = -1.5
[inputs.a]
per_unit = 1
[inputs.b]
per_unit = 1
"""
OWN = {"m": {"kind": "coefficients", "file": "f.toml", "threshold": 0.5, "live": True}}
COLUMN = {"features": {"a": "number", "b": "number"}}


def write(monitor, values, months=8):
    """`values(rng, is_woman, month)` gives a and b. The model selects where both are 1."""
    rng, rows = random.Random(0), []
    for i in range(months * 900):
        day, gender = date(2025, 1, 1) + timedelta(days=i // 30), rng.choice(["female", "male"])
        a, b = values(rng, gender == "female", day.month)
        rows.append((i, day, gender, a * b, i % 2, a, b, i))
    (monitor.folder / "f.toml").write_text(FORMULA)
    monitor.write("reg.csv", rows, HEADER)
    monitor.run("2025-08-29")


def together(rng, is_woman, month):
    """Each is 1 for half of both genders, but they go together among men."""
    a = rng.randrange(2)
    return a, (rng.randrange(2) if is_woman else a)


def test_formula_that_never_reads_gender_has_nothing_ascribed_to_it(monitor):
    monitor.configure(models=OWN)
    write(monitor, together)
    text = monitor.text("why.html")
    assert "Changing gender alone changes no decision on balance." in text
    assert "gender itself tried by changing it alone 0.0" in text
    assert "Changing only a person's group changes no decision of m." in text
    assert {row["value"] for row in monitor.export("causes", part="(attribute)")} == {"0"}


def test_formula_that_reads_gender_has_that_part_measured(monitor):
    monitor.configure(models={"m": OWN["m"] | {"file": "g.toml"}})
    (monitor.folder / "g.toml").write_text(
        FORMULA + "[inputs.gender]\ncoefficients = { male = 0, female = 1 }"
    )
    write(monitor, lambda rng, *_: (rng.randrange(2), rng.randrange(2)))
    (part,) = monitor.export("causes", part="(attribute)", alert="")
    assert float(part["value"]) == pytest.approx(0.5, abs=0.03)  # Those with just one of a and b.


def test_of_another_systems_model_nothing_is_claimed(monitor):
    monitor.configure(**COLUMN)
    write(monitor, together)
    text = monitor.text("why.html")
    assert "was not tested for m: fairwatch cannot rerun" in text
    assert "fairwatch cannot rerun this model to tell" in text
    assert "changes no decision" not in text
    said = monitor.call("explain", "7").output
    assert "cannot say what would alter the decision" in said
    assert "No single change" not in said


def test_explain_names_the_inputs_that_it_tried(monitor):
    monitor.configure(models=OWN)
    write(monitor, lambda *_: (0, 0), months=1)
    assert "No other values were tried" in monitor.call("explain", "7").output
    monitor.configure(changeable=["a"])
    assert "With a = 2: selected" in monitor.call("explain", "7").output


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"models": OWN}, "The model was the same throughout"),
        (COLUMN, "do not show that like people were treated differently"),
    ],
)
def test_fixed_rule_with_new_people_has_not_changed_its_treatment(monitor, settings, said):
    monitor.configure(**settings)
    write(
        monitor,
        lambda rng, is_woman, month: (
            int(rng.random() < 0.5 + 0.4 * (is_woman and month > 4)),
            rng.randrange(2),
        ),
    )
    assert said in monitor.text("why.html")
    assert "Their treatment changed" not in monitor.text("why.html")


def test_features_are_judged_as_proxies_together_too(monitor):
    names, rng = [f"f{i}" for i in range(8)], random.Random(0)
    monitor.configure(features=dict.fromkeys(names, "category"))
    rows = [
        (i, "2025-01-31", gender, i % 3, "", *(int(rng.random() < share) for _ in names))
        for i, (gender, share) in enumerate([("female", 0.62), ("male", 0.38)] * 3000)
    ]
    monitor.write("reg.csv", rows, (*HEADER[:5], *names))
    monitor.run()
    found = {row["feature"]: float(row["auc"]) for row in monitor.export("proxies")}
    # Binomial(8, 0.62) exceeds Binomial(8, 0.38) with this chance, ties counting a half.
    assert found.pop("(together)") == pytest.approx(0.832, abs=0.02)
    assert list(found.values()) == pytest.approx([0.62] * 8, abs=0.02)
    assert "All features together" in monitor.text("why.html")


@pytest.mark.parametrize("lift", [0, 0.25])
def test_slices_count_each_person_once(monitor, lift):
    names, rng = ["a", "b", "c", "d"], random.Random(1)
    monitor.configure(
        features=dict.fromkeys(names, "category"),
        registrations=BASIC["registrations"] | {"person": "person"},
    )
    labels = [[rng.randrange(5) for _ in names] for _ in range(2000)]
    persons = [
        ("male", int(rng.random() < 0.3 + lift * (each[0] == 0)), "", i, *each)
        for i, each in enumerate(labels)
    ]
    monitor.write(
        "reg.csv",
        [(i, "2025-01-31", *persons[i % 2000]) for i in range(12_000)],
        (*HEADER[:5], "person", *names),
    )
    monitor.run()
    expected = [("a = 0", str(sum(each[0] == 0 for each in labels)))] if lift else []
    assert [(row["slice"], row["n"]) for row in monitor.export("slices")] == expected
