"""Whatever dated changes and training runs come, what was decided before them stands."""

import random
from datetime import date, timedelta

import pytest

from tests.monitor import BASIC
from tests.policy.cases import MODEL, WIDE

START, DAY = date(2025, 1, 1), timedelta(days=1)
TRAINED = {
    "features": {"score": "number", "second": "number"},
    "training": {"until": date(2025, 1, 10)},
    "outcomes": {"column": "outcome", "horizon": "5 days"},
}


def registrations(rng, first, last):
    rows, gap = [], rng.choice([0, 0.25, 0.4, 0.4])
    for n in range((last - first).days * 60):
        gender, luck = rng.choice(["female", "male"]), rng.random()
        score = round(luck - gap * (gender == "female"), 2)
        day = first + DAY * (n // 60)
        rows.append(
            (f"{day}-{n}", day, gender, score, int(rng.random() < luck), rng.randrange(100))
        )
    return rows


def with_a_change(rng, config, day):
    """One more dated change, from `day` on."""
    models, limits = dict(config["models"]), list(config["limits"])
    open_ended = [
        name for name, model in models.items() if model.get("live") and "until" not in model
    ]
    name = open_ended[0]
    changes = [
        {"use": name, "column": "score", "threshold": rng.choice([0.3, 0.6, 0.9])},
        {"use": name, "column": "second", "threshold": 50},
        {"use": "lr"},
    ]
    what = rng.choice(["model", "model", "limit", "successor"])
    if what == "model":
        change = rng.choice(changes) | {"from": day}
        models[name] = models[name] | {"changes": [*models[name].get("changes", []), change]}
    elif what == "limit":
        ended = limits.pop() | {"until": day - DAY}
        new = {"metric": rng.choice(["spd", "eod_tpr"]), "within": rng.choice([0.05, 0.1, 0.5])}
        limits += [ended, new | {"from": day}]
    else:
        models[name] = models[name] | {"until": day - DAY}
        models[f"m{day:%m%d}"] = MODEL | {"from": day}
    return {"models": models, "limits": limits}


def on_record(monitor):
    decisions = {(row["id"], row["model"]): row for row in monitor.export("scores")}
    return decisions, {
        alert["id"]: alert for alert in monitor.export("alerts", kind="fairness", level="breach")
    }


def assert_stands(before, after):
    assert {key: after[0].get(key) for key in before[0]} == before[0]
    for id, alert in before[1].items():
        keys = ["opened", "breached", *(["resolved", "closed"] if alert["resolved"] else [])]
        assert [after[1][id][key] for key in keys] == [alert[key] for key in keys]
        assert "grounds" not in after[1][id]["closed"]


@pytest.mark.parametrize("seed", range(6))
def test_the_past_stands_and_one_run_equals_night_by_night(monitor, another, seed):
    retrains = seed % 2 == 1
    rng, today, everyone = random.Random(seed), START, []
    monitor.configure(
        **TRAINED, models=BASIC["models"] | {"lr": {"kind": "logistic", "threshold": 0.5}}
    )
    for night in range(7):
        before = on_record(monitor) if night else ({}, {})
        if night and retrains and rng.random() < 0.5:
            monitor.configure(training={"until": today - 6 * DAY})
            monitor.call("train", "--direct", "--as-of", today)
        if night:
            monitor.configure(
                **with_a_change(rng, monitor.config, today + DAY * rng.randrange(1, 9))
            )
        rows = registrations(rng, today, today := today + DAY * rng.randrange(20, 35))
        monitor.write(f"reg{night}.csv", rows, WIDE)
        everyone += rows
        monitor.run(today)
        assert_stands(before, on_record(monitor))
    assert on_record(monitor)[1], "this seed makes no breach"
    assert not monitor.export("changes", restates="true")
    if not retrains:
        at_once = another(**monitor.config)
        at_once.write("reg.csv", everyone, WIDE)
        at_once.run(today)
        assert at_once.figures() == monitor.figures()
        assert on_record(at_once) == on_record(monitor)
        assert at_once.export("alerts", kind="fairness") == monitor.export(
            "alerts", kind="fairness"
        )
