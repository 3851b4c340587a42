"""What a file's name says: its date, its place in a series, and its partition's values."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from urllib.parse import unquote

from fairwatch.sources.parsing.coarse_dates import coarse_date
from fairwatch.sources.parsing.dates import only_day

_YEAR = r"(?:19|20)\d\d"
_WORD = r"(?<![^\W\d_])[^\W\d_]{3,9}(?![^\W\d_])"
_DAYS = (
    rf"{_YEAR}([-_./]?)\d\d\1\d\d",
    rf"{_YEAR}\d{{4}}(?=\d{{4}}(\d\d)?(?!\d))",  # With the time of day.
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
_PART = re.compile(r"(?<![a-z])(part|chunk|teil)[-_ ]?\d+[^/]*$", re.IGNORECASE)
_SPARE = r"copy|kopie|backup|sicherung|archiv|(?<![a-z])(bak|old|alt)(?![a-z])"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@lru_cache(maxsize=65_536)
def dated(name: str, order: str | None) -> tuple[date, str] | None:
    """The last day, week, month or quarter that a name holds: its first day, and its text."""
    name = _SPARK_PART.sub("", name)
    for shape in (*_DAYS, *_COARSE):
        for found in reversed(
            list(re.finditer(rf"(?<!\d){shape}(?!\d{{1,3}}(?!\d))", name, re.IGNORECASE))
        ):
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
    """What the versions of one file share: their name, but for a date."""
    found = dated(name, order)
    return (name.replace(found[1], "*") if found else name).casefold()


@lru_cache(maxsize=65_536)
def pattern(name: str, order: str | None) -> str:
    """What numbered files share, whether they are versions or parts."""
    return re.sub(r"\d+", "*", series(name, order))


def is_copy(name: str, *, of: str) -> bool:
    """Whether it is named as an archived or spare copy of another file."""
    ours, theirs = (each.rpartition("/")[2].casefold() for each in (name, of))
    if dated(name, None) and dated(of, None) and dated(name, None) != dated(of, None):
        return False
    return ours == theirs or bool(re.search(_SPARE, ours) and not re.search(_SPARE, theirs))


@lru_cache(maxsize=65_536)
def dataset(name: str, order: str | None) -> str | None:
    """What the parts of one extract share, in any of its versions. None for a file of its own."""
    if not _PART.search(name):
        return None
    folders = (part for part in series(name, order).split("/") if "=" not in part)
    return _PART.sub("*", "/".join(folders))


def order_shown(names: Iterable[str]) -> str | None:
    """Whether days or months come first, if some of these names can be read in one way only."""
    shown = {
        order
        for name in names
        for order, other in (("dmy", "mdy"), ("mdy", "dmy"))
        if dated(name, order) and not dated(name, other)
    }
    return shown.pop() if len(shown) == 1 else None


def partitions(name: str) -> dict[str, str | None]:
    """The values that folders such as `gender=female` give to all rows below them."""
    folders = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): None if value == _NO_PARTITION else unquote(value)
        for key, is_partition, value in folders
        if key and is_partition
    }
