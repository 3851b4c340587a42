import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from fairwatch.domain.errors import PassingError, SourceError
from fairwatch.domain.periods import Span
from fairwatch.sources import Pull
from fairwatch.sources.database.pull import can_be_nested, takes_doubled_percents
from tests.sources.feeds import collect, feed
from tests.sources.postgres import free_port, postgres  # noqa: F401


class Database:
    def __init__(self, root, execute, **source):
        self.root, self.execute, self.source = root, execute, source

    def create(self, stamp_type):
        self.execute(
            "DROP TABLE IF EXISTS cases; CREATE TABLE cases "
            f'(id text, day date, office text, score numeric, "Changed" {stamp_type})'
        )

    def add(self, **stamps):
        for name, stamp in stamps.items():
            value = "NULL" if stamp is None else f"'{stamp}'"
            self.execute(
                f"INSERT INTO cases VALUES ('{name}', '2025-01-31', 'a:b', 1.234, {value})"
            )

    def pull(self, since=None, query="SELECT * FROM cases", **source):
        wanted = feed(query=query, **self.source | source)
        pull = Pull(self.root, wanted, since)
        return collect(pull, wanted), pull.watermark


@pytest.fixture
def server(tmp_path, monkeypatch, postgres):  # noqa: F811
    monkeypatch.setenv("CASES_PASSWORD", postgres.password)
    return Database(tmp_path, postgres.execute, url=postgres.url, password_env="CASES_PASSWORD")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    def execute(statements):
        with closing(sqlite3.connect(tmp_path / "cases.db")) as connection:
            connection.executescript(statements)

    if request.param == "sqlite":
        return Database(tmp_path, execute, url="sqlite:///cases.db")
    return request.getfixturevalue("server")


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz", "date", "text"])
def test_later_pull_finds_equal_late_and_unstamped_rows(database, monkeypatch, kind):
    monkeypatch.setattr("fairwatch.sources.database.pull.FETCH_ROWS", 2)
    database.create(kind)
    database.add(old="2025-01-01 10:00", newest="2025-03-10 10:00", future="9999-12-31 00:00")
    first, since = database.pull(watermark="changed")
    assert (first.column(0), first.numbers) == (["old", "newest", "future"], [1, 2, 3])
    database.add(equal="2025-03-10 10:00", late="2025-03-03 10:00", unstamped=None)
    second, again = database.pull(since, watermark="changed")
    assert second.column(0) == ["newest", "future", "equal", "late", "unstamped"]
    assert again == since
    exact, _ = database.pull(since, watermark="changed", overlap=Span(0, "day"))
    assert exact.column(0) == ["newest", "future", "equal", "unstamped"]


def test_number_watermark_rereads_the_newest_rows_whatever_their_gaps(database, monkeypatch):
    monkeypatch.setattr("fairwatch.sources.database.watermark.OVERLAP_ROWS", 3)
    database.create("bigint")
    database.add(a=10, b=20, c=30, stray=10**15)
    _, since = database.pull(watermark="changed")
    database.add(late=25, new=40)
    assert database.pull(since, watermark="changed")[0].column(0) == [
        "b",
        "c",
        "stray",
        "late",
        "new",
    ]


@pytest.mark.parametrize("since", [None, "text:2025-01-01T00:00:00"])
def test_query_stays_text(database, since):
    database.create("timestamp")
    database.add(a="2025-01-01 00:00")
    query = "SELECT * FROM cases WHERE office LIKE '%:b' AND ':x %s %(y)s ?' <> '' -- all\n; -- end"
    result, _ = database.pull(since, query, watermark="changed")
    assert result.rows == [("a", "2025-01-31", "a:b", 1.234)]


def test_query_cannot_write(database):
    database.create("date")
    database.add(a=None)
    with pytest.raises(SourceError):
        database.pull(query="DELETE FROM cases RETURNING *")
    assert database.pull()[0].column(0) == ["a"]


def test_faults_in_the_query_are_named(database):
    database.create("date")
    with pytest.raises(SourceError, match="casez"):
        database.pull(query="SELECT * FROM casez")
    with pytest.raises(SourceError, match='no column "score"'):
        database.pull(query="SELECT id, day, office FROM cases")
    with pytest.raises(SourceError, match='does not select the watermark "stamp"'):
        database.pull(watermark="stamp")


def test_function_in_a_query_cannot_write(server):
    server.execute("CREATE SEQUENCE IF NOT EXISTS counter")
    with pytest.raises(SourceError, match="read-only"):
        server.pull(query="SELECT nextval('counter') id, now() AS day, 1 office, 1 score")


def test_server_error_does_not_quote_a_row(server):
    server.create("date")
    server.add(huber=None)
    with pytest.raises(SourceError) as caught:
        server.pull(query="SELECT id::int, day, office, score FROM cases")
    assert "huber" in caught.value.private
    assert "huber" not in str(caught.value)


def test_infinite_timestamps_and_zones_are_read(server):
    query = (
        "SELECT 7 id, '2025-01-30 23:30Z'::timestamptz AS day, true office, 0.5::real score, "
        "'infinity'::timestamp changed"
    )
    result, since = server.pull(query=query, watermark="changed")
    assert (result.rows, since) == ([("7", "2025-01-31", "true", 0.5)], None)


def test_wrong_password_is_not_a_passing_fault(server, monkeypatch):
    monkeypatch.setenv("CASES_PASSWORD", "s3cret")
    with pytest.raises(SourceError, match="refused") as caught:
        server.pull()
    assert "s3cret" not in str(caught.value)


def test_server_that_does_not_answer_is_a_passing_fault(tmp_path):
    with pytest.raises(PassingError):
        Database(tmp_path, None, url=f"postgresql://a@127.0.0.1:{free_port()}/b").pull()


@pytest.mark.parametrize("form", ["anna:s3cret@127.0.0.1:{}/b", "127.0.0.1:{}/b?password=s3cret"])
def test_password_in_the_url_is_refused_and_not_shown(tmp_path, form):
    with pytest.raises(SourceError, match="password_env") as caught:
        Database(tmp_path, None, url=f"postgresql://{form.format(free_port())}").pull()
    assert "s3cret" not in str(caught.value)


def test_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(SourceError, match="no database file"):
        Database(tmp_path, None, url="sqlite:///cases.db").pull()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("query", "can"),
    [
        ("WITH r AS (SELECT 1) SELECT * FROM r", False),
        ("SELECT * FROM r\nORDER BY id", False),
        ("SELECT * FROM r ORDER BY COALESCE(a, b)", False),
        ("/* nightly */ WITH r AS (SELECT 1) SELECT * FROM r", False),
        ("SELECT 'order by' AS a FROM r -- no ORDER BY", True),
        ("SELECT rank() OVER (ORDER BY id) AS n FROM r WITH (NOLOCK)", True),
    ],
)
def test_what_sql_server_cannot_nest_is_pulled_in_full(query, can):
    assert (can_be_nested(query, "mssql"), can_be_nested(query, "postgresql")) == (can, True)


def test_pymssql_gets_its_percent_signs_as_they_are():
    drivers = ("mssql+pymssql", "mysql+pymysql", "postgresql+psycopg")
    dialects = (make_url(f"{name}://").get_dialect()(paramstyle="pyformat") for name in drivers)
    assert list(map(takes_doubled_percents, dialects)) == [False, True, True]


def test_postgresql_waits_neither_for_a_lock_nor_for_a_slow_query(server, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setattr("fairwatch.sources.database.connection.LOCK_SECONDS", 1)
    server.create("date")
    server.add(a=None)
    with psycopg.connect(postgres.url, password=postgres.password) as other:
        other.execute("LOCK TABLE cases")
        with pytest.raises(PassingError) as caught:
            server.pull()
    assert "lock timeout" in caught.value.private
    with pytest.raises(PassingError, match="timeout_seconds"):
        server.pull(query="SELECT cases.* FROM cases, pg_sleep(60)", timeout_seconds=1)
    assert server.pull(timeout_seconds=1)[0].column(0) == ["a"]
