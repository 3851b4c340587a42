"""Dates that are written as a count of days or seconds since some epoch."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.domain.people import Floats, Ints
from fairwatch.sources.parsing import dates
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.text import where, without

EPOCHS = {
    "excel": dates.number_of(date(1899, 12, 30)),
    "sas": dates.number_of(date(1960, 1, 1)),
    "stata": dates.number_of(date(1960, 1, 1)),
    "unix": 0,
}
ONLY_EXCEL = 36526
"""1 January 2000 in Excel. By any other epoch it is in 2060 or later."""
_DAYS = r"[1-7]\d{4}|29\d{5}"
"""The second form is each epoch's last day of the year 9999, which stands for "no end"."""
_UNIX_TIME = r"(1\d|[6-9])\d{8}(\d{3}){0,3}"
"""From 1989 to 2033. Later ones look like 2025013112."""
_LARGEST_DAY = 10**7


def numbers_in(cells: pa.Array, epoch: str | None) -> Floats:
    """NaN where a text has not the shape of such a count."""
    shape = rf"-?\d{{1,5}}|{_DAYS}|\d{{9,19}}" if epoch else f"{_DAYS}|{_UNIX_TIME}"
    counts = without(cells, ~where(pc.match_substring_regex(cells, rf"^({shape})([.,]\d+)?$")))
    return pc.replace_substring(counts, ",", ".").cast(pa.float64()).to_numpy(False)


def evidence(numbers: Floats, header: str, *, are_usual: bool) -> Evidence:
    """A lone number among other dates puts no file in doubt."""
    found, days = Evidence(), numbers[numbers < 10**5]
    if (days >= ONLY_EXCEL).any():
        found.shown.add("excel")
    elif len(days) and are_usual:
        found.doubts[""] = header, f"{days[0]:.0f}"
    return found


def to_days(numbers: Floats, epochs: Convention, found: Evidence, timezone: str) -> Ints:
    epoch = epochs.settle(found)
    is_time = numbers > _LARGEST_DAY
    days = np.floor(np.where(is_time, 0, numbers)).astype(np.int64) + EPOCHS[epoch or "excel"]
    if not epoch:
        days[days < dates.NEVER] = dates.BAD
    seconds = numbers[is_time]
    for _ in ("nanoseconds", "microseconds", "milliseconds"):
        seconds = np.where(seconds > 1e11, seconds / 1000, seconds)
    if epoch in ("sas", "stata"):  # Their times have no zone.
        days[is_time] = seconds // 86400 + EPOCHS[epoch]
    else:
        moments = pa.array(seconds.astype(np.int64), pa.timestamp("s", "UTC"))
        days[is_time] = dates.from_typed(moments, timezone)
    return days
