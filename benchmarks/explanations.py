"""How often causes, slices and estimates find what was planted in simulated data.

Run `python -m benchmarks.explanations [seeds]`. It exits 1 if a target is missed.
"""

import sys
import time

import numpy as np

from benchmarks.evidence import report
from fairwatch.analysis.explain.bands import label_features
from fairwatch.analysis.explain.causes import find_proxies, split_change, split_gap
from fairwatch.analysis.explain.slices import find_slices
from fairwatch.counts.estimates import backtest, estimate
from fairwatch.counts.measure import measure, tally
from fairwatch.domain import cells
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Categories, People

SIZES = {"a": 2, "b": 2, "c": 2, "d": 3, "e": 3, "f": 4, "g": 5, "h": 8, "office": 100}
NUMBERS = ("x", "y", "z")
FEATURES = dict.fromkeys(SIZES, "category") | dict.fromkeys(NUMBERS, "number")
SMALL = [name for name, size in SIZES.items() if size <= 5]
LAG, WINDOW, SHIFT_AT = 30, 26, 60


def population(rng, n, tilted=None, among=None):
    """People with twelve independent features. In the rows `among`, one feature is tilted up."""
    values = {name: rng.integers(size, size=n) for name, size in SIZES.items()}
    values |= {name: rng.normal(size=n) for name in NUMBERS}
    if tilted in SIZES:
        values[tilted][among & (rng.random(n) < 0.4)] = SIZES[tilted] - 1
    elif tilted:
        values[tilted] += 0.5 * among
    return People(
        np.zeros(n, "datetime64[D]"),
        np.full(n, cells.WAITING),
        {
            name: Categories.of([f"{name}{i}" for i in range(size)], values[name])
            for name, size in SIZES.items()
        },
        {name: values[name] for name in NUMBERS},
        id_hash=rng.integers(2**64, size=n, dtype=np.uint64),
    )


def model(people):
    """A fixed score in which every feature but the office counts, some of them in pairs."""
    value = {name: people.number(name) for name in NUMBERS}
    for name in SIZES:
        value[name] = people.category(name).codes / (SIZES[name] - 1) * 2 - 1
    pairs = value["a"] * value["x"] + value["b"] * value["d"]
    return sum(value.values()) - value["office"] + pairs


def sides(group):
    return {"group": group, "reference": ~group, "features": FEATURES, "disclosure": Disclosure(10)}


def planted_gap(rng, n):
    """Whether the one feature that differs between the groups ranks first: as part, as proxy."""
    group, cause = rng.random(n) < 0.5, rng.choice([*SMALL, *NUMBERS])
    people = population(rng, n, cause, group)
    split = split_gap(people, model(people) > 1, **sides(group))
    return split.parts[0].feature == cause, find_proxies(people, **sides(group))[0].feature == cause


def planted_change(rng, n, *, shift=True, penalty=0.0):
    """The cause, and the split when the group's people shift or its threshold rises."""
    group, after = rng.random((2, n)) < 0.5
    cause = rng.choice([*SMALL, *NUMBERS]) if shift else None
    people = population(rng, n, cause, group & after)
    selected = model(people) > 1 + penalty * (group & after)
    return cause, split_change(people, selected, before=~after, after=after, **sides(group))


def columns_of(people):
    columns = label_features(people, FEATURES, disclosure=Disclosure(10))
    return columns | {"copy of a": columns["a"]}


def planted_slice(rng, n, *, rate=0.2, lift=0.2):
    """For each slice found, whether it is the planted one of up to three conditions.

    The two labels of a yes-or-no column divide people alike, so either of them counts.
    """
    people = population(rng, n)
    columns = columns_of(people)
    names = rng.choice([*SMALL, "x"], rng.integers(1, 4), replace=False)
    planted = {(name, rng.choice(columns[name].labels)) for name in names}
    inside = np.all([columns[name].holds(label) for name, label in planted], axis=0)
    found = find_slices(
        people, rng.random(n) < rate + lift * inside, columns=columns, disclosure=Disclosure(10)
    )
    same = [planted]
    if len(names) == 1 and SIZES.get(names[0]) == 2:
        same = [{(names[0], label)} for label in columns[names[0]].labels]
    return [set(each.conditions) in same for each in found]


def cohorts(
    rng, *, people=500, periods=SHIFT_AT + LAG, shift=0.0, concept=0.0, season=0.0, unknown=0.05
):
    """Weekly counts of two groups. From `SHIFT_AT`, group 0's scores move by `shift`, and its
    outcomes at any given score by `concept`, both in log odds. Its outcomes swing by `season`
    either way over a year."""
    period, group = (each.ravel() for each in np.indices((periods, 2, people))[:2])
    moved = (period >= SHIFT_AT) & (group == 0)
    logit = rng.normal(0.3 * group + shift * moved, 1.2)
    wave = season and season * np.sin(2 * np.pi * (period / 52 + rng.random()))
    chance = 1 / (1 + np.exp(-(0.9 * logit + (0.3 + wave) * (group == 0) + concept * moved)))
    outcome = np.where(
        rng.random(len(logit)) < unknown, cells.UNKNOWN, rng.random(len(logit)) < chance
    )
    band = (10 / (1 + np.exp(-logit))).astype(int)
    return tally((logit > 0.2).astype(int), outcome, (period, periods), (group, 2), (band, 11))


def estimate_errors(rng, seeds, metric, **world):
    """Over the `LAG` weeks after the change: mean errors of the estimate, of the last known
    week and of the last `WINDOW` known weeks, and the intervals' coverage."""
    rows = []
    for _ in range(seeds):
        counts = cohorts(rng, **world)
        past = backtest(metric, counts, group=0, reference=1, window=WINDOW, lag=LAG)
        for t in SHIFT_AT + np.flatnonzero(~np.isnan(past.truth[SHIFT_AT:])):
            known = counts[t - LAG - WINDOW + 1 : t - LAG + 1].sum(axis=(0, 2))
            said = past.estimate.value[t], past.carried[t], measure(metric, *known).value
            held = past.estimate.low[t] <= past.truth[t] <= past.estimate.high[t]
            rows.append([*np.abs(np.array(said) - past.truth[t]), held])
    return np.mean(rows, axis=0)


def seasonal_coverage(rng, metric):
    """For each week of four years that has an estimate: whether its interval held the truth."""
    counts = cohorts(rng, people=3000, periods=208, season=0.5)
    past = backtest(metric, counts, group=0, reference=1, window=WINDOW, lag=LAG)
    return ((past.estimate.low <= past.truth) & (past.truth <= past.estimate.high))[LAG:]


def timings(rng):
    group, after = rng.random((2, 200_000)) < 0.5
    people = population(rng, len(group), "x", group)
    hit, columns = model(people) > 1, label_features(people, FEATURES, disclosure=Disclosure(10))
    counts = cohorts(rng, periods=260)
    waiting = counts.copy()
    waiting[-LAG:] = 0
    waiting[-LAG:, ..., cells.WAITING :: 4] = counts[-LAG:].reshape(LAG, 2, 11, 3, 4).sum(axis=-1)
    pair = {"group": 0, "reference": 1, "window": WINDOW}
    for name, call in {
        "split_gap, 200,000 people": lambda: split_gap(people, hit, **sides(group)),
        "split_change": lambda: split_change(
            people, hit, before=~after, after=after, **sides(group)
        ),
        "find_proxies": lambda: find_proxies(people, **sides(group)),
        "find_slices": lambda: find_slices(people, hit, columns=columns, disclosure=Disclosure(10)),
        "estimate, 260 periods": lambda: estimate(METRICS["aod"], waiting, **pair),
        "backtest": lambda: backtest(METRICS["aod"], counts, lag=LAG, **pair),
    }.items():
        start = time.process_time()
        for _ in range(5):
            call()
        yield f"CPU ms: {name}", (time.process_time() - start) * 200, None


def measurements(rng, seeds, n=20_000):
    first = np.mean([planted_gap(rng, n) for _ in range(seeds)], axis=0)
    yield "gap: true feature not first, %", 100 * (1 - first[0]), 5
    yield "proxies: true feature not first, %", 100 * (1 - first[1]), 5
    shifts = [planted_change(rng, n) for _ in range(seeds)]
    wrong = np.mean([split.parts[0].feature != cause for cause, split in shifts])
    yield "people shift: true feature not first, %", 100 * wrong, 5
    blamed = np.mean([not s.treatment_low <= 0 <= s.treatment_high for _, s in shifts])
    yield "people shift: treatment said to have changed, %", 100 * blamed, 5
    penalties = [planted_change(rng, n, shift=False, penalty=0.6) for _ in range(seeds)]
    missed = np.mean([split.treatment_high >= 0 for _, split in penalties])
    yield "threshold rises: treatment change missed, %", 100 * missed, 5
    for name, splits in (("people shift", shifts), ("threshold rises", penalties)):
        for part in ("change", "people", "treatment", "remainder"):
            mean = np.mean([getattr(split, part) for _, split in splits])
            yield f"{name}: mean {part}, points", 100 * mean, None

    for size, target in ((5000, None), (n, 5)):
        runs = [planted_slice(rng, size) for _ in range(seeds)]
        missed = np.mean([not any(found) for found in runs])
        extra = np.mean([not all(found) for found in runs])
        yield f"slices, {size:,} people: exact slice not found, %", 100 * missed, target
        yield f"slices, {size:,} people: another slice reported, %", 100 * extra, None
    for rate in (0.2, 0.01):
        found = [planted_slice(rng, n, rate=rate, lift=0) for _ in range(2 * seeds)]
        yield (
            f"nothing planted, rate {rate}: any slice, %",
            100 * np.mean(list(map(bool, found))),
            5,
        )

    for name, world in {
        "no change": {},
        "people shift": {"shift": -0.5},
        "outcomes shift": {"concept": -1.0},
    }.items():
        for metric in ("eod_fpr", "eod_tpr"):
            error, last, pooled, held = estimate_errors(rng, seeds // 5, METRICS[metric], **world)
            target = 0.5 if "shift" in world else None
            yield f"{name}, {metric}: error of the estimate, points", 100 * error, None
            yield f"{name}, {metric}: over that of the last known week", error / last, target
            yield f"{name}, {metric}: over that of {WINDOW} known weeks", error / pooled, target
            yield f"{name}, {metric}: interval held the truth, %", 100 * held, None
    for name in ("eod_fpr", "eod_tpr"):
        held = np.array([seasonal_coverage(rng, METRICS[name]) for _ in range(max(seeds // 25, 1))])
        yield f"seasons, {name}: interval missed the truth, %", 100 * (1 - held.mean()), 10
        yield (
            f"seasons, {name}: the same before there is a record, %",
            100 * (1 - held[:, :LAG].mean()),
            None,
        )
    yield from timings(rng)


def main(seeds=500):
    print(f"Simulated data, {seeds} seeds a figure.")
    return report(measurements(np.random.default_rng(1), seeds))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
