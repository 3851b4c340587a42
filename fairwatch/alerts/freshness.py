"""How far each feed has got, and when its silence will be a fault."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from statistics import median_low

import numpy as np

from fairwatch.config.schema import Registrations, Source
from fairwatch.counts.history import History
from fairwatch.counts.measure import count
from fairwatch.counts.settling import outcome_delay, patience
from fairwatch.domain import cells
from fairwatch.domain.extent import reach
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.load import Load
from fairwatch.domain.periods import DAY, length

UNKNOWN_RHYTHM_DAYS = 8
"""Assumed at least, while a single delivery says nothing of when the next one comes."""
LONGEST_GUESSED_DAYS = 31


def freshness(
    history: History, loads: Sequence[Load], spells_reach: date | None
) -> list[Freshness]:
    config, days = history.workspace.config, history.days.tolist()
    everyone = history.daily(OBSERVED, EVERYONE)[:, 0]
    last = reach(dict(zip(days, everyone.sum(axis=-1).tolist(), strict=True)))
    borne_out = [day for day in days if last and day <= last]
    found = [_dated_feed(history, "registrations", config.registrations, loads, borne_out)]
    if config.spells:
        reached = [spells_reach] if spells_reach else []
        found.append(_dated_feed(history, "spells", config.spells, loads, reached))
    elif config.outcomes:
        known = np.flatnonzero(count(everyone, cells.KNOWN))
        following = known[-1] + 1 if len(known) else 0
        overdue_from = None
        if following < len(days):
            overdue_from = config.outcomes.horizon.after(days[following]) + outcome_delay(config)
        found.append(Freshness("outcomes", days[known[-1]] if len(known) else None, overdue_from))
    if _is_all_there_is(config.registrations, loads) and found[0].reaches:
        return [Freshness(feed.feed, feed.reaches, None) for feed in found]
    return found


def _is_all_there_is(source: Registrations, loads: Sequence[Load]) -> bool:
    """`once` holds until a later run brings later days, which shows that there is a feed."""
    ends = [(x.run, x.last_day) for x in loads if x.feed == "registrations" and x.last_day]
    has_grown = ends and max(ends, key=lambda end: (end[1], -end[0]))[0] > min(ends)[0]
    return source.date.is_day or (source.once and not has_grown)


def _dated_feed(
    history: History, feed: str, source: Source, loads: Sequence[Load], days: Sequence[date]
) -> Freshness:
    """A feed's rhythm is the longest usual gap between its deliveries, or between its days."""
    dated = [(load.last_day, load) for load in loads if load.feed == feed and load.last_day]
    dated = [(day, load) for day, load in dated if not days or day <= days[-1]]  # No strays.
    deliveries = sorted({day for day, _ in dated if day <= history.as_of})
    reaches = max([*days[-1:], *deliveries[-1:]], default=None)
    if reaches is None:
        return Freshness(feed, None, history.as_of)
    if source.expect_every:
        rhythm = source.expect_every.days
    elif len(deliveries) > 1:
        rhythm = max(_usual(_delivery_gaps(dated, deliveries[-8:])), _usual(_gaps(days[-40:])))
    else:
        rhythm = max(_usual(_gaps(days[-40:])) or length(history.period).days, UNKNOWN_RHYTHM_DAYS)
    # How long after its last day a delivery arrives. The first run loads history, and says nothing.
    newest = {load.as_of: day for day, load in sorted(dated, key=lambda pair: pair[0])}
    runs = sorted(newest.items())
    lags = [(run - day).days for (_, before), (run, day) in pairwise(runs) if day > before]
    lag = median_low(lags[-7:]) if lags else 0
    return Freshness(feed, reaches, reaches + DAY * (patience(rhythm) + lag))


def _delivery_gaps(dated: Sequence[tuple[date, Load]], deliveries: Sequence[date]) -> Iterator[int]:
    """Files that came in one run may be a backfill, which is cut up however it suits."""
    run_of = {day: load.run for day, load in reversed(dated)}
    for (earlier, later), gap in zip(pairwise(deliveries), _gaps(deliveries), strict=True):
        yield gap if run_of[earlier] < run_of[later] else min(gap, LONGEST_GUESSED_DAYS)


def _gaps(days: Sequence[date]) -> list[int]:
    return [(later - earlier).days for earlier, later in pairwise(days)]


def _usual(gaps: Iterable[int]) -> int:
    """The longest gap, except one outage where there are enough gaps to tell."""
    ordered = sorted(gaps)
    return ordered[-2] if len(ordered) > 4 else max(ordered, default=0)
