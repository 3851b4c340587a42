"""Which of two deliveries is the later one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from natsort import natsort_keygen, ns

from fairwatch.sources import names
from fairwatch.sources.input_file import InputFile

TOGETHER_SECONDS = 60
"""Files that were written so soon after each other were copied together, in any order."""
Entry = int | str
"""A load's number, or the name of a file that could not be loaded yet."""


def as_written(files: Iterable[InputFile]) -> list[InputFile]:
    """By the time of writing and, among files that came together, by name: 9 before 10."""
    batches: list[list[InputFile]] = []
    for file in sorted(files, key=lambda file: file.written):
        if not batches or file.written - batches[-1][-1].written > TOGETHER_SECONDS:
            batches.append([])
        batches[-1].append(file)
    by_name = natsort_keygen(lambda file: file.name, ns.IGNORECASE)
    return [file for batch in batches for file in sorted(batch, key=by_name)]


class Order:
    """A feed's deliveries, the earliest first. A file keeps its place until it can be loaded."""

    def __init__(self, entries: Sequence[Entry], loads: Mapping[int, str], date_order: str | None):
        """`loads` holds each one's name."""
        self.entries, self._names, self._date_order = list(entries), dict(loads), date_order
        self._latest: dict[str, date] | None = None

    def expect(self, files: Iterable[str]) -> None:
        """Names that show whether days come first settle it for the others."""
        self._date_order = self._date_order or names.order_shown({*files, *self._names.values()})

    def hold(self, name: str) -> None:
        """Give it the last place, but before the files like it whose names have a later date."""
        if name in self.entries:
            return
        place, (pattern, day) = len(self.entries), self._dated(name)
        if day and self._latest_days().setdefault(pattern, day) > day:
            dated = enumerate(map(self._dated, self.entries))
            later = (at for at, (like, on) in dated if like == pattern and on and on > day)
            same = (at + 1 for at, entry in enumerate(self.entries) if self._name(entry) == name)
            place = max([next(later, place), *same])
        elif day:
            self._latest_days()[pattern] = day
        self.entries.insert(place, name)

    def fill(self, name: str, load: int) -> None:
        self.hold(name)
        self.entries[self.entries.index(name)], self._names[load] = load, name

    def give_back(self, load: int) -> None:
        """It was refused after all."""
        self.entries[self.entries.index(load)] = self._names[load]

    def keep_holding(self, waiting: Iterable[str]) -> None:
        kept = set(waiting)
        self.entries = [entry for entry in self.entries if isinstance(entry, int) or entry in kept]

    def _latest_days(self) -> dict[str, date]:
        if self._latest is None:
            dated = (pair for pair in map(self._dated, self.entries) if pair[1])
            self._latest = {pattern: day for pattern, day in sorted(dated) if day}
        return self._latest

    def _dated(self, entry: Entry) -> tuple[str, date | None]:
        found = names.dated(name := self._name(entry), self._date_order)
        return names.pattern(name, self._date_order), found[0] if found else None

    def _name(self, entry: Entry) -> str:
        return entry if isinstance(entry, str) else self._names[entry]
