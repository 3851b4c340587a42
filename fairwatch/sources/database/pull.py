"""A query on any database that SQLAlchemy reaches."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairwatch.config.feeds import Feed, Field
from fairwatch.domain.errors import FairwatchError, PassingError, SourceError
from fairwatch.sources.database.watermark import Tracker, lower_bound
from fairwatch.sources.formats.header import ColumnSearch

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

    from fairwatch.domain.batch import Batch
    from fairwatch.sources.formats.chunks import Chunk

FETCH_ROWS = 100_000
CONNECT_SECONDS = 15

_READ_ONLY = {"sqlite": "PRAGMA query_only = ON"} | dict.fromkeys(
    ("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"
)
_SECRET_OPTION = re.compile(r"\b(password|passwd|pwd)=", re.IGNORECASE)
_REFUSAL = re.compile(
    r"authentication|password|does not exist|denied|pg_hba|not permitted|login failed|ORA-01017|"
    r"certificate|invalid \w+ (option|value)|unable to open",
    re.IGNORECASE,
)
_SQLITE_ABOUT_QUERY = re.compile(r"no such |near |ambiguous |incomplete |attempt to write|file is")
_PASSING_STATES = ("08", "40", "53", "57P")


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
        if _SECRET_OPTION.search(feed.source.url) or "://" not in feed.source.url:
            self.name = f"{feed.name}.url"
        self.watermark = self._since

    def __iter__(self) -> Iterator["Batch"]:
        from fairwatch.sources.parsing.batches import to_batches

        tracker = Tracker(self._since, datetime.now(UTC))
        # A second pass only settles spellings, and must not move the watermark.
        trackers = iter([tracker])
        try:
            yield from to_batches(lambda: self._chunks(next(trackers, None)), self._feed)
        except FairwatchError as error:
            raise type(error)(f"{self.name}: {error}", private=error.private) from None
        self.watermark = tracker.watermark

    def _chunks(self, tracker: Tracker | None) -> Iterator["Chunk"]:
        from fairwatch.sources.formats.chunks import from_records

        with self._connection() as connection:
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

    def _from_watermark(self, connection: "Connection", header: str) -> tuple[str, int]:
        """The query for the rows that may be new, and the position of the watermark in them."""
        from sqlalchemy import literal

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
        dialect = connection.dialect
        column = dialect.identifier_preparer.quote(names[position])
        # A literal, since any parameter would make the driver interpret the query's % and :.
        bound = literal(lower_bound(self._since, self._feed.source.overlap)).compile(
            dialect=dialect, compile_kwargs={"literal_binds": True}
        )
        return f"{everything} WHERE {column} >= {bound} OR {column} IS NULL", position

    @contextmanager
    def _connection(self) -> Iterator["Connection"]:
        from sqlalchemy import NullPool, create_engine, exc

        url = self._url()
        backend = url.get_backend_name()
        timed = backend in ("postgresql", "mysql", "mariadb") and "connect_timeout" not in url.query
        options = {"connect_timeout": CONNECT_SECONDS} if timed else {}
        try:
            engine = create_engine(url, poolclass=NullPool, connect_args=options)
        except (ImportError, exc.ArgumentError):
            raise SourceError(
                f'no driver for "{url.drivername}" is installed, or the URL does not suit it. '
                "SQLAlchemy's list of dialects names the package and the form."
            ) from None
        connected = False
        try:
            with engine.connect().execution_options(no_parameters=True) as connection:
                connected = True
                if url.get_driver_name() == "psycopg":
                    _accept_infinity(connection.connection.driver_connection)
                if backend in _READ_ONLY:
                    connection.exec_driver_sql(_READ_ONLY[backend])
                yield connection
        except exc.DBAPIError as error:
            text = " ".join(str(error.orig).partition("\n")[0].split())
            text = text.replace(url.password, "***") if url.password else text
            raise _query_fault(error, text) if connected else _connection_fault(text) from None
        except exc.SQLAlchemyError:
            raise SourceError("the query gives no table. It must be one SELECT.") from None

    def _url(self) -> "URL":
        from sqlalchemy import exc, make_url

        source, table = self._feed.source, self._feed.name
        try:
            url = make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", source.url or ""))
        except (exc.ArgumentError, ValueError):
            raise SourceError("this is no URL such as postgresql://user@host/database.") from None
        if url.password or any(_SECRET_OPTION.search(f"{k}={v}") for k, v in url.query.items()):
            raise SourceError(
                "the URL holds a password. Move it to an environment variable, and name that "
                f'under [{table}], as in password_env = "FAIRWATCH_DB_PASSWORD".'
            )
        if source.password_env:
            if source.password_env not in os.environ:
                # Its text stays out of the message: people put the password itself there.
                raise SourceError(f"the variable that {table}.password_env names is not set.")
            url = url.set(password=os.environ[source.password_env])
        if url.get_backend_name() == "sqlite" and "uri" not in url.query:
            path = self._root / (url.database or "")
            if not path.is_file():
                raise SourceError(f"there is no database file {path}.")
            url = url.set(database=str(path))
        return url


def _accept_infinity(connection: Any) -> None:
    """An open spell may end at PostgreSQL's `infinity`, on which psycopg would raise."""
    from psycopg.pq import Format

    adapters = connection.adapters
    for name, lowest, highest in (
        ("date", date.min, date.max),
        ("timestamp", datetime.min, datetime.max),
        ("timestamptz", datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
    ):
        usual = adapters.get_loader(adapters.types[name].oid, Format.TEXT)
        adapters.register_loader(name, _loader(usual, {b"-infinity": lowest, b"infinity": highest}))


def _loader(usual: Any, special: dict[bytes, date]) -> type:
    from psycopg.adapt import Loader

    class Bounded(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            return special.get(bytes(data)) or self._usual.load(data)

    return Bounded


def _connection_fault(text: str) -> FairwatchError:
    if _REFUSAL.search(text):
        return SourceError(
            f"the server refused the connection ({text}). Check url and password_env."
        )
    return PassingError(f"the server cannot be reached ({text}).")


def _query_fault(error: Any, text: str) -> FairwatchError:
    state = getattr(error.orig, "sqlstate", None) or ""
    if error.connection_invalidated or state.startswith(_PASSING_STATES) or "is locked" in text:
        return PassingError("the database broke off the query, or is busy.", private=text)
    # Only faults in the query's own text are sure to quote no row.
    if state.startswith(("42", "25", "0A")) or _SQLITE_ABOUT_QUERY.match(text):
        return SourceError(f"the query failed: {text}.")
    cause = type(error.orig).__name__
    return SourceError(f"the query failed ({cause}). `fairwatch check` shows why.", private=text)
