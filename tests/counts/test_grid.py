"""The one array of counts, against pandas."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from fairwatch.counts.grid import Grid, by_periods
from fairwatch.counts.measure import count, measure_groups, tally
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

DAYS = np.datetime64("2025-01-01") + np.array([0, 1, 4, 9, 10, 30])
SIZES = {"day": len(DAYS), "segment": 3, "group": 2}


def grid_of(rows, weights=None):
    keys = [(rows[name].to_numpy(), size) for name, size in SIZES.items()]
    counts = tally(rows.decision.to_numpy(), rows.outcome.to_numpy(), *keys, weights=weights)
    return Grid(
        "office", dict(zip("abc", "ABC", strict=True)), ["m"], ["gender"], DAYS, lambda *_: counts
    )


@pytest.fixture(params=range(3))
def rows(request):
    rng, sizes = np.random.default_rng(request.param), SIZES | {"decision": 4, "outcome": 4}
    frame = pd.DataFrame({name: rng.integers(size, size=3000) for name, size in sizes.items()})
    return frame.assign(amount=rng.lognormal(size=len(frame)))


def test_counted_rows_give_what_the_single_rows_give(rows):
    counted = rows.drop(columns="amount").value_counts().reset_index()
    single, grouped = grid_of(rows), grid_of(counted, counted["count"].to_numpy())
    assert np.array_equal(grouped.daily("m", "gender"), single.daily("m", "gender"))
    days = date(2025, 1, 2), date(2025, 1, 10)
    gaps = measure_groups(METRICS["spd"], grouped.counts_on("m", "gender", days)).value[:, 1]
    rates = (
        rows.query("1 <= day <= 3 and decision < 2").groupby(["group", "segment"]).decision.mean()
    )
    assert gaps == pytest.approx((rates[1] - rates[0]).to_numpy())


def test_it_carries_sums_over_days_and_periods(rows):
    grid, chosen = grid_of(rows, rows.amount.to_numpy()), rows.query("decision == 1")
    sums = count(grid.counts_on("m", "gender", (date(2025, 1, 3), date.max)), cells.CHOSEN)
    expected = chosen.query("day >= 2").groupby(["segment", "group"]).amount.sum()
    assert sums.ravel() == pytest.approx(expected.to_numpy())
    by_period = by_periods(grid.daily("m", "gender"), np.array([1, 3, 3, 5]))
    expected = [chosen.query(f"{a} <= day < {b}").amount.sum() for a, b in ((1, 3), (3, 3), (3, 5))]
    assert count(by_period, cells.CHOSEN).sum(axis=(1, 2)) == pytest.approx(expected)
