"""Drift on data with seasons, rounding errors and many small categories."""

import random
from datetime import date, timedelta

import numpy as np
import pytest

from tests.monitor import HEADER


def drifting(monitor, value, *, years=3, kind="category", **settings):
    """The periods in which the column `x`, made by `value(rng, day)`, has drifted."""
    rng, days = (
        random.Random(0),
        [date(2022, 1, 1) + timedelta(days=n // 12) for n in range(years * 365 * 12)],
    )
    drift = {"drill_down": False} | settings.pop("drift", {})
    monitor.configure(features={"x": kind}, outcomes=None, limits=None, drift=drift, **settings)
    monitor.write(
        "reg.csv",
        [(i, day, "male", 0.1, "", value(rng, day)) for i, day in enumerate(days)],
        (*HEADER, "x"),
    )
    monitor.run(days[-1] + timedelta(days=2))
    return [row["period"][:7] for row in monitor.export("drift", column="x", drifted="1")]


def summers(rng, day):
    return "leaver" if rng.random() < (0.6 if day.month in (7, 8) else 0.1) else "other"


@pytest.mark.parametrize("period", ["month", "week"])
def test_only_the_first_summer_is_drift(monitor, period):
    found = drifting(monitor, summers, period=period)
    assert {"2022-07", "2022-08"} <= set(found)
    assert max(found) < "2022-10"
    assert (
        monitor.export(
            "drift", column="x", period="2023-07-01" if period == "month" else "2023-07-10"
        )[0]["note"]
        == "like the same season a year before"
    )


def test_reference_of_a_year_flags_no_season_but_a_lasting_shift_for_good(monitor):
    def halves(rng, day):
        is_new = day >= date(2023, 7, 1) and rng.random() < 0.4
        return "new" if is_new else int(rng.random() < (0.8 if day.month > 6 else 0.2))

    found = drifting(monitor, halves, drift={"reference_periods": 12})
    assert (found[0], len(found)) == ("2023-07", 18)
    assert [alert["state"] for alert in monitor.export("alerts", kind="drift")] == ["open"]


@pytest.mark.parametrize("kind", ["number", "category"])
def test_rounding_error_is_no_drift(monitor, kind):
    def value(rng, day):
        pairs = [(0.3, 0.1 + 0.2), (0.8, 0.1 + 0.7), (0.5, 0.5)]
        if kind == "number":
            pairs += [(0.6, float(np.float32(0.6))), (0.0, 0.3 - 0.1 - 0.2)]
        return rng.choice(pairs)[day.month > 6]

    assert drifting(monitor, value, years=1, kind=kind) == []


@pytest.mark.parametrize("replaced", [1, 0.5])
def test_replacing_many_small_categories_is_drift(monitor, replaced):
    def postcode(rng, day):
        number = rng.randrange(200)
        return f"{'new' if day.month == 12 and number < 200 * replaced else 'old'} {number}"

    assert drifting(monitor, postcode, years=1) == ["2022-12"]


@pytest.mark.parametrize(
    ("kind", "period", "days", "fill"),
    [
        ("number", "month", range(32, 46), ""),
        ("number", "month", range(32, 46), 0),
        ("number", "month", range(20, 45), 999),
        ("number", "month", range(60), 0),
        ("number", "week", range(8, 12), ""),
        ("number", "quarter", range(32, 46), ""),
        ("category", "month", range(32, 46), ""),
        ("category", "month", range(32, 60), "unknown"),
    ],
)
def test_outage_in_the_reference_is_no_drift_but_a_later_shift_is(
    monitor, kind, period, days, fill
):
    def value(rng, day):
        if day.timetuple().tm_yday in days:
            return fill
        return (
            rng.randrange(20, 60) + 25 * (day.month > 9)
            if kind == "number"
            else rng.choice("abc" if day.month < 10 else "ab")
        )

    found = drifting(monitor, value, years=1, kind=kind, period=period)
    assert found[0] in ("2022-09", "2022-10") if period == "week" else found[0] == "2022-10"


@pytest.mark.parametrize("values", [(0.1, 0.3, 0.9), (0, 1), (2020, 2021, 2022), (0.5,)])
@pytest.mark.parametrize(("step", "expected"), [(1e-6, []), (-1e-6, []), (-0.01, ["2022-12"])])
def test_a_move_by_a_millionth_is_no_drift(monitor, values, step, expected):
    def value(rng, day):
        number = rng.choice(values)
        return number + step * max(number, 1) * (day.month == 12)

    assert drifting(monitor, value, years=1, kind="number") == expected
