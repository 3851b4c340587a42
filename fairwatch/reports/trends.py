"""Charts over time."""

from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
from markupsafe import Markup

from fairwatch.alerts.fairness import outside
from fairwatch.analysis.counts.intervals import Counts, share
from fairwatch.analysis.counts.measure import Measured
from fairwatch.analysis.counts.outlook import is_estimated, outlook
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Floats
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.charts import Plot, Series, line_chart, time_ticks
from fairwatch.reports.figures import in_points, limit_text, pick
from fairwatch.reports.parts import Cell, Figure
from fairwatch.reports.wording import sentence

MOST_PERIODS = 366
MOST_LINES = 6


def axis_text(metric: Metric) -> Callable[[float], str]:
    if metric.form == "rate":
        return percent_text
    scale, sign = (100, "+") if in_points(metric) else (1, "")
    return lambda tick: f"{tick * scale:{sign}g}".replace("-", "−") if tick else "0"


def percent_text(tick: float) -> str:
    return f"{tick * 100:g}%"


class Trends:
    """Charts of the periods in `window`; by default the latest."""

    def __init__(self, briefing: Briefing, window: slice | None = None, alert: Alert | None = None):
        self._briefing, self._history, self._figures = briefing, briefing.history, briefing.figures
        self._window = np.arange(len(self._history.starts))[window or slice(None)][-MOST_PERIODS:]
        self._alert = alert
        people = self._history.people()[:, 0]
        # A period that has barely begun would only add a wild last point.
        if len(self._window) > 1 and not self._history.complete[last := self._window[-1]]:
            barely = people[last] < people[last - 1] / 3
            if barely and not (alert and alert.first >= self._history.starts[last]):
                self._window = self._window[:-1]

    def metric(
        self,
        model: str,
        attribute: str,
        group: int,
        name: str,
        limit: Limit | Alert | None = None,
        badge: Cell | None = None,
    ) -> Figure | None:
        """None if there is nothing that may be shown."""
        history, metric = self._history, METRICS[name]
        found = pick(history.measure(model, attribute, name), (slice(None), group))
        series = []
        if is_estimated(history, name) and not history.due[self._window].all():
            estimated = outlook(history, model, attribute).now(name, group)
            replaced = self._figures.is_shown(estimated)
            found = found._replace(value=np.where(replaced, np.nan, found.value))
            series.append(self.series(estimated, "estimate"))
        flagged = outside(limit, found.value, found.value) if limit else None
        series.insert(0, self.series(found, "s0", flagged))
        if all(np.isnan(own.y).all() for own in series):
            return None
        names = [history.names.group(attribute, history.groups[attribute][i]) for i in (group, 0)]
        title = f"{attribute}: {names[0]}" + f" against {names[1]}" * metric.is_comparison
        sub = f"{metric.title} of {model}" + ", in points" * in_points(metric)
        if attribute == EVERYONE:
            title, sub = f"{metric.title} of {model}", sentence(metric.meaning)
        sub += f". Limit {limit_text(metric, limit)}" if limit else ""
        picture = self.draw(
            f"{sub}. {title}. {self._summary(metric, series[0])}",
            series,
            axis_text(metric),
            model=model,
            limits=(limit.low, limit.high) if limit else (None, None),
            baseline=metric.parity,
        )
        has_estimate = len(series) > 1 and not np.isnan(series[1].y).all()
        legend = [
            ("s0", "measured"),
            ("estimate", "estimated: outcomes not yet due"),
        ] * has_estimate
        return Figure(title, sub, picture, legend, badge)

    def by_group(
        self, model: str, attribute: str, name: str, groups: Sequence[int] = ()
    ) -> Figure | None:
        history, metric = self._history, METRICS[name]
        found, sizes = (
            history.measure(model, attribute, name),
            history.people(attribute).sum(axis=0),
        )
        chosen = groups or sorted(np.argsort(-sizes, kind="stable")[:MOST_LINES].tolist())
        lines = {
            history.names.group(attribute, history.groups[attribute][i]): pick(
                found, (slice(None), i)
            )
            for i in chosen
        }
        title = f"{metric.title} by {attribute}"
        return self.lines(title, f"{model}: {metric.meaning}", lines, axis_text(metric), model)

    def shares(
        self, title: str, sub: str, parts: dict[str, tuple[Counts, Counts]]
    ) -> Figure | None:
        """Each line is (part, whole) by period. A small part is left out like a small group."""
        least, lines = self._figures.min_size, {}
        for name, (part, whole) in list(parts.items())[:MOST_LINES]:
            rate, none = share(part, whole), np.full(len(part), np.nan)
            lines[name] = Measured(
                rate, none, none, whole, np.where(part > 0, part, whole * (whole >= least))
            )
        return self.lines(title, sub, lines, percent_text)

    def volume(self, attribute: str = EVERYONE, group: int = 0) -> Figure | None:
        people = self._history.people(attribute)[:, group]
        step, none = (
            self._figures.step if self._figures.rounded else 1,
            np.full(len(people), np.nan),
        )
        smallest = np.where(people > 0, people, self._figures.min_size)
        shown = Measured(np.round(people / step) * step, none, none, people, smallest)
        sub = f"People a {self._history.period}"
        return self.lines("Registrations", sub, {"everyone": shown}, lambda tick: f"{tick:,.0f}")

    def lines(
        self,
        title: str,
        sub: str,
        lines: dict[str, Measured],
        y_text: Callable[[float], str],
        model: str = "",
    ) -> Figure | None:
        shown = {
            name: own
            for name, own in lines.items()
            if self._figures.is_shown(own)[self._window].any()
        }
        if not shown:
            return None
        series = [self.series(own, f"s{i}") for i, own in enumerate(shown.values())]
        legend = [(own.style, name) for own, name in zip(series, shown, strict=True)]
        picture = self.draw(f"{title}. {sub}", series, y_text, model=model, baseline=0)
        return Figure(title, sub, picture, legend if len(lines) > 1 else ())

    def series(self, found: Measured, style: str, flagged: Counts | None = None) -> Series:
        shown = self._figures.is_shown(found)
        y, low, high = (
            np.where(shown, self._figures.blurred(part, found.smallest), np.nan)[self._window]
            for part in found[:3]
        )
        if np.isnan(low).all():
            return Series(y, style=style)
        return Series(y, low, high, style, None if flagged is None else flagged[self._window])

    def draw(
        self,
        description: str,
        series: Sequence[Series],
        y_text: Callable[[float], str],
        *,
        model: str = "",
        limits: tuple[float | None, float | None] = (None, None),
        baseline: float | None = None,
    ) -> Markup:
        starts = [self._history.starts[i] for i in self._window]
        x: Floats = np.array([start.toordinal() for start in starts], float)
        half = (x[1] - x[0]) / 2 if len(x) > 1 else 0

        def place(day: date) -> float:
            return day.toordinal() - half

        marks = [
            (place(own.until), f"v{own.version}")
            for own in self._briefing.versions
            if own.name == model and own.version > 1 and x[0] <= place(own.until) <= x[-1]
        ]
        shade = (place(self._alert.first), place(self._alert.last)) if self._alert else None
        ticks = time_ticks(starts[0], starts[-1])
        return line_chart(
            Plot(description, x, ticks, series, y_text, limits, baseline, marks, shade)
        )

    def _summary(self, metric: Metric, series: Series) -> str:
        known = series.y[~np.isnan(series.y)]
        if not len(known):
            return ""
        low, high, last = (
            self._figures.value(metric, v) for v in (known.min(), known.max(), known[-1])
        )
        return f"It ranged from {low} to {high}, and was last {last}."
