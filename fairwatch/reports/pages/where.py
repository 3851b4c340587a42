"""Each segment beside the others: in its gaps, its selection rate and its overrides."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from fairwatch.counts.grid import Grid
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.counts.splits import OFFICE
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Floats
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.limits.places import Estimates, Funnel, estimates, funnel, rates
from fairwatch.limits.scope import Comparison
from fairwatch.reports import svg
from fairwatch.reports.components.groups import Row
from fairwatch.reports.components.overrides import crossed_decisions
from fairwatch.reports.numbers import Cell, axis_text
from fairwatch.reports.report import Report
from fairwatch.support.language import _

SPANS = (91, 364)
"""The shorter is taken if the usual segment has `ENOUGH` people in it."""
ENOUGH, STEPS = 300, 12
MOST_GAPS, MOST_ROWS, FIRST_ROWS = 6, 150, 8


class Panel(NamedTuple):
    about: Comparison | Literal["selection", "overrides"]
    metric: Metric
    days: DateRange
    trend_days: DateRange
    centre: str
    chart: svg.Chart
    outliers: list[str]
    is_uneven: bool
    rows: list[Row]
    """The furthest from the centre first."""
    left_out: int


class _Figures(NamedTuple):
    """Of each segment."""

    found: Estimates
    smallest: Counts


def values(report: Report) -> dict[str, Any]:
    history, columns = report.history, {}
    for by in report.workspace.segmentations:
        segments = history.grid(by)
        has_counts = segments.labels and segments.models and len(history.days)
        columns[by] = list(filter(None, _Panels(report, segments).all())) if has_counts else []
    return {"columns": columns, "first_rows": FIRST_ROWS}


class _Panels:
    def __init__(self, report: Report, segments: Grid) -> None:
        self._report, self._segments, self._history = report, segments, report.history
        self._show = report.words.show
        self._model = next(
            (m for m in report.main_models if m in segments.models), segments.models[0]
        )
        first, last = (self._history.days[at].item() for at in (0, -1))
        spans = [(max(first, last - DAY * (size - 1)), last) for size in SPANS]
        is_enough = np.median(segments.people(EVERYONE, spans[0])) >= ENOUGH
        self._days, self._year = spans[0] if is_enough else spans[1], spans[1]

    def all(self) -> Iterator[Panel | None]:
        alerted = {
            (a.model, a.attribute, a.group, a.metric): 0
            for a in self._report.open_alerts
            if a.by == self._segments.by
        }
        for model, attribute, label, name in list(alerted)[:MOST_GAPS]:
            groups = self._history.groups.get(attribute, ())
            if label in groups and METRICS[name].form == "difference":
                yield self._gap(Comparison(model, attribute, groups.index(label)), METRICS[name])
        usual = [
            about
            for about in self._report.comparisons([self._model])
            if about.attribute in self._segments.attributes
            and (*about[:2], self._history.groups[about.attribute][about.group], "spd")
            not in alerted
        ]
        yield from (self._gap(about, METRICS["spd"]) for about in usual[:MOST_GAPS])
        yield self._selection()
        caseworkers = self._report.workspace.config.caseworkers
        if caseworkers.decision and caseworkers.office == self._segments.by:
            yield self._overrides() if self._report.overseen_model in self._history.models else None

    def _gap(self, about: Comparison, metric: Metric) -> Panel | None:
        def figures(days: DateRange) -> _Figures:
            counts = self._segments.counts_on(*about[:2], days)[:, [about.group, 0]]
            sizes = [count(counts, rate.among).min(axis=1) for rate in metric.rates]
            return _Figures(estimates(metric, counts[:, 0], counts[:, 1]), np.min(sizes, axis=0))

        days, year = self._days, self._year
        if metric.needs_outcomes:
            late = max(days[1] - self._history.settled, DAY * 0)
            days, year = ((first - late, last - late) for first, last in (days, year))
        return self._panel(about, metric, figures, days, _steps(year))

    def _selection(self) -> Panel | None:
        def figures(days: DateRange) -> _Figures:
            counts = self._segments.counts_on(self._model, EVERYONE, days)[:, 0]
            people = count(counts, cells.SCORED)
            return self._rates(count(counts, cells.CHOSEN), people)

        return self._panel(
            "selection", METRICS["selection_rate"], figures, self._days, _steps(self._year)
        )

    def _overrides(self) -> Panel | None:
        """They are counted by period."""
        history, crossed = self._history, crossed_decisions(self._report, OFFICE)
        offices = history.groups[OFFICE]
        # A segment in which the overseen model decided nothing gets the added row of nobody.
        crossed = np.pad(crossed, [(0, 0), (0, 1), (0, 0), (0, 0)])
        crossed = crossed[
            :, [offices.index(x) if x in offices else -1 for x in self._segments.labels]
        ]
        changed, people = crossed[..., 0, 1] + crossed[..., 1, 0], crossed.sum(axis=(2, 3))

        def figures(days: DateRange) -> _Figures:
            hits, among = (each[history.span(*days)].sum(axis=0) for each in (changed, people))
            return self._rates(hits, among)

        year = history.span(*self._year)
        parts = np.array_split(np.arange(year.start, year.stop), min(STEPS, year.stop - year.start))
        steps = [
            (history.starts[part[0]], min(history.ends[part[-1]], self._year[1])) for part in parts
        ]
        days = history.days_of(history.span(*self._days)) or self._days
        return self._panel("overrides", METRICS["selection_rate"], figures, days, steps)

    def _rates(self, hits: Counts, people: Counts) -> _Figures:
        shown = self._show.disclosure.off_the_edges(hits / np.maximum(people, 1), people)
        return _Figures(rates(shown * people, people), people)

    def _panel(
        self,
        about: Comparison | Literal["selection", "overrides"],
        metric: Metric,
        figures: Callable[[DateRange], _Figures],
        days: DateRange,
        steps: list[DateRange],
    ) -> Panel | None:
        disclosure, names = self._show.disclosure, self._segments.names
        found, smallest = figures(days)
        shown = np.flatnonzero(disclosure.allows(smallest))
        if len(shown) < 2:
            return None
        found, smallest = Estimates(*(part[shown] for part in found)), smallest[shown]
        plot = funnel(found)
        shrunk, stands_out = plot.shrunk(found), plot.stand_out(found)
        distances = (
            np.abs(shrunk - plot.centre),
            np.abs(found.values - plot.centre) / found.variances**0.5,
        )
        ranked = np.lexsort((-distances[1], -distances[0].round(4), ~stands_out)).tolist()
        by_step = [figures(step) for step in steps]
        trends = np.array([self._blurred(*each)[shown] for each in by_step]).T
        known = trends[~np.isnan(trends)]
        extent = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        rows: list[Row] = [
            [
                names[shown[at]],
                Cell(
                    self._show.value(metric, shrunk[at], smallest[at], unit=False),
                    _("stands out") if stands_out[at] else "",
                    "watch" if stands_out[at] else "",
                ),
                self._show.value(metric, found.values[at], smallest[at], unit=False),
                self._show.people(smallest[at]),
                self._trend(metric, trends[at], extent, plot.centre, by_step, shown[at]),
            ]
            for at in ranked[:MOST_ROWS]
        ]
        marked = {at: names[shown[at]] for at in ranked if stands_out[at]}
        return Panel(
            about,
            metric,
            days,
            (steps[0][0], steps[-1][1]),
            self._show.value(metric, plot.centre, smallest.sum()),
            self._chart(metric, _Figures(found, smallest), plot, marked),
            list(marked.values()),
            plot.is_uneven,
            rows,
            len(names) - len(rows),
        )

    def _chart(
        self, metric: Metric, figures: _Figures, plot: Funnel, marked: dict[int, str]
    ) -> svg.Chart:
        usual = np.median(figures.found.variances * figures.smallest)

        def bounds(people: Floats) -> tuple[Floats, Floats]:
            margin = plot.margin(usual / people)
            return plot.centre - margin, plot.centre + margin

        people = self._show.disclosure.head_count(figures.smallest)
        return svg.Chart(
            svg.funnel(people, self._blurred(*figures), marked, bounds, axis_text(metric))
        )

    def _trend(
        self,
        metric: Metric,
        values: Floats,
        extent: tuple[float, float],
        centre: float,
        by_step: list[_Figures],
        segment: int,
    ) -> Cell:
        if np.isnan(values).all():
            return Cell("–", _("too few people"), "muted")
        found, people = by_step[np.flatnonzero(~np.isnan(values))[-1]]
        latest = self._show.value(metric, found.values[segment], people[segment], unit=False)
        return Cell(latest, picture=svg.sparkline(values, extent, centre))

    def _blurred(self, found: Estimates, smallest: Counts) -> Floats:
        disclosure = self._show.disclosure
        return np.where(
            disclosure.allows(smallest), disclosure.blurred(found.values, smallest), np.nan
        )


def _steps(days: DateRange) -> list[DateRange]:
    """Equal parts, of a week at least."""
    length = (days[1] - days[0]).days + 1
    edges = np.linspace(0, length, min(STEPS, max(length // 7, 1)) + 1).astype(int).tolist()
    return [(days[0] + DAY * first, days[0] + DAY * (end - 1)) for first, end in pairwise(edges)]
