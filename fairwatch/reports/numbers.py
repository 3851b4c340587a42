"""Numbers as pages and messages write them, as far as `Disclosure` lets them be shown."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from fairwatch.analysis.counts.measure import Measured
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.figures import Figure
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.verdict import Verdict
from fairwatch.reports import svg
from fairwatch.support.language import _

CellTone = Literal["", "breach", "watch", "ok", "muted"]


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

    def __init__(self, disclosure: Disclosure) -> None:
        self.disclosure = disclosure
        self._least = f"{disclosure.min_size:,}"

    def people(self, n: Any, *, rough: bool = False) -> str:
        disclosure = self.disclosure
        if disclosure.hides(n):
            return _("fewer than %(people)s", people=self._least)
        people = f"{disclosure.head_count(n, rough=rough):,}"
        if n and disclosure.rounds(rough=rough):
            return _("about %(people)s", people=people)
        return people

    def percent(self, share: Any, n: Any = math.inf) -> str:
        if not self.disclosure.coarse:
            return f"{share:.1%}"
        blurred = self.disclosure.blurred(share, n)
        text = f"{blurred:.0%}"
        return _("near %(share)s", share=text) if blurred in (0, 1) and share != blurred else text

    def points(self, difference: Any, n: Any = math.inf) -> str:
        digits = 0 if self.disclosure.coarse else 1
        return signed(100 * self.disclosure.blurred(difference, n), digits)

    def share(self, part: Any, whole: Any) -> Cell:
        """A share whose part may be a small group of its own."""
        if not whole:
            return Cell("–", _("nobody"), "muted")
        if self.disclosure.hides(whole):
            return _withheld()
        if self.disclosure.hides(part):
            return Cell(_("few"), _("under %(people)s people", people=self._least), "muted")
        return Cell(self.percent(part / whole, whole))

    def value(self, metric: Metric, value: Any, n: Any = math.inf, *, unit: bool = True) -> str:
        if metric.form == "rate":
            return self.percent(value, n)
        if metric.is_in_points:
            points = self.points(value, n)
            return _("%(points)s points", points=points) if unit else points
        if not metric.is_comparison:
            return f"{self.disclosure.blurred(value, n):.2f}"
        ratio = self.disclosure.blurred_ratio(value, n)
        return signed(ratio, 2) if metric.form == "scaled_ratio" else f"{ratio:.2f}"

    def figure(self, metric: Metric, found: Measured | Figure, *, unit: bool = True) -> str:
        return self.value(metric, found.value, found.smallest, unit=unit)

    def rounded(self, verdict: Verdict) -> tuple[float, float, float]:
        """The value and its interval, for programs. They give away no more than a page."""
        metric, figures = (
            METRICS[verdict.metric],
            np.array([verdict.value, verdict.low, verdict.high]),
        )
        is_ratio = metric.is_comparison and not metric.is_in_points
        blurred = self.disclosure.blurred_ratio if is_ratio else self.disclosure.blurred
        value, low, high = blurred(figures, verdict.smallest).round(6).tolist()
        return value, low, high

    def interval(self, metric: Metric, low: Any, high: Any, n: Any = math.inf) -> str:
        if high is None or np.isinf(high):
            return _("at least %(number)s", number=self.value(metric, low, n, unit=False))
        return from_to(*(self.value(metric, end, n, unit=False) for end in (low, high)))

    def cell(self, metric: Metric, found: Measured, why: str = "") -> Cell:
        """`found` holds one value. `why` is the reason, should that be undefined."""
        if found.is_bounded and self.disclosure.allows(found.smallest):
            ends = self.interval(metric, found.low, found.high, found.smallest)
            sub = _("%(interval)s, as outcomes are missing", interval=ends)
            return Cell(
                _("no value") if np.isnan(found.value) else self.figure(metric, found, unit=False),
                sub,
            )
        if np.isnan(found.value):
            return Cell(_("no value"), why or _("cannot be computed"), "muted")
        if not self.disclosure.shows(found):
            return _withheld()
        interval = self.interval(metric, found.low, found.high, found.smallest)
        return Cell(self.figure(metric, found, unit=False), interval)

    def bar(self, n: Any, value: Any, extent: Sequence[float], interval: Sequence[Any]) -> Markup:
        """A picture gives away no more than the figure beside it."""
        value, low, high, *ends = self.disclosure.blurred(np.array([value, *extent, *interval]), n)
        return svg.bar(value, (low, high), ends)


def from_to(first: str, last: str) -> str:
    return _("%(first)s to %(last)s", first=first, last=last)


def reference_cell() -> Cell:
    return Cell(_("reference"), tone="muted")


def heading(metric: Metric) -> Cell:
    """A metric's name never stands without its meaning."""
    title, meaning = _(metric.title), _(metric.meaning)
    if title.lower() != metric.name.replace("_", " "):
        title = f"{title} ({metric.name})"
    return Cell(title, _("%(what)s, in points", what=meaning) if metric.is_in_points else meaning)


def limit_text(metric: Metric, limit: Limit | Alert, *, unit: bool = True) -> str:
    scale = 100 if metric.is_in_points or metric.form == "rate" else 1
    low, high = (f"{(end or 0) * scale:g}".replace("-", "−") for end in (limit.low, limit.high))
    if limit.high is None:
        text = _("at least %(number)s", number=low)
    elif limit.low is None:
        text = _("at most %(number)s", number=high)
    else:
        text = f"±{high}" if limit.low == -limit.high else from_to(low, high)
    if metric.is_in_points and unit:
        return _("%(points)s points", points=text)
    return f"{text}%" if metric.form == "rate" else text


def axis_text(metric: Metric) -> Callable[[float], str]:
    if metric.form == "rate":
        return percent_text
    scale, sign = (100, "+") if metric.is_in_points else (1, "")
    return lambda tick: f"{tick * scale:{sign}g}".replace("-", "−") if tick else "0"


def percent_text(tick: float) -> str:
    return f"{tick * 100:g}%"


def _withheld() -> Cell:
    return Cell(_("withheld"), _("too few people"), "muted")


def signed(value: float, digits: int) -> str:
    text = f"{value:+.{digits}f}"
    return text.replace("-", "−") if float(text) else text[1:]
