"""The top of the index: is anything wrong, and where does silence not mean safety?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairwatch.alerts.scope import covered
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import among_days
from fairwatch.domain.periods import holds
from fairwatch.reports.report import Report


class Unjudged(NamedTuple):
    """A limit of which the latest period says nothing."""

    metric: Metric
    period: str = ""
    """Empty if there is none to judge."""
    groups: tuple[str, ...] = ()
    """Those that usually have a value. Empty if no group has one."""


def unjudged_limits(report: Report) -> Iterator[Unjudged]:
    history = report.history
    for limit in report.limits:
        metric = METRICS[limit.metric]
        periods = np.flatnonzero(
            history.judged(metric)
            & among_days(np.array(history.ends, "datetime64[D]"), [limit.days])
        )
        if not len(periods):
            yield Unjudged(metric)
            continue
        has_value, lost = False, []
        for model, attribute, group in covered(history, limit):
            if not holds(history.workspace.days_under(limit, model), history.as_of):
                continue
            found = history.measure(model, attribute, limit.metric).at((periods, group))
            *earlier, latest = history.disclosure.shows(found)
            has_value |= latest
            if not latest and sum(earlier) > len(periods) / 2:
                lost.append(history.group_name(attribute, group))
        period = report.span_name(slice(periods[-1], periods[-1] + 1))
        if not has_value:
            yield Unjudged(metric, period)
        elif lost:
            yield Unjudged(metric, period, tuple(dict.fromkeys(lost))[:5])


def undiscerning_models(report: Report) -> dict[str, bool]:
    """Those that selected everybody (True) or nobody in the latest complete period."""
    history, found = report.history, {}
    for model in report.main_models if history.complete.any() else ():
        latest = np.flatnonzero(history.complete)[-1]
        rate = history.measure(model, EVERYONE, "selection_rate").at((latest, 0))
        if history.disclosure.shows(rate) and rate.value in (0, 1):
            found[model] = bool(rate.value)
    return found
