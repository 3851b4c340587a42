"""Charts over time. Each is None if it has nothing that may be shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from fairwatch.alerts.kind import Lines
from fairwatch.config.schema import Limit
from fairwatch.counts.intervals import share
from fairwatch.counts.measure import Measured
from fairwatch.counts.outlook import is_estimated, outlook
from fairwatch.domain.alert import Alert
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import ALWAYS, DateRange, overlap, period_name
from fairwatch.limits.bounds import Bounds, is_outside
from fairwatch.limits.scope import Comparison, scopes_of
from fairwatch.reports.numbers import axis_text, percent_text
from fairwatch.reports.report import Report
from fairwatch.reports.svg import Chart, Plot, Series, Zone, line_chart, time_ticks
from fairwatch.support.language import _, label, number

MOST_PERIODS = 366
MOST_LINES = 6
_BEFORE_AN_ALERT, _AFTER_AN_ALERT = 24, 6


DatedLimit = tuple[Bounds, DateRange]


class Trends:
    """Of the latest periods, or of those around an alert."""

    def __init__(self, report: Report, alert: Alert | None = None) -> None:
        self._history = history = report.history
        self._disclosure, self._words, self._alert = history.disclosure, report.words, alert
        periods = np.arange(len(history.starts))
        if alert:
            span = history.span(alert.first, alert.last)
            end = span.stop + _AFTER_AN_ALERT if alert.resolved else None
            periods = periods[max(span.start - _BEFORE_AN_ALERT, 0) : end]
        self._window = periods[-MOST_PERIODS:]
        # A period that has barely begun would only add a wild last point.
        if len(periods) > 1 and not history.complete[last := periods[-1]]:
            people = history.people()[:, 0]
            is_alerted = alert and alert.first >= history.starts[last]
            if people[last] < people[last - 1] / 3 and not is_alerted:
                self._window = self._window[:-1]

    def metric(self, about: Comparison, name: str, limit: Limit | Alert | None) -> Chart | None:
        history, metric = self._history, METRICS[name]
        found = history.measure(about.model, about.attribute, name).at((..., about.group))
        estimates, legend, columns = [], [], {}
        if is_estimated(history, name) and not history.due[self._window].all():
            estimated = outlook(history, about.model, about.attribute).now(name, about.group)
            replaced = self._disclosure.shows(estimated)
            found = found._replace(value=np.where(replaced, np.nan, found.value))
            if replaced[self._window].any():
                estimates = [self._series(name, estimated, "estimate")]
                columns[_("Estimate")] = self._texts(name, estimated)
                legend = [("s0", _("measured")), ("estimate", _("estimated: outcomes not yet due"))]
        limits, flagged = self._limits(about, name, limit), np.zeros(len(history.starts), bool)
        for bounds, days in limits:
            periods = history.periods_within(days)
            flagged[periods] |= is_outside(bounds, found)[periods]
        line = self._series(name, found, "s0", flagged)
        known = line.y[~np.isnan(line.y)].tolist()
        if not known and not estimates:
            return None
        shapes = self._draw(
            [line, *estimates], axis_text(metric), about.model, limits, metric.parity
        )
        columns = {_(metric.title): self._texts(name, found)} | columns
        return Chart(shapes, legend, known, self._table(columns))

    def by_group(
        self, model: str, attribute: str, name: str, groups: Sequence[int] = ()
    ) -> Chart | None:
        """Of these groups, or of the largest."""
        history, found = self._history, self._history.measure(model, attribute, name)
        largest = self._disclosure.largest(history.people(attribute).sum(axis=0), MOST_LINES)
        lines = {
            history.group_name(attribute, group): found.at((..., group))
            for group in groups or sorted(largest)
        }
        series = {key: self._series(name, each) for key, each in lines.items()}
        texts = {key: self._texts(name, each) for key, each in lines.items()}
        return self._chart(series, texts, axis_text(METRICS[name]), model)

    def lines(self, lines: Lines) -> Chart | None:
        """Head counts, or their shares. A small part is left out like a small group."""
        disclosure, show, series, texts = self._disclosure, self._words.show, {}, {}
        for i, (name, part) in enumerate(list(lines.parts.items())[:MOST_LINES]):
            if lines.wholes is None:
                shown, values = ~disclosure.hides(part), disclosure.head_count(part)
                texts[name] = [show.people(people) for people in part[self._window].tolist()]
            else:
                whole = lines.wholes if lines.wholes.ndim == 1 else lines.wholes[i]
                shown = disclosure.shows_share(part, whole)
                values = disclosure.blurred(
                    disclosure.off_the_edges(share(part, whole), whole), whole
                )
                pairs = zip(part[self._window].tolist(), whole[self._window].tolist(), strict=True)
                texts[name] = [show.share(*pair).text for pair in pairs]
            series[name] = Series(np.where(shown, values, np.nan)[self._window])
        y_text = partial(number, spec=",.0f") if lines.wholes is None else percent_text
        return self._chart(series, texts, y_text)

    def _limits(
        self, about: Comparison, name: str, limit: Limit | Alert | None
    ) -> list[DatedLimit]:
        """This limit on its own days, and those that went before or came after it."""
        if not limit:
            return []
        scopes = [
            s
            for s in scopes_of(self._history)
            if (s.about, s.metric.name, s.by) == (about, name, self._history.by)
        ]
        own = [s.days for s in scopes if (s.low, s.high) == (limit.low, limit.high)]
        own = own or [limit.days if isinstance(limit, Limit) else ALWAYS]
        others = [s for s in scopes if not any(overlap(s.days, days) for days in own)]
        return [*((limit, days) for days in own), *((scope, scope.days) for scope in others)]

    def _chart(
        self,
        lines: dict[str, Series],
        texts: dict[str, list[str]],
        y_text: Callable[[float], str],
        model: str = "",
    ) -> Chart | None:
        shown = [name for name, line in lines.items() if not np.isnan(line.y).all()]
        if not shown:
            return None
        legend = [(f"s{i}", name) for i, name in enumerate(shown)]
        series = [replace(lines[name], style=style) for style, name in legend]
        shapes = self._draw(series, y_text, model, (), baseline=0)
        table = self._table({name: texts[name] for name in shown})
        return Chart(shapes, legend if len(lines) > 1 else (), table=table)

    def _series(
        self, name: str, found: Measured, style: str = "s0", flagged: Bools | None = None
    ) -> Series:
        y, low, high = self._words.show.series(METRICS[name], found.at(self._window))
        return Series(y, low, high, style, None if flagged is None else flagged[self._window])

    def _texts(self, name: str, found: Measured) -> list[str]:
        found, value = found.at(self._window), partial(self._words.show.value, METRICS[name])
        rows = self._disclosure.shows(found), found.value.tolist(), found.smallest.tolist()
        return [
            value(exact, people, unit=False) if is_shown else "–"
            for is_shown, exact, people in zip(*rows, strict=True)
        ]

    @cached_property
    def _periods(self) -> list[str]:
        return [period_name(self._history.starts[at], self._history.period) for at in self._window]

    def _table(self, columns: dict[str, list[str]]) -> list[Sequence[str]]:
        """The latest period first."""
        rows = list(zip(self._periods, *columns.values(), strict=True))
        return [[_("Period"), *map(label, columns)], *reversed(rows)]

    def _draw(
        self,
        series: Sequence[Series],
        y_text: Callable[[float], str],
        model: str,
        limits: Sequence[DatedLimit],
        baseline: float | None,
    ) -> Markup:
        starts = [self._history.starts[i] for i in self._window]
        x: Floats = np.array([start.toordinal() for start in starts], float)
        half = (x[1] - x[0]) / 2 if len(x) > 1 else 0

        def place(day: date) -> float:
            return day.toordinal() - half

        marks = [
            (place(rule.first), self._words.say("rule_mark", former, rule))
            for former, rule in pairwise(self._history.rules.get(model, ()))
            if x[0] - half <= place(rule.first) <= x[-1] + half
        ]
        zones = [
            Zone(place(first), place(last) + 1, limit.low, limit.high)
            for limit, (first, last) in limits
            if place(first) <= x[-1] + half and x[0] - half <= place(last)
        ]
        shade = (place(self._alert.first), place(self._alert.last)) if self._alert else None
        ticks = time_ticks(starts[0], starts[-1], by_day=self._history.period in ("day", "week"))
        return line_chart(Plot(x, ticks, series, y_text, zones, baseline, marks, shade))
