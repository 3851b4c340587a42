"""What may be shown of small groups. Every other module asks this one.

docs/reports.md states the rules for users.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairwatch.domain.people import Ints


@dataclass(frozen=True)
class Disclosure:
    """`people` is a number of people, or an array of such numbers."""

    min_size: int
    coarse: bool = True
    """Figures are rounded, and the more so the fewer their people. Otherwise the exact counts that
    a subtraction needs could be worked back from rates, gaps and intervals."""

    def given(self, group_sizes: Iterable[Any]) -> "Disclosure":
        """Figures may be exact only where none of the groups is withheld."""
        return replace(self, coarse=any(self.hides(sizes).any() for sizes in group_sizes))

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
        return self.allows(whole) & np.logical_not(self.hides(part))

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

    def rounds(self, *, rough: bool) -> bool:
        """Whether a head count is rounded. `rough` marks those of strata, offices and profiles."""
        return self.coarse or rough

    def head_count(self, people: Any, *, rough: bool = False) -> Any:
        step = self.step if self.rounds(rough=rough) else 1
        return np.maximum(np.rint(people / step).astype(int), people > 0) * step

    def head_counts_of_parts(self, people: Ints) -> Ints:
        """Rounded so that they add up to the rounded total."""
        if not self.coarse:
            return people
        units = np.round(people.cumsum() / people.sum() * self.head_count(people.sum()) / self.step)
        return np.diff(units, prepend=0).astype(int) * self.step

    def blurred(self, value: Any, people: Any) -> Any:
        """A rate or gap that rests on so many people."""
        if not self.coarse:
            return value
        step = np.where(people >= 200, 0.01, np.where(people >= 100, 0.02, 0.05))
        return np.rint(value / step) * step

    def blurred_ratio(self, value: Any, people: Any) -> Any:
        """One person moves a ratio several times as far as a rate."""
        return self.blurred(value, people / 4)
