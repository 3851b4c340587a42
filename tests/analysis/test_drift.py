import os

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from fairwatch.analysis.drift.distance import compare, jensen_shannon
from fairwatch.analysis.drift.reference import band_names, choose_edges
from fairwatch.counts.counter import banded

SHAPES = [
    [0.5, 0.5],
    [0.98, 0.02],
    [0.6, 0.3, 0.09, 0.01],
    [0.1] * 10,
    [0.01] * 100,
    1 / np.arange(1, 31) / (1 / np.arange(1, 31)).sum(),
] * 3


def drifted(current, reference, columns=1):
    return compare(np.array(current), np.array(reference), columns=columns, min_distance=0.1)[1]


@pytest.mark.parametrize("n", [50, 500, 100_000])
@pytest.mark.parametrize("times", [1, 3, 200])
def test_false_alarms_stay_under_5_in_100_periods(n, times):
    rng = np.random.default_rng(n)
    verdicts = [
        drifted(rng.multinomial(n, p, 1000), rng.multinomial(n * times, p, 1000), len(SHAPES))
        for p in SHAPES
    ]
    assert np.any(verdicts, axis=0).mean() < 0.05


def test_a_tiny_shift_in_a_million_rows_is_no_drift():
    assert not drifted([[510_000, 490_000]], [500_000, 500_000])


@pytest.mark.parametrize("n", [50, 500, 100_000])
def test_a_column_that_turns_40_percent_empty_drifts(n):
    rng = np.random.default_rng(0)
    current = rng.multinomial(n, [0.3, 0.3, 0.4], 500)
    assert drifted(current, [1.5 * n, 1.5 * n, 0], columns=18).mean() > 0.95


def test_distance_agrees_with_scipy_and_is_undefined_for_nobody():
    counts = np.random.default_rng(0).integers(0, 5, (50, 6)) + np.eye(6, dtype=int)[0]
    expected = [jensenshannon(row, counts[0]) for row in counts]
    assert jensen_shannon(counts, counts[0]) == pytest.approx(expected)
    assert np.isnan(jensen_shannon(np.zeros(6), counts[0]))


def test_distance_agrees_with_evidently():
    os.environ["DO_NOT_TRACK"] = "1"
    from fairwatch.reports.evidently_page import evidently_report

    columns = {
        "job": {"a": [500, 90], "b": [300, 120], "new": [0, 40], "(missing)": [200, 50]},
        "age": {"under 30": [400, 100], "30 and over": [600, 200]},
    }
    theirs = {
        found["config"]["column"]: found["value"]
        for found in evidently_report(columns, 0.1).dict()["metrics"]
        if "column" in found["config"]
    }
    ours = {
        name: jensen_shannon(*np.array(list(counts.values())).T[::-1])
        for name, counts in columns.items()
    }
    assert ours == pytest.approx(theirs, abs=1e-9)


def test_bands_tell_a_constant_from_any_other_value():
    edges = choose_edges(np.array([3.0, 3.0, np.nan]))
    bands, names = banded(np.array([2.0, 3.0, 3.5, np.nan]), edges), band_names(edges)
    assert [names[bands.labels[code]] for code in bands.codes] == [
        "under 3",
        "3",
        "over 3",
        "(missing)",
    ]


@pytest.mark.parametrize("times", [1, 3, 30])
def test_many_small_categories_raise_no_false_alarm(times):
    rng, shares = np.random.default_rng(times), np.full(400, 1 / 400)
    assert (
        drifted(
            rng.multinomial(300, shares, 1000), rng.multinomial(300 * times, shares, 1000)
        ).mean()
        <= 0.015
    )
