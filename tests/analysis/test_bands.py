import numpy as np

from fairwatch.analysis.explain.bands import MOST_LABELS, POOLED, band, pool_rare
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Categories


def rows(column):
    return column.lookup(column.labels).tolist()


def test_bands_have_round_edges_and_say_what_they_hold():
    labels = rows(band(np.append(np.arange(0, 80, 0.1) + 0.0123, np.nan), 4))
    assert labels[:-1] == [
        label
        for label in ("under 20", "20 to under 40", "40 to under 60", "60 or more")
        for _ in range(200)
    ]
    assert labels[-1] == MISSING


def test_few_distinct_values_are_their_own_labels():
    assert rows(band(np.array([2, 0, 1.5, 2, np.nan]), 4)) == ["2", "0", "1.5", "2", MISSING]
    assert rows(band(np.array([np.nan]), 4)) == [MISSING]


def test_mostly_zero_column_still_separates_the_rest():
    assert len(set(rows(band(np.append(np.zeros(900), np.arange(1.0, 101)), 4)))) == 2


def test_rare_labels_are_pooled_and_empty_ones_dropped():
    column = Categories.of(["big", "empty", "one", "two"], np.array([0, 0, 0, 2, 3, 3]))
    assert rows(pool_rare(column, Disclosure(3))) == ["big"] * 3 + [POOLED] * 3
    assert pool_rare(column, Disclosure(1)).labels == ("big", "one", "two")
    assert pool_rare(column[:0], Disclosure(1)).labels == ()


def test_only_the_largest_of_very_many_labels_are_kept():
    column = pool_rare(Categories.of([*map(str, range(500)), "499"]), Disclosure(1))
    assert len(column.labels) == MOST_LABELS + 1
    assert "499" in column.labels
