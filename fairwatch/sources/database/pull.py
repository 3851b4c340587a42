"""A query on any database that SQLAlchemy reaches."""

import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairwatch.config.feeds import Feed, Field
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import FairwatchError, SourceError
from fairwatch.sources.database.connection import SECRET_OPTION, connected
from fairwatch.sources.database.watermark import Tracker, lower_bound
from fairwatch.sources.formats.chunks import Chunk, from_records
from fairwatch.sources.formats.header import ColumnSearch
from fairwatch.sources.given import given_by, row_prefix, with_given
from fairwatch.sources.parsing.batches import to_batches

if TYPE_CHECKING:
    from sqlalchemy import Connection, CursorResult, Dialect

FETCH_ROWS = 100_000
_MYSQL = ("mysql", "mariadb")
_MYSQL_BIT = 16
_PARAMETER = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%s",
    "named": ":1",
    "numeric": ":1",
    "numeric_dollar": "$1",
}
"""How each kind of driver marks one. SQLAlchemy's own marks would clash with the query's text."""


class Pull:
    """One pull of a feed's query: iterate for its batches, then keep `watermark` for the next.

    `since` is the last pull's watermark, and holds only for the same query and watermark column.
    Rows of earlier pulls may come again. Rows are numbered from 1. Raises `PassingError` if the
    server is out of reach, and `SourceError` for any other fault.
    """

    def __init__(self, root: Path, feed: Feed, since: str | None) -> None:
        assert feed.source.url and feed.source.query
        self._root = root
        self._feed = feed
        self._since = since if feed.source.watermark else None
        self._query = re.sub(r";[;\s]*(--.*\s*)*$", "", feed.source.query)
        self.name = re.sub(r"://.*@", "://", feed.source.url).partition("?")[0]
        """The URL without credentials and options."""
        if SECRET_OPTION.search(feed.source.url) or "://" not in feed.source.url:
            self.name = f"{feed.name}.url"
        self.watermark = self._since

    def __iter__(self) -> Iterator[Batch]:
        tracker = Tracker(self._since, datetime.now(UTC))
        # A second pass only settles spellings, and must not move the watermark.
        trackers = iter([tracker])
        try:
            given = given_by("", self._feed) | row_prefix(self._feed, secrets.token_hex(6))
            yield from to_batches(
                lambda: with_given(self._chunks(next(trackers, None)), given), self._feed
            )
        except FairwatchError as error:
            raise type(error)(f"{self.name}: {error}", private=error.private) from None
        self.watermark = tracker.watermark

    def _chunks(self, tracker: Tracker | None) -> Iterator[Chunk]:
        with connected(self._root, self._feed) as connection:
            result = self._result(connection.execution_options(stream_results=True))
            names, header = list(result.keys()), self._feed.source.watermark
            layout = ColumnSearch.by(self._feed).layout(names, surely_header=True)
            mark = _position(names, header) if header else None
            bits, done = _bit_columns(connection, result), 0
            while records := list[Any](result.fetchmany(FETCH_ROWS)):
                if bits:
                    records = [_with_numbers(record, bits) for record in records]
                if tracker and mark is not None:
                    tracker.add(record[mark] for record in records)
                yield from_records(range(done + 1, done + 1 + len(records)), records, layout)
                done += len(records)

    def _result(self, connection: "Connection") -> "CursorResult[Any]":
        """All rows or, with a watermark, those that may be new."""
        header, dialect = self._feed.source.watermark, connection.dialect
        if not (header and self._since and can_be_nested(self._query, dialect.name)):
            return connection.exec_driver_sql(self._query)
        # The line break ends a comment on the query's last line.
        everything = f"SELECT * FROM ({self._query}\n) pulled"
        with connection.exec_driver_sql(f"{everything} WHERE 1 = 0") as empty:
            names = list(empty.keys())
        column = dialect.identifier_preparer.quote(names[_position(names, header)])
        bound = lower_bound(self._since, self._feed.source.overlap)
        if takes_doubled_percents(dialect):
            everything = everything.replace("%", "%%")
        wanted = f"{everything} WHERE {column} IS NULL"
        if dialect.name in _MYSQL and isinstance(bound, date):
            wanted += f" OR {column} < '1000-01-01'"  # A zero date stands for none.
        statement = f"{wanted} OR {column} >= {_PARAMETER[dialect.paramstyle]}"
        return connection.exec_driver_sql(statement, (bound,))


def takes_doubled_percents(dialect: "Dialect") -> bool:
    """With a parameter, % begins one for most drivers. pymssql leaves a doubled one doubled."""
    return bool(dialect.identifier_preparer._double_percents)


def can_be_nested(query: str, dialect: str) -> bool:
    """SQL Server allows neither WITH nor a bare ORDER BY in a subquery."""
    if dialect != "mssql":
        return True
    outer, found = re.sub(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/", " ", query), 1
    while found:
        outer, found = re.subn(r"\([^()]*\)", " ", outer)
    return not re.search(r"(?i)^[;\s]*WITH\b|\bORDER\s+BY\b", outer)


def _position(names: list[str], header: str) -> int:
    field = Field(header, "key", header)
    try:
        return ColumnSearch((field,)).layout(names, surely_header=True).positions[field][0]
    except SourceError:
        raise SourceError(
            f'the query does not select the watermark "{header}". Add it to the query.'
        ) from None


def _bit_columns(connection: "Connection", result: "CursorResult[Any]") -> list[int]:
    """MySQL's drivers give a BIT as bytes."""
    if connection.dialect.name not in _MYSQL or not result.cursor:
        return []
    return [at for at, column in enumerate(result.cursor.description) if column[1] == _MYSQL_BIT]


def _with_numbers(record: Sequence[Any], bits: list[int]) -> list[Any]:
    cells = list(record)
    for at in bits:
        cells[at] = int.from_bytes(cells[at]) if isinstance(cells[at], bytes) else cells[at]
    return cells
