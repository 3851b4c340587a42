"""The difference in a rate between two sides, among people who are as alike as the data allows."""

import numpy as np

from fairwatch.domain.people import Bools, Categories, Floats, Ints, rank_among

_SCORE_BANDS = 32


def matched_difference(
    hit: Bools, side: Bools, score: Floats, *, shifted: list[Categories], steady: list[Categories]
) -> tuple[float, float]:
    """The rate on `side` minus the rate off it, and a cautious variance.

    People are matched on a band of `score`, then on one column after another for as long as both
    sides remain. Somebody whose score band holds one side only adds nothing. Somebody without a
    match on a `steady` column takes the wider stratum's difference. On a `shifted` column that
    difference would be biased, so they take that of their matched neighbours.
    """
    # Rounding keeps scores that are equal but for arithmetic noise in one band.
    score = score.round(6)
    ordered = np.sort(score)
    edges = np.unique(ordered[len(score) * np.arange(1, _SCORE_BANDS) // _SCORE_BANDS])
    bands = rank_among(score, edges.tolist()).astype(np.intp)
    weights = np.zeros(len(hit))
    rows, strata, sizes = _with_both_sides(bands, side)
    mass = sizes.sum(axis=1) / len(hit)
    for depth, column in enumerate([*shifted, *steady]):
        sides = side.take(rows)
        crossed = strata * len(column.labels) + column.codes.take(rows)
        kept, finer, finer_sizes = _with_both_sides(crossed, sides)
        parents = np.zeros(len(finer_sizes), int)
        parents[finer] = strata.take(kept)
        matched = np.bincount(parents, finer_sizes.sum(axis=1), minlength=len(sizes))
        passed = mass * (matched > 0 if depth < len(shifted) else matched / sizes.sum(axis=1))
        if len(kept) < len(rows):
            weights[rows] += ((mass - passed)[:, None] / sizes).take(strata * 2 + sides)
        mass = passed[parents] * finer_sizes.sum(axis=1) / matched[parents]
        rows, strata, sizes = rows.take(kept), finer, finer_sizes
    weights[rows] += (mass[:, None] / sizes).take(strata * 2 + side.take(rows))
    cell = bands * 2 + side
    rates = (np.bincount(cell, hit) + 0.5) / (np.bincount(cell) + 1)
    value = _sum(weights[hit & side]) - _sum(weights[hit & ~side])
    return value, _sum(weights**2 * (rates * (1 - rates)).take(cell))


def _with_both_sides(strata: Ints, side: Bools) -> tuple[Ints, Ints, Ints]:
    """The rows whose stratum holds both sides, those strata renumbered, and their two sizes."""
    length = 2 * (int(strata.max(initial=0)) + 1)
    sizes = np.bincount(strata * 2 + side, minlength=length).reshape(-1, 2)
    both = np.flatnonzero((sizes[:, 0] > 0) & (sizes[:, 1] > 0))
    numbers = np.full(len(sizes), -1)
    numbers[both] = np.arange(len(both))
    renumbered = numbers.take(strata)
    kept = np.flatnonzero(renumbered >= 0)
    return kept, renumbered.take(kept), sizes[both]


def _sum(values: Floats) -> float:
    """A sum that is the same to the last digit in any order of rows."""
    return float(np.sort(values).sum())
