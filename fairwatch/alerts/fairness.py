"""Limits to alerts: a watch when a period is clearly outside, a breach when the evidence says so.

No date depends on later data, so one run over a year finds what nightly runs would.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from fairwatch.alerts.episodes import Episode, closed_after, episodes
from fairwatch.alerts.general import General
from fairwatch.alerts.screening import worth_a_look
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, is_unbounded
from fairwatch.counts.outages import outages
from fairwatch.counts.outlook import is_estimated, outlook
from fairwatch.domain.alert import Alert
from fairwatch.domain.breach import Breach, Side
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.limits.bounds import ends, is_beyond_chance, is_inside, is_outside, outside
from fairwatch.limits.doubts import Doubts
from fairwatch.limits.evidence import ScopeEvidence
from fairwatch.limits.scope import Scope, judged_by, known_on, scopes_of
from fairwatch.limits.verification import unverified_days


def fairness_alerts(history: History, stored: Iterable[Alert], changed_from: date) -> list[Alert]:
    """Without their facts. Segments without an alert are looked at only from `changed_from` on."""
    on_record = defaultdict[object, list[Alert]](list)
    for alert in stored:
        if not alert.is_void or alert.closed == "looked_back":
            on_record[alert.subject].append(alert)
    found = list[Alert]()
    for scope in scopes_of(history):
        found += () if scope.by else _ScopeCheck(history, scope, on_record).alerts(None)
    general = list(found)
    for one, scope in worth_a_look(history, set(on_record), changed_from):
        found += _ScopeCheck(one, scope, on_record).alerts(General(one, scope, general))
    return found


def _new_breaches(
    evidence: ScopeEvidence, side: Side, after: date, general: General | None
) -> Iterator[Breach]:
    """Each is detected first, and then dropped if the whole's alert speaks for it."""
    covered = list[Breach]()
    while breach := evidence.detector.first_breach(side, after):
        if general and (until := general.covers(breach)):
            covered.append(breach := structs.replace(breach, resolved=until))
        else:
            yield _continuing(breach, covered)
        after = breach.resolved or date.max


def _continuing(breach: Breach, covered: Sequence[Breach]) -> Breach:
    """One that follows straight on a covered one began when that did."""
    for earlier in reversed(covered):
        end, earliest = earlier.resolved or date.max, breach.began and breach.began[0]
        if earliest and earlier.since < earliest and earliest - DAY <= end < breach.breached:
            breach = structs.replace(breach, since=earlier.since, began=earlier.began)
    return breach


def _last_turn(episode: Episode, bad: Bools, above: Bools) -> int:
    """Where the episode's last stretch on one side begins. Pooling both sides would show no gap."""
    periods = episode.first + np.flatnonzero(bad[episode.first : episode.last + 1])
    turns = periods[1:][above[periods[1:]] != above[periods[:-1]]]
    return int(turns[-1]) if len(turns) else episode.first


class _ScopeCheck:
    def __init__(
        self, history: History, scope: Scope, stored: Mapping[object, list[Alert]]
    ) -> None:
        """`stored` holds the alerts by subject."""
        self._history, self._scope, self._metric = history, scope, scope.metric
        self._on_record = stored.get(scope.alert(history, date.min).subject, [])
        self._known_on = partial(known_on, history, scope.metric)
        self._resolved = [
            (alert.first, judged_by(history, scope.metric, alert.resolved))
            for alert in self._on_record
            if alert.resolved and not alert.closed
        ]
        estimate = structs.replace(scope.alert(history, date.min), estimated=True)
        self._resolved_estimates = [
            (alert.first, alert.resolved)
            for alert in stored.get(estimate.subject, [])
            if alert.resolved and not alert.closed
        ]

    def alerts(self, general: General | None) -> Iterator[Alert]:
        """`general` tells what a segment only shares with the others, and is no alert."""
        scope, breaches = self._scope, list(self._breaches(general))
        for alert in (*self._with_watches(breaches, general), *self._estimated()):
            yield closed_after(alert, scope.days[1], scope.ends_with, self._history.as_of)

    def _breaches(self, general: General | None) -> Iterator[Alert]:
        if not self._metric.has_evidence:
            return
        evidence = ScopeEvidence(self._history, self._scope, self._resolved)
        if evidence.first_shown == date.max:
            return
        found = list(evidence.on_record([alert.proof for alert in self._on_record if alert.proof]))
        for side in evidence.detector.sides:
            lasts = [breach.resolved or date.max for breach in found if breach.side == side]
            found += _new_breaches(evidence, side, max(lasts, default=date.min), general)
        for breach in evidence.once_shown(found):
            yield structs.replace(
                self._scope.alert(self._history, self._known_on(breach.breached)),
                breached=self._known_on(breach.breached),
                resolved=breach.resolved and self._known_on(breach.resolved),
                first=breach.since,
                last=evidence.last_day(breach),
                proof=evidence.proof(breach),
                closed="limit_ended" if self._lost_a_benchmark(breach) else "",
            )

    def _lost_a_benchmark(self, breach: Breach) -> bool:
        """Then it did not end by evidence. A resolution that is on record stays one."""
        kept = [a.proof.breach for a in self._on_record if a.proof and not a.closed]
        if not breach.resolved or breach in kept:
            return False
        before, after = (
            self._scope.pairs(self._history, day) for day in (breach.breached, breach.resolved)
        )
        return not before.keys() <= after.keys()

    def _with_watches(self, breaches: Sequence[Alert], general: General | None) -> Iterator[Alert]:
        """Only evidence resolves a breach. A period that it overlaps opens no watch of its own."""
        history, scope = self._history, self._scope
        found, judged, counts = self._period_values()
        bad = judged & is_outside(scope, found)
        opens = self._opening(bad, found, counts, general) if bad.any() else bad
        if not opens.any():
            yield from breaches
            return
        good = judged & ~bad & (np.logical_not(found.is_bounded) | is_inside(scope, found))
        good &= ~Doubts(history, scope, counts, history.ends).any()
        for day in history.days[history.derived(outages, scope.about.model)].tolist():
            good[history.span(day, day)] = False
        above = np.where(found.is_bounded, found.low, found.value) > ends(scope)[1]

        def watches(after: date, before: date) -> list[Alert]:
            position = np.arange(len(bad))
            between = judged & (history.span(date.min, after).stop <= position)
            between &= position < history.span(before, date.max).start
            return [
                self._watch(episode, _last_turn(episode, bad, above), self._known_on)
                for episode in episodes(
                    bad=bad & between,
                    good=good & between,
                    people=found.smallest,
                    opens=opens,
                    may_end=partial(self._verified, self._resolved),
                )
            ]

        after = date.min
        for alert in breaches:
            assert alert.proof
            breach = alert.proof.breach
            earlier = watches(after, breach.breached)
            if earlier and not earlier[-1].resolved:
                grown = earlier.pop()
                alert = structs.replace(alert, opened=grown.opened)
                if above[history.span(grown.last, grown.last).start] == (breach.side == "high"):
                    alert = structs.replace(alert, first=min(grown.first, alert.first))
            yield from (*earlier, alert)
            after = max(after, breach.resolved or date.max)
        yield from watches(after, date.max)

    def _estimated(self) -> Iterator[Alert]:
        """An estimate opens a watch only when its whole interval is outside."""
        history, scope, (model, attribute, group) = self._history, self._scope, self._scope.about
        if not is_estimated(history, self._metric.name):
            return
        found = outlook(history, model, attribute).as_first_seen(self._metric.name, group)
        judged = history.complete & self._inside & history.disclosure.shows(found)
        for episode in episodes(
            bad=judged & outside(scope, found.low, found.high),
            good=judged & ~is_outside(scope, found),
            people=found.smallest,
            may_end=partial(self._verified, self._resolved_estimates),
        ):
            watch = self._watch(episode, episode.first, lambda day: day)
            yield structs.replace(watch, estimated=True)

    def _verified(self, resolved: Sequence[DateRange], period: int) -> Bools:
        """The periods that can tell whether a gap has ended which was found in this one."""
        history = self._history
        found = history.starts[period], history.ends[period]
        days = history.days[unverified_days(history, self._scope.about.model, found, resolved)]
        ends = np.array(history.ends, days.dtype)
        return ~np.isin(np.arange(len(ends)), np.searchsorted(ends, days))

    def _opening(
        self, bad: Bools, found: Measured, counts: Counts, general: General | None
    ) -> Bools:
        """The bad periods that chance does not explain. A watch on record stands all the same."""
        history, scope = self._history, self._scope
        sides, chances = counts[:, [scope.about.group, 0]], scope.watch_chances(history)
        opens = bad & is_beyond_chance(
            self._metric, scope, found, sides, chances, is_segment=bool(general)
        )
        for period in np.flatnonzero(opens).tolist() if general else ():
            opens[period] = not (
                general and general.shares((history.starts[period], history.ends[period]))
            )
        for alert in self._on_record:
            if alert.opened != alert.breached:
                day = judged_by(history, self._metric, alert.opened)
                opens[history.span(day, day)] = True
        return opens

    @cached_property
    def _inside(self) -> Bools:
        """The periods that hold no day outside the scope, and end within it."""
        history, (first, last) = self._history, self._scope.days
        inside = np.zeros(len(history.starts), bool)
        inside[history.periods_within((first, last))] = True
        return inside & (np.array(history.ends, "datetime64[D]") <= np.datetime64(last))

    def _period_values(self) -> tuple[Measured, Bools, Counts]:
        """Each period's value, whether it can be judged, and its counts by group."""
        history, metric, (model, attribute, group) = self._history, self._metric, self._scope.about
        counts, inside, (first, last) = (
            history.counts(model, attribute),
            self._inside,
            self._scope.days,
        )
        cut = history.span(first, first)
        if metric.is_daily and not inside[cut].all() and history.ends[cut.start] <= last:
            # The period in which the scope begins is judged by the days from then on.
            counts, inside = counts.copy(), inside.copy()
            counts[cut] = history.counts_on(model, attribute, (first, history.ends[cut.start]))
            inside[cut] = True
        if metric.is_daily:
            found = self._scope.measure(history, counts, history.ends)
        else:
            found = history.measure(model, attribute, metric.name).at((..., group))
        if metric.form == "ratio":
            is_endless = is_unbounded(metric, counts[:, group], counts[:, 0])
            found = found._replace(value=np.where(is_endless, np.inf, found.value))
        judged = history.judged(metric) & inside & history.disclosure.allows(found.smallest)
        return found, judged & (found.is_bounded | ~np.isnan(found.value)), counts

    def _watch(self, episode: Episode, since: int, dated: Callable[[date], date]) -> Alert:
        starts, lasts = self._history.starts, self._history.ends
        return structs.replace(
            self._scope.alert(self._history, dated(lasts[episode.first])),
            resolved=None if episode.ended_by is None else dated(lasts[episode.ended_by]),
            first=max(starts[since], self._scope.days[0], self._history.days[0].item()),
            last=lasts[episode.last],
        )
