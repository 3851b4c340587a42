"""Cells to days."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.sources import arrays
from fairwatch.sources.arrays import Vector
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.numbers import NO_VALUE

# Days are counted from 1970, as in Arrow. These two stand for cells that hold none.
MISSING, BAD = -(10**8), -(10**8) - 1

_EPOCH = date(1970, 1, 1).toordinal()
FIRST = date(1900, 1, 1).toordinal() - _EPOCH
LAST = date(2100, 12, 31).toordinal() - _EPOCH
NEVER = date(2999, 1, 1).toordinal() - _EPOCH
"""From here on, a date is a database's way to say "no end"."""

_EXCEL_EPOCH = date(1899, 12, 30)
_MANY = 4_000
_QUARTER_HOUR = 900
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTH_NAMES = (
    "january januar jänner jaenner|february februar feber|march märz maerz mrz|april|may mai|"
    "june juni|july juli|august|september|october oktober|november|december dezember"
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.split("|"), 1)
    for name in names.split()
    for length in (3, 4, None)
}
_PLAIN_TIME = r"[ T]([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)?$"
_TIME = re.compile(
    r"(?:t|,? |:(?=\d\d:\d\d:))(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)? ?"
    r"(?P<half>[ap]m)?(?: uhr)? ?(?P<utc>z|utc|gmt)? ?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_WEEKDAY = re.compile(
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|[a-z]+tag|mittwoch|[a-z]{2})\.?,? "
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|(\d{4})(\d\d)(\d\d)(?:\.0)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SERIAL = re.compile(r"([2-7]\d{4}|2958465)(?:[.,]\d+)?")


def from_typed(cells: pa.Array, timezone: str) -> Vector:
    """The day of each date or timestamp."""
    kind, present = cells.type, arrays.present(cells)
    if pa.types.is_date(kind):
        days = arrays.to_numpy(cells.cast(pa.date32(), safe=False), np.int32)
        return np.where(present, days, MISSING)
    seconds = np.where(present, arrays.to_numpy(cells, np.int64), 0) // _TICKS[kind.unit]
    if kind.tz:
        # Clocks change only on the quarter hour.
        usual = np.clip(seconds, FIRST * 86_400, LAST * 86_400)
        quarters, places = np.unique(usual // _QUARTER_HOUR, return_inverse=True)
        zone, start = ZoneInfo(timezone), datetime(1970, 1, 1, tzinfo=UTC)
        moments = (start + timedelta(seconds=q * _QUARTER_HOUR) for q in quarters.tolist())
        offsets = [moment.astimezone(zone).utcoffset() for moment in moments]
        seconds = seconds + np.array(offsets, "timedelta64[s]").astype(np.int64)[places]
    return np.where(present, np.clip(seconds // 86_400, FIRST - 1, NEVER), MISSING)


def from_text(distinct: pa.Array, header: str, orders: Convention, timezone: str) -> Vector:
    """The day of each trimmed text."""
    places: Vector | slice = slice(None)
    if len(distinct) > _MANY:
        # So many values are timestamps, and too many to parse one by one.
        with suppress(pa.ArrowInvalid):
            return from_typed(distinct.cast(pa.timestamp("us", "UTC")), timezone)
        days = pc.replace_substring_regex(distinct, _PLAIN_TIME, "")
        days = days.dictionary_encode(null_encoding="encode")
        distinct, places = days.dictionary, arrays.to_numpy(days.indices, np.int32)
    cells = distinct.to_pylist()
    readings = [_readings(cell, orders.setting, timezone) for cell in cells]
    month_first = orders.settle(_evidence(cells, readings, header)) == "mdy"
    found = np.array(readings, np.int64).reshape(-1, 2)
    chosen, other = found.T[::-1] if month_first else found.T
    return np.where(chosen == BAD, other, chosen)[places]


def evidence(distinct: pa.Array, header: str, timezone: str) -> Evidence:
    cells = pc.replace_substring_regex(distinct, _PLAIN_TIME, "").unique().to_pylist()
    return _evidence(cells, [_readings(cell, None, timezone) for cell in cells], header)


def is_date(cell: str) -> bool:
    """Whether a text is a date in some reading, and not just a number."""
    return not _SERIAL.fullmatch(cell) and any(
        FIRST <= day <= LAST for day in _readings(cell, None, "UTC")
    )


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
    text = " ".join((cell or "").lower().split())
    if not text or text in NO_VALUE or text == "0000-00-00":
        return MISSING, MISSING
    if len(text) > 64:
        return BAD, BAD
    time = _TIME.search(text)
    text = text[: time.start()] if time else text
    first, second = (
        _day(text, order or usual, bool(order), time, timezone) for usual in ("dmy", "mdy")
    )
    return first, second


def _day(text: str, order: str, is_set: bool, time: re.Match[str] | None, timezone: str) -> int:
    try:
        day = _date(text, order, is_set)
        if time and (time["utc"] or time["sign"]) and 1900 <= day.year <= 2100:
            hour = int(time["hour"])
            if time["half"]:
                hour = hour % 12 + (12 if time["half"] == "pm" else 0)
            offset = timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
            moment = datetime(day.year, day.month, day.day, hour, int(time["minute"]), tzinfo=UTC)
            moment += offset if time["sign"] == "-" else -offset
            day = moment.astimezone(ZoneInfo(timezone))
    except ValueError:
        return BAD
    return day.toordinal() - _EPOCH


def _date(text: str, order: str, is_set: bool) -> date:
    if found := _YEAR_FIRST.fullmatch(text):
        return date(*(int(part) for part in found.groups() if part))
    if found := _SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + timedelta(days=int(found[1]))
    if found := _YEAR_LAST.fullmatch(text):
        first, mark, second, last = found.groups()
        if not is_set and mark == "-" and len(last) == 2:
            raise ValueError("25-01-31 may as well start with its year")
        parts = dict(
            zip(order if is_set or mark != "." else "dmy", (first, second, last), strict=True)
        )
        return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    words = re.findall(
        r"[^\W\d_]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    )
    (month,) = (_MONTHS.get(word, 0) for word in words if not word.isdigit())
    day, year = (word for word in words if word.isdigit())
    if len(day) == 4 or (order == "ymd" and len(year) < 4):
        day, year = year, day
    return date(_year(year), month, int(day[:3]))


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (1900 if int(digits) >= 69 else 2000)
    return int(digits) if len(digits) == 4 else 0
