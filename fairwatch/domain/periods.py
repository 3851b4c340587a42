"""Calendar arithmetic: periods, and spans such as "7 months"."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal, NamedTuple, Self

from dateutil.relativedelta import relativedelta

from fairwatch.support.language import N_, _, formatted_date

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS = (N_("day"), N_("week"), N_("month"), N_("quarter"), N_("year"))

DAY = timedelta(days=1)
DateRange = tuple[date, date]
"""The first day and the last. An open end is `date.min` or `date.max`."""
ALWAYS: DateRange = (date.min, date.max)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = {"day": 1, "week": 7}


class Span:
    """A length of calendar time."""

    # Not a dataclass: the configuration's decoder would then expect a table instead of text.
    def __init__(self, count: int, unit: str) -> None:
        self.count = count
        self.unit = unit

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(rf"(\d{{1,4}})\s*({'|'.join(PERIODS)})s?", text.strip().lower())
        if not found or (span := cls(int(found[1]), found[2])).days > 36600:
            raise ValueError(f'"{text}" is not a span such as "7 months", "90 days" or "2 years"')
        return span

    def __str__(self) -> str:
        return f"{self.count} {self.unit}{'' if self.count == 1 else 's'}"

    @property
    def months(self) -> int:
        """The length in months, or 0 for a span of days or weeks."""
        return self.count * _MONTHS.get(self.unit, 0)

    @property
    def days(self) -> int:
        """The length in days; an average for a span of months."""
        return self.count * _DAYS.get(self.unit, 0) + round(self.months * 30.4375)

    def after(self, day: date) -> date:
        """`day` plus the span. 31 July plus 7 months is the last day of February."""
        return day + self._delta

    def last_ended_by(self, day: date) -> date:
        """The latest date `d` with `after(d) <= day`."""
        start = day - self._delta
        while self.after(start + DAY) <= day:
            start += DAY
        return start

    @property
    def _delta(self) -> relativedelta:
        return relativedelta(months=self.months) if self.months else relativedelta(days=self.days)


def length(period: Period) -> Span:
    return Span(1, period)


def first_day(day: date, period: Period) -> date:
    """The first day of the period that holds `day`. Weeks start on Monday."""
    if period in _DAYS:
        return day - DAY * (day.weekday() % _DAYS[period])
    return date(day.year, day.month - (day.month - 1) % _MONTHS[period], 1)


def last_day(day: date, period: Period) -> date:
    start = first_day(day, period)
    if period in _DAYS:
        return start + DAY * (_DAYS[period] - 1)
    return first_day(start + DAY * 31 * _MONTHS[period], period) - DAY


def period_name(day: date, period: Period) -> str:
    """The period that holds `day`, as people say it."""
    start = first_day(day, period)
    return {
        "day": day_name(start),
        "week": _("the week of %(day)s", day=day_name(start)),
        "month": formatted_date(start, N_("MMMM y")),
        "quarter": _("Q%(quarter)s %(year)s", quarter=(start.month + 2) // 3, year=start.year),
        "year": str(start.year),
    }[period]


def overlap(one: DateRange, other: DateRange) -> DateRange | None:
    first, last = max(one[0], other[0]), min(one[1], other[1])
    return (first, last) if first <= last else None


def joined(ranges: Iterable[DateRange]) -> list[DateRange]:
    """The same days, in as few ranges as possible, oldest first."""
    found: list[DateRange] = []
    for first, last in sorted(ranges):
        if found and (first - found[-1][1]).days <= 1:
            found[-1] = found[-1][0], max(found[-1][1], last)
        else:
            found.append((first, last))
    return found


def ranges_from(firsts: Sequence[date], last: date = date.max) -> list[DateRange]:
    """Each of these rising days begins a range, which lasts until the next one begins."""
    lasts = [*(first - DAY for first in firsts[1:]), last]
    return list(zip(firsts, lasts, strict=False))


def holds(ranges: Iterable[DateRange], day: date) -> bool:
    return any(first <= day <= last for first, last in ranges)


def parse_day(text: str) -> date:
    """A date that a user gave as an argument. Raises `ValueError`."""
    with suppress(ValueError):
        if 1900 <= (day := date.fromisoformat(text)).year <= 2200:
            return day
    raise ValueError(f'"{text}" is not a date such as 2025-01-31.')


def day_name(day: date) -> str:
    return formatted_date(day, N_("d MMM y"))


class Block(NamedTuple):
    """Whole periods that are counted together: a period, or four weeks if periods are shorter."""

    first: date
    last: date

    @classmethod
    def holding(cls, day: date, period: Period) -> Self:
        if period in _MONTHS:
            return cls(first_day(day, period), last_day(day, period))
        first = day - DAY * ((day.toordinal() - 1) % 28)  # Day 1 of the calendar is a Monday.
        return cls(first, first + 27 * DAY)

    @classmethod
    def parse(cls, key: str) -> Self:
        return cls(*map(date.fromisoformat, key.split("/")))

    @property
    def key(self) -> str:
        return f"{self.first}/{self.last}"
