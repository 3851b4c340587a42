"""Why a gap is there and why it moved: parts that add up to the whole, and proxies.

The parts are Oaxaca-Blinder terms: how much more of each label one side has, times what that label
adds to the chance of selection in an additive fit. They describe association, not cause.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairwatch.analysis.explain.bands import POOLED, label_features, most_telling
from fairwatch.analysis.explain.matching import matched_difference
from fairwatch.counts.intervals import Z
from fairwatch.counts.ranking import as_points, weighted_auc
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.findings import NOTABLE_GAP, ChangeSplit, GapSplit, Part, Proxy
from fairwatch.domain.people import Bools, Categories, Floats, Ints, People

MOST_FEATURES = 40
"""In one fit. The others are left to the remainder."""
_BANDS = 16
# Too small to shrink anything. It shares an effect evenly among features that repeat each other.
_RIDGE = 1e-4
FEWEST_TO_MATCH = 100
"""With fewer on a side, too few people have a match to say that their treatment changed."""
_SHIFTED = 0.005
"""The imbalance of a yes-or-no feature whose share moves by about seven points."""


class _Fit(NamedTuple):
    """An additive fit of a rate on the features and on which of two sides a person is."""

    difference: float
    parts: Floats
    variances: Floats
    effects: list[Floats]
    """What each label of each feature adds."""
    importance: Floats
    """The variance that each feature adds to the fitted rate."""
    imbalance: Floats
    """How much each feature tells the sides apart, alone or in a pair."""


def split_gap(
    people: People,
    selected: Bools,
    *,
    group: Bools,
    reference: Bools,
    features: Mapping[str, str],
    disclosure: Disclosure,
) -> GapSplit | None:
    """Split the group's rate minus the reference's. None if either is too small to show."""
    if _too_few(disclosure, group, reference):
        return None
    rows = group | reference
    features = _worth_fitting(people, rows, selected, features, disclosure)
    columns = _columns(people, rows, features, disclosure)
    fit = _fit(columns, selected[rows], group[rows])
    parts = _ranked(features, fit.parts, fit.variances * people.repeats())
    return GapSplit(fit.difference, parts, fit.difference - sum(part.value for part in parts))


def split_change(
    people: People,
    selected: Bools,
    *,
    group: Bools,
    reference: Bools,
    before: Bools,
    after: Bools,
    features: Mapping[str, str],
    disclosure: Disclosure,
    is_same_rule: bool = False,
) -> ChangeSplit | None:
    """Split the gap after minus the gap before. None if a side is too small in a span.

    `is_same_rule` says that nobody's treatment can have changed.
    """
    sides = [side & span for span in (before, after) for side in (group, reference)]
    if _too_few(disclosure, *sides):
        return None
    fitted = _worth_fitting(people, np.any(sides, axis=0), selected, features, disclosure)
    others = {name: kind for name, kind in features.items() if name not in fitted}
    values, variances = np.zeros(len(fitted)), np.zeros(len(fitted))
    treatment = treatment_variance = 0.0
    for sign, side in ((1, group), (-1, reference)):
        rows = side & (before | after)
        columns = _columns(people, rows, fitted, disclosure)
        hit, later = selected[rows], after[rows]
        fit = _fit(columns, hit, later)
        values += sign * fit.parts
        variances += fit.variances
        if is_same_rule:
            continue
        # The fit's own term for the span would blame a non-linear model's bend on treatment.
        score = np.zeros(len(hit))
        for column, effects in zip(columns, fit.effects, strict=True):
            score += effects.take(column.codes)
        shifted = fit.imbalance >= _SHIFTED
        order = np.lexsort([-fit.importance, -fit.imbalance * shifted])
        value, variance = matched_difference(
            hit,
            later,
            score,
            shifted=[columns[i] for i in order if shifted[i]],
            steady=[columns[i] for i in order if not shifted[i]]
            + _columns(people, rows, others, disclosure),
        )
        treatment += sign * value
        treatment_variance += variance
    rates = [float(selected[side].mean()) for side in sides]
    was, now = rates[0] - rates[1], rates[2] - rates[3]
    repeats, sizes = people.repeats(), np.count_nonzero(sides, axis=1)
    parts = _ranked(fitted, values, variances * repeats)
    moved = float(sum(part.value for part in parts))
    margin = Z * (treatment_variance * repeats) ** 0.5
    is_clear = sizes.min() >= FEWEST_TO_MATCH and abs(treatment) > max(margin, NOTABLE_GAP)
    smoothed = (np.array(rates) * sizes + 1) / (sizes + 2)
    return ChangeSplit(
        before=was,
        after=now,
        change=now - was,
        people=moved,
        parts=parts,
        treatment=treatment,
        treatment_low=treatment - margin,
        treatment_high=treatment + margin,
        remainder=now - was - moved - treatment,
        margin=float(Z * np.sqrt(repeats * (smoothed * (1 - smoothed) / sizes).sum())),
        treatment_is="same" if is_same_rule else "changed" if is_clear else "unclear",
    )


def find_proxies(
    people: People,
    *,
    group: Bools,
    reference: Bools,
    features: Mapping[str, str],
    disclosure: Disclosure,
) -> list[Proxy]:
    """Every feature, the best stand-in first. Empty if a side is too small to show."""
    if _too_few(disclosure, group, reference):
        return []
    rows = group | reference
    found, in_group = [], group[rows]
    columns = _columns(people, rows, features, disclosure, bands=5)
    for name, column in zip(features, columns, strict=True):
        theirs, ours = _table(column, in_group, 2).T
        our_share, their_share = ours / ours.sum(), theirs / theirs.sum()
        nameable = disclosure.allows(ours) & (np.array(column.labels) != POOLED)
        excess = np.where(nameable, our_share - their_share, 0)
        top, auc = int(excess.argmax()), _held_out_auc(ours, theirs)
        if excess[top] > 0:
            shares = float(our_share[top]), float(their_share[top])
            found.append(Proxy(name, auc, column.labels[top], *shares))
        else:
            found.append(Proxy(name, auc, None, None, None))
    return sorted(found, key=lambda proxy: -proxy.auc)


def joint_proxy(
    people: People,
    *,
    group: Bools,
    reference: Bools,
    features: Mapping[str, str],
    disclosure: Disclosure,
) -> float | None:
    """The AUC with which an additive fit of all features tells the group from the reference.

    It is fitted on one half of the people and judged on the other. None if a half is too small.
    """
    rows = group | reference
    draws, in_group = people.draw(0, "proxies")[rows], group[rows]
    fitted, halves = draws < 0.5, (draws < 0.25, (draws >= 0.25) & (draws < 0.5), draws >= 0.5)
    if len(features) < 2 or _too_few(
        disclosure, *(h & s for h in halves for s in (in_group, ~in_group))
    ):
        return None
    features = _worth_fitting(people[rows], fitted, in_group, features, disclosure)
    columns = _columns(people, rows, features, disclosure)
    fit = _fit([column[fitted] for column in columns], in_group[fitted], halves[0][fitted])
    score = sum(
        effects.take(c.codes[~fitted]) for c, effects in zip(columns, fit.effects, strict=True)
    )
    ours, theirs = (as_points(np.round(score, 9)[side[~fitted]]) for side in (in_group, ~in_group))
    return max(0.5, weighted_auc(positives=ours, negatives=theirs))


def _too_few(disclosure: Disclosure, *sides: Bools) -> bool:
    return not all(disclosure.allows(np.count_nonzero(side)) for side in sides)


def _worth_fitting(
    people: People, rows: Bools, hit: Bools, features: Mapping[str, str], disclosure: Disclosure
) -> Mapping[str, str]:
    if len(features) <= MOST_FEATURES:
        return features
    columns = label_features(people[rows], features, disclosure=disclosure)
    return {name: features[name] for name in most_telling(columns, hit[rows], MOST_FEATURES)}


def _columns(
    people: People,
    rows: Bools,
    features: Mapping[str, str],
    disclosure: Disclosure,
    bands: int = _BANDS,
) -> list[Categories]:
    return list(label_features(people[rows], features, disclosure=disclosure, bands=bands).values())


def _table(column: Categories, other: Ints | Bools, size: int) -> Ints:
    """People by label and by another code."""
    index = column.codes.astype(np.uint16) * np.uint16(size) + other
    return np.bincount(index, minlength=len(column.labels) * size).reshape(-1, size)


def _fit(columns: list[Categories], hit: Bools, side: Bools) -> _Fit:
    """Least squares from counts alone, on labels centred within each side."""
    cell = side.astype(np.uint8) * np.uint8(2) + hit
    totals = np.bincount(cell, minlength=4).reshape(2, 2)
    sizes = totals.sum(axis=1)
    rates = totals[:, 1] / sizes
    difference = float(rates[1] - rates[0])
    if not columns:
        return _Fit(difference, np.zeros(0), np.zeros(0), [], np.zeros(0), np.zeros(0))
    ends = np.cumsum([len(column.labels) for column in columns])
    spans = [slice(end - len(c.labels), end) for c, end in zip(columns, ends, strict=True)]
    tables = np.concatenate([_table(column, cell, 4) for column in columns]).reshape(-1, 2, 2)
    people = tables.sum(axis=2)
    shares = people / sizes

    products = np.diag(people.sum(axis=1).astype(float))
    narrow = [Categories(column.codes.astype(np.uint16), column.labels) for column in columns]
    sided = [column.codes * np.uint16(2) + side for column in narrow]
    alone = [_imbalance(people[span], sizes) for span in spans]
    imbalance = np.diag(alone)
    for i, j in combinations(range(len(columns)), 2):
        by_side = _table(narrow[i], sided[j], 2 * len(columns[j].labels)).reshape(-1, 2)
        pairs = (by_side[:, 0] + by_side[:, 1]).reshape(len(columns[i].labels), -1)
        products[spans[i], spans[j]], products[spans[j], spans[i]] = pairs, pairs.T
        imbalance[i, j] = imbalance[j, i] = _imbalance(by_side, sizes) - alone[i] - alone[j]
    products += _RIDGE * np.eye(len(products)) - people @ shares.T
    target = tables[:, :, 1].sum(axis=1) - people @ rates
    shifts = np.zeros((len(products), len(columns)))
    for i, span in enumerate(spans):
        shifts[span, i] = shares[span, 1] - shares[span, 0]
    solved = np.linalg.solve(products, np.column_stack([target, shifts]))
    effects = solved[:, 0]

    unexplained = max(sizes @ (rates * (1 - rates)) - effects @ target, 0)
    noise = unexplained / max(len(hit) - len(products) + len(columns) - 2, 1)
    spreads = np.array(
        [effects[s] ** 2 @ shares[s] - (effects[s] @ shares[s]) ** 2 for s in spans]
    ).clip(0)
    # A feature that only repeats the side has no measurable effect, and a boundless variance.
    variances = noise * (shifts * solved[:, 1:]).sum(axis=0) + spreads @ (1 / sizes)
    return _Fit(
        difference,
        effects @ shifts,
        variances.clip(0),
        [effects[s] for s in spans],
        spreads.mean(axis=1),
        imbalance.max(axis=1),
    )


def _imbalance(by_side: Ints, sizes: Ints) -> float:
    """Chi-squared a person of a [label, side] table, less what chance could give."""
    n = by_side[:, 0] + by_side[:, 1]
    rate, labels = sizes[1] / sizes.sum(), np.count_nonzero(n)
    chi2 = ((by_side[:, 1] - n * rate) ** 2 / np.maximum(n, 1)).sum() / (rate * (1 - rate))
    return max(float(chi2 - labels - 3 * np.sqrt(2 * labels)), 0) / sizes.sum()


def _ranked(features: Mapping[str, str], values: Floats, variances: Floats) -> tuple[Part, ...]:
    margins = np.minimum(Z * np.sqrt(variances), 2).tolist()
    parts = [
        Part(name, value, value - margin, value + margin)
        for name, value, margin in zip(features, values.tolist(), margins, strict=True)
    ]
    return tuple(sorted(parts, key=lambda part: -abs(part.value)))


def _held_out_auc(ours: Ints, theirs: Ints) -> float:
    """Each pair of people is ranked without that pair, or many labels would look like a proxy."""
    others = ours + theirs - 1
    lead = np.sign(np.outer(ours - 1, others) - np.outer(others, ours))
    np.fill_diagonal(lead, 0)
    return max(0.5, float(0.5 + ours @ lead @ theirs / (2 * ours.sum() * theirs.sum())))
