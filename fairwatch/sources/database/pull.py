"""A query on any database that SQLAlchemy reaches."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from fairwatch.config.feeds import Feed, Field
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import FairwatchError, SourceError
from fairwatch.sources.database.connection import SECRET_OPTION, connected, sql_literal
from fairwatch.sources.database.watermark import Tracker, lower_bound
from fairwatch.sources.formats.chunks import Chunk, from_records
from fairwatch.sources.formats.header import ColumnSearch
from fairwatch.sources.parsing.batches import to_batches

FETCH_ROWS = 100_000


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
            yield from to_batches(lambda: self._chunks(next(trackers, None)), self._feed)
        except FairwatchError as error:
            raise type(error)(f"{self.name}: {error}", private=error.private) from None
        self.watermark = tracker.watermark

    def _chunks(self, tracker: Tracker | None) -> Iterator[Chunk]:
        with connected(self._root, self._feed) as connection:
            query, mark = self._query, None
            if self._feed.source.watermark:
                query, mark = self._from_watermark(connection, self._feed.source.watermark)
            result = connection.exec_driver_sql(query, execution_options={"stream_results": True})
            layout = ColumnSearch.by(self._feed).layout(list(result.keys()), surely_header=True)
            done = 0
            while records := result.fetchmany(FETCH_ROWS):
                if tracker and mark is not None:
                    tracker.add(record[mark] for record in records)
                yield from_records(range(done + 1, done + 1 + len(records)), records, layout)
                done += len(records)

    def _from_watermark(self, connection: Connection, header: str) -> tuple[str, int]:
        """The query for the rows that may be new, and the position of the watermark in them."""
        # The line break ends a comment on the query's last line.
        everything = f"SELECT * FROM ({self._query}\n) pulled"
        with connection.exec_driver_sql(f"{everything} WHERE 1 = 0") as empty:
            names = list(empty.keys())
        field = Field(header, "key", header)
        try:
            position = ColumnSearch((field,)).layout(names, surely_header=True).positions[field][0]
        except SourceError:
            raise SourceError(
                f'the query does not select the watermark "{header}". Add it to the query.'
            ) from None
        if not self._since:
            return self._query, position
        column = connection.dialect.identifier_preparer.quote(names[position])
        # A literal, since any parameter would make the driver interpret the query's % and :.
        bound = sql_literal(connection, lower_bound(self._since, self._feed.source.overlap))
        return f"{everything} WHERE {column} >= {bound} OR {column} IS NULL", position
