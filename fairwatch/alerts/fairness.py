"""Limits to alerts: a watch when a period lies outside, a breach when the evidence says so.

No date depends on later data, so one run over a year finds what nightly runs would.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.alerts.episodes import Episode, episodes
from fairwatch.analysis.counts.evidence import Breach, find_breaches
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.measure import count, is_unbounded, measure
from fairwatch.analysis.counts.outlook import is_estimated, outlook
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import DAY

_ROUNDING = 1e-12
"""0.4 - 0.3 is a hair over 0.1 in binary, and yet on the limit."""


class Comparison(NamedTuple):
    model: str
    attribute: str
    group: int


def covered(history: History, limit: Limit) -> list[Comparison]:
    """A limit on a per-group metric covers the reference too, and everyone together."""
    workspace, compares = history.workspace, METRICS[limit.metric].is_comparison
    attributes = workspace.attributes_under(limit)
    if not compares and not limit.groups:
        attributes = [EVERYONE, *attributes]
    first_group = 1 if compares else 0
    return [
        Comparison(model, attribute, group)
        for model in workspace.models_under(limit)
        if model in history.models
        for attribute in attributes
        for group in range(first_group, len(history.groups[attribute]))
    ]


def outside(limit: Limit | Alert, low: Floats, high: Floats) -> Bools:
    """Whether all of the range from `low` to `high` is past the limit. False for NaN."""
    least = -np.inf if limit.low is None else limit.low
    most = np.inf if limit.high is None else limit.high
    return (high < least - _ROUNDING) | (low > most + _ROUNDING)


def fairness_alerts(history: History) -> list[Alert]:
    """Without their facts. Limits that say the same give one alert."""
    limits = history.workspace.config.limits
    found = (alert for limit in limits for alert in _LimitCheck(history, limit).alerts())
    return list(dict.fromkeys(found))


def _last_turn(episode: Episode, bad: Bools, above: Bools) -> int:
    """Where the episode's last stretch on one side begins. Pooling both sides would show no gap."""
    periods = episode.first + np.flatnonzero(bad[episode.first : episode.last + 1])
    turns = periods[1:][above[periods[1:]] != above[periods[:-1]]]
    return int(turns[-1]) if len(turns) else episode.first


class _LimitCheck:
    def __init__(self, history: History, limit: Limit) -> None:
        self._history, self._limit, self._metric = history, limit, METRICS[limit.metric]
        config = history.workspace.config
        self._disclosure = history.disclosure
        self._dated: Callable[[date], date] = lambda day: day
        self._last_day = history.as_of - DAY
        if self._metric.needs_outcomes and config.outcomes:
            self._dated = config.outcomes.horizon.after
            self._last_day = min(self._last_day, history.workspace.due_through(history.as_of))

    def alerts(self) -> Iterator[Alert]:
        comparisons = covered(self._history, self._limit)
        breaches = self._breaches(comparisons) if self._metric.has_evidence else {}
        for comparison in comparisons:
            yield from self._episodes(comparison, breaches.get(comparison, []))
            if is_estimated(self._history, self._metric.name):
                yield from self._estimated(comparison)

    def _breaches(self, comparisons: Sequence[Comparison]) -> dict[Comparison, list[Breach]]:
        history, limit = self._history, self._limit
        days = history.days[history.days <= np.datetime64(self._last_day)]
        among = tuple({cell for rate in self._metric.rates for cell in rate.among})
        seen, showable = {}, {}
        for comparison in comparisons:
            sides = history.daily(*comparison[:2])[: len(days), [comparison.group, 0]]
            people = count(sides, among).cumsum(axis=0).min(axis=1)
            seen[comparison] = np.count_nonzero(people == 0)
            showable[comparison] = np.count_nonzero(~self._disclosure.allows(people))
        # Shared among the comparisons seen so far, so that a new group never moves a past breach.
        sharing = np.searchsorted(sorted(seen.values()), np.arange(len(days)), side="right")
        false_alarms = limit.false_alarms / np.maximum(sharing, 1)
        found = {}
        for comparison in comparisons:
            if showable[comparison] == len(days):
                continue
            counts = history.daily(comparison.model, comparison.attribute)[: len(days)]
            breaches = find_breaches(
                self._metric,
                low=limit.low,
                high=limit.high,
                days=days,
                group=counts[:, comparison.group],
                reference=counts[:, 0],
                false_alarms=false_alarms,
            )
            first_seen, first_shown = days[[seen[comparison], showable[comparison]]].tolist()
            found[comparison] = [
                structs.replace(
                    breach,
                    since=max(breach.since, min(first_seen, breach.breached)),
                    breached=max(breach.breached, first_shown),
                )
                for breach in breaches
                if (breach.resolved or date.max) > first_shown
            ]
        return found

    def _episodes(self, comparison: Comparison, breaches: Sequence[Breach]) -> Iterator[Alert]:
        """Only evidence resolves a breach. A period that it overlaps opens no watch of its own."""
        history = self._history
        measured = history.measure(comparison.model, comparison.attribute, self._metric.name)
        value, size = measured.value[:, comparison.group], measured.smallest[:, comparison.group]
        if self._metric.form == "ratio":
            counts = history.counts(comparison.model, comparison.attribute)
            unbounded = is_unbounded(self._metric, counts[:, comparison.group], counts[:, 0])
            value = np.where(unbounded, np.inf, value)
        judged = history.judged(self._metric) & ~np.isnan(value) & self._disclosure.allows(size)
        bad = judged & outside(self._limit, value, value)
        above = value > (np.inf if self._limit.high is None else self._limit.high)
        position, before = np.arange(len(value)), date.min
        for breach in [*breaches, None]:
            begin = history.span(date.min, before).stop
            end = history.span(breach.breached, date.max).start if breach else len(value)
            between = judged & (begin <= position) & (position < end)
            watches = [
                structs.replace(
                    self._alert(comparison, *episode, self._dated),
                    first=history.starts[_last_turn(episode, bad, above)],
                )
                for episode in episodes(bad=bad & between, good=~bad & between)
            ]
            if breach is None:
                yield from watches
                return
            breached = self._dated(breach.breached)
            grown = watches.pop() if watches and not watches[-1].resolved else None
            same_side = grown and above[history.span(grown.last, grown.last).start] == (
                breach.side == "high"
            )
            yield from watches
            yield structs.replace(
                grown or self._blank(comparison, breached),
                breached=breached,
                resolved=breach.resolved and self._dated(breach.resolved),
                first=min(grown.first, breach.since) if grown and same_side else breach.since,
                last=self._clearest_end(comparison, breach) if breach.resolved else self._last_day,
            )
            before = max(before, breach.resolved or date.max)

    def _clearest_end(self, comparison: Comparison, breach: Breach) -> date:
        """The day on which the gap likeliest came back: the evidence of that takes longer."""
        history, limit = self._history, self._limit
        ends = np.array([breach.since, breach.resolved], history.days.dtype)
        days = np.arange(*np.searchsorted(history.days, ends))
        sides = history.daily(*comparison[:2])[days[:, None], [comparison.group, 0]]
        so_far = measure(self._metric, *sides.cumsum(axis=0).swapaxes(0, 1))
        beyond = (
            so_far.value - (limit.high or 0)
            if breach.side == "high"
            else (limit.low or 0) - so_far.value
        )
        return history.days[days[np.nan_to_num(beyond * so_far.n, nan=-np.inf).argmax()]].item()

    def _estimated(self, comparison: Comparison) -> Iterator[Alert]:
        """An estimate opens a watch only when its whole interval is outside."""
        found = outlook(self._history, *comparison[:2]).as_first_seen(
            self._metric.name, comparison.group
        )
        judged = self._history.complete & self._disclosure.shows(found)
        for episode in episodes(
            bad=judged & outside(self._limit, found.low, found.high),
            good=judged & ~outside(self._limit, found.value, found.value),
        ):
            alert = self._alert(comparison, *episode, lambda day: day)
            yield structs.replace(alert, estimated=True)

    def _alert(
        self,
        comparison: Comparison,
        first: int,
        last: int,
        ended_by: int | None,
        dated: Callable[[date], date],
    ) -> Alert:
        starts, ends = self._history.starts, self._history.ends
        return structs.replace(
            self._blank(comparison, dated(ends[first])),
            resolved=None if ended_by is None else dated(ends[ended_by]),
            first=starts[first],
            last=ends[last],
        )

    def _blank(self, comparison: Comparison, opened: date) -> Alert:
        return Alert(
            kind="fairness",
            metric=self._metric.name,
            model=comparison.model,
            attribute=comparison.attribute,
            group=self._history.groups[comparison.attribute][comparison.group],
            group_name=self._history.group_name(comparison.attribute, comparison.group),
            low=self._limit.low,
            high=self._limit.high,
            opened=opened,
            first=opened,
            last=opened,
        )
