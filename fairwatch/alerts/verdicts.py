"""One verdict for each comparison under a limit. Pages, messages and the terminal all read these.

"Within" has to be earned: by an interval that lies wholly inside the limit, on sound data.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
from msgspec import structs

from fairwatch.alerts.kind import differs
from fairwatch.alerts.scope import (
    Scope,
    is_beyond_chance,
    is_inside,
    judged_segments,
    last_judged_day,
    outside,
    scopes_of,
)
from fairwatch.alerts.shares import shares_of
from fairwatch.config.schema import Limit
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import Measured, count
from fairwatch.counts.segments import SegmentHistory, Segments
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.figures import Figure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import ALWAYS, DAY, DateRange, holds
from fairwatch.domain.verdict import STANDINGS, Grounds, Standing, Verdict

WINDOWS = (28, 91, 182, 365, None)
"""The latest days that are tried in turn, until an interval decides. None is all of them."""
LONGEST_ABSENCE = 365
"""A group that nobody has been in for so many days is no longer compared."""
UNEVENLY_SCORED = 0.1
"""Where the shares of unscored people are this far apart, the scored are not like for like."""
_OUTCOME_FAULTS = ("outcomes_missing", "outcome_rate", "outcome_coverage")


def verdicts_of(history: History, alerts: Sequence[Alert]) -> list[Verdict]:
    """The most pressing first, and among like ones those of everybody before a segment's."""
    by_subject = defaultdict(list)
    for alert in most_pressing_first(alerts):
        if not alert.is_void:
            by_subject[structs.replace(alert, estimated=False).subject].append(alert)
    faults = [alert for alert in alerts if alert.kind == "data" and not alert.resolved]
    found, judged, general = [], set(), dict[object, Verdict]()
    for scope in scopes_of(history):
        own = by_subject[scope.alert(history, date.min).subject]
        if holds([scope.days], history.as_of):
            verdicts = list(_Judge(history, scope, own, faults).verdicts())
            found += verdicts
            general |= {_about(verdict): verdict for verdict in verdicts}
            judged |= {(limit, *scope.about[:2]) for limit in scope.limits if verdicts}
    found += _without_comparisons(history, judged)
    for segments, scope, is_covered in judged_segments(history):
        if holds([scope.days], history.as_of):
            inside = _in_segments(segments, scope, is_covered, by_subject, faults)
            found += (_under(general.get(_about(verdict)), verdict) for verdict in inside)
    return sorted(found, key=lambda verdict: STANDINGS.index(verdict.standing))


def _about(verdict: Verdict) -> tuple[object, ...]:
    return (
        verdict.model,
        verdict.metric,
        verdict.attribute,
        verdict.group,
        verdict.limit_low,
        verdict.limit_high,
    )


def _in_segments(
    segments: Segments,
    scope: Scope,
    is_covered: Bools,
    by_subject: Mapping[tuple[object, ...], list[Alert]],
    faults: Sequence[Alert],
) -> Iterator[Verdict]:
    """All at once, but for those whose own alerts bear on the days that count."""
    subject, plain = scope.alert(segments.whole, date.min).subject, is_covered.copy()
    for at in np.flatnonzero(is_covered).tolist():
        if own := by_subject.get((*subject, segments.by, segments.labels[at])):
            plain[at] = False
            yield from _Judge(segments.one(at), scope, own, faults).verdicts()
    ended = [alert for alert in by_subject.get(subject, ()) if alert.resolved]
    yield from _Judge(segments.whole, scope, ended, faults, segments).verdicts(plain)


def _under(general: Verdict | None, verdict: Verdict) -> Verdict:
    """A segment that is outside with the whole is covered by the whole's alert."""
    if general and general.alert and verdict.grounds == "interval":
        return verdict._replace(grounds="general", alert=general.alert)
    return verdict


def _without_comparisons(
    history: History, judged: set[tuple[Limit, str, str]]
) -> Iterator[Verdict]:
    """A limit that has nothing to look at is not kept for that."""
    workspace = history.workspace
    for limit in dict.fromkeys(workspace.config.limits):
        for model in workspace.models_under(limit):
            if not holds(workspace.days_under(limit, model), history.as_of):
                continue
            grounds: Grounds = "no_group" if history.starts else "nothing_to_judge"
            grounds = grounds if model in history.models else "untrained"
            for attribute in workspace.attributes_under(limit) or [EVERYONE]:
                if (limit, model, attribute) not in judged:
                    yield Verdict(
                        model, limit.metric, "unknown", grounds, limit.low, limit.high, attribute
                    )


class _Judge:
    """Of one scope. Its arrays run over the `segments`, or hold one value for the `history`."""

    def __init__(
        self,
        history: History,
        scope: Scope,
        alerts: Sequence[Alert],
        faults: Sequence[Alert],
        segments: Segments | None = None,
    ) -> None:
        self._history, self._scope, self._alerts, self._faults = history, scope, alerts, faults
        self._segments, self._size = segments, len(segments.labels) if segments else 1

    def verdicts(self, chosen: Bools | None = None) -> Iterator[Verdict]:
        """None where the group has been absent for long, unless an alert is open."""
        if alert := next((alert for alert in self._alerts if not alert.resolved), None):
            yield self._of_alert(alert)
            return
        waiting = self._is_present() if chosen is None else self._is_present() & chosen
        for applies, standing, grounds, days in self._rulings():
            if not waiting.any():
                return
            if (now := waiting & applies).any():
                yield from self._with(now, standing, grounds, days)
                waiting = waiting & ~now

    def _rulings(self) -> Iterator[tuple[Any, Standing, Grounds, DateRange | None]]:
        """Where each applies. The first that does is the verdict."""
        scope, windows = self._scope, self._windows()
        if not windows:
            yield True, "unknown", "nothing_to_judge", None
            return
        doubts, crossings = list(self._doubts(windows[0][0])), list[tuple[Bools, DateRange]]()
        for days, may_clear in windows:
            found = self._measure(days)
            shown = self._history.disclosure.allows(found.smallest)
            if (is_past := shown & outside(scope, found.low, found.high)).any():
                yield is_past & self._is_beyond_chance(found, days), "watch", "interval", days
            if may_clear and (inside := shown & is_inside(scope, found)).any():
                yield from ((inside & where, "unknown", doubt, days) for where, doubt in doubts)
                # Earlier people do not clear the latest ones.
                yield from (
                    (inside & where, "unknown", "lately_outside", d) for where, d in crossings
                )
                ever = self._measure(scope.days)
                yield inside & outside(scope, ever.low, ever.high), "within", "was_outside", days
                yield inside, "within", "", days
            crossings.append((shown & outside(scope, found.value, found.value), days))
        days = [days for days, may_clear in windows if may_clear][-1]
        found = self._measure(days)
        yield from ((where, "unknown", doubt, days) for where, doubt in doubts)
        yield found.is_bounded, "unknown", "missing_outcomes", days
        yield ~self._history.disclosure.allows(found.smallest), "unknown", "too_few", days
        yield np.isnan(found.value), "unknown", "no_value", days
        yield True, "unknown", "imprecise", days

    def _of_alert(self, alert: Alert) -> Verdict:
        now = alert.facts.now if isinstance(alert.facts, GapFacts) else None
        grounds: Grounds = "" if alert.breached else "estimate" if alert.estimated else "period"
        days = now.days if now else (alert.first, alert.last)
        (verdict,) = self._with(
            np.ones(1, bool), alert.level, grounds, None if alert.estimated else days
        )
        if alert.estimated and isinstance(alert.facts, GapFacts) and (figure := alert.facts.figure):
            verdict = verdict._replace(**structs.asdict(figure), days=days)
        return verdict._replace(alert=alert.id)

    def _windows(self) -> list[tuple[DateRange, bool]]:
        """Spans up to the last judged day, each with whether it is recent enough to clear."""
        history, scope = self._history, self._scope
        changes = (rule.first for rule in history.rules[scope.about.model])
        breaches = (alert.last + DAY for alert in self._alerts if alert.breached)
        first = max([scope.days[0], *breaches, *(day for day in changes if day < history.as_of)])
        last = last_judged_day(history, scope.metric)
        if not scope.metric.is_daily:
            whole = history.periods_within((first, last))
            ended = [i for i in range(whole.start, whole.stop) if history.judged(scope.metric)[i]]
            first, last = (
                (history.starts[ended[0]], history.ends[ended[-1]]) if ended else (last, date.min)
            )
        days = history.days[history.day_span(first, last)]
        if not len(days):
            return []
        first, last = days[0].item(), days[-1].item()
        begins = [max(first, last - DAY * (size - 1)) if size else first for size in WINDOWS]
        return [((begin, last), begin >= begins[-2]) for begin in dict.fromkeys(begins)]

    def _measure(self, days: DateRange) -> Measured:
        model, attribute, group = self._scope.about
        found = (self._segments or self._history).measure_days(
            model, attribute, self._scope.metric, days
        )
        return found.at((..., group) if self._segments else [group])

    def _counts(self, days: DateRange) -> Counts:
        """[segment, group, cell]"""
        counts = (self._segments or self._history).counts_on(*self._scope.about[:2], days)
        return counts if self._segments else counts[None]

    def _people(self, days: DateRange) -> Counts:
        attribute, group = self._scope.about[1:]
        if self._segments:
            return self._segments.people(attribute, days)[:, group]
        return self._history.people(attribute, self._history.span(*days))[[group]]

    def _is_present(self) -> Bools:
        if not len(days := self._history.days):
            return np.zeros(self._size, bool)
        return self._people((days[-1].item() - DAY * LONGEST_ABSENCE, date.max)) > 0

    def _is_beyond_chance(self, found: Measured, days: DateRange) -> Bools:
        history = self._history
        by = self._segments.by if self._segments else history.by
        whole = history.whole if isinstance(history, SegmentHistory) else history
        chance = shares_of(whole, by)[self._scope][history.day_span(*days).stop - 1]
        return is_beyond_chance(self._scope, found, self._counts(days), chance, is_segment=bool(by))

    def _doubts(self, latest: DateRange) -> Iterator[tuple[Any, Grounds]]:
        yield any(map(self._is_affected, self._faults)), "faulty_data"
        metric, counts = self._scope.metric, self._counts(latest)
        yield ~counts.any(axis=(1, 2)), "silent"
        ours = counts[:, self._scope.about.group]
        others = counts[:, 0] if metric.has_reference else counts.sum(axis=1) - ours
        sides = [(count(side, cells.NOT_SCORED), side.sum(axis=-1)) for side in (ours, others)]
        if (is_far := np.abs(share(*sides[0]) - share(*sides[1])) >= UNEVENLY_SCORED).any():
            yield is_far & differs(*sides[0], *sides[1]), "unscored"
        chosen, scored = (
            count(counts, which).sum(axis=1) for which in (cells.CHOSEN, cells.SCORED)
        )
        is_alike = self._history.disclosure.allows(scored) & ((chosen == 0) | (chosen == scored))
        yield is_alike & metric.is_comparison, "undiscerning"

    def _is_affected(self, fault: Alert) -> bool:
        (model, attribute, group), groups = self._scope.about, self._history.groups
        is_of_outcomes = fault.metric in _OUTCOME_FAULTS or fault.attribute in (
            "outcomes",
            "spells",
        )
        if is_of_outcomes and not self._scope.metric.needs_outcomes:
            return False
        if fault.group and fault.attribute != EVERYONE:
            return fault.attribute == attribute and fault.group in (
                groups[attribute][group],
                groups[attribute][0],
            )
        if fault.metric == "failed_run":
            return fault.attribute in ("run", model)
        return fault.model in ("", model)

    def _with(
        self, chosen: Bools, standing: Standing, grounds: Grounds, days: DateRange | None
    ) -> Iterator[Verdict]:
        history, scope, (model, attribute, group) = self._history, self._scope, self._scope.about
        places, name = np.flatnonzero(chosen), history.group_name(attribute, group)
        common = Verdict(
            model, scope.metric.name, standing, grounds, scope.low, scope.high, attribute, name
        )
        each: dict[str, list[Any]] = {
            "may_be_named": history.disclosure.allows(self._people(ALWAYS))[places].tolist()
        }
        if days:
            found = self._measure(days).at(places)
            each |= {key: getattr(found, key).tolist() for key in Figure.__struct_fields__}
        if self._segments:
            each["segment"] = [self._segments.names[at] for at in places]
        by = self._segments.by if self._segments else history.by
        common = common._replace(days=days, by=by, segment=history.segment_name)
        for values in zip(*each.values(), strict=True):
            yield common._replace(**dict(zip(each, values, strict=True)))
