"""What may be shown of small groups. Every other module asks this one.

docs/reports.md states the rules for users.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairwatch.domain.people import Ints

SMALL = 100
"""Of fewer people, no share is shown as none or all."""
_PEOPLE = (40, SMALL, 200, 500, 2_000)
_STEPS = (0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
"""What a figure is rounded to below, between and above those numbers of people."""


@dataclass(frozen=True)
class Disclosure:
    """`people` is a number of people, or an array of such numbers.

    Every figure is rounded, by its own denominator alone. Otherwise the exact counts that a
    subtraction needs could be worked back from rates, gaps and intervals, or from two nights.
    """

    min_size: int

    def for_both_halves(self) -> "Disclosure":
        """For people who will be divided in two."""
        return replace(self, min_size=2 * self.min_size)

    def allows(self, people: Any) -> Any:
        """Whether so many may be named, counted, and judged against a limit."""
        return people >= self.min_size

    def hides(self, people: Any) -> Any:
        """Whether there is somebody, but too few to show. That there is nobody may be said."""
        return (people > 0) & (people < self.min_size)

    def shows(self, measured: Any) -> Any:
        """Whether a `Measured` has a value, and enough people in each of its denominators."""
        return ~np.isnan(measured.value) & self.allows(measured.smallest)

    def shows_share(self, part: Any, whole: Any) -> Any:
        """The part may be a small group of its own."""
        return self.allows(whole) & (self.allows(part) | ((part == 0) & (whole >= SMALL)))

    def largest(self, sizes: Ints, most: int | None = None) -> list[int]:
        """The positions of the largest labels that may be named, the largest first."""
        order = np.argsort(-sizes, kind="stable")[:most]
        return order[self.allows(sizes[order])].tolist()

    def kept_apart(self, sizes: Ints, most: int) -> list[int]:
        """Of [side, label]: the labels to name, so that neither they nor their rest is small."""
        showable = ~self.hides(sizes).any(axis=0)
        kept = self.largest(sizes.sum(axis=0) * showable, most)
        while kept and self.hides(sizes.sum(axis=1) - sizes[:, kept].sum(axis=1)).any():
            kept.pop()
        return kept

    @property
    def step(self) -> int:
        """What head counts are rounded to."""
        return 10 * math.ceil(self.min_size / 10)

    def head_count(self, people: Any) -> Any:
        return np.maximum(np.rint(people / self.step).astype(int), people > 0) * self.step

    def head_counts_of_parts(self, people: Ints) -> Ints:
        """Rounded so that they add up to the rounded total."""
        return parts_of(int(self.head_count(people.sum())) // self.step, people) * self.step

    @staticmethod
    def precision(people: float) -> float:
        """What a rate or gap that rests on so many people is rounded to."""
        return _STEPS[bisect_right(_PEOPLE, people)]

    @staticmethod
    def off_the_edges(share: Any, people: Any) -> Any:
        """Of a small group, none becomes one step, and all becomes all but one step."""
        step = _steps(people) * (people < SMALL)
        return np.clip(share, step, 1 - step)

    @staticmethod
    def blurred(value: Any, people: Any) -> Any:
        """For a picture."""
        return np.rint(value / _steps(people)) * _steps(people)


def _steps(people: Any) -> Any:
    return np.take(_STEPS, np.searchsorted(_PEOPLE, people, side="right"))


def parts_of(total: int, sizes: Ints) -> Ints:
    """Whole numbers in proportion to `sizes` that add up to `total`."""
    return np.diff(np.round(sizes.cumsum() / max(sizes.sum(), 1) * total), prepend=0).astype(int)
