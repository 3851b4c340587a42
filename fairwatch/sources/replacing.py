"""Which deliveries are new versions of earlier ones, so that the rows which they lack are gone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date

from fairwatch.config.feeds import Feed
from fairwatch.domain.load import Load, Replacement, Returns, Warrant
from fairwatch.domain.periods import ALWAYS, DAY, DateRange, overlap
from fairwatch.sources import names

FEWEST_REPEATS = 10
LONG_OVERLAP_DAYS = 56
"""Two files that share so many days are not each a night's new rows."""


class Versions:
    """Without `mode`, only what looks like a whole extract replaces anything, and that in doubt."""

    def __init__(self, feed: Feed, loads: Sequence[Load], returns: Iterable[Returns]) -> None:
        """`loads` are in the order of delivery."""
        self._feed, self._loads, self._order = feed, loads, feed.source.date_order
        self._is_snapshot = feed.source.mode == "snapshot"
        self._warrant: Warrant = "snapshot" if self._is_snapshot else "doubt"
        by_number = {load.load: load for load in loads}
        self._returns = defaultdict[int, list[tuple[Load, Returns]]](list)
        for found in returns:
            if found.earlier in by_number and found.earlier != found.load:
                self._returns[found.load].append((by_number[found.earlier], found))

    def replacements(self, new: Collection[int], vanished: Collection[str]) -> list[Replacement]:
        """Those that concern a `new` load. `vanished` holds the digests of files that just went."""
        if self._feed.source.mode == "additions" or not new:
            return []
        datasets = defaultdict(list)
        for load in self._loads:
            datasets[names.dataset(load.name, self._order)].append(load)
        found = list(self._of_files(datasets.pop(None, []), new))
        for parts in datasets.values():
            found += self._of_dataset(parts, new, vanished)
        return found

    def replacing(
        self, old: Iterable[Load], later: Sequence[Load], warrant: Warrant | None = None
    ) -> Iterator[Replacement]:
        """By these later loads, taken together."""
        if not (ends := [day for load in later for day in load.covers or ()]):
            return
        # A pull is never cut short, so the days after its last are known to be empty.
        covered = min(ends), date.max if self._feed.source.url else max(ends)
        first_end = min(load.first_end for load in later)
        for load in old:
            if days := self._replaced_days(load.covers, covered):
                yield Replacement(
                    load.load, later[-1].load, *days, warrant or self._warrant, first_end
                )

    def _of_files(self, files: Sequence[Load], new: Collection[int]) -> Iterator[Replacement]:
        in_series, grown = defaultdict[str, list[Load]](list), set[str]()
        for load in files:
            series = names.series(load.name, self._order)
            if load.load in new:
                grown.add(series)
            earlier = self._earlier_versions(load, in_series[series] if series in grown else [])
            concerned = [old for old in earlier if old.load in new or load.load in new]
            yield from self.replacing(concerned, [load])
            in_series[series].append(load)

    def _of_dataset(
        self, parts: Sequence[Load], new: Collection[int], vanished: Collection[str]
    ) -> Iterator[Replacement]:
        """Rows move between parts, so a dataset is replaced as a whole. Parts that stay, stay."""
        arrived, by_date = [part for part in parts if part.load in new], defaultdict(list)
        yield from self._of_parts([part for part in parts if part.digest in vanished], arrived)
        for part in arrived:
            by_date[self._date_of(part)].append(part)
        for day, later in by_date.items():  # Each day's extract may be kept in a folder of its own.
            before = parts[: parts.index(later[0])]
            yield from self._of_parts([x for x in before if self._date_of(x) != day], later)

    def _of_parts(self, old: Sequence[Load], later: Sequence[Load]) -> Iterator[Replacement]:
        numbers = {part.load for part in old}
        returns = (pair for part in later for pair in self._returns[part.load])
        ids = sum(found.ids for earlier, found in returns if earlier.load in numbers)
        is_whole = ids >= max(FEWEST_REPEATS, sum(part.rows for part in later) / 2)
        if is_whole or self._is_snapshot or self._feed.is_numbered:
            yield from self.replacing(old, later)

    def _earlier_versions(self, load: Load, in_series: Sequence[Load]) -> list[Load]:
        repeated = [
            old for old, found in self._returns[load.load] if self._repeats(old, load, found)
        ]
        numbers = {old.load for old in repeated}
        is_whole = self._is_snapshot or self._redoes(load, in_series)
        if is_whole or (numbers and any(old.load in numbers for old in in_series)):
            return [*repeated, *(old for old in in_series if old.load not in numbers)]
        return repeated

    def _repeats(self, old: Load, new: Load, found: Returns) -> bool:
        """The less alike two names are, the more the rows must show.

        A file of corrections is small, and holds changed rows. An extract repeats the others too.
        """
        smaller, larger = sorted([old.rows, new.rows])
        is_much = found.ids >= max(FEWEST_REPEATS, 0.1 * larger)
        if old.name == new.name:
            return 2 * found.ids >= (smaller if is_much else larger)
        if not is_much:
            return False
        if names.pattern(old.name, self._order) != names.pattern(new.name, self._order):
            return found.unchanged >= 0.8 * larger
        if self._date_of(old) != self._date_of(new):
            return self._is_snapshot or 2 * found.ids >= larger or found.unchanged >= 0.8 * smaller
        return found.ids >= 0.75 * larger or found.unchanged >= 0.8 * smaller

    def _redoes(self, load: Load, earlier: Sequence[Load]) -> bool:
        """Whether its days alone show that, as where it has other ids, or none."""
        if self._feed.is_numbered:
            return True
        if self._feed.name != "registrations" or not earlier or earlier[-1].name != load.name:
            return False
        old, new = earlier[-1].covers, load.covers
        if not (old and new and (both := overlap(old, new))):
            return False
        return (both[1] - both[0]).days >= max(LONG_OVERLAP_DAYS, (new[1] - new[0]).days / 2)

    def _replaced_days(self, old: DateRange | None, new: DateRange) -> DateRange | None:
        """A window that has moved on may begin in the middle of a day, so that day only adds.

        Numbered rows would then stand twice.
        """
        if not (old and overlap(old, new)):
            return None
        if overlap(old, new) == old:
            return ALWAYS
        has_moved = new[0] > old[0] and not self._feed.is_numbered
        return overlap((new[0] + DAY if has_moved else date.min, date.max), new)

    def _date_of(self, load: Load) -> date | None:
        found = names.dated(load.name, self._order)
        return found[0] if found else None
