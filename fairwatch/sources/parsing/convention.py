"""Spellings that only the whole source can settle: the decimal mark, and day or month first."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from fairwatch.domain.errors import SourceError


@dataclass
class Evidence:
    shown: set[str] = field(default_factory=set)
    """Each reading that some cell allows as its only one."""
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """A header and a cell with two readings, by the reading that is usual for it, or by ""."""

    def add(self, other: "Evidence") -> None:
        self.shown |= other.shown
        self.doubts = other.doubts | self.doubts


class Convention:
    """A cell with one reading is read so. A cell with two follows the others, if they agree.

    `survey` goes over the whole source. It is called once at most: when the cells so far show no
    reading and one is needed, or show both. So the result is the same wherever batches end.
    """

    def __init__(
        self, setting: str | None, survey: Callable[[], Iterable[Evidence]], question: str
    ) -> None:
        self.setting = setting
        self._survey = survey
        self._surveyed = False
        self._question = question
        self._evidence = Evidence()

    @property
    def known(self) -> set[str]:
        """The readings for which further evidence changes nothing."""
        return {self.setting} if self.setting else self._evidence.shown

    def settle(self, new: Evidence) -> str | None:
        """The reading for cells with two. Raises `SourceError` if it is needed and unknown."""
        if self.setting:
            return self.setting
        evidence = self._evidence
        evidence.add(new)
        undecided = len(evidence.shown) > 1 or (evidence.doubts and not evidence.shown)
        if undecided and not self._surveyed:
            self._surveyed = True
            for found in self._survey():
                evidence.add(found)
        readings = evidence.shown or set(evidence.doubts)
        if len(readings) == 1 and "" not in readings:
            return min(readings)
        if not evidence.doubts:
            return None
        header, cell = evidence.doubts[min(evidence.doubts)]
        others = "the other cells disagree" if evidence.shown else "no other cell settles it"
        raise SourceError(
            f'a cell in column "{header}" can be read in two ways, and {others}. {self._question}',
            private=f'The cell reads "{cell}".',
        )
