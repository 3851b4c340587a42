"""Whom each limit covers, and on which days."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from fairwatch.config.schema import Limit
from fairwatch.counts.chance import from_parity, from_value, needed
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured
from fairwatch.counts.segments import SegmentHistory, Segments, segments_of
from fairwatch.domain.alert import Alert, Closure
from fairwatch.domain.figures import Figure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.domain.periods import DAY, DateRange, joined, overlap

_ROUNDING = 1e-12
"""0.4 - 0.3 is a hair over 0.1 in binary, and yet on the limit."""


class Comparison(NamedTuple):
    model: str
    attribute: str
    group: int


def covered(history: History, limit: Limit, by: str = "") -> list[Comparison]:
    """A limit on a per-group metric covers the reference too, and everyone together."""
    workspace, metric = history.workspace, METRICS[limit.metric]
    attributes = workspace.attributes_under(limit)
    if by:
        attributes = workspace.attributes_inside(by, attributes)
    if not metric.is_comparison and not limit.groups:
        attributes = [EVERYONE, *attributes]
    return [
        Comparison(model, attribute, group)
        for model in workspace.models_under(limit)
        if model in history.models
        for attribute in attributes
        for group, label in enumerate(history.groups[attribute])
        if (group or not metric.has_reference) and not workspace.excepts(limit, attribute, label)
    ]


def history_of(history: History, alert: Alert) -> History:
    """The counts of its segment, if it has one and that is still counted."""
    if alert.by not in history.workspace.segmentations:
        return history
    segments = segments_of(history, alert.by)
    if alert.segment not in segments.labels or not segments.models:
        return history
    return segments.one(segments.labels.index(alert.segment))


def comparison_of(history: History, alert: Alert) -> Comparison | None:
    """None unless it is a fairness alert whose model, group and segment these counts are of."""
    if (alert.by, alert.segment) != (history.by, history.segment):
        return None
    groups = history.groups.get(alert.attribute, ())
    if alert.kind != "fairness" or alert.model not in history.models or alert.group not in groups:
        return None
    return Comparison(alert.model, alert.attribute, groups.index(alert.group))


def outside(limit: "Limit | Alert | Scope", low: Floats, high: Floats) -> Bools:
    """Whether all of the range from `low` to `high` is past the limit. False for NaN."""
    least = -np.inf if limit.low is None else limit.low
    most = np.inf if limit.high is None else limit.high
    return (high < least - _ROUNDING) | (low > most + _ROUNDING)


def is_outside(limit: "Limit | Alert | Scope", found: Measured | Figure) -> Bools:
    """By its value or, where outcomes are missing by decision, by all that they allow."""
    ends = (np.where(found.is_bounded, end, found.value) for end in (found.low, found.high))
    return outside(limit, *ends)


def is_inside(limit: "Limit | Alert | Scope", found: Measured) -> Bools:
    """With its whole interval. False for NaN."""
    least = -np.inf if limit.low is None else limit.low
    most = np.inf if limit.high is None else limit.high
    return (found.low >= least - _ROUNDING) & (found.high <= most + _ROUNDING)


@dataclass(frozen=True)
class Scope:
    """One comparison under the same bounds, for days on end. Several limits may share in that."""

    about: Comparison
    metric: Metric
    low: float | None
    high: float | None
    days: DateRange
    limits: tuple[Limit, ...]
    only: str = ""
    """A segment that some limit leaves out has scopes of its own."""

    @property
    def ends_with(self) -> Closure:
        outlasted = any(limit.days[1] > self.days[1] for limit in self.limits)
        return "model_ended" if outlasted else "limit_ended"

    def alert(self, history: History, opened: date) -> Alert:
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


def scopes_of(history: History, by: str = "") -> list[Scope]:
    """Those of these counts or, with `by`, those inside each of their segments."""
    if isinstance(history, SegmentHistory):
        only = history.segment if history.segment in _excepted(history.whole, history.by) else ""
        return [scope for scope in scopes_of(history.whole, history.by) if scope.only == only]
    return history.derived(_scopes, by)


def judged_segments(history: History) -> Iterator[tuple[Segments, Scope, Bools]]:
    """Each scope inside segments, with the segments that its limits do not leave out."""
    workspace = history.workspace
    for by in dict.fromkeys(limit.by for limit in workspace.config.limits if limit.by):
        segments = segments_of(history, by)
        labels, usual = (
            np.array(segments.labels),
            ~np.isin(segments.labels, list(_excepted(history, by))),
        )
        for scope in scopes_of(history, by) if segments.labels else ():
            yield segments, scope, labels == scope.only if scope.only else usual


def _excepted(history: History, by: str) -> dict[str, list[Limit]]:
    """By segment: the limits that leave it out."""
    workspace, found = history.workspace, defaultdict(list)
    column = workspace.attributes[by].column if by in workspace.attributes else by
    for limit in workspace.config.limits:
        for word in limit.excepted if limit.by == by else ():
            if (label := workspace.label(column, word)) in segments_of(history, by).labels:
                found[label].append(limit)
    return dict(found)


def _scopes(history: History, by: str) -> list[Scope]:
    found = defaultdict(list)
    for only, without in {"": [], **_excepted(history, by)}.items():
        for limit in history.workspace.config.limits:
            applies = by in ("", limit.by) and limit not in without
            for about in covered(history, limit, by) if applies else ():
                for days in history.workspace.days_under(limit, about.model):
                    found[only, about, METRICS[limit.metric], limit.low, limit.high].append(
                        (days, limit)
                    )
    return [
        Scope(
            about,
            metric,
            low,
            high,
            whole,
            tuple(limit for days, limit in parts if overlap(days, whole)),
            only,
        )
        for (only, about, metric, low, high), parts in found.items()
        for whole in joined(days for days, _ in parts)
    ]


def last_judged_day(history: History, metric: Metric) -> date:
    """The latest day that is over and, if the metric needs them, has its outcomes due."""
    due = history.workspace.due_through(history.as_of) if metric.needs_outcomes else date.max
    return min(history.as_of - DAY, due)


def known_on(history: History, metric: Metric, day: date) -> date:
    """When a day of registrations can be judged."""
    outcomes = history.workspace.config.outcomes
    return outcomes.horizon.after(day) if outcomes and metric.needs_outcomes else day


def judged_by(history: History, metric: Metric, day: date) -> date:
    """The reverse of `known_on`."""
    return history.workspace.due_through(day) if metric.needs_outcomes else day


def last_days(history: History) -> Ints:
    """For each period, the position of the latest day with registrations up to its end."""
    ends = np.array(history.ends, history.days.dtype)
    return np.maximum(np.searchsorted(history.days, ends, side="right") - 1, 0)


def is_beyond_chance(
    scope: Scope, found: Measured, counts: Counts, chances: Any, *, is_segment: bool
) -> Bools:
    """Whether a value is further from parity than chance takes it. `counts` end in [group, cell].

    A rate has no parity. In a segment it must be that far past its limit.
    """
    metric = scope.metric
    if metric.is_comparison:
        sides = counts[..., scope.about.group, :], counts[..., 0, :]
        return from_parity(metric, found, *sides) >= needed(chances)
    if not is_segment:
        return np.ones(np.shape(found.value), bool)
    nearest = np.clip(found.value, scope.low, scope.high)
    return from_value(found, nearest) >= needed(chances)
