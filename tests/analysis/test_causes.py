from dataclasses import replace

import msgspec
import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from benchmarks.explanations import model, planted_change, planted_gap, population, sides
from fairwatch.analysis.explain.causes import find_proxies, split_change, split_gap
from fairwatch.domain.people import Categories

pytestmark = pytest.mark.filterwarnings("error")


def world(seed, n, tilted=None):
    rng = np.random.default_rng(seed)
    group, after = rng.random((2, n)) < 0.5
    return rng, population(rng, n, tilted, group), group, after


def only(group, *names):
    return sides(group) | {"features": dict.fromkeys(names, "category")}


def with_column(people, name, column):
    return replace(people, categories=people.categories | {name: column})


def test_parts_agree_with_a_least_squares_fit_on_rows():
    rng, people, group, _ = world(1, 3000, "d")
    selected = model(people) + group + rng.normal(size=3000) > 1
    dummies = np.column_stack(
        [people.category(label[0]).holds(label) for label in ("a1", "d1", "d2")]
    ).astype(float)
    fit = sm.OLS(selected * 1.0, np.column_stack([dummies, group, np.ones(3000)])).fit().params
    terms = fit[:3] * (dummies[group].mean(axis=0) - dummies[~group].mean(axis=0))
    split = split_gap(people, selected, **only(group, "a", "d"))
    assert [part.feature for part in split.parts] == ["d", "a"]
    assert [part.value for part in split.parts] == pytest.approx([terms[1:].sum(), terms[0]], 1e-4)
    assert split.remainder == pytest.approx(fit[3], 1e-4)
    assert split.gap == pytest.approx(selected[group].mean() - selected[~group].mean())


def test_intervals_cover_a_part_known_by_construction():
    held = []
    for seed in range(200):
        rng, people, group, _ = world(seed, 1000, "a")
        selected = rng.random(1000) < 0.2 + 0.5 * people.category("a").codes
        (part,) = split_gap(people, selected, **only(group, "a")).parts
        held.append(part.low <= 0.5 * 0.2 <= part.high)
    assert 0.91 <= np.mean(held) <= 0.99


def test_planted_feature_ranks_first_as_part_and_as_proxy():
    rng = np.random.default_rng(2)
    assert np.all([planted_gap(rng, 10_000) for _ in range(15)])


def test_repeated_feature_shares_its_part_and_a_copy_of_the_group_takes_none():
    _, people, group, _ = world(3, 4000, "a")
    people = with_column(people, "twin", people.category("a"))
    people = with_column(people, "mirror", Categories.of(["no", "yes"], group.astype(int)))
    split = split_gap(
        people, people.category("a").holds("a1"), **only(group, "a", "twin", "mirror")
    )
    assert [part.value for part in split.parts] == pytest.approx(
        [split.gap / 2] * 2 + [0], abs=1e-5
    )
    (mirror,) = split_gap(people, people.category("a").holds("a1"), **only(group, "mirror")).parts
    assert mirror.low < -1 < 1 < mirror.high


def test_without_features_everything_is_remainder_or_treatment():
    _, people, group, after = world(4, 500)
    split = split_gap(people, group, **only(group))
    assert (split.gap, split.parts, split.remainder) == (1, (), 1)
    change = split_change(people, group & after, before=~after, after=after, **only(group))
    assert (change.change, change.people, change.treatment) == pytest.approx((1, 0, 1))


def test_too_few_people_give_no_answer():
    _, people, _, after = world(5, 500)
    few = np.arange(500) < 9
    assert split_gap(people, after, **sides(few)) is None
    assert split_change(people, after, before=~after, after=after, **sides(few)) is None
    assert find_proxies(people, **sides(few)) == []


@pytest.mark.parametrize("bend", ["tail", "both", "pair"])
def test_fixed_non_linear_model_with_new_people_is_not_changed_treatment(bend):
    _, people, group, after = world(6, 30_000)
    x, y, a, b = (*map(people.number, "xy"), people.category("a").codes, people.category("b").codes)
    moved = group & after
    x[moved] += 1.2
    b[moved] = a[moved]
    selected = {"tail": x > 2, "both": (x > 0.5) & (y > 0) & (a == 1), "pair": a == b}[bend]
    split = split_change(people, selected, before=~after, after=after, **sides(group))
    assert split.change > 0.09
    assert abs(split.treatment) < 0.04 * split.change


def test_people_unlike_anybody_before_are_not_changed_treatment():
    rng, people, group, after = world(7, 10_000)
    new = group & after & (rng.random(10_000) < 0.3)
    people = with_column(people, "scheme", Categories.of(["old", "new"], new.astype(int)))
    split = split_change(people, new, before=~after, after=after, **only(group, "a", "scheme"))
    assert split.treatment == 0
    assert split.people == pytest.approx(split.change, abs=1e-5)


def test_changed_threshold_is_treatment_and_shifted_people_are_named():
    rng = np.random.default_rng(8)
    _, split = planted_change(rng, 40_000, shift=False, penalty=1.5)
    assert split.treatment_high < 0
    assert split.treatment == pytest.approx(split.change, rel=0.15)
    cause, split = planted_change(rng, 40_000, penalty=1.5)
    assert split.parts[0].feature == cause
    assert split.people > 0.02 > -0.1 > split.treatment
    total = sum(part.value for part in split.parts) + split.treatment + split.remainder
    assert total == pytest.approx(split.after - split.before, abs=1e-12)


def test_proxy_strength_is_the_auc_and_many_labels_alone_are_no_proxy():
    _, people, group, _ = world(9, 2000, "a")
    best, *others = find_proxies(people, **sides(group))
    inside = people.category("a").holds("a1")
    assert (best.feature, best.label) == ("a", "a1")
    assert best.auc == pytest.approx(roc_auc_score(group, inside))
    assert (best.group_share, best.reference_share) == (inside[group].mean(), inside[~group].mean())
    assert max(proxy.auc for proxy in others) < 0.55


def test_proxy_never_names_a_rare_label():
    _, people, group, _ = world(10, 400)
    rare = group & (np.cumsum(group) <= 9)
    people = with_column(people, "town", Categories.of(["city", "hamlet"], rare.astype(int)))
    assert find_proxies(people, **only(group, "town"))[0].label is None


def test_row_order_and_empty_labels_change_nothing():
    rng, people, group, after = world(11, 5000, "x")
    people.number("y")[:300] = np.nan
    selected, order = model(people) > 1, rng.permutation(5000)
    padded = Categories.of(["a0", "a1", "a", "z"], people.category("a").codes)

    def answers(people, selected, group, after):
        return msgspec.json.encode(
            [
                split_gap(people, selected, **sides(group)),
                split_change(people, selected, before=~after, after=after, **sides(group)),
                find_proxies(people, **sides(group)),
            ]
        )

    shuffled = (each[order] for each in (with_column(people, "a", padded), selected, group, after))
    assert answers(people, selected, group, after) == answers(*shuffled)
