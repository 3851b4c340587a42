"""What a kind of data or drift alert provides, and what the kinds share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.alerts.episodes import closed_after, episodes
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.domain.alert import Alert, Closure, Kind
from fairwatch.domain.facts import Fact, NamedFacts
from fairwatch.domain.figures import Fraction
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.load import Load
from fairwatch.domain.people import Bools
from fairwatch.domain.periods import ALWAYS, DateRange


class Situation(NamedTuple):
    """All that a night knows when it looks for alerts."""

    history: History
    feeds: Sequence[Freshness]
    loads: Sequence[Load]
    refused: Mapping[str, Mapping[str, str]]
    """The reason, by feed and file."""
    untrained: Mapping[str, str]
    """The reason, by model."""
    is_restated: bool
    """A change of the configuration has reached into the past since alerts were last looked for."""


class Lines(NamedTuple):
    """A chart over the history's periods."""

    title: str
    subtitle: str
    parts: Mapping[str, Counts]
    """People, by the line's name."""
    wholes: Counts | None = None
    """What they are a share of: one array for all lines, or one for each."""


@dataclass(frozen=True, kw_only=True)
class AlertKind:
    """Its sentences are templates, marked with `N_`, whose placeholders name the alert's facts."""

    name: str
    """The `metric` of its alerts."""
    find: Callable[[Situation], Iterable[Alert]]
    headlines: Sequence[str]
    """The first one that the facts can fill is used."""
    details: Sequence[str] = ()
    """Each one that the facts can fill is used."""
    meaning: str
    chart: Callable[[History, Alert], Lines | None] | None = None
    is_condition: bool = False
    """It describes the present. Other kinds are found afresh in the whole history each night."""
    is_mended: Callable[[Situation, Alert], bool] = lambda situation, alert: True
    """For a condition that is no longer found: whether the data came back."""


def condition(name: str, attribute: str, opened: date, **facts: Fact) -> Alert:
    """A data alert about the present. It resolves on the first night that does not find it."""
    return Alert(
        kind="data",
        metric=name,
        attribute=attribute,
        opened=opened,
        breached=opened,
        first=opened,
        last=opened,
        facts=NamedFacts(facts),
    )


def in_periods(
    history: History,
    name: str,
    *,
    bad: Bools,
    good: Bools,
    kind: Kind = "data",
    model: str = "",
    attribute: str = "",
    group: str = "",
    needs_outcomes: bool = False,
    days: DateRange = ALWAYS,
    ends_with: Closure = "model_ended",
) -> Iterator[tuple[Alert, slice]]:
    """An alert for each run of bad periods, with those periods. It still needs `with_facts`.

    Only the periods that overlap `days` count, and an alert that outlasts them is closed.
    """
    people = history.people()[:, 0]
    overlapping = np.zeros(len(bad), bool)
    overlapping[history.span(*days)] = True
    outcomes = history.workspace.config.outcomes

    def dated(period: int) -> date:
        end = history.ends[period]
        return min(
            outcomes.horizon.after(end) if outcomes and needs_outcomes else end, history.as_of
        )

    for first, last, ended_by in episodes(
        bad=bad & overlapping, good=good & overlapping, people=people
    ):
        alert = Alert(
            kind=kind,
            metric=name,
            model=model,
            attribute=attribute,
            group=group,
            group_name=history.names.group(attribute, group),
            opened=dated(first),
            breached=dated(first) if kind == "data" else None,
            resolved=None if ended_by is None else dated(ended_by),
            first=max(history.starts[first], days[0]),
            last=min(history.ends[last], history.as_of),
        )
        yield closed_after(alert, days[1], ends_with, history.as_of), slice(first, last + 1)


def with_facts(alert: Alert, **facts: Fact) -> Alert:
    return structs.replace(alert, facts=NamedFacts(facts))


def pooled(part: Counts, whole: Counts, span: slice) -> Fraction:
    return Fraction(int(part[span].sum()), int(whole[span].sum()))
