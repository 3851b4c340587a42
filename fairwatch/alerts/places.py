"""Whether an alert's gap is general, or sits in a few places."""

from collections.abc import Sequence

import numpy as np

from fairwatch.alerts.scope import Comparison, is_inside, is_outside, outside
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, count
from fairwatch.counts.places import Estimates, are_uneven, funnel, gaps, rates
from fairwatch.counts.segments import SegmentHistory, segments_of
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Places
from fairwatch.domain.figures import Figure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools

Column = tuple[str, Sequence[str], Counts]
"""Its name, the names of its values, and their counts as [value, group, cell]."""


def counted_columns(history: History, alert: Alert) -> list[Column]:
    """The columns of segments in which the alert's comparison is counted, over its days."""
    whole, found = history.whole if isinstance(history, SegmentHistory) else history, list[Column]()
    for by in [alert.by] if alert.by else whole.workspace.segmentations:
        segments = segments_of(whole, by)
        if alert.model in segments.models and alert.attribute in (EVERYONE, *segments.attributes):
            days = alert.first, alert.last
            found.append(
                (by, segments.names, segments.counts_on(alert.model, alert.attribute, days))
            )
    return found


def places_of(
    history: History, alert: Alert, about: Comparison, columns: Sequence[Column]
) -> Places | None:
    """In the column whose outliers leave least of the gap, or else in the first."""
    if alert.estimated or not METRICS[alert.metric].is_daily:
        return None
    found = [_places(history, alert, about, column, len(columns)) for column in columns]
    local = [places for places in found if places and places.rest]
    parity = METRICS[alert.metric].parity or 0
    local.sort(key=lambda places: abs(places.rest.value - parity) if places.rest else 0)
    return next(filter(None, [*local, *found]), None)


def figure_of(found: Measured) -> Figure:
    value, low, high = map(float, (found.value, found.low, found.high))
    return Figure(value, low, high, int(found.smallest), bool(found.is_bounded))


def _places(
    history: History, alert: Alert, about: Comparison, column: Column, tests: int
) -> Places | None:
    (name, labels, counts), metric, group = column, METRICS[alert.metric], about.group
    each = history.measure_counts(metric, about.attribute, counts).at((..., group))
    judged = history.disclosure.allows(each.smallest)

    def rest_of(out: Bools) -> Measured:
        return history.measure_counts(metric, about.attribute, counts[~out].sum(axis=0)).at(group)

    if alert.by:
        out, is_uneven = np.array(labels) == alert.segment_name, False
    elif judged.sum() < 2:
        return None
    else:
        found = _estimates(history, alert, about, counts)
        found = Estimates(np.where(judged, found.values, np.nan), found.variances)
        plot, is_uneven = funnel(found, columns=tests), are_uneven(found)
        whole = np.nansum(found.values / found.variances) / np.nansum(judged / found.variances)
        side = np.sign(whole if metric.is_comparison else whole - plot.centre)
        out = (
            plot.is_outlier
            & is_outside(alert, each)
            & (np.sign(found.values - plot.centre) == side)
        )
        # Too many bad ones to be outliers may still hold all of the gap.
        clearly = judged & outside(alert, each.low, each.high)
        if is_uneven and is_outside(alert, rest_of(out)) and is_inside(alert, rest_of(clearly)):
            out = clearly
    if not out.any():
        return Places(name, int(judged.sum()), is_uneven=is_uneven)
    if not history.disclosure.shows(rest := rest_of(out)):
        return None
    return Places(name, int(judged.sum()), tuple(np.array(labels)[out].tolist()), figure_of(rest))


def _estimates(history: History, alert: Alert, about: Comparison, counts: Counts) -> Estimates:
    metric, ours = METRICS[alert.metric], counts[:, about.group]
    if not metric.is_comparison:
        return rates(count(ours, metric.rates[0].hits), count(ours, metric.rates[0].among))
    other = history.counterpart(*about[:2], metric, about.group, (alert.first, alert.last))
    return gaps(metric, ours, counts[:, other])
