import msgspec
import numpy as np
import pytest

from benchmarks.explanations import cohorts, estimate_errors
from fairwatch.counts.estimates import (
    TrackRecord,
    backtest,
    calibration,
    can_estimate,
    estimate,
)
from fairwatch.counts.measure import measure
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("error")
FPR, GAP = METRICS["fpr"], METRICS["eod_fpr"]
PAIR = {"group": 0, "reference": 1, "window": 10}
ALONE = PAIR | {"reference": None}


def history(seed=1, **world):
    return cohorts(np.random.default_rng(seed), **{"periods": 20} | world)


def hidden(counts, since):
    """The counts as they stand while the periods from `since` are not yet due."""
    blind = counts.copy()
    blind[since:] = 0
    blind[since:, ..., cells.WAITING :: 4] = np.add.reduceat(counts[since:], [0, 4, 8], axis=-1)
    return blind


def decisions_only(*periods):
    counts = np.zeros((len(periods), 1, 1, 12), int)
    for row, period in zip(counts, periods, strict=True):
        for name, people in period.items():
            row[0, 0, cells.NAMES.index(name)] = people
    return counts


# 20% of the selected and 70% of the others turn out negative.
PAST = {
    "selected_positive": 80_000,
    "selected_negative": 20_000,
    "unselected_positive": 30_000,
    "unselected_negative": 70_000,
}
WAITING = {"selected_waiting": 500, "unselected_waiting": 100, "unscored_waiting": 70}


def test_waiting_people_turn_out_as_earlier_ones_did():
    found = estimate(FPR, decisions_only(PAST, WAITING), **ALONE)
    assert np.isnan(found.value[0])
    assert found.value[1] == pytest.approx(100 / (100 + 70), abs=1e-4)
    assert found.n.tolist() == [0, 170]


def test_outcomes_already_known_count_as_they_are():
    partly = WAITING | {"selected_negative": 30}
    found = estimate(FPR, decisions_only(PAST, partly), **ALONE)
    assert found.value[1] == pytest.approx(130 / 200, abs=1e-3)


def test_window_counts_only_periods_with_outcomes_and_forgets_older_ones():
    old = {"selected_negative": 100_000}
    counts = decisions_only(old, PAST, {}, {"selected_unknown": 9}, WAITING)
    found = estimate(FPR, counts, **ALONE | {"window": 1})
    assert found.value[4] == pytest.approx(100 / 170, abs=1e-4)


def test_too_few_outcomes_on_either_side_give_no_estimate():
    counts = hidden(history(), 15)
    assert not np.isnan(estimate(GAP, counts, **PAIR).value[15:]).any()
    counts[:15, 1] = 0
    assert np.isnan(estimate(GAP, counts, **PAIR)[:3]).all()
    assert np.isnan(estimate(GAP, hidden(history(), 0), **PAIR)[:3]).all()
    assert np.isnan(estimate(GAP, history(), **PAIR)[:3]).all()


def test_empty_groups_and_bands_change_nothing():
    counts = hidden(history(), 15)
    padded = np.pad(counts, ((0, 0), (0, 2), (1, 1), (0, 0)))
    np.testing.assert_allclose(estimate(GAP, padded, **PAIR)[:5], estimate(GAP, counts, **PAIR)[:5])


@pytest.mark.parametrize("name", [name for name, m in METRICS.items() if can_estimate(m)])
@pytest.mark.parametrize(("people", "window"), [(400, 1), (60, 10)])
def test_intervals_cover_the_value_that_arrives(name, people, window):
    metric = METRICS[name]
    options = (PAIR if metric.is_comparison else ALONE) | {"window": window}
    counts = history(periods=700, people=people, unknown=0.2)
    assert 0.92 <= backtest(metric, counts, lag=3, **options).summary.coverage <= 0.985


def test_backtest_says_what_would_have_been_said_then():
    counts = history()
    past = backtest(GAP, hidden(counts, 18), lag=5, **PAIR)
    truth = measure(GAP, counts[:, 0].sum(axis=1), counts[:, 1].sum(axis=1)).value
    then = estimate(GAP, hidden(counts, 13), lag=5, **PAIR)
    assert past.estimate.at(17)[:5] == pytest.approx(then.at(17)[:5])
    assert (past.carried[17], past.truth[17]) == (truth[12], truth[17])
    assert np.isnan([past.truth[18], past.estimate.value[18], past.carried[4]]).all()
    assert past.summary.periods == 13
    assert past.summary.carried_error == pytest.approx(np.abs(truth[5:18] - truth[:13]).mean())
    assert msgspec.json.decode(msgspec.json.encode(past.summary), type=TrackRecord) == past.summary


def test_backtest_of_a_short_history_has_no_figures():
    assert backtest(GAP, history(), lag=30, **PAIR).summary == TrackRecord(0, None, None, None)


@pytest.mark.parametrize("name", ["eod_fpr", "eod_tpr"])
def test_shift_in_who_registers_is_seen_and_a_shift_in_outcomes_is_not(name):
    rng = np.random.default_rng(2)
    error, carried, _, _ = estimate_errors(rng, 3, METRICS[name], shift=-0.5)
    assert error <= carried / 2
    assert estimate_errors(rng, 3, METRICS[name], concept=-1)[3] < 0.7


def test_calibration_is_the_outcome_rate_by_group_and_band():
    counts = np.pad(decisions_only(PAST, PAST, WAITING), ((0, 0), (0, 0), (0, 1), (0, 0)))
    found = calibration(counts)
    assert found.low[0, 0] < found.value[0, 0] == 0.55 < found.high[0, 0]
    assert np.isnan(found.value[0, 1])
    assert found.n.tolist() == [[400_000, 0]]


@pytest.mark.parametrize("name", ["eod_tpr", "precision"])
def test_intervals_widen_by_their_track_record_under_seasonal_outcomes(name):
    counts, metric = history(people=2000, periods=208, season=0.7), METRICS[name]
    sides = {"group": 0, "reference": 1 if metric.is_comparison else None}
    assert backtest(metric, counts, **sides, window=26, lag=30).summary.coverage >= 0.9


def test_outcomes_of_the_selected_alone_give_no_estimate_of_recall():
    checked = {"selected_positive": 800, "selected_negative": 200, "unselected_unknown": 5000}
    counts = decisions_only(checked, WAITING)
    assert np.isnan(estimate(METRICS["recall"], counts, **ALONE).value[1])
    assert estimate(METRICS["precision"], counts, **ALONE).value[1] == pytest.approx(0.8, abs=0.01)
