import msgspec
import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep, proportions_ztest

from benchmarks.explanations import columns_of, model, planted_slice, population
from fairwatch.analysis.explain.slices import MOST_SLICES, find_slices
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.people import Categories

pytestmark = pytest.mark.filterwarnings("error")
N = 20_000
PEOPLE = population(np.random.default_rng(1), N)
COLUMNS = columns_of(PEOPLE)
noise = np.random.default_rng(2).random(N)
AT_LEAST_TEN = Disclosure(10)


def having(*labels):
    return np.all([COLUMNS[label.rstrip("0123456789")].holds(label) for label in labels], axis=0)


def find(hit, columns=COLUMNS, disclosure=AT_LEAST_TEN):
    return find_slices(PEOPLE, hit, columns=columns, disclosure=disclosure)


def names(found):
    return [{label for _, label in each.conditions} for each in found]


def test_figures_come_from_the_confirmation_half():
    inside = having("a1", "d0", "f2")
    hit = noise < 0.2 + 0.3 * inside
    (found,) = find(hit)
    assert found.conditions == (("a", "a1"), ("d", "d0"), ("f", "f2"))
    held = PEOPLE.draw(0, "slices") >= 0.5
    ours, rest = hit[held & inside], hit[held & ~inside]
    assert (found.n, found.n_confirmed) == (inside.sum(), len(ours))
    assert (found.rate, found.rest_rate) == (ours.mean(), rest.mean())
    assert found.value == pytest.approx(ours.mean() - rest.mean())
    assert (found.low, found.high) == pytest.approx(
        confint_proportions_2indep(ours.sum(), len(ours), rest.sum(), len(rest), method="newcomb")
    )
    z, _ = proportions_ztest([ours.sum(), rest.sum()], [len(ours), len(rest)])
    assert found.z == pytest.approx(z)


def test_planted_slices_are_found_and_chance_ones_are_rare():
    rng = np.random.default_rng(3)
    assert sum(planted_slice(rng, N) == [True] for _ in range(30)) >= 27
    for rate in (0.3, 0.01):
        assert sum(bool(planted_slice(rng, 4000, rate=rate, lift=0)) for _ in range(40)) <= 2


def test_pattern_in_the_search_half_alone_is_not_reported():
    searched = PEOPLE.draw(0, "slices") < 0.5
    assert find(noise < 0.2 + 0.5 * (having("d1") & searched)) == []


def test_separate_slices_are_ranked_by_the_size_of_z():
    found = find(noise < 0.4 - 0.35 * having("d0", "g1") + 0.45 * having("office7"))
    assert names(found) == [{"d0", "g1"}, {"office7"}]
    assert found[0].z < 0 < found[1].z


def test_broad_slice_stays_only_if_narrower_ones_do_not_explain_it():
    narrow = having("d1", "b0")
    assert names(find(noise < 0.2 + 0.4 * narrow)) == [{"d1", "b0"}]
    both = names(find(noise < 0.2 + 0.3 * narrow + 0.15 * having("d1")))
    assert sorted(both, key=len) == [{"d1"}, {"d1", "b0"}]


def test_overlapping_rules_leave_neither_their_parent_nor_their_complements():
    hit = having("a1", "f0") | having("a1", "f1") | having("a1", "d2")
    assert sorted(map(sorted, names(find(hit)))) == [["a1", "d2"], ["a1", "f0"], ["a1", "f1"]]


def test_smaller_of_two_complements_is_named():
    column = Categories.of(["few", "many"], (~having("g0")).astype(int))
    (found,) = find(noise < 0.5 - 0.2 * having("g0"), {"size": column})
    assert found.conditions == (("size", "few"),)


def test_rare_labels_are_never_named_singly_or_pooled():
    column = Categories.of([f"rare{i // 15}" if i < 600 else "common" for i in range(N)])
    assert names(find(np.arange(N) < 600, {"town": column})) == [{"common"}]
    assert find(having("office7"), disclosure=Disclosure(150)) == []


def test_at_most_ten_whatever_the_row_order_or_empty_labels():
    hit, order = model(PEOPLE) > 1, np.random.default_rng(4).permutation(N)
    found = find(hit)
    padded = COLUMNS | {"a": Categories.of(["a0", "a1", "a"], COLUMNS["a"].codes)}
    shuffled = {name: column[order] for name, column in padded.items()}
    again = find_slices(PEOPLE[order], hit[order], columns=shuffled, disclosure=Disclosure(10))
    assert len(found) == MOST_SLICES
    assert msgspec.json.encode(found) == msgspec.json.encode(again)


def test_nothing_to_compare_gives_nothing():
    assert find(np.ones(N, bool)) == find(noise < 0.5, {}) == []
    empty = {"a": COLUMNS["a"][:0]}
    assert (
        find_slices(PEOPLE[:0], np.zeros(0, bool), columns=empty, disclosure=Disclosure(10)) == []
    )


def test_slice_is_found_among_hundreds_of_columns():
    rng = np.random.default_rng(4)
    idle = {f"idle{i}": Categories(rng.integers(0, 3, N), ("x", "y", "z")) for i in range(200)}
    hit = noise < 0.2 + 0.3 * having("a1", "d0", "f2")
    assert names(find(hit, idle | COLUMNS)) == [{"a1", "d0", "f2"}]
