"""Cells to days. dateutil parses them; this keeps it from guessing."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser, tz

from fairwatch.domain.people import Ints
from fairwatch.domain.unknown import NO_VALUE
from fairwatch.sources.parsing.convention import Convention, Evidence

# Days are counted from 1970, as in Arrow. These two stand for cells that hold none.
MISSING, BAD = -(10**8), -(10**8) - 1

_EPOCH = date(1970, 1, 1)
FIRST = (date(1900, 1, 1) - _EPOCH).days
LAST = (date(2100, 12, 31) - _EPOCH).days
NEVER = (date(2999, 1, 1) - _EPOCH).days
"""From here on, a date is a database's way to say "no end"."""

_LONGEST = 64
_PLAIN_TIME = r"(?i)(,? +|[T:])([01]?\d|2[0-4]):[0-5]\d(:[0-5]\d([.,]\d+)?)? ?([ap]m|uhr)?$"
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")


class _EnglishAndGerman(parser.parserinfo):
    JUMP: Any = (*parser.parserinfo.JUMP, "uhr")
    MONTHS: Any = tuple(
        tuple(name[:length] for name in names.split() for length in (3, 4, None))
        for names in (
            *("january januar jänner jaenner", "february februar feber", "march märz maerz mrz"),
            *("april", "may mai", "june juni", "july juli", "august", "september"),
            *("october oktober", "november", "december dezember"),
        )
    )
    WEEKDAYS: Any = tuple(
        (*english, german, german[:2])
        for english, german in zip(
            parser.parserinfo.WEEKDAYS,
            ["montag", "dienstag", "mittwoch", "donnerstag", "freitag", "samstag", "sonntag"],
            strict=True,
        )
    )

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own choice of century moves with today's date."""
        if century_specified:
            return year
        return year + (1900 if year >= 69 else 2000)


_WORDS = _EnglishAndGerman()


def from_typed(cells: pa.Array, timezone: str) -> Ints:
    """The day of each date or timestamp."""
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        # Arrow's own conversion knows no summer time after 2037; pandas's ends with the year 9999.
        moments = cells.cast(pa.timestamp("s", "UTC"), safe=False).to_pandas()
        moments = moments.clip(datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC))
        cells = pa.array(moments.dt.tz_convert(ZoneInfo(timezone)).dt.tz_localize(None))
    days = cells.cast(pa.date32(), safe=False)
    return days.cast(pa.int32()).fill_null(MISSING).to_numpy()


def from_text(distinct: pa.Array, header: str, orders: Convention, timezone: str) -> Ints:
    """The day of each trimmed text."""
    for iso in (pa.date32(), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return from_typed(distinct.cast(iso), timezone)
    days = _without_time(distinct).dictionary_encode(null_encoding="encode")
    cells = days.dictionary.to_pylist()
    readings = [_readings(cell, orders.setting, timezone) for cell in cells]
    day_first, month_first = np.array(readings, np.int64).reshape(-1, 2).T
    chosen, other = day_first, month_first
    if orders.settle(_evidence(cells, readings, header)) == "mdy":
        chosen, other = month_first, day_first
    return np.where(chosen == BAD, other, chosen)[days.indices.to_numpy()]


def evidence(distinct: pa.Array, header: str, timezone: str) -> Evidence:
    cells = _without_time(distinct).unique().to_pylist()
    return _evidence(cells, [_readings(cell, None, timezone) for cell in cells], header)


def is_date(cell: str) -> bool:
    """Whether a text is a date in some reading, and not just a number."""
    readings = _readings(re.sub(_PLAIN_TIME, "", cell), None, "UTC")
    return any(FIRST <= day <= LAST for day in readings)


def only_day(cell: str, order: str | None) -> date | None:
    """The day that a text names, if it has exactly one reading."""
    days = {day for day in _readings(cell, order, "UTC") if FIRST <= day <= LAST}
    return date.fromordinal(_EPOCH.toordinal() + min(days)) if len(days) == 1 else None


def month_of(word: str) -> int | None:
    return _WORDS.month(word)


def number_of(day: date) -> int:
    return (day - _EPOCH).days


def _without_time(cells: pa.Array) -> pa.Array:
    """A time without a zone leaves the day as written."""
    return pc.replace_substring_regex(cells, _PLAIN_TIME, "")


def _evidence(cells: list[str], readings: list[tuple[int, int]], header: str) -> Evidence:
    found = Evidence()
    for cell, (day_first, month_first) in zip(cells, readings, strict=True):
        if day_first == month_first:
            continue
        if BAD in (day_first, month_first):
            found.shown.add("dmy" if month_first == BAD else "mdy")
        else:
            found.doubts.setdefault("", (header, cell))
    return found


@lru_cache(maxsize=32_768)
def _readings(cell: str | None, order: str | None, timezone: str) -> tuple[int, int]:
    """The day if days come first, and if months do. A set `order` leaves one reading."""
    text = " ".join((cell or "").split())
    if not text or text.lower() in NO_VALUE or text.startswith("0000-00-00"):
        return MISSING, MISSING
    text = re.sub(r"(?<=\d[-/.]) (?=\d)|(?<=^\d{8})\.0$", "", text).upper()
    text = re.sub(r"(UTC|GMT) ?(?=[+-])", "", text)  # dateutil would reverse that sign.
    if (word := re.match(r"([A-Z]+)\.?,? ", text)) and _WORDS.weekday(word[1]) is not None:
        text = text[word.end() :]
    digits = _YEAR_LAST.match(text)
    if digits and not order:
        if digits[2] == "-" and len(digits[4]) == 2:  # 25-01-31 may as well begin with its year.
            return BAD, BAD
        if digits[2] != ".":
            return _day(text, "dmy", timezone), _day(text, "mdy", timezone)
    day = _day(text, "ymd" if _YEAR_FIRST.match(text) else order or "dmy", timezone)
    return day, day


def _day(text: str, order: str, timezone: str) -> int:
    try:
        moment = _parsed(text, order)
        if moment.tzinfo and 1900 <= moment.year <= 2100:
            moment = moment.astimezone(ZoneInfo(timezone))
    except (ValueError, ArithmeticError):
        return BAD
    return (moment.date() - _EPOCH).days


def _parsed(text: str, order: str) -> datetime:
    """dateutil fills in missing parts, and tries other orders. Both raise `ValueError` here."""
    digits = _YEAR_LAST.match(text)
    has_month = any(_WORDS.month(word) for word in re.findall(r"[^\W\d]+", text))
    if len(text) > _LONGEST or not (digits or has_month or _YEAR_FIRST.match(text)):
        raise ValueError("this has not the shape of a date")
    moment, again = (
        parser.parser(_WORDS).parse(
            text, default, tzinfos=_zone, dayfirst=order == "dmy", yearfirst=order == "ymd"
        )
        for default in (datetime(4, 1, 1), datetime(8, 3, 15))
    )
    if digits:
        written = dict(zip(order, map(int, digits.group(1, 3, 4)), strict=True))
        if (moment.day, moment.month) != (written["d"], written["m"]):
            raise ValueError("this is no date in that order")
    if moment != again:
        raise ValueError("a part of the date is missing")
    return moment


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise ValueError("a zone's abbreviation may stand for several zones")
    return None if offset is None else tz.tzoffset(name, offset)
