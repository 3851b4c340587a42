"""Dates that name a whole week, month, quarter or year."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from fairwatch.domain.periods import Period
from fairwatch.sources.parsing.dates import month_of

LONGEST = 16
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PART = r"(?P<part>[mqwh]?\d\d?|[^\W\d_]{3,})\.?"
_SHAPES = [
    re.compile(shape)
    for shape in (
        rf"{_YEAR}(?P<part>)(?:\.0)?",
        rf"{_YEAR}(?:[-/._ ]|(?=\D|\d\d$)){_PART}",
        rf"{_PART}(?:[-/._ ]|(?<=\D)){_YEAR}",
    )
]
_WITHIN: dict[Period, tuple[Period, ...]] = {
    "week": ("week",),
    "month": ("month", "quarter", "year"),
    "quarter": ("quarter", "year"),
    "year": ("year",),
}


class Coarse(NamedTuple):
    unit: Period
    first: date

    def fits(self, period: Period) -> bool:
        return period in _WITHIN[self.unit]


def coarse_date(text: str) -> Coarse | None:
    found = next(filter(None, (shape.fullmatch(text.lower()) for shape in _SHAPES)), None)
    if not found:
        return None
    year, part = int(found["year"]), found["part"]
    with suppress(ValueError):
        if not part:
            return Coarse("year", date(year, 1, 1))
        if part[0] == "w":
            return Coarse("week", date.fromisocalendar(year, int(part[1:]), 1))
        if part[0] == "h":  # No period but a year holds half of one.
            return Coarse("year", date(year, 6 * int(part[1:]) - 5, 1))
        if part[0] == "q":
            return Coarse("quarter", date(year, 3 * int(part[1:]) - 2, 1))
        return Coarse("month", date(year, month_of(part) or int(part.removeprefix("m")), 1))
    return None


def fiscal_years(texts: list[str | None]) -> set[int]:
    """The places of those that can be a year and the next, as 2008-09 can."""
    found = (re.fullmatch(rf"{_YEAR}[-/](\d\d)", text or "") for text in texts)
    return {at for at, f in enumerate(found) if f and (int(f[1]) + 1) % 100 == int(f[2])}
