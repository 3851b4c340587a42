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


def replacements(
    feed: Feed, loads: Sequence[Load], new: Collection[int], returns: Iterable[Returns]
) -> Iterator[Replacement]:
    """Those that concern a `new` load. `loads` are in the order of delivery.

    Without `mode`, only a load that looks like a whole extract replaces any, and that is in doubt.
    """
    source = feed.source
    if source.mode == "additions" or not new:
        return
    warrant: Warrant = "snapshot" if source.mode else "doubt"
    by_number, repeated = {load.load: load for load in loads}, defaultdict(list)
    for found in returns:
        if found.earlier in by_number and _repeats(feed, by_number, found):
            repeated[found.load].append(by_number[found.earlier])
    in_series, grown = defaultdict[str, list[Load]](list), set[str]()
    for load in loads:
        series = names.series(load.name, source.date_order)
        if load.load in new:
            grown.add(series)
        earlier = in_series[series] if series in grown else []
        for old in _earlier_versions(feed, load, earlier, repeated[load.load]):
            days = replaced_days(old.covers, load.covers)
            if days and (old.load in new or load.load in new):
                yield Replacement(old.load, load.load, *days, warrant)
        in_series[series].append(load)


def _earlier_versions(
    feed: Feed, load: Load, in_series: Sequence[Load], repeated: Sequence[Load]
) -> list[Load]:
    numbers = {old.load for old in repeated}
    is_whole = feed.source.mode or _redoes(feed, load, in_series)
    if not (is_whole or (numbers and any(old.load in numbers for old in in_series))):
        return list(repeated)
    others = (old for old in in_series if old.load not in numbers)
    return [*repeated, *(old for old in others if not names.are_parts(old.name, load.name))]


def replaced_days(old: DateRange | None, new: DateRange | None) -> DateRange | None:
    """A window that has moved on may begin in the middle of a day, so that day only adds."""
    if not (old and new and overlap(old, new)):
        return None
    if overlap(old, new) == old:
        return ALWAYS
    return overlap((new[0] + DAY if new[0] > old[0] else date.min, date.max), new)


def _repeats(feed: Feed, loads: dict[int, Load], found: Returns) -> bool:
    """A file of corrections holds changed rows. A whole extract repeats the others too."""
    if found.load == found.earlier or found.load not in loads:
        return False
    old, new = loads[found.earlier], loads[found.load]
    smaller, larger = sorted([old.rows, new.rows])
    if old.name == new.name:
        return 2 * found.ids >= smaller
    if found.unchanged < FEWEST_REPEATS or names.are_parts(old.name, new.name):
        return False
    patterns = {names.pattern(load.name, feed.source.date_order) for load in (old, new)}
    if len(patterns) > 1:
        return found.unchanged >= 0.8 * larger
    is_part = names.is_part(new.name)  # Spark deals the same rows out anew.
    return is_part or found.unchanged >= max(0.8 * smaller, 0.1 * larger)


def _redoes(feed: Feed, load: Load, versions: Sequence[Load]) -> bool:
    """Whether its days alone show that, as where it has other ids, or none."""
    if feed.is_numbered:
        return True
    if feed.name != "registrations" or not versions or versions[-1].name != load.name:
        return False
    old, new = versions[-1].covers, load.covers
    if not (old and new and (both := overlap(old, new))):
        return False
    return (both[1] - both[0]).days >= max(LONG_OVERLAP_DAYS, (new[1] - new[0]).days / 2)
