"""The shapes of inline SVG charts. Colours and strokes come from the style sheet, by class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape

from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import day_name
from fairwatch.support.language import N_, formatted_date, label, number

WIDTH, HEIGHT = 460, 210
"""The `viewBox` in templates/components/charts.html."""
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 14, 14, 26

_LETTER = 6.5
Ticks = Sequence[tuple[float, str]]
Limits = tuple[float | None, float | None]


@dataclass(frozen=True)
class Series:
    """NaN leaves a gap."""

    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    style: str = "s0"
    flagged: Bools | None = None


class Zone(NamedTuple):
    """A limit, between two places on the x axis."""

    start: float
    end: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Plot:
    x: Floats
    x_ticks: Ticks
    series: Sequence[Series]
    y_text: Callable[[float], str]
    zones: Sequence[Zone] = ()
    baseline: float | None = None
    marks: Ticks = field(default_factory=list)
    shade: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """The template adds its title."""

    shapes: Markup
    legend: Sequence[tuple[str, str]] = ()
    """Pairs of a series' style and its name."""
    values: Sequence[float] = ()
    """Of its one line, for the text that stands in for the picture."""
    table: Sequence[Sequence[str]] = ()
    """Its figures, after a row of headings."""


class _Scale:
    def __init__(self, low: float, high: float, start: float, end: float) -> None:
        if high <= low:
            low, high = low - 0.5, high + 0.5
        self.low, self.high, self._start, self._end = low, high, start, end

    def __call__(self, value: Any) -> Any:
        """Of a number or an array."""
        inside = np.minimum(np.maximum(value, self.low), self.high)
        part = (inside - self.low) / (self.high - self.low)
        return np.rint(10 * (self._start + part * (self._end - self._start))) / 10


def line_chart(plot: Plot) -> Markup:
    margin = (plot.x[-1] - plot.x[0]) * 0.015
    x = _Scale(plot.x[0] - margin, plot.x[-1] + margin, _LEFT, WIDTH - _RIGHT)
    ticks = nice_ticks(*_range(plot))
    y = _Scale(ticks[0], ticks[-1], HEIGHT - _BOTTOM, _TOP)
    shapes = []
    if plot.shade:
        shapes.append(_box("shade", x(plot.shade[0]), _TOP, x(plot.shade[1]), HEIGHT - _BOTTOM))
    shapes += _frame(x, y, plot.x_ticks, [(tick, plot.y_text(tick)) for tick in ticks])
    if plot.baseline is not None:
        shapes.append(f'<path class="base" d="M{_LEFT} {y(plot.baseline)}H{WIDTH - _RIGHT}"/>')
    for start, end, *limits in plot.zones:
        for limit, edge in zip(limits, (y.low, y.high), strict=True):
            if limit is not None:
                shapes.append(_box("beyond", x(start), y(limit), x(end), y(edge)))
                shapes.append(f'<path class="limit" d="M{x(start)} {y(limit)}H{x(end)}"/>')
    shapes += _marks(x, plot.marks)
    for series in plot.series:
        shapes.append(f'<g class="{series.style}">{"".join(_series(x(plot.x), y, series))}</g>')
    return Markup("".join(shapes))


@dataclass(frozen=True)
class Point:
    name: str
    x: tuple[float, float, float]
    y: tuple[float, float, float]
    """Value, low and high."""
    style: str = "s0"


def scatter(
    points: Sequence[Point],
    x_text: Callable[[float], str],
    y_text: Callable[[float], str],
    limits: Limits,
) -> Markup:
    """Names stand in a column on the right, each with a leader to its point."""
    xs = [end for point in points for end in point.x] + [end for end in limits if end is not None]
    ys = [end for point in points for end in point.y]
    x_ticks, y_ticks = nice_ticks(min(xs), max(xs)), nice_ticks(min(ys), max(ys))
    right = WIDTH - 110
    x = _Scale(x_ticks[0], x_ticks[-1], _LEFT, right)
    y = _Scale(y_ticks[0], y_ticks[-1], HEIGHT - _BOTTOM, _TOP)
    shapes = _frame(x, y, [(t, x_text(t)) for t in x_ticks], [(t, y_text(t)) for t in y_ticks])
    for limit, edge in zip(limits, (x.low, x.high), strict=True):
        if limit is not None:
            shapes.append(_box("beyond", x(limit), _TOP, x(edge), HEIGHT - _BOTTOM))
            shapes.append(f'<path class="limit" d="M{x(limit)} {_TOP}V{HEIGHT - _BOTTOM}"/>')
    rows = np.linspace(_TOP, HEIGHT - _BOTTOM, len(points) + 2)[1:-1].round(1)
    for row, point in zip(rows, sorted(points, key=lambda point: -point.y[0]), strict=True):
        (px, x0, x1), (py, y0, y1) = x(np.array(point.x)), y(np.array(point.y))
        shapes.append(
            f'<path class="leader" d="M{px} {py}L{right + 8} {row}"/><g class="{point.style}">'
            f'<path class="whisker" d="M{x0} {py}H{x1}M{px} {y0}V{y1}"/>'
            f'<circle cx="{px}" cy="{py}" r="4"/></g>'
            + _text(right + 11, row + 4, label(point.name)[:16], "start")
        )
    return Markup("".join(shapes))


def funnel(
    people: Floats,
    values: Floats,
    marked: Mapping[int, str],
    bounds: Callable[[Floats], tuple[Floats, Floats]],
    y_text: Callable[[float], str],
) -> Markup:
    """Each value against its people, on a log scale. `marked` names some by their position."""
    low, high = np.log(people.min() / 1.3), np.log(people.max() * 1.3)
    x, along = _Scale(low, high, _LEFT, WIDTH - _RIGHT), np.linspace(low, high, 24)
    below, above = bounds(np.exp(along))
    ticks = nice_ticks(min(values.min(), below[12]), max(values.max(), above[12]))
    y = _Scale(ticks[0], ticks[-1], HEIGHT - _BOTTOM, _TOP)
    sizes = [size * 10**power for power in range(9) for size in (1, 2, 5)]
    sizes = [size for size in sizes if low <= math.log(size) <= high]
    sizes = sizes[:: len(sizes) // 6 + 1] or [int(people.max())]
    shapes = _frame(
        x, y, [(math.log(n), number(n, ",")) for n in sizes], [(t, y_text(t)) for t in ticks]
    )
    outline = f"{_path(x(along), y(below))} {_path(x(along), y(above), -1)}"
    centre = y((below[0] + above[0]) / 2)
    shapes.append(f'<g class="s0"><path class="band" d="M{outline}Z"/></g>')
    shapes.append(f'<path class="base" d="M{_LEFT} {centre}H{WIDTH - _RIGHT}"/>')
    places = list(zip(x(np.log(people)).tolist(), y(values).tolist(), strict=True))
    for style, is_marked in (("dots", False), ("flag", True)):
        dots = "".join(
            f"M{a} {b}h0" for i, (a, b) in enumerate(places) if (i in marked) == is_marked
        )
        shapes.append(f'<path class="{style}" d="{dots}"/>' if dots else "")
    written: list[tuple[float, float]] = []
    for i, name in marked.items():
        across, up = places[i]
        if all(abs(up - b) > 12 or abs(across - a) > 130 for a, b in written):
            is_right = across > WIDTH / 2
            shapes.append(
                _text(
                    across + (-8 if is_right else 8),
                    up + 4,
                    label(name)[:18],
                    "end" if is_right else "start",
                )
            )
            written.append(places[i])
    return Markup("".join(shapes))


def sparkline(values: Floats, extent: tuple[float, float], centre: float) -> Markup:
    """For a table cell. All rows share the `extent`."""
    x, y = np.linspace(3, 157, len(values)).round(), _Scale(*extent, 29, 3)
    line = "".join(_series(x, y, Series(values)))
    return Markup(
        f'<svg class="spark" viewBox="0 0 160 32" aria-hidden="true">'
        f'<path class="grid" d="M0 {y(centre)}H160"/><g class="s0">{line}</g></svg>'
    )


def bar(value: float, extent: tuple[float, float], interval: Sequence[float] = ()) -> Markup:
    """A bar from zero, for a table cell. The figure beside it is its text."""
    x = _Scale(min(extent[0], 0), max(extent[1], 0), 2, 158)
    shapes = [_box("bar", x(0), 3, x(value), 13), f'<path class="base" d="M{x(0)} 0V16"/>']
    if len(interval):
        shapes.append(f'<path class="range" d="M{x(interval[0])} 8H{x(interval[1])}"/>')
    return Markup(
        f'<svg class="bar" viewBox="0 0 160 16" aria-hidden="true">{"".join(shapes)}</svg>'
    )


def time_ticks(first: date, last: date, *, by_day: bool = True) -> Ticks:
    days = (last - first).days
    if days < 75 and by_day:
        step = max(1, math.ceil(days / 5))
        chosen = [date.fromordinal(n) for n in range(first.toordinal(), last.toordinal() + 1, step)]
        return [
            (day.toordinal(), formatted_date(day, N_("d MMM")) if days else day_name(day))
            for day in chosen
        ]
    step = next((s for s in (1, 2, 3, 6, 12, 24, 60, 120) if days / 30.4 / s < 6), 600)
    months = range(first.year * 12 + first.month - (first.day == 1), last.year * 12 + last.month)
    chosen = [date(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
    return [
        (day.toordinal(), f"{day:%Y}" if step >= 12 else formatted_date(day, N_("MMM y")))
        for day in chosen
    ]


def nice_ticks(low: float, high: float) -> list[float]:
    if high - low < 1e-9:
        low, high = (low - 0.05 if low else 0), high + 0.05
    rough = (high - low) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = power * next(size for size in (1, 2, 5, 10) if size * power >= rough)
    ends = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(i * step, 12) for i in range(ends[0], ends[1] + 1)]


def _range(plot: Plot) -> tuple[float, float]:
    """All values and limits, and most of the bands: a very wide one must not flatten all."""
    limits = (end for zone in plot.zones for end in (zone.low, zone.high))
    values = [end for end in (*limits, plot.baseline) if end is not None]
    for series in plot.series:
        values += series.y[np.isfinite(series.y)].tolist()
        for band, part in ((series.low, 0.1), (series.high, 0.9)):
            if band is not None and len(ends := np.sort(band[np.isfinite(band)])):
                values.append(ends[int(len(ends) * part)])
    low, high = min(values, default=0), max(values, default=1)
    room = (high - low) * 0.04
    return (low if low == 0 else low - room), (high if high == 1 else high + room)


def _marks(x: _Scale, marks: Ticks) -> Iterator[str]:
    """Where labels would collide, the later one is written."""
    free_until = float(WIDTH)
    for place, text in reversed(marks):
        yield f'<path class="mark" d="M{x(place)} {_TOP}V{HEIGHT - _BOTTOM}"/>'
        half = len(text[:20]) * _LETTER / 2
        middle = min(max(x(place), half), WIDTH - half)
        if middle + half <= free_until:
            yield _text(middle, _TOP - 3, text[:20], "middle")
            free_until = middle - half


def _frame(x: _Scale, y: _Scale, x_ticks: Ticks, y_ticks: Ticks) -> list[str]:
    lines = "".join(f"M{_LEFT} {y(tick)}H{x(x.high)}" for tick, _ in y_ticks)
    lines += "".join(f"M{x(tick)} {HEIGHT - _BOTTOM}v4" for tick, _ in x_ticks)
    return [
        f'<path class="grid" d="{lines}"/>',
        *(_text(_LEFT - 6, y(tick) + 4, text, "end") for tick, text in y_ticks),
        *(_text(min(x(tick), WIDTH - 26), HEIGHT - 8, text, "middle") for tick, text in x_ticks),
    ]


def _series(x: Floats, y: _Scale, series: Series) -> Iterator[str]:
    known = np.flatnonzero(~np.isnan(series.y))
    middle = y(series.y)
    band = None if series.low is None or series.high is None else (y(series.low), y(series.high))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else ():
        if len(run) == 1:
            (i,) = run
            if band:
                yield f'<path class="whisker" d="M{x[i]} {band[0][i]}V{band[1][i]}"/>'
            yield f'<circle cx="{x[i]}" cy="{middle[i]}" r="3"/>'
            continue
        if band:
            outline = f"{_path(x[run], band[0][run])} {_path(x[run], band[1][run], -1)}"
            yield f'<path class="band" d="M{outline}Z"/>'
        yield f'<path class="line" d="M{_path(x[run], middle[run])}"/>'
    if series.flagged is not None and len(flagged := known[series.flagged[known]]):
        dots = "".join(f"M{x[i]} {middle[i]}h0" for i in flagged)
        style = "flag dense" if len(x) > 60 else "flag"
        yield f'<path class="{style}" d="{dots}"/>'


def _path(x: Floats, y: Floats, step: int = 1) -> str:
    return " ".join(map("{:g} {:g}".format, x[::step].tolist(), y[::step].tolist()))


def _box(style: str, x0: object, y0: object, x1: object, y1: object) -> str:
    return f'<path class="{style}" d="M{x0} {y0}H{x1}V{y1}H{x0}Z"/>'


def _text(x: object, y: object, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
