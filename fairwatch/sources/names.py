"""What a file's name says: its date, its place in a series, and its partition's values."""

import re
from datetime import date
from functools import lru_cache
from urllib.parse import unquote

from fairwatch.sources.parsing.coarse_dates import coarse_date
from fairwatch.sources.parsing.dates import only_day

_YEAR = r"(?:19|20)\d\d"
_WORD = r"(?<![^\W\d_])[^\W\d_]{3,9}(?![^\W\d_])"
_DAYS = (
    rf"{_YEAR}([-_./]?)\d\d\1\d\d",
    rf"\d\d?([-_.])\d\d?\1{_YEAR}",
    rf"\d\d?[-_ ]?{_WORD}[-_ ]?{_YEAR}",
)
_COARSE = (
    rf"{_YEAR}(?:[-_./]\d\d|[-_ ]?[QW]\d\d?)",
    rf"(?:(?<!\d[-_.])\d\d[-_.]|Q\d[-_ ]?){_YEAR}",
    rf"{_WORD}[-_ ]?{_YEAR}",
    rf"{_YEAR}[-_ ]?{_WORD}",
)
_SPARK_PART = re.compile(
    r"part-\d+-(?:tid-\d+-)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[^/]*$"
)
_SPARE = r"copy|kopie|backup|sicherung|archiv|(?<![a-z])(bak|old|alt)(?![a-z])"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@lru_cache(maxsize=65_536)
def dated(name: str, order: str | None) -> tuple[date, str] | None:
    """The last day, week, month or quarter that a name holds: its first day, and its text."""
    name = _SPARK_PART.sub("", name)
    for shape in (*_DAYS, *_COARSE):
        for found in reversed(list(re.finditer(rf"(?<!\d){shape}(?!\d)", name, re.IGNORECASE))):
            if shape in _DAYS:
                day = only_day(found[0].replace("_", "-"), order)
            else:
                day = named.first if (named := coarse_date(found[0])) else None
            if day:
                return day, found[0]
    return None


def date_cell(name: str, order: str | None) -> str | None:
    """What stands for each row's date, where files are dated by their names."""
    if found := dated(name, order):
        day, text = found
        return text if coarse_date(text) else day.isoformat()
    years = re.findall(rf"(?<![\d.-]){_YEAR}(?![.-]?\d)", name.rpartition("/")[2])
    return years[0] if len(years) == 1 else None


@lru_cache(maxsize=65_536)
def series(name: str, order: str | None) -> str:
    """What the versions of one file share: their name, but for a date or Spark's part."""
    found = dated(name, order)
    name = _SPARK_PART.sub("*", name)
    return (name.replace(found[1], "*") if found else name).casefold()


@lru_cache(maxsize=65_536)
def pattern(name: str, order: str | None) -> str:
    """What numbered files share, whether they are versions or parts."""
    return re.sub(r"\d+", "*", series(name, order))


def is_copy(name: str, *, of: str) -> bool:
    """Whether it is named as an archived or spare copy of another file."""
    ours, theirs = (each.rpartition("/")[2].casefold() for each in (name, of))
    return ours == theirs or bool(re.search(_SPARE, ours) and not re.search(_SPARE, theirs))


def is_part(name: str) -> bool:
    return bool(_SPARK_PART.search(name))


def are_parts(one: str, other: str) -> bool:
    """Whether one job of Spark's wrote both."""
    ours, theirs = _SPARK_PART.search(one), _SPARK_PART.search(other)
    return bool(ours and theirs and one != other and ours[1] == theirs[1])


def partitions(name: str) -> dict[str, str | None]:
    """The values that folders such as `gender=female` give to all rows below them."""
    folders = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): None if value == _NO_PARTITION else unquote(value)
        for key, is_partition, value in folders
        if key and is_partition
    }
