from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.evidence import START, World, delay, false_alarms, path, resolution
from fairwatch.counts.betting import CARRY_DAYS
from fairwatch.counts.detector import Breach, Detector, Pair
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("error")
WITH_EVIDENCE = [
    name for name, metric in METRICS.items() if metric.has_evidence and metric.has_reference
]


def day(number):
    return START.item() + timedelta(days=number)


def daily(*spans):
    """Cells from spans of (days, selected a day, people a day)."""
    rows = [(k, n - k) for days, k, n in spans for _ in range(days)]
    counts = np.zeros((len(rows), 12), int)
    counts[:, [*cells.FP, *cells.TN]] = np.reshape(rows, (-1, 2))
    return counts


def find(group, reference, metric="spd", low=-0.1, high=0.1, days=None, budget=0.05):
    return Detector(
        METRICS[metric],
        low=low,
        high=high,
        days=START + (np.arange(len(group)) if days is None else np.asarray(days)),
        pairs=[Pair(group, reference, np.broadcast_to(budget, len(group)))],
    ).breaches()


def test_step_is_dated_then_resolved():
    group = daily((50, 85, 250), (40, 125, 250), (60, 85, 250))
    (breach,) = find(group, daily((150, 75, 250)))
    assert (breach.side, breach.since) == ("high", day(50))
    assert day(51) <= breach.breached <= day(56)
    assert day(95) <= breach.resolved <= day(111)


def test_breach_day_agrees_with_the_recursion_written_out():
    # With rates of 0.5 + d and 0.5 - d and a limit of 0, both centres are 0.5 and a bet is 2f.
    k, n = 12, 20
    stakes = np.array([0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 0.95])
    e = (1 + stakes) ** (2 * k) * (1 - stakes) ** (2 * (n - k))
    m, first = np.zeros(7), None
    for today in range(200):
        m = (m + 1) * (e if today >= 100 else (1 - stakes**2) ** n)
        if first is None and m.mean() >= 365 / 0.05:
            first = today
    group, reference = daily((100, 10, n), (100, k, n)), daily((100, 10, n), (100, n - k, n))
    assert find(group, reference, low=None, high=0)[0].breached == day(first)


@pytest.mark.parametrize("name", WITH_EVIDENCE)
def test_every_metric_breaches_on_the_side_of_its_gap(name):
    higher, lower = np.zeros((2, 60, 12), int)
    for rate in METRICS[name].rates:
        hit_and_miss = [rate.hits[0], min(set(rate.among) - set(rate.hits))]
        higher[:, hit_and_miss], lower[:, hit_and_miss] = (140, 60), (60, 140)
    limits = {"low": 0.8, "high": 1.25} if METRICS[name].form == "ratio" else {}
    assert [b.side for b in find(higher, lower, name, **limits)] == ["high"]
    assert [b.side for b in find(lower, higher, name, **limits)] == ["low"]
    assert find(higher, higher, name, **limits) == []


def test_one_sided_and_asymmetric_limits_look_only_where_told():
    higher, lower = daily((90, 125, 250)), daily((90, 75, 250))
    assert find(higher, lower, high=None) == find(higher, lower, low=-0.05, high=0.25) == []
    assert [b.side for b in find(lower, higher, low=-0.05, high=0.25)] == ["low"]
    assert [b.side for b in find(higher, lower, low=0.3, high=0.5)] == ["low"]


def test_four_fifths_gives_the_same_dates_as_di_or_dis():
    group, reference = World("dis").counts(np.random.default_rng(1), path((90, 0.35), (90, -0.35)))
    found = find(group, reference, "dis", -0.2, 0.2)
    assert [b.side for b in found] == ["high", "low"]
    assert found == find(group, reference, "di", 0.8, 1.25)


@pytest.mark.parametrize(
    ("name", "low", "high", "ours", "theirs", "sides"),
    [
        ("spd", 0, 0, 60, 40, ["high"]),
        ("spd", 0, 0, 50, 50, []),
        ("spd", -1, 1, 100, 0, []),
        ("spd", 1, None, 50, 0, ["low"]),
        ("spd", None, -1, 0, 100, []),
        ("di", 0, None, 0, 100, []),
        ("di", None, 0, 10, 50, ["high"]),
        ("di", None, 0, 0, 50, []),
        ("di", 0.8, float("inf"), 50, 0, []),
        ("di", 0.8, 1.25, 50, 0, ["high"]),
        ("dis", -1, 1, 100, 0, []),
        ("dis", 1, None, 50, 20, ["low"]),
        ("dis", -0.2, 0.2, 0, 0, []),
        ("dis", -0.2, 0.2, 100, 100, []),
    ],
)
def test_limits_and_rates_at_their_extremes(name, low, high, ours, theirs, sides):
    found = find(daily((200, ours, 100)), daily((200, theirs, 100)), name, low, high)
    assert [b.side for b in found] == sides


def test_one_large_day_is_enough_and_one_small_day_is_not():
    at_once = [Breach("high", day(0), day(0), None, (None, day(0)))]
    assert find(daily((1, 1200, 2000)), daily((1, 600, 2000))) == at_once
    assert find(daily((1, 300, 5000)), daily((1, 50, 5000)), "di", 0.8, 1.25) == at_once
    assert find(daily((1, 6, 10)), daily((1, 3, 10))) == []


def test_no_days_or_no_group_is_no_breach():
    assert find(daily(), daily()) == find(daily((30, 0, 0)), daily((30, 10, 100))) == []


def test_missing_data_resolves_nothing():
    (breach,) = find(daily((20, 150, 250), (900, 0, 0)), daily((920, 75, 250)))
    assert breach.resolved is None


@pytest.mark.parametrize(("apart", "breaches"), [(CARRY_DAYS - 1, 1), (CARRY_DAYS, 0)])
def test_days_with_one_group_are_carried_for_a_bounded_span(apart, breaches):
    group, reference = daily((1, 900, 1000), (1, 0, 0)), daily((1, 0, 0), (1, 100, 1000))
    expected = [Breach("high", day(0), day(apart), None, (None, day(apart)))] * breaches
    assert find(group, reference, days=[0, apart]) == expected


def test_smaller_budget_delays_a_breach_but_never_moves_a_past_one():
    group, reference = daily((100, 112, 250)), daily((100, 75, 250))
    (breach,) = find(group, reference)
    assert find(group, reference, budget=0.001)[0].breached > breach.breached
    assert find(group, reference, budget=path((50, 0.05), (50, 1e-9))) == [breach]


@pytest.mark.parametrize("seed", range(12))
def test_any_prefix_gives_the_dates_of_the_whole_history(seed):
    rng = np.random.default_rng(seed)
    name = ("spd", "aod", "dis")[seed % 3]
    size = 1.6 if name == "dis" else 1
    gaps = path((30, 0), (40, 0.35 * size), (50, -0.28 * size), (40, 0.35 * size), (40, 0))
    group, reference = World(name, group=150, reference=150).counts(rng, gaps)
    group[rng.random(200) < 0.3] = reference[rng.random(200) < 0.3] = 0
    days, budget = np.cumsum(rng.choice([1, 1, 1, 3, 20], 200)), path((90, 0.05), (110, 0.01))
    whole = find(group, reference, name, days=days, budget=budget)
    assert len(whole) >= 3
    assert all(a.breached <= b.breached for a, b in pairwise(whole))
    for end in range(1, 200):
        today = day(int(days[end - 1]))
        known = [
            Breach(
                b.side,
                b.since,
                b.breached,
                b.resolved if (b.resolved or day(9999)) <= today else None,
            )
            for b in whole
            if b.breached <= today
        ]
        found = find(group[:end], reference[:end], name, days=days[:end], budget=budget[:end])
        assert [Breach(b.side, b.since, b.breached, b.resolved) for b in found] == known


@pytest.mark.parametrize(
    "world",
    [World(), World("dis", 0.2), World("aod", group=2, reference=500, season=0.15, skill=0.3)],
)
def test_false_alarms_on_the_limit_stay_within_the_budget(world):
    assert false_alarms(world, np.random.default_rng(2), 400) <= 0.05


def test_long_breach_delays_neither_its_resolution_nor_the_next_breach():
    rng = np.random.default_rng(3)
    days, too_soon = resolution(World(), rng, 100, 1500)
    assert days <= 21
    assert too_soon == 0
    assert delay(World(), rng, 200, 0.15, history=((700, 0.3), (60, 0.05))) <= 17


@pytest.mark.parametrize(
    ("world", "gap", "most"),
    [
        (World(correlation=0.11), 0.10, 0.09),
        (World(group=1500, reference=1500, wobble=0.04), 0.05, 0.03),
    ],
)
def test_days_that_vary_beyond_chance_raise_few_false_alarms(world, gap, most):
    assert false_alarms(world, np.random.default_rng(2), 300, gap) <= most


def test_one_batch_and_monthly_dates_are_judged_in_good_time():
    rng, monthly = np.random.default_rng(4), World(group=20, reference=20, monthly=True)
    assert (
        np.mean(
            [
                bool(World(group=1000, reference=1000).breaches(rng, path((1, 0.2))))
                for _ in range(600)
            ]
        )
        >= 0.7
    )
    assert (
        np.median([monthly.breaches(rng, path((1500, 0.15)))[0][1] + 1 for _ in range(300)]) <= 130
    )


def test_step_in_monthly_data_does_not_pass_for_dispersion():
    world, gaps = World(group=20, reference=20, monthly=True), path((120, 0), (120, 0.4), (720, 0))
    ends = [world.breaches(np.random.default_rng(seed), gaps)[0][2] for seed in range(50)]
    assert np.median(ends) < 240 + 100
