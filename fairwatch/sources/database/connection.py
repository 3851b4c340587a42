"""A connection through SQLAlchemy, whose faults quote no row and no password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairwatch.config.feeds import Feed
from fairwatch.domain.errors import FairwatchError, PassingError, SourceError

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

CONNECT_SECONDS, LOCK_SECONDS = 15, 60

_READ_ONLY = {"sqlite": "PRAGMA query_only = ON"} | dict.fromkeys(
    ("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"
)
SECRET_OPTION = re.compile(r"\b(password|passwd|pwd)=", re.IGNORECASE)
_REFUSAL = re.compile(
    r"authentication|password|does not exist|denied|pg_hba|not permitted|login failed|ORA-01017|"
    r"unknown database|certificate|invalid \w+ (option|value)|unable to open",
    re.IGNORECASE,
)
_SQLITE_ABOUT_QUERY = re.compile(r"no such |near |ambiguous |incomplete |attempt to write|file is")
_PASSING_STATES = ("08", "40", "53", "55P03", "57")
_MYSQL_STATES = {1054: "42", 1064: "42", 1142: "42", 1146: "42", 1792: "25", 1205: "40", 1213: "40"}
"""By error number, which is all that its drivers give."""


@contextmanager
def connected(root: Path, feed: Feed) -> Iterator["Connection"]:
    """Read-only. Raises `PassingError` if the server is out of reach, or else `SourceError`."""
    from sqlalchemy import NullPool, create_engine, exc

    url = _url(root, feed)
    backend = url.get_backend_name()
    timed = backend in ("postgresql", "mysql", "mariadb") and "connect_timeout" not in url.query
    options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS} if timed else {}
    if backend == "postgresql" and "client_encoding" not in url.query:
        options["client_encoding"] = "utf8"  # A database in SQL_ASCII would give bytes.
    if url.get_driver_name() in ("pymysql", "mysqldb") and "read_timeout" not in url.query:
        options["read_timeout"] = feed.source.timeout_seconds + 1
    try:
        engine = create_engine(url, poolclass=NullPool, connect_args=options)
    except (ImportError, exc.ArgumentError):
        raise SourceError(
            f'no driver for "{url.drivername}" is installed, or the URL does not suit it. '
            "SQLAlchemy's list of dialects names the package and the form."
        ) from None
    is_open = False
    try:
        with engine.connect().execution_options(no_parameters=True) as connection:
            is_open = True
            if url.get_driver_name() == "psycopg":
                _accept_infinity(connection.connection.driver_connection)
            if backend == "postgresql":  # Only the output's style: the query reads as before.
                connection.exec_driver_sql("SET DateStyle = ISO")
            for statement in _time_limits(backend, feed.source.timeout_seconds):
                connection.exec_driver_sql(statement)
            if backend in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[backend])
            yield connection
    except exc.DBAPIError as error:
        text = " ".join(str(error.orig).partition("\n")[0].split())
        text = text.replace(url.password, "***") if url.password else text
        raise _query_fault(error, text) if is_open else _connection_fault(text) from None
    except exc.SQLAlchemyError:
        raise SourceError("the query gives no table. It must be one SELECT.") from None


def _time_limits(backend: str, seconds: int) -> list[str]:
    """A query that waits for a lock also blocks those behind it, so that wait is kept short."""
    lock = min(seconds, LOCK_SECONDS)
    if backend == "postgresql":
        return [f"SET statement_timeout = '{seconds}s'", f"SET lock_timeout = '{lock}s'"]
    if backend in ("mysql", "mariadb"):
        return [f"SET lock_wait_timeout = {lock}, innodb_lock_wait_timeout = {lock}"]
    return []


def _url(root: Path, feed: Feed) -> "URL":
    from sqlalchemy import exc, make_url

    source, table = feed.source, feed.name
    try:
        url = make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", source.url or ""))
    except (exc.ArgumentError, ValueError):
        raise SourceError("this is no URL such as postgresql://user@host/database.") from None
    if url.password or any(SECRET_OPTION.search(f"{k}={v}") for k, v in url.query.items()):
        raise SourceError(
            "the URL holds a password. Move it to an environment variable, and name that "
            f'under [{table}], as in password_env = "FAIRWATCH_DB_PASSWORD".'
        )
    if source.password_env:
        url = url.set(password=feed.password())
    if url.get_backend_name() == "sqlite" and "uri" not in url.query:
        path = root / (url.database or "")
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
    number = next(iter(error.orig.args), None)
    state = getattr(error.orig, "sqlstate", None) or _MYSQL_STATES.get(number or 0, "")
    if error.connection_invalidated or state.startswith(_PASSING_STATES) or "is locked" in text:
        return PassingError(
            "the database broke off the query, is busy, or took longer than timeout_seconds.",
            private=text,
        )
    # Only faults in the query's own text are sure to quote no row.
    if state.startswith(("42", "25", "0A")) or _SQLITE_ABOUT_QUERY.match(text):
        return SourceError(f"the query failed: {text}.")
    cause = type(error.orig).__name__
    return SourceError(f"the query failed ({cause}). `fairwatch check` shows why.", private=text)
