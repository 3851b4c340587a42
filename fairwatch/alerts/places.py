"""Whether an alert's gap is general, or sits in a few places."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Places
from fairwatch.domain.metrics import METRICS
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.places import Estimates, estimates, funnel
from fairwatch.limits.scope import Comparison

Column = tuple[str, Sequence[str], Counts]
"""Its name, the names of its values, and their counts as [value, group, cell]."""


def counted_columns(history: History, alert: Alert) -> list[Column]:
    """The columns of segments in which the alert's comparison is counted, over its days."""
    grids = map(history.grid, [alert.by] if alert.by else history.workspace.segmentations)
    days = alert.first, alert.last
    return [
        (grid.by, grid.names, grid.counts_on(alert.model, alert.attribute, days))
        for grid in grids
        if alert.model in grid.models and alert.attribute in grid.attributes
    ]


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


def _places(
    history: History, alert: Alert, about: Comparison, column: Column, tests: int
) -> Places | None:
    (name, labels, counts), metric, group = column, METRICS[alert.metric], about.group
    measure = partial(history.measure_counts, metric, about.attribute, on=alert.last)
    each = measure(counts).at((..., group))
    judged = history.disclosure.allows(each.smallest)
    if alert.by:
        out, is_uneven = np.array(labels) == alert.segment_name, False
    elif judged.sum() < 2:
        return None
    else:
        other = history.counterpart(*about[:2], metric, group, (alert.first, alert.last))
        values, variances = estimates(metric, counts[:, group], counts[:, other])
        plot = funnel(found := Estimates(np.where(judged, values, np.nan), variances))
        whole = np.nansum(found.values / variances) / np.nansum(judged / variances)
        side = np.sign(whole if metric.is_comparison else whole - plot.centre)
        out = plot.stand_out(found, looks=tests) & is_outside(alert, each)
        out, is_uneven = out & (np.sign(values - plot.centre) == side), plot.is_uneven
    if not out.any():
        return Places(name, int(judged.sum()), is_uneven=is_uneven)
    if not history.disclosure.shows(rest := measure(counts[~out].sum(axis=0)).at(group)):
        return None
    return Places(name, int(judged.sum()), tuple(np.array(labels)[out].tolist()), rest.figure())
