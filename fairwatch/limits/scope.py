"""Whom each limit covers, and how its chance of a false alarm is shared among them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from fairwatch.config.schema import Limit
from fairwatch.counts.direction import in_ratio_order
from fairwatch.counts.history import History
from fairwatch.counts.impact import benchmarks
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, count
from fairwatch.domain.alert import Alert, Closure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Floats, among_days
from fairwatch.domain.periods import DateRange, joined, length, overlap
from fairwatch.limits.in_force import InForce, in_force

FOR_SEGMENTS = 0.5
"""The part of the false alarms of a limit with `by` that goes to its segments."""


class Comparison(NamedTuple):
    model: str
    attribute: str
    group: int


@dataclass(frozen=True, eq=False)
class Scope:
    """One comparison under the same bounds, for days on end. Several limits may share in that."""

    about: Comparison
    metric: Metric
    low: float | None
    high: float | None
    days: DateRange
    limits: tuple[Limit, ...]
    by: str
    segments: Bools
    """Which of the column's segments it covers. Without a column there is one, the whole."""
    chances: Floats
    """Its share of the false alarms, by day. No day's share depends on a later day."""

    @property
    def ends_with(self) -> Closure:
        outlasted = any(limit.days[1] > self.days[1] for limit in self.limits)
        return "model_ended" if outlasted else "limit_ended"

    def judged_days(self, history: History) -> DateRange:
        return self.days[0], min(self.days[1], history.last_judged(self.metric))

    def measure(self, history: History, counts: Counts, on: Any) -> Measured:
        """The group's value, from counts that end in [group, cell], of one day or several."""
        _model, attribute, group = self.about
        if self.metric.form == "impact":
            found = history.measure_counts(self.metric, attribute, counts, on, self.limits)
            return found.at((..., group))
        pair = counts[..., [0, group], :]
        return history.measure_counts(self.metric, attribute, pair, on).at((..., 1))

    def pairs(
        self, history: History, on: Any, people: Counts | None = None
    ) -> dict[tuple[int, int], Any]:
        """The pairs of groups that its claims are about, each with the days `on` which it counts.

        An impact ratio has one for each group that may be the best treated, given these `people`.
        """
        _model, attribute, group = self.about
        if self.metric.form != "impact":
            return {(group, 0): True}
        eligible = history.may_be_benchmark(attribute, on, self.limits)
        eligible = eligible if people is None else benchmarks(people, eligible)
        return {
            in_ratio_order(history.workspace.selection, group, other): eligible[..., other]
            for other in range(eligible.shape[-1])
            if other != group and eligible[..., other].any()
        }

    def watch_chances(self, history: History) -> Floats:
        """By period. Short periods divide a month's share among them."""
        ends = np.array(history.ends, history.days.dtype)
        last_days = np.maximum(np.searchsorted(history.days, ends, side="right") - 1, 0)
        return self.chances[last_days] * min(length(history.period).days / 30, 1)

    def alert(self, history: History, opened: date) -> Alert:
        """About the whole or the segment that these counts are of."""
        model, attribute, group = self.about
        return Alert(
            kind="fairness",
            metric=self.metric.name,
            model=model,
            attribute=attribute,
            group=history.groups[attribute][group],
            group_name=history.group_name(attribute, group),
            by=history.by,
            segment=history.segment,
            segment_name=history.segment_name,
            low=self.low,
            high=self.high,
            opened=opened,
            first=opened,
            last=opened,
        )


def covered(history: History, limit: Limit, model: str, by: str = "") -> list[Comparison]:
    """A limit on a per-group metric covers the reference too, and everyone together."""
    workspace, metric = history.workspace, METRICS[limit.metric]
    attributes = workspace.attributes_under(limit)
    if by:
        attributes = workspace.attributes_inside(by, attributes)
    if not metric.is_comparison and not limit.groups:
        attributes = [EVERYONE, *attributes]
    return [
        Comparison(model, attribute, group)
        for attribute in (attributes if model in history.models else ())
        for group, label in enumerate(history.groups[attribute])
        if (group or not metric.has_reference) and not workspace.excepts(limit, attribute, label)
    ]


def scopes_of(history: History, limits: Sequence[InForce] | None = None) -> list[Scope]:
    """Of these limits, or of all: the whole's, then the segments'. A segment has only its own."""
    limits = in_force(history.workspace) if limits is None else tuple(limits)
    scopes = history.whole.derived(_scopes, limits)
    if not history.by:
        return scopes
    at = history.grid(history.by).labels.index(history.segment)
    return [scope for scope in scopes if scope.by == history.by and scope.segments[at]]


def _scopes(history: History, limits: Sequence[InForce]) -> list[Scope]:
    scopes = []
    for by in dict.fromkeys(["", *(each.limit.by or "" for each in limits)]):
        own = [each for each in limits if by in ("", each.limit.by)]
        scopes += _with_chances(history, list(_inside(history, by, own)))
    return scopes


def _inside(history: History, by: str, limits: Sequence[InForce]) -> Iterator[Scope]:
    """Segments that the same limits apply to share their scopes."""
    workspace, labels = history.workspace, history.grid(by).labels
    column = workspace.attributes[by].column if by in workspace.attributes else by
    left_out = [{workspace.label(column, word) for word in each.limit.excepted} for each in limits]
    applying = [tuple(label not in words for words in left_out) for label in labels]
    for applies in dict.fromkeys(applying):
        parts = defaultdict(list)
        for limit, model, days in (
            each for each, does in zip(limits, applies, strict=True) if does
        ):
            for about in covered(history, limit, model, by):
                parts[about, METRICS[limit.metric], limit.low, limit.high].append((days, limit))
        segments = np.array([own == applies for own in applying])
        for bounds, dated in parts.items():
            for days in joined(days for days, _limit in dated):
                own = tuple(limit for part, limit in dated if overlap(part, days))
                yield Scope(*bounds, days, own, by, segments, np.zeros(len(history.days)))


def _with_chances(history: History, scopes: Sequence[Scope]) -> list[Scope]:
    """A limit's are shared among the comparisons, and the segments, that have been seen by then."""
    days, chances = history.days, {scope: scope.chances for scope in scopes}
    first_seen = {scope: _first_seen(history, scope) for scope in scopes}
    for limit in dict.fromkeys(limit for scope in scopes for limit in scope.limits):
        own = [scope for scope in scopes if limit in scope.limits]
        seen = sorted({scope.about: first_seen[scope] for scope in reversed(own)}.values())
        sharing = np.maximum(np.searchsorted(seen, np.arange(len(days)), side="right"), 1)
        share = among_days(days, [limit.days]) * limit.false_alarms / sharing
        if by := own[0].by:
            share *= FOR_SEGMENTS / np.maximum(history.grid(by).seen, 1)
        elif limit.by:
            share *= 1 - FOR_SEGMENTS
        chances |= {scope: np.maximum(chances[scope], share) for scope in own}
    return [replace(scope, chances=chances[scope]) for scope in scopes]


def _first_seen(history: History, scope: Scope) -> int:
    """The position of the day by which both sides have had somebody."""
    model, attribute, group = scope.about
    span = history.day_span(*scope.judged_days(history))
    daily = history.daily(model, attribute)[span]
    ours = count(daily[:, group], scope.metric.among)
    if scope.metric.has_reference:
        others = count(daily[:, 0], scope.metric.among)
    else:
        everyone = count(history.daily(model, EVERYONE)[span, 0], scope.metric.among)
        others = everyone - ours * scope.metric.is_comparison
    if not (ours.any() and others.any()):
        return len(history.days)
    return span.start + int(max((ours > 0).argmax(), (others > 0).argmax()))


def history_of(history: History, alert: Alert) -> History:
    """The counts of its segment, if it has one and that is still counted."""
    if alert.by not in history.workspace.segmentations:
        return history
    grid = history.grid(alert.by)
    is_counted = alert.segment in grid.labels and grid.models
    return history.inside(alert.by, alert.segment) if is_counted else history


def comparison_of(history: History, alert: Alert) -> Comparison | None:
    """None unless it is a fairness alert whose model, group and segment these counts are of."""
    if (alert.by, alert.segment) != (history.by, history.segment):
        return None
    if alert.kind != "fairness" or alert.model not in history.models:
        return None
    groups = history.groups[alert.attribute] if alert.attribute in history.attributes else ()
    is_counted = alert.group in groups
    return (
        Comparison(alert.model, alert.attribute, groups.index(alert.group)) if is_counted else None
    )


def known_on(history: History, metric: Metric, day: date) -> date:
    """When a day of registrations can be judged."""
    outcomes = history.workspace.config.outcomes
    return outcomes.horizon.after(day) if outcomes and metric.needs_outcomes else day


def judged_by(history: History, metric: Metric, day: date) -> date:
    """The reverse of `known_on`."""
    return history.workspace.due_through(day) if metric.needs_outcomes else day
