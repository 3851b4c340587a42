"""The AUC from counts: exact for a period, and from small sketches for a longer span."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwatch.domain.people import Bools, Floats, Ints

SKETCH_POINTS = 1000
"""A sketch moves its distribution function by at most 1/2000, and so two move the AUC by 0.001."""


POINT = np.dtype([("score", "<f8"), ("people", "<i4")])
Points = NDArray[np.void]


class Sketch(NamedTuple):
    """For each group and outcome in turn, `sizes` points: scores, and the people they stand for."""

    group: Ints
    positive: Bools
    sizes: Ints
    points: Points


class Ranking:
    """Scores and known outcomes. Sorting packed integers does the work for all groups at once."""

    def __init__(self, score: Floats, positive: Ints) -> None:
        self._scores, rank = np.unique(score, return_inverse=True)
        self._bits = len(self._scores).bit_length()
        self._rank, self._positive = rank.astype(np.uint32), positive.astype(np.uint32)

    def pairs(self, segment: Ints, segments: int) -> tuple[Floats, Floats]:
        """For each segment: pairs of a positive and a negative, and those that the score ranks
        right. A tie counts a half."""
        kind = self._key_type(segments)
        keys = (segment.astype(kind) << self._bits | self._rank) << 1 | self._positive
        edges = np.arange(segments + 1, dtype=kind) << self._bits + 1
        concordant = np.zeros(segments)
        for flip in (0, 1):  # Tied positives sort once after their negatives and once before.
            ordered = np.sort(keys ^ kind(flip))
            places = np.flatnonzero(ordered & 1 != flip)
            bounds = np.searchsorted(ordered, edges)
            cuts = np.searchsorted(places, bounds)
            positives = np.diff(cuts)
            total = np.diff(np.concat([[0], places.cumsum()])[cuts])
            concordant += (total - positives * bounds[:-1] - positives * (positives - 1) // 2) / 2
        return positives * (np.diff(bounds) - positives) * 1.0, concordant

    def sketch(self, group: Ints, groups: int) -> Sketch:
        """Every distinct score where there are few, and else evenly spaced quantiles."""
        kind = self._key_type(groups)
        keys = np.sort((group.astype(kind) << 1 | self._positive) << self._bits | self._rank)
        bounds = np.searchsorted(keys, np.arange(2 * groups + 1, dtype=kind) << self._bits)
        is_cut: Bools = np.concat([[True], keys[1:] != keys[:-1], [True]])
        for start, end in itertools.pairwise(bounds):
            if end - start > SKETCH_POINTS and np.count_nonzero(is_cut[start:end]) > SKETCH_POINTS:
                is_cut[start:end] = False
                is_cut[start + np.arange(SKETCH_POINTS) * (end - start) // SKETCH_POINTS] = True
        cuts = np.flatnonzero(is_cut)
        sizes = np.diff(np.searchsorted(cuts, bounds))
        filled = np.flatnonzero(sizes)
        scores = self._scores[keys[(cuts[:-1] + cuts[1:] - 1) // 2] & (1 << self._bits) - 1]
        return Sketch(filled // 2, filled % 2 == 1, sizes[filled], as_points(scores, np.diff(cuts)))

    def _key_type(self, segments: int) -> Any:
        return np.uint32 if segments.bit_length() + self._bits + 1 <= 32 else np.uint64


def as_points(scores: Floats, people: Ints | int = 1) -> Points:
    points = np.empty(len(scores), POINT)
    points["score"], points["people"] = scores, people
    return points


def weighted_auc(*, positives: Points, negatives: Points) -> float:
    """NaN if one of the outcomes has nobody."""
    if not len(positives) or not len(negatives):
        return np.nan
    (scores, people), (others, their_people) = map(_in_order, (positives, negatives))
    below = np.concat([[0], their_people.cumsum()])
    beaten = sum(below[np.searchsorted(others, scores, side)] for side in ("left", "right"))
    return float((beaten / 2 * people).sum() / below[-1] / people.sum())


def _in_order(points: Points) -> tuple[Floats, Ints]:
    order = np.argsort(points["score"])
    return points["score"].take(order), points["people"].take(order)
