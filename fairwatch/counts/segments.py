"""The counts inside each value of one column, such as the office."""

from collections.abc import Mapping
from datetime import date
from functools import cache, cached_property
from typing import Any

import numpy as np

from fairwatch.counts.history import History, in_order, pooled_over
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured
from fairwatch.counts.packing import require_room, unpacked
from fairwatch.counts.respelling import labels_today
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Bools, Days, Ints
from fairwatch.domain.periods import ALWAYS, DateRange


def segments_of(history: History, by: str) -> "Segments":
    return history.derived(Segments, by)


class Segments:
    """Arrays run over `labels`, and then over the whole's groups."""

    def __init__(self, whole: History, by: str) -> None:
        self.whole, self.by = whole, by
        models, self.attributes = whole.workspace.segmentations[by]
        self.models = [model for model in models if model in whole.models]
        self._rows = whole.stored("segments", by=by).to_pylist()
        stored = list({label for row in self._rows for label in row["segments"]})
        today = dict(zip(stored, labels_today(whole.workspace, by, stored), strict=True))
        self.labels = in_order(set(today.values()))
        place = {label: at for at, label in enumerate(self.labels)}
        self._places = {label: place[now] for label, now in today.items()}
        self.daily = cache(self._daily)
        self.counts_on = cache(self._counts_on)
        self.measure_days = cache(self._measure_days)
        self.one = cache(self._one)

    @cached_property
    def names(self) -> list[str]:
        """As users spell them."""
        names, is_table = self.whole.names, self.by in self.whole.workspace.attributes
        return [(names.group if is_table else names.value)(self.by, label) for label in self.labels]

    def people(self, attribute: str = EVERYONE, days: DateRange = ALWAYS) -> Counts:
        """[segment, group], by whichever model covers most of them."""
        found = [self.counts_on(model, attribute, days).sum(axis=-1) for model in self.models]
        return np.max(found or [np.zeros((len(self.labels), 1), int)], axis=0)

    @cached_property
    def may_be_named(self) -> Bools:
        return self.whole.disclosure.allows(self.people()[:, 0])

    @cached_property
    def seen(self) -> Ints:
        """For each of the whole's days: how many segments have had anyone by then."""
        some = next(iter(self.attributes), EVERYONE)
        is_seen = np.zeros((len(self.whole.days), len(self.labels)), bool)
        for model in self.models:
            counts = self.daily(model, some)
            is_seen |= counts.reshape(*counts.shape[:2], -1).any(axis=-1) if counts.size else False
        return np.logical_or.accumulate(is_seen).sum(axis=1)

    def _daily(self, model: str, attribute: str) -> Counts:
        """[day, segment, group, cell], in the narrowest type that holds them."""
        if attribute == EVERYONE and self.attributes:
            return self.daily(model, self.attributes[0]).sum(axis=2, keepdims=True, dtype=np.int32)
        days, groups = self.whole.days, self.whole.groups[attribute]
        rows = [row for row in self._rows if (row["model"], row["attribute"]) == (model, attribute)]
        require_room(self.by, len(days), len(self.labels), len(groups))
        stored = list({label for row in rows for label in row["groups"]})
        today = (
            stored
            if attribute == EVERYONE
            else labels_today(self.whole.workspace, attribute, stored)
        )
        places = {
            old: groups.index(now) for old, now in zip(stored, today, strict=True) if now in groups
        }
        is_merged = len(set(places.values())) < len(places) or len(self.labels) < len(self._places)
        width = 4 if is_merged else max((row["width"] for row in rows), default=1)
        dense = np.zeros((len(days), len(self.labels), len(groups), len(cells.NAMES)), f"u{width}")
        for row in rows:
            _add(dense, days, row, self._places, places, is_merged=is_merged)
        return dense

    def _counts_on(self, model: str, attribute: str, days: DateRange) -> Counts:
        """[segment, group, cell]"""
        if attribute == EVERYONE and self.attributes:
            return self.counts_on(model, self.attributes[0], days).sum(axis=1, keepdims=True)
        chosen = self.daily(model, attribute)[self.whole.day_span(*days)]
        return chosen.sum(axis=0, dtype=np.uint32).astype(np.int64)

    def _measure_days(
        self, model: str, attribute: str, metric: Metric, days: DateRange
    ) -> Measured:
        return self.whole.measure_counts(metric, attribute, self.counts_on(model, attribute, days))

    def _one(self, segment: int) -> "SegmentHistory":
        return SegmentHistory(self, segment)


def _add(
    dense: Counts,
    days: Days,
    row: dict[str, Any],
    segments: Mapping[str, int],
    groups: Mapping[str, int],
    *,
    is_merged: bool,
) -> None:
    first = np.datetime64(row["day"])
    span = slice(*np.searchsorted(days, [first, first + row["days"]]))
    if span.start == span.stop:
        return
    known = [at for at, label in enumerate(row["groups"]) if label in groups]
    counts = unpacked(row).take((days[span] - first).astype(int), axis=0).take(known, axis=2)
    places: Any = np.ix_(
        np.array([segments[label] for label in row["segments"]], int),
        np.array([groups[row["groups"][at]] for at in known], int),
    )
    if is_merged:  # Two stored labels have since been mapped to one.
        np.add.at(dense[span].transpose(1, 2, 0, 3), places, counts.transpose(1, 2, 0, 3))
    else:
        dense[span][:, *places] = counts


class SegmentHistory(History):
    """One segment's counts, over the whole's days, periods and groups. It has no splits."""

    def __init__(self, segments: Segments, segment: int) -> None:
        self.whole = whole = segments.whole
        self._segments, self._at = segments, segment
        self.by, self.segment = segments.by, segments.labels[segment]
        self.segment_name = segments.names[segment]
        self.workspace, self.as_of, self.names = whole.workspace, whole.as_of, whole.names
        self.period, self.starts, self.ends = whole.period, whole.starts, whole.ends
        self.complete, self.due, self.days = whole.complete, whole.due, whole.days
        self.references, self.part_of = whole.references, whole.part_of
        self.models, self.attributes = segments.models, [EVERYONE, *segments.attributes]
        self.rules = {model: whole.rules[model] for model in self.models}
        self.groups = {name: whole.groups[name] for name in self.attributes}
        self.disclosure, self.cuts_a_period = whole.workspace.disclosure, False
        self.daily, self._measured, self._derived = cache(self._daily), cache(self._measure), {}
        self._by_period = cache(self._summed)

    def counts(self, model: str, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        assert model != OBSERVED
        return pooled_over(self._by_period(model, attribute), span)

    def people(self, attribute: str = EVERYONE, span: slice | None = None) -> Counts:
        by_model = [self.counts(model, attribute).sum(axis=-1) for model in self.models]
        return pooled_over(np.max(by_model, axis=0), span)

    def _daily(self, model: str, attribute: str) -> Counts:
        if attribute == EVERYONE and self.attributes[1:]:
            return self.daily(model, self.attributes[1]).sum(axis=1, keepdims=True)
        return self._segments.daily(model, attribute)[:, self._at].astype(np.int64)

    def _summed(self, model: str, attribute: str) -> Counts:
        daily = self.daily(model, attribute)
        totals = np.concat([np.zeros((1, *daily.shape[1:]), int), daily.cumsum(axis=0)])
        edges = np.searchsorted(self.days, np.array([*self.starts, date.max], self.days.dtype))
        return np.diff(totals[edges], axis=0)
