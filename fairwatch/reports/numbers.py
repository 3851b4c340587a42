"""Numbers as pages and messages write them, as far as `Disclosure` lets them be shown."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from fairwatch.config.schema import Limit
from fairwatch.counts.measure import Measured
from fairwatch.domain.disclosure import SMALL, Disclosure
from fairwatch.domain.figures import Figure
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.people import Floats
from fairwatch.limits.bounds import Bounds
from fairwatch.reports import svg
from fairwatch.reports.rounding import Rounded, Rounding
from fairwatch.support.language import _, number

CellTone = Literal["", "breach", "watch", "ok", "muted"]

_ANY_SHARE, _ANY_GAP = (replace(METRICS[name], name="") for name in ("selection_rate", "spd"))
_SOME = 200
"""Stands in for a number of people that is not known. It gives whole points."""


@dataclass(frozen=True)
class Cell:
    """Of a table. Its texts are plain, and are escaped when they are rendered."""

    text: str
    sub: str = ""
    tone: CellTone = ""
    href: str = ""
    picture: Markup | None = None


class Numbers:
    """Templates know it as `show`. `n` is the number of people that a figure rests on."""

    def __init__(self, disclosure: Disclosure, limits: Iterable[Limit] = ()) -> None:
        self.disclosure, self._rounding = disclosure, Rounding(disclosure, limits)

    def people(self, n: Any) -> str:
        if self.disclosure.hides(n):
            return _("fewer than %(people)s", people=number(self.disclosure.min_size, ","))
        people = number(self.disclosure.head_count(n), ",")
        return _("about %(people)s", people=people) if n else people

    def percent(self, share: Any, n: Any = _SOME) -> str:
        return self.value(_ANY_SHARE, share, n)

    def points(self, difference: Any, n: Any = _SOME) -> str:
        return self.value(_ANY_GAP, difference, n, unit=False)

    def share(self, part: Any, whole: Any) -> Cell:
        """A share whose part may be a small group of its own."""
        if not self.disclosure.allows(whole):  # "Nobody" would tell of everybody else.
            return _withheld()
        if not self.disclosure.shows_share(part, whole):
            least = number(self.disclosure.min_size, ",")
            return Cell(_("few"), _("under %(people)s people", people=least), "muted")
        return Cell(self.percent(part / whole, whole))

    def value(self, metric: Metric, value: Any, n: Any = _SOME, *, unit: bool = True) -> str:
        text = _qualified(self._rounding.of(metric, value, n), partial(_text, metric))
        return _("%(points)s points", points=text) if unit and metric.is_in_points else text

    def figure(self, metric: Metric, found: Measured | Figure, *, unit: bool = True) -> str:
        return self.value(metric, found.value, found.smallest, unit=unit)

    def size(self, metric: Metric, found: Figure) -> str:
        """A gap's points, without its sign."""
        rounded = self._rounding.of(metric, found.value, found.smallest)
        if found.value < 0:
            rounded = rounded._replace(value=-rounded.value, side=-rounded.side)
        return _qualified(rounded, lambda each: _text(metric, each).lstrip("+"))

    def rounded(self, metric: Metric, found: Any) -> tuple[float, float, float]:
        """One value and its interval, for a chart or a program. They tell no more than a page."""
        value, n = self._rounding.of(metric, found.value, found.smallest), found.smallest
        low, high = self._rounding.ends_of(metric, found.low, found.high, n, value)
        return (
            round(value.value + value.side * value.step / 4, 6),
            round(low.value, 6),
            round(high.value, 6),
        )

    def series(self, metric: Metric, found: Measured) -> Floats:
        """The same for a row of values: [value, low and high, position]. NaN where withheld."""
        rows = zip(
            self.disclosure.shows(found), *(part.tolist() for part in found[:5]), strict=True
        )
        figures = [
            self.rounded(metric, Figure(value, low, high, smallest)) if is_shown else (np.nan,) * 3
            for is_shown, value, low, high, _n, smallest in rows
        ]
        return np.array(figures).reshape(-1, 3).T

    def interval(self, metric: Metric, low: Any, high: Any, n: Any = _SOME) -> str:
        return self._interval(
            metric, *self._rounding.ends_of(metric, low, np.inf if high is None else high, n)
        )

    def range_of(self, metric: Metric, found: Any) -> str:
        """The interval of a value that is shown beside it."""
        value = self._rounding.of(metric, found.value, found.smallest)
        return self._interval(
            metric, *self._rounding.ends_of(metric, found.low, found.high, found.smallest, value)
        )

    def cell(self, metric: Metric, found: Measured, why: str = "") -> Cell:
        """`found` holds one value. `why` is the reason, should that be undefined."""
        if found.is_bounded and self.disclosure.allows(found.smallest):
            sub = _("%(interval)s, as outcomes are missing", interval=self.range_of(metric, found))
            if np.isnan(found.value):
                return Cell(_("no value"), sub)
            return Cell(self.figure(metric, found, unit=False), sub)
        if np.isnan(found.value) and (why or found.smallest >= SMALL):
            return Cell(_("no value"), why or _("cannot be computed"), "muted")
        if not self.disclosure.shows(found):
            return _withheld()
        return Cell(self.figure(metric, found, unit=False), self.range_of(metric, found))

    def bar(self, n: Any, value: Any, extent: Sequence[float], interval: Sequence[Any]) -> Markup:
        """A picture gives away no more than the figure beside it."""
        value, low, high, *ends = self.disclosure.blurred(np.array([value, *extent, *interval]), n)
        return svg.bar(value, (low, high), ends)

    @staticmethod
    def _interval(metric: Metric, low: Rounded, high: Rounded) -> str:
        if math.isinf(high.value):
            return _("at least %(number)s", number=_text(metric, low))
        return from_to(_text(metric, low), _text(metric, high))


def _text(metric: Metric, rounded: Rounded) -> str:
    if metric.form == "rate":
        return number(rounded.value, f".{rounded.digits}%")
    if metric.is_in_points or metric.form == "scaled_ratio":
        return signed(rounded.value * (100 if metric.is_in_points else 1), rounded.digits)
    return number(rounded.value, f".{rounded.digits}f")


def _qualified(rounded: Rounded, as_text: Callable[[Rounded], str]) -> str:
    text = as_text(rounded)
    if rounded.is_edge and rounded.value < 0.5:
        return _("at most %(number)s", number=text)
    if rounded.is_edge:
        return _("at least %(number)s", number=text)
    if rounded.side > 0:
        return _("over %(number)s", number=text)
    return _("under %(number)s", number=text) if rounded.side else text


def from_to(first: str, last: str) -> str:
    return _("%(first)s to %(last)s", first=first, last=last)


def reference_cell() -> Cell:
    return Cell(_("reference"), tone="muted")


def heading(metric: Metric) -> Cell:
    """A metric's name never stands without its meaning."""
    title, meaning = _(metric.title), _(metric.meaning)
    if metric.title.lower() != metric.name.replace("_", " "):
        title = f"{title} ({metric.name})"
    return Cell(title, _("%(what)s, in points", what=meaning) if metric.is_in_points else meaning)


def limit_text(metric: Metric, limit: Bounds, *, unit: bool = True) -> str:
    scale = 100 if metric.is_in_points or metric.form == "rate" else 1
    low, high = (number((end or 0) * scale) for end in (limit.low, limit.high))
    if limit.high is None:
        text = _("at least %(number)s", number=low)
    elif limit.low is None:
        text = _("at most %(number)s", number=high)
    else:
        text = f"±{high}" if limit.low == -limit.high else from_to(low, high)
    if metric.is_in_points and unit:
        return _("%(points)s points", points=text)
    return _("%(number)s%%", number=text) if metric.form == "rate" else text


def axis_text(metric: Metric) -> Callable[[float], str]:
    if metric.form == "rate":
        return percent_text
    scale, sign = (100, "+") if metric.is_in_points else (1, "")
    return lambda tick: number(tick * scale, f"{sign}g") if tick else "0"


def percent_text(tick: float) -> str:
    return _("%(number)s%%", number=number(tick * 100))


def _withheld() -> Cell:
    return Cell(_("withheld"), _("too few people"), "muted")


def signed(value: float, digits: int) -> str:
    text = number(value, f"+.{digits}f")
    return text if round(value, digits) else text[1:]
