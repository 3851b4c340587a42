"""The append-only record of runs."""

from datetime import date, datetime
from typing import NamedTuple

from fairwatch.storage.store import Store


class Run(NamedTuple):
    run: int
    started: str
    finished: str | None
    as_of: date
    result: str
    """ok, failed or interrupted."""
    input_digest: str | None
    config_digest: str
    model_versions: str | None
    software: str
    loaded: str | None
    problems: str | None


_RUNS = """
SELECT run, started, finished, as_of, coalesce(result, 'interrupted') AS result, input_digest,
    config_digest, model_versions, software, loaded, problems
FROM runs LEFT JOIN run_results USING (run) ORDER BY run
"""


def all_runs(store: Store) -> list[Run]:
    return [Run(*row) for row in store.rows(_RUNS)]


def next_number(store: Store) -> int:
    return store.value("SELECT coalesce(max(run), 0) + 1 FROM runs")


def start(store: Store, now: datetime, as_of: date, config_digest: str, software: str) -> int:
    run = next_number(store)
    store.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?)",
        [run, now.isoformat(timespec="seconds"), as_of, config_digest, software],
    )
    return run


def finish(
    store: Store,
    run: int,
    now: datetime,
    *,
    input_digest: str,
    model_versions: str,
    loaded: str,
    problems: str,
) -> None:
    when, result = now.isoformat(timespec="seconds"), "failed" if problems else "ok"
    store.execute(
        "INSERT INTO run_results VALUES (?, ?, ?, ?, ?, ?, ?)",
        [run, when, result, input_digest, model_versions, loaded, problems],
    )
