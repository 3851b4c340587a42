from tests.monitor import BASIC
from tests.sources.postgres import free_port, postgres

__all__ = ["postgres"]


def source(url):
    pull = {"url": url, "query": "SELECT * FROM nightly", "watermark": "changed"}
    return BASIC["registrations"] | pull | {"path": None, "password_env": "WAREHOUSE"}


def test_pulls_late_rows_equal_timestamps_corrections_and_new_columns(
    monitor, postgres, monkeypatch
):
    monkeypatch.setenv("WAREHOUSE", postgres.password)
    monitor.configure(registrations=source(postgres.url), outcomes=None)
    postgres.execute(
        """CREATE TABLE nightly (id int, day date, gender text, score float, office text,
               changed timestamp);
           INSERT INTO nightly VALUES (0, '2024-12-01', 'male', 0.1, 'a', '2024-12-01 10:00'),
               (1, '2025-01-10', 'male', 0.1, 'a', '2025-01-20 10:00')"""
    )
    assert "2 new or changed" in monitor.run()
    assert "0 new or changed" in monitor.run()
    postgres.execute(
        """INSERT INTO nightly VALUES (2, '2025-01-10', 'male', 0.1, 'a', '2025-01-20 10:00'),
               (3, '2025-01-10', 'male', 0.1, 'a', '2025-01-19 10:00');
           UPDATE nightly SET score = 0.9, changed = '2025-01-21' WHERE id = 1"""
    )
    assert "3 new or changed" in monitor.run()
    monitor.configure(groups={"office": {"reference": "a"}})
    monitor.run()
    row = monitor.row("counts", group="a")
    assert (row["n"], row["selected"]) == ("4", "1")
    written = [path.read_bytes() for path in monitor.folder.rglob("*") if path.is_file()]
    assert not any(postgres.password.encode() in content for content in written)


def test_database_that_is_down_fails_the_run_and_raises_an_alert(monitor, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "secret")
    monitor.configure(registrations=source(f"postgresql://auditor@127.0.0.1:{free_port()}/x"))
    assert "secret" not in monitor.run(status=1)
    assert monitor.export("alerts", metric="refused", state="open")


def test_german_dates_and_an_ascii_database_are_read_like_any_other(monitor, postgres, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", postgres.password)
    postgres.execute("CREATE DATABASE old ENCODING 'SQL_ASCII' TEMPLATE template0")
    postgres.execute("ALTER DATABASE old SET DateStyle = 'German'")
    query = (
        "SELECT 1 AS id, '03.04.2025'::date AS day, 'männlich' AS gender, 0.9 AS score, "
        "'2025-04-03 10:00+02'::timestamptz AS changed"
    )
    pull = source(postgres.url.removesuffix("postgres") + "old") | {"query": query}
    monitor.configure(registrations=pull, outcomes=None)
    for _ in ("in full", "from the watermark"):
        monitor.run("2025-05-01")
    assert monitor.row("counts", period="2025-04-01", group="männlich")["selected"] == "1"
