"""Features as labels that may be shown: numbers in readable bands, rare labels pooled."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Bools, Categories, Floats, People, rank_among

POOLED = "(other)"
MOST_LABELS = 127
"""A column keeps this many of its largest labels; the rest are pooled."""


def label_features(
    people: People, features: Mapping[str, str], *, disclosure: Disclosure, bands: int = 4
) -> dict[str, Categories]:
    """Each feature by its kind ("number" or "category"), with only labels that have rows."""
    bands = max(1, min(bands, len(people) // disclosure.min_size))
    return {
        name: pool_rare(
            band(people.number(name), bands, disclosure.min_size)
            if kind == "number"
            else people.category(name),
            disclosure,
        )
        for name, kind in features.items()
    }


def pool_rare(column: Categories, disclosure: Disclosure) -> Categories:
    """Drop labels without rows, and merge those that may not be named into `POOLED`."""
    sizes = np.bincount(column.codes, minlength=len(column.labels))
    kept = disclosure.largest(sizes, MOST_LABELS)
    if len(kept) == len(sizes):
        return column
    labels = [column.labels[i] for i in kept]
    if sizes[kept].sum() < sizes.sum():
        labels.append(POOLED)
    pooled = Categories.of(labels)
    recode = np.full(len(sizes), pooled.codes[-1] if labels else 0)
    recode[kept] = pooled.codes[: len(kept)]
    return Categories(recode.take(column.codes), pooled.labels)


def band(values: Floats, bands: int, fewest: int = 0) -> Categories:
    """At most `bands` bands of about equal size, such as "25 to under 40", and `MISSING`.

    A column with no more distinct values than that keeps them as its labels. No label names
    a number that under `fewest` people reach.
    """
    missing = np.isnan(values)
    known = np.sort(values[~missing])
    distinct = np.append(known[:1], known[1:][known[1:] != known[:-1]])
    if len(distinct) <= bands:
        edges, labels = distinct[1:].tolist(), [_text(value) for value in distinct]
    else:
        edges = [edge for edge in _edges(known, distinct, bands) if (known >= edge).sum() >= fewest]
        ends = [_text(edge) for edge in edges]
        labels = [f"{low} to under {high}" for low, high in pairwise(ends)]
        labels = [f"under {ends[0]}", *labels, f"{ends[-1]} or more"] if ends else ["any"]
    codes = rank_among(values, edges)
    codes[missing] = len(labels)
    return Categories.of([*labels, MISSING], codes)


def _edges(known: Floats, distinct: Floats, bands: int) -> list[float]:
    """Round numbers near the quantiles: easier to read, and not any one person's value."""
    slack = len(known) / bands / 8
    edges = set()
    for i in range(1, bands):
        quantile = max(known[len(known) * i // bands], distinct[1])
        below = np.searchsorted(known, quantile)
        roundest_first = [0.0, *(float(f"{quantile:.{digits}g}") for digits in range(1, 18))]
        near = np.abs(np.searchsorted(known, roundest_first) - below) <= max(slack, 1)
        edges.add(roundest_first[near.argmax()])
    return sorted(edges)


def _text(value: float) -> str:
    return np.format_float_positional(value + 0.0, trim="-")


def most_telling(columns: Mapping[str, Categories], hit: Bools, most: int) -> dict[str, Categories]:
    """Up to so many, in their order: those that alone say most about `hit`, beyond chance.

    Work on pairs or triples of columns would otherwise grow with a power of their number.
    """
    if len(columns) <= most:
        return dict(columns)
    rate = hit.mean()

    def excess(name: str) -> float:
        people, hits = (np.bincount(columns[name].codes, weights) for weights in (None, hit))
        freedom = max(int(np.count_nonzero(people)) - 1, 1)
        squares = ((hits - people * rate) ** 2 / np.maximum(people, 1)).sum()
        return float((squares - freedom * rate * (1 - rate)) / freedom**0.5)

    kept = set(sorted(columns, key=excess, reverse=True)[:most])
    return {name: column for name, column in columns.items() if name in kept}
