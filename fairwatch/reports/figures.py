"""Numbers as pages and messages show them, with small groups withheld."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fairwatch import cells
from fairwatch.alert import Alert
from fairwatch.analysis.history import History
from fairwatch.analysis.measure import Measured, count
from fairwatch.config.schema import Limit
from fairwatch.labels import OBSERVED
from fairwatch.metrics import Metric
from fairwatch.reports.parts import Cell

NO_VALUE = Cell("no value", "cannot be computed", "muted")
WITHHELD = Cell("withheld", "too few people", "muted")


class Figures:
    """Where any group is withheld, every head count is rounded and every rate is a whole percent.

    So a withheld group cannot be had by subtracting the others from a total, whichever table the
    total comes from.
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

    def percent(self, share: Any) -> str:
        return f"{share:.0%}" if self.rounded else f"{share:.1%}"

    def share(self, part: Any, whole: Any) -> Cell:
        """A share whose part may be a small group of its own."""
        if not whole:
            return Cell("–", "nobody", "muted")
        if whole < self.min_size:
            return WITHHELD
        if 0 < part < self.min_size:
            return Cell("few", f"under {self.min_size:,} people", "muted")
        return Cell(
            "under 1%" if self.rounded and 0 < part / whole < 0.005 else self.percent(part / whole)
        )

    def value(self, metric: Metric, value: Any, *, unit: bool = True) -> str:
        if metric.form == "rate":
            return self.percent(value)
        if in_points(metric):
            return points(value) + " points" * unit
        if math.isinf(value):
            return "no bound"
        return signed(value, 2) if metric.form == "scaled_ratio" else f"{value:.2f}"

    def interval(self, metric: Metric, low: Any, high: Any) -> str:
        return " to ".join(self.value(metric, end, unit=False) for end in (low, high))

    def is_shown(self, found: Measured) -> Any:
        return ~np.isnan(found.value) & (found.smallest >= self.min_size)

    def cell(self, metric: Metric, found: Measured, why: str = "") -> Cell:
        """`found` holds one value."""
        if np.isnan(found.value):
            return replace(NO_VALUE, sub=why) if why else NO_VALUE
        if not self.is_shown(found):
            return WITHHELD
        interval = self.interval(metric, found.low, found.high)
        return Cell(self.value(metric, found.value, unit=False), interval)


def pick(found: Measured, index: Any) -> Measured:
    return Measured(*(part[index] for part in found))


def in_points(metric: Metric) -> bool:
    return metric.form in ("difference", "stratified")


def signed(value: float, digits: int) -> str:
    text = f"{value:+.{digits}f}"
    return text[1:] if not float(text) else text.replace("-", "−")


def points(difference: Any) -> str:
    return signed(100 * difference, 1)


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
