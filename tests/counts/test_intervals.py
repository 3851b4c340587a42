import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from fairwatch.counts.intervals import auc_interval
from fairwatch.counts.measure import measure
from fairwatch.counts.ranking import Ranking, weighted_auc
from fairwatch.domain import cells
from fairwatch.domain.metrics import METRICS

FROM_CELLS = [name for name, metric in METRICS.items() if metric.form not in ("auc", "stratified")]


def chances(tp, fp, fn, tn):
    table = np.zeros((*np.shape(tp), 12))
    table[..., [*cells.TP, *cells.FP, *cells.FN, *cells.TN]] = np.stack([tp, fp, fn, tn], -1)
    return table


@pytest.mark.parametrize("name", FROM_CELLS)
@pytest.mark.parametrize("sizes", [(40, 60), (100, 3000), (2000, 2000)])
def test_intervals_hold_the_truth_about_95_times_in_100(name, sizes):
    rng, metric = np.random.default_rng(0), METRICS[name]
    # Many truths, since the coverage at any single one jumps about with such small counts.
    truths = [
        chances(*rng.dirichlet(weights, 4000).T) for weights in ([8, 6, 8, 18], [4, 4, 10, 22])
    ]
    samples = [rng.multinomial(n, p) for n, p in zip(sizes, truths, strict=True)]
    sides = 1 + metric.is_comparison
    truth, found = measure(metric, *truths[:sides]).value, measure(metric, *samples[:sides])
    held = ((found.low <= truth) & (truth <= found.high))[~np.isnan(found.value)]
    assert 0.935 <= held.mean() <= 0.975


@pytest.mark.parametrize(("positives", "negatives"), [(30, 70), (100, 1000)])
@pytest.mark.parametrize("truth", [0.64, 0.85])
def test_auc_interval_holds_the_truth(positives, negatives, truth):
    rng, shift = np.random.default_rng(0), norm.ppf(truth) * 2**0.5
    auc = np.array(
        [
            (rng.normal(shift, size=(positives, 1)) > rng.normal(size=negatives)).mean()
            for _ in range(1500)
        ]
    )
    found = auc_interval(auc, positives=np.array(positives), negatives=np.array(negatives))
    assert 0.93 <= ((found.low <= truth) & (truth <= found.high)).mean() <= 0.985


def test_scaled_ratio_is_one_when_only_the_reference_selects_nobody():
    group, reference = chances(3, 0, 7, 0), chances(0, 0, 10, 0)
    assert measure(METRICS["dis"], group, reference).value == 1
    assert np.isnan(measure(METRICS["di"], group, reference).value)


@pytest.mark.parametrize("seed", range(6))
def test_sketches_keep_the_auc_within_a_thousandth_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, 40_000)
    signal = rng.normal(truth * rng.uniform(0, 2))
    score = [signal, 0.5 + signal * 1e-9, np.exp(9 * signal), np.maximum(signal, 0.5)][seed % 4]
    sides = {True: [], False: []}
    for part in np.array_split(np.arange(len(truth)), seed + 1):
        sketch = Ranking(score[part], truth[part]).sketch(np.zeros(len(part), int), 1)
        for positive, side in sides.items():
            side.append(sketch.points[np.repeat(sketch.positive, sketch.sizes) == positive])
    positives, negatives = map(np.concatenate, sides.values())
    assert len(positives) <= 1000 * (seed + 1)
    found = weighted_auc(positives=positives, negatives=negatives)
    assert found == pytest.approx(roc_auc_score(truth, score), abs=1e-3)
