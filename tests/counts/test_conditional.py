import numpy as np
import pytest

from fairwatch.counts.conditional import is_reversal, measure_stratified
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("error")
SPD, CDD = METRICS["conditional_spd"], METRICS["cdd"]


def strata(selected, people):
    counts = np.zeros((*np.shape(selected), 12), int)
    counts[..., cells.FP[0]], counts[..., cells.TN[0]] = selected, np.subtract(people, selected)
    return counts


# Berkeley's six largest departments in 1973 (Bickel, Hammel and O'Connell).
WOMEN = strata([89, 17, 202, 131, 94, 24], [108, 25, 593, 375, 393, 341])
MEN = strata([512, 353, 120, 138, 53, 22], [825, 560, 325, 417, 191, 373])


def test_berkeley_gives_the_known_values():
    found = measure_stratified(SPD, WOMEN, MEN)
    assert found.value == pytest.approx(0.0426368, abs=1e-6)
    assert (found.n, found.smallest) == (1835, 1835)
    assert measure_stratified(CDD, WOMEN, MEN).value == pytest.approx(-0.019283, abs=1e-6)


def test_berkeley_is_a_reversal_either_way_round():
    assert is_reversal(WOMEN, MEN)
    assert is_reversal(MEN, WOMEN)
    assert not is_reversal(WOMEN[:1], MEN[:1])


def test_noise_around_no_like_for_like_gap_is_rarely_a_reversal():
    rng = np.random.default_rng(1)
    sizes = [100, 900], [900, 100]
    pairs = [[strata(rng.binomial(n, [0.7, 0.2]), n) for n in sizes] for _ in range(500)]
    assert np.mean([is_reversal(*pair) for pair in pairs]) <= 0.04


def test_strata_without_both_groups_or_both_decisions_are_left_out():
    group, reference = strata([6, 5, 0, 0], [10, 7, 0, 5]), strata([1, 0, 0, 0], [5, 0, 0, 5])
    found = measure_stratified(SPD, group, reference)
    assert found.value == pytest.approx(15 / 25 * (0.6 - 0.2))
    assert (found.n, found.smallest) == (15, 10)
    found = measure_stratified(CDD, group, reference)
    assert found.value == pytest.approx(4 / 8 - 6 / 7)
    assert (found.n, found.smallest) == (10, 5)


@pytest.mark.parametrize("metric", [SPD, CDD])
def test_no_usable_stratum_is_undefined(metric):
    found = measure_stratified(metric, strata([3, 0], [9, 0]), strata([0, 2], [0, 9]))
    assert np.isnan(found[:3]).all()
    assert found.smallest == 0


@pytest.mark.parametrize("metric", [SPD, CDD])
def test_reference_broadcasts_and_empty_strata_change_nothing(metric):
    women, men = (np.pad(side, ((2, 0), (0, 0))) for side in (WOMEN, MEN))
    found = measure_stratified(metric, np.array([women, men]), men)
    assert found.at(0)[:5] == pytest.approx(measure_stratified(metric, WOMEN, MEN)[:5])
    assert found.value[1] == 0


@pytest.mark.parametrize("metric", [SPD, CDD])
@pytest.mark.parametrize("gap", [0, 0.2])
@pytest.mark.parametrize(
    ("many", "ours", "theirs", "rate"),
    [(6, 200, 200, 0.6), (3, 8, 300, 0.6), (40, 5, 5, 0.6), (300, 1, 1.5, 0.6), (10, 30, 60, 0.05)],
)
def test_intervals_cover_the_long_run_value(metric, gap, many, ours, theirs, rate):
    rng = np.random.default_rng(2)
    rates = np.linspace(rate / 6, rate, many)
    n_g, n_r = rng.poisson(ours, (1500, many)), rng.poisson(theirs, (1500, many))
    found = measure_stratified(
        metric, strata(rng.binomial(n_g, rates + gap), n_g), strata(rng.binomial(n_r, rates), n_r)
    )
    truth = gap if metric is SPD or gap == 0 else found.value.mean()
    assert np.mean((found.low <= truth) & (truth <= found.high)) >= 0.93
    assert np.mean(found.high - found.low) <= 1.6 * 3.92 * found.value.std()
