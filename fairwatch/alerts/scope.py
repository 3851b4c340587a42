"""Whom each limit covers, and on which days."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.measure import Measured
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert, Closure
from fairwatch.domain.facts import Figure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import DAY, DateRange, joined, overlap

_ROUNDING = 1e-12
"""0.4 - 0.3 is a hair over 0.1 in binary, and yet on the limit."""


class Comparison(NamedTuple):
    model: str
    attribute: str
    group: int


def covered(history: History, limit: Limit) -> list[Comparison]:
    """A limit on a per-group metric covers the reference too, and everyone together."""
    workspace, metric = history.workspace, METRICS[limit.metric]
    attributes = workspace.attributes_under(limit)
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


def comparison_of(history: History, alert: Alert) -> Comparison | None:
    """None unless it is a fairness alert whose model and group are still in the counts."""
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


def is_inside(limit: "Limit | Scope", found: Measured) -> Bools:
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
            low=self.low,
            high=self.high,
            opened=opened,
            first=opened,
            last=opened,
        )


def scopes_of(history: History) -> list[Scope]:
    return history.derived(_scopes)


def _scopes(history: History) -> list[Scope]:
    found = defaultdict(list)
    for limit in history.workspace.config.limits:
        for about in covered(history, limit):
            for days in history.workspace.days_under(limit, about.model):
                found[about, METRICS[limit.metric], limit.low, limit.high].append((days, limit))
    return [
        Scope(*key, whole, tuple(limit for days, limit in parts if overlap(days, whole)))
        for key, parts in found.items()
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
