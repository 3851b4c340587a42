"""Where the next pull from a database starts.

A watermark is stored as "kind:value". It errs towards reading rows again, never towards a gap.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from fairwatch.domain.errors import SourceError
from fairwatch.domain.periods import Span

OVERLAP = Span(7, "day")
OVERLAP_ROWS = 50_000
"""Numbers have no unit, so this many of the newest rows are read again."""

_ANY_ZONE = timedelta(hours=12)


def lower_bound(watermark: str, overlap: Span | None) -> int | str | date:
    """The lowest value to fetch, in the type of the column that the watermark came from."""
    kind, _, text = watermark.partition(":")
    if kind == "number":
        return int(text)
    moment = datetime.fromisoformat(text)
    start = moment - (moment.date() - (overlap or OVERLAP).last_ended_by(moment.date()))
    if kind == "text":
        # A bare day sorts before each of its moments, however the text goes on.
        return start.date().isoformat()
    return start.date() if kind == "date" else start


class Tracker:
    """Follows the watermark column through one pull."""

    def __init__(self, since: str | None, now: datetime) -> None:
        self._since = since
        self._now = now
        self._kind = ""
        self._highest: list[Any] = []

    def add(self, values: Iterable[Any]) -> None:
        found = [value for value in values if value is not None and not _is_zero_date(value)]
        if not found:
            return
        kinds = {_kind(kind) for kind in set(map(type, found))} | ({self._kind} - {""})
        if len(kinds) > 1:
            raise SourceError("the watermark column mixes types. Cast it to one in the query.")
        (self._kind,) = kinds
        if self._since and not self._since.startswith(self._kind):
            self._since = None
        if self._kind == "number":
            numbers = (int(value // 1) for value in found if value == value and abs(value) < 1e38)
            self._highest = sorted([*self._highest, *numbers])[-OVERLAP_ROWS:]
        else:
            # A moment in the future would hide every row until then.
            past = [m for m in map(_moment, filter(None, set(found))) if _utc(m) <= self._now]
            self._highest = sorted(self._highest + past, key=_utc)[-1:]

    @property
    def watermark(self) -> str | None:
        if self._kind == "number":
            full = len(self._highest) == OVERLAP_ROWS
            return f"number:{self._highest[0]}" if full else self._since
        if not self._highest:
            return self._since
        (newest,) = self._highest
        if self._since and _utc(newest) < _utc(_moment(self._since.partition(":")[2])):
            return self._since
        return f"{self._kind}:{(newest.date() if self._kind == 'date' else newest).isoformat()}"


def _is_zero_date(value: Any) -> bool:
    """MySQL's drivers give it as text, among dates."""
    return isinstance(value, str) and value.startswith("0000-00-00")


def _kind(kind: type) -> str:
    if issubclass(kind, int | float | Decimal):
        return "number"
    for known, name in ((datetime, "timestamp"), (date, "date"), (str, "text")):
        if issubclass(kind, known):
            return name
    raise SourceError("the watermark column must hold timestamps, dates or numbers.")


def _moment(value: date | str) -> datetime:
    if isinstance(value, datetime):
        return value
    text = str(value)
    try:
        if text[4:5] == "-":
            return datetime.fromisoformat(text)
    except ValueError:
        pass
    raise SourceError(
        "the watermark column holds text that does not sort by time. Use a column of timestamps, "
        "dates, numbers, or text such as 2025-01-31 14:00.",
        private=f'It holds "{text[:40]}".',
    )


def _utc(moment: datetime) -> datetime:
    """A moment without a zone is taken to be as late as it can be."""
    if moment.tzinfo:
        return moment
    return min(moment, datetime.max - _ANY_ZONE).replace(tzinfo=UTC) + _ANY_ZONE
