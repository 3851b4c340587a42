"""Numbers as pages and messages show them, with small groups withheld."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.measure import Measured, count
from fairwatch.config.schema import Limit
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.metrics import Metric
from fairwatch.reports.charts import bar
from fairwatch.reports.parts import Cell

NO_VALUE = Cell("no value", "cannot be computed", "muted")
REFERENCE = Cell("reference", tone="muted")
WITHHELD = Cell("withheld", "too few people", "muted")


class Figures:
    """Where any group is withheld, all figures are coarse, and the more so the fewer their people.

    Otherwise the exact counts that a subtraction needs could be worked back from rates, gaps and
    intervals.
    """

    def __init__(self, min_size: int, *, rounded: bool) -> None:
        self.min_size, self.rounded = min_size, rounded
        self.step = 10 * math.ceil(min_size / 10)

    @classmethod
    def of(cls, history: History) -> "Figures":
        least = history.workspace.config.min_group_size
        sizes = (
            count(
                history.counts(model, attribute), cells.ALL if model == OBSERVED else cells.SCORED
            )
            for model in (OBSERVED, *history.models)
            for attribute in history.attributes
        )
        return cls(least, rounded=any(((size > 0) & (size < least)).any() for size in sizes))

    def people(self, n: Any, *, roughly: bool = False) -> str:
        if 0 < n < self.min_size:
            return f"fewer than {self.min_size:,}"
        if n and (self.rounded or roughly):
            return f"about {max(round(n / self.step), 1) * self.step:,}"
        return f"{round(n):,}"

    def blurred(self, value: Any, n: Any) -> Any:
        """A figure that rests on `n` people, or an array of such."""
        if not self.rounded:
            return value
        step = np.select([np.asarray(n) >= 200, np.asarray(n) >= 100], [0.01, 0.02], 0.05)
        return np.round(value / step) * step

    def percent(self, share: Any, n: Any = math.inf) -> str:
        if not self.rounded:
            return f"{share:.1%}"
        blurred = self.blurred(share, n)
        return "near " * bool(blurred in (0, 1) and share != blurred) + f"{blurred:.0%}"

    def points(self, difference: Any, n: Any = math.inf) -> str:
        return signed(100 * self.blurred(difference, n), 0 if self.rounded else 1)

    def share(self, part: Any, whole: Any) -> Cell:
        """A share whose part may be a small group of its own."""
        if not whole:
            return Cell("–", "nobody", "muted")
        if whole < self.min_size:
            return WITHHELD
        if 0 < part < self.min_size:
            return Cell("few", f"under {self.min_size:,} people", "muted")
        return Cell(self.percent(part / whole, whole))

    def value(self, metric: Metric, value: Any, n: Any = math.inf, *, unit: bool = True) -> str:
        if metric.form == "rate":
            return self.percent(value, n)
        if in_points(metric):
            return self.points(value, n) + " points" * unit
        if math.isinf(value):
            return "no bound"
        # One person moves a ratio several times as far as a rate.
        value = self.blurred(value, n / 4 if metric.is_comparison else n)
        return signed(value, 2) if metric.form == "scaled_ratio" else f"{value:.2f}"

    def figure(self, metric: Metric, found: Measured, *, unit: bool = True) -> str:
        return self.value(metric, found.value, found.smallest, unit=unit)

    def interval(self, metric: Metric, low: Any, high: Any, n: Any = math.inf) -> str:
        return " to ".join(self.value(metric, end, n, unit=False) for end in (low, high))

    def bar(
        self, n: Any, value: Any, extent: tuple[float, float], interval: Sequence[Any]
    ) -> Markup:
        """A picture gives away no more than the figure beside it."""
        value, *ends = self.blurred(np.array([value, *interval, *extent]), n)
        return bar(value, (ends[-2], ends[-1]), ends[:-2])

    def is_shown(self, found: Measured) -> Any:
        return ~np.isnan(found.value) & (found.smallest >= self.min_size)

    def cell(self, metric: Metric, found: Measured, why: str = "") -> Cell:
        """`found` holds one value."""
        if np.isnan(found.value):
            return replace(NO_VALUE, sub=why) if why else NO_VALUE
        if not self.is_shown(found):
            return WITHHELD
        interval = self.interval(metric, found.low, found.high, found.smallest)
        return Cell(self.figure(metric, found, unit=False), interval)


def pick(found: Measured, index: Any) -> Measured:
    return Measured(*(part[index] for part in found))


def in_points(metric: Metric) -> bool:
    return metric.form in ("difference", "stratified")


def signed(value: float, digits: int) -> str:
    text = f"{value:+.{digits}f}"
    return text[1:] if not float(text) else text.replace("-", "−")


def limit_text(metric: Metric, limit: Limit | Alert) -> str:
    scale, unit = (
        (100, " points") if in_points(metric) else (100, "%") if metric.form == "rate" else (1, "")
    )
    low, high = (
        None if end is None else f"{end * scale:g}".replace("-", "−")
        for end in (limit.low, limit.high)
    )
    if limit.high is not None and limit.low == -limit.high:
        return f"±{high}{unit}"
    if low and high:
        return f"{low} to {high}{unit}"
    return f"at least {low}{unit}" if low else f"at most {high}{unit}"


def heading(metric: Metric) -> Cell:
    """A metric's name never stands without its meaning."""
    unit = ", in points" * in_points(metric)
    is_obvious = metric.title.lower() == metric.name.replace("_", " ")
    return Cell(metric.title + f" ({metric.name})" * (not is_obvious), metric.meaning + unit)
