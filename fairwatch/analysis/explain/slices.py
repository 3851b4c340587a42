"""Combinations of up to three labels whose rate is unlike everybody else's.

One half of the people proposes slices and the other half tests them, so the size of the search
does not add to the chance findings.
"""

from collections.abc import Mapping
from itertools import combinations
from math import prod
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwatch.analysis.explain.bands import POOLED, most_telling, pool_rare
from fairwatch.counts.intervals import Counts, mean_difference, share, wilson
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.findings import Slice
from fairwatch.domain.people import Bools, Categories, Floats, Ints, People

MOST_SLICES = 10
MOST_COLUMNS = 24
FALSE_FINDINGS = 0.025
"""The chance, shared among all proposed slices, of confirming one when nothing is there."""

_DEPTH = 3
_CANDIDATES = 300
"""How many slices of each depth are considered for proposal."""
_PROPOSALS = 2 * MOST_SLICES
_NOTABLE = 3.0
"""The z that a slice, and each of its conditions, needs on the search half."""

_Conditions = tuple[tuple[int, int], ...]
"""The positions of a column and of its label, for each condition."""


class _Half(NamedTuple):
    hit: Bools
    codes: list[Ints]


class _Members:
    """Who is in each of some slices, one bit a person."""

    def __init__(self, half: _Half, slices: list[_Conditions]) -> None:
        needed = {condition for conditions in slices for condition in conditions}
        bits = {(i, label): _pack(half.codes[i] == label) for i, label in needed}
        self.bits = np.array([np.bitwise_and.reduce([bits[c] for c in each]) for each in slices])
        self.people, self.all_hits = len(half.hit), int(half.hit.sum())
        self.n = _count(self.bits)
        self._hit = _pack(half.hit)
        self.hits = _count(self.bits & self._hit)
        self.z = _z(self.hits, self.n, self.all_hits, self.people)
        self._products: dict[int, Floats] = {}

    def z_beyond(self, others: list[int]) -> Floats:
        """Each slice's z, in its inside direction, in a linear fit that also holds `others`."""
        rate = self.all_hits / self.people
        excess, spread = self.hits - self.n * rate, self.n * (1 - self.n / self.people)
        if others:
            products = np.array([self._product(other) for other in others])
            explained = np.linalg.pinv(products[:, others], hermitian=True) @ products
            excess = excess - excess[others] @ explained
            spread = spread - (products * explained).sum(axis=0)
        variance = np.where(spread > 1e-3, spread, np.inf) * rate * (1 - rate)
        # Rounding lets the order of the candidates, not arithmetic noise, settle ties.
        return (np.sign(self.z) * excess / np.sqrt(variance)).round(6)

    def without_explained(self, chosen: list[int], needed: float) -> list[int]:
        """Drop the weakest slice until each one stands out beyond what the others explain."""
        chosen = list(chosen)
        caution = _caution(self.hits, self.n, self.all_hits, self.people)
        while chosen:
            z = [caution[i] * self.z_beyond([j for j in chosen if j != i])[i] for i in chosen]
            if min(z) >= needed:
                break
            del chosen[int(np.argmin(z))]
        return chosen

    def without_shadows(self, chosen: list[int], needed: float) -> list[int]:
        """Drop a slice that fades once narrower ones, or opposites, are set aside."""
        kept = sorted(chosen, key=lambda i: abs(self.z[i]))
        for i in list(kept):
            aside = np.zeros_like(self._hit)
            for j in kept:
                if self.z[i] * self.z[j] < 0:
                    shadows = abs(self.z[j]) > abs(self.z[i]) or self.n[j] < self.n[i]
                else:
                    shadows = j != i and not (self.bits[j] & ~self.bits[i]).any()
                if shadows:
                    aside |= self.bits[j]
            left, hit = self.bits[i] & ~aside, self._hit & ~aside
            z = _z(_count(left & hit), _count(left), _count(hit), self.people - _count(aside))
            if z * np.sign(self.z[i]) < needed:
                kept.remove(i)
        return kept

    def _product(self, i: int) -> Floats:
        if i not in self._products:
            self._products[i] = _count(self.bits & self.bits[i]) - self.n * self.n[i] / self.people
        return self._products[i]


def find_slices(
    people: People,
    hit: Bools,
    *,
    columns: Mapping[str, Categories],
    disclosure: Disclosure,
    seed: int = 0,
) -> list[Slice]:
    """The confirmed slices, by falling size of `z`. `people` needs its `id_hash`.

    A slice, and the rest, are large enough to show in each half. Of two columns that say
    the same, the earlier one is named.
    """
    searched = people.draw(seed, "slices") < 0.5
    if not searched.any():
        return []
    names = list(
        most_telling({n: c[searched] for n, c in columns.items()}, hit[searched], MOST_COLUMNS)
    )
    pooled = [pool_rare(columns[name], disclosure.for_both_halves()) for name in names]
    search, confirm = (
        _Half(hit.take(rows), [column.codes.take(rows) for column in pooled])
        for rows in (np.flatnonzero(searched), np.flatnonzero(~searched))
    )
    if any(half.hit.all() or not half.hit.any() for half in (search, confirm)):
        return []
    candidates = _candidates(search, [column.labels for column in pooled], disclosure)
    if not candidates:
        return []
    seen = _Members(search, candidates)
    proposed = _propose(seen)
    if not proposed:
        return []
    held = _Members(confirm, [candidates[i] for i in proposed])
    found = []
    for i in _confirm(held, np.sign(seen.z[proposed]), disclosure):
        inside = wilson(held.hits[i], held.n[i])
        rest = wilson(held.all_hits - held.hits[i], held.people - held.n[i])
        gap = mean_difference(group=[inside], reference=[rest])
        found.append(
            Slice(
                tuple((names[c], pooled[c].labels[label]) for c, label in candidates[proposed[i]]),
                n=int(held.n[i] + seen.n[proposed[i]]),
                n_confirmed=int(held.n[i]),
                value=float(gap.value),
                low=float(gap.low),
                high=float(gap.high),
                rate=float(inside.value),
                rest_rate=float(rest.value),
                z=float(held.z[i]),
            )
        )
    return sorted(found, key=lambda each: -abs(each.z))[:MOST_SLICES]


def _candidates(
    half: _Half, labels: list[tuple[str, ...]], disclosure: Disclosure
) -> list[_Conditions]:
    """The most unusual slices in which every condition matters: fewest conditions, smallest first.

    That order makes the smaller of two complements the one to be proposed.
    """
    people, all_hits = len(half.hit), int(half.hit.sum())
    # With the hits first, a table is two counts of narrow codes, which is the fastest way.
    order = np.argsort(~half.hit, kind="stable")
    codes = [column.take(order).astype(np.int32) for column in half.codes]
    found: list[_Conditions] = []
    for depth in range(1, _DEPTH + 1):
        ranked: list[tuple[float, int, _Conditions]] = []
        for head in combinations(range(len(codes)), depth - 1):
            prefix = np.zeros(people, np.intp)
            for i in head:
                prefix = prefix * len(labels[i]) + codes[i]
            for last in range(max(head, default=-1) + 1, len(codes)):
                which = (*head, last)
                shape = [len(labels[i]) for i in which]
                index = prefix * shape[-1] + codes[last]
                hits = np.bincount(index[:all_hits], minlength=prod(shape)).reshape(shape)
                n = hits + np.bincount(index[all_hits:], minlength=prod(shape)).reshape(shape)
                for z, size, *cell in _unusual_cells(hits, n, all_hits, people, disclosure):
                    conditions = tuple(zip(which, cell, strict=True))
                    if all(labels[i][label] != POOLED for i, label in conditions):
                        ranked.append((-z, size, conditions))
        best = sorted(ranked)[:_CANDIDATES]
        found += [conditions for _, _, conditions in sorted(best, key=lambda each: each[1:])]
    return found


def _unusual_cells(
    hits: Counts, n: Counts, all_hits: int, people: int, disclosure: Disclosure
) -> list[tuple[float, int, *tuple[int, ...]]]:
    """Size of z, people and labels of the cells that differ from the rest and from each parent."""
    cells = np.flatnonzero(disclosure.allows(np.minimum(n, people - n)))
    z = _z(hits.take(cells), n.take(cells), all_hits, people)
    cells, z = cells[np.abs(z) >= _NOTABLE], z[np.abs(z) >= _NOTABLE]
    for axis in range(n.ndim):
        if not len(cells):
            return []
        at = np.unravel_index(cells, n.shape)
        parent = at[:axis] + at[axis + 1 :]
        within = _z(hits[at], n[at], hits.sum(axis=axis)[parent], n.sum(axis=axis)[parent])
        matters = within * np.sign(z) >= _NOTABLE
        cells, z = cells[matters], z[matters]
    fields = (np.abs(z), n.take(cells), *np.unravel_index(cells, n.shape))
    return list(zip(*(field.tolist() for field in fields), strict=True))


def _propose(members: _Members) -> list[int]:
    """Add the slice that says most beyond those chosen, until none says enough."""
    chosen: list[int] = []
    while len(chosen) < _PROPOSALS:
        z = members.z_beyond(chosen)
        if z.max() < _NOTABLE:
            break
        chosen.append(int(z.argmax()))
    return members.without_explained(chosen, _NOTABLE - 1)


def _confirm(members: _Members, directions: Floats, disclosure: Disclosure) -> list[int]:
    """One-sided tests with Bonferroni's correction: alone, and then beyond the others."""
    needed = NormalDist().inv_cdf(1 - FALSE_FINDINGS / len(directions))
    caution = _caution(members.hits, members.n, members.all_hits, members.people)
    large = disclosure.allows(np.minimum(members.n, members.people - members.n))
    passed = np.flatnonzero(large & (members.z * directions * caution >= needed))
    return members.without_shadows(members.without_explained(passed.tolist(), needed), needed)


def _z(hits: Counts, n: Counts, all_hits: Counts | int, people: Counts | int) -> Floats:
    """The two-proportion z of some people against the others; 0 where there is no contrast."""
    rate = share(all_hits, people)
    variance = rate * (1 - rate) * n * (1 - share(n, people))
    return np.nan_to_num(share(hits - n * rate, np.sqrt(variance)))


def _caution(hits: Counts, n: Counts, all_hits: int, people: int) -> Floats:
    """A factor for z where a slice varies more than everybody does, as with a few rare hits."""
    rate, inside = all_hits / people, share(hits, n)
    return np.sqrt(rate * (1 - rate) / np.fmax(inside * (1 - inside), rate * (1 - rate)))


def _pack(rows: Bools) -> NDArray[np.uint64]:
    packed = np.packbits(rows)
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)


def _count(bits: NDArray[np.uint64]) -> Counts:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
