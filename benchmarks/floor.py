"""The least that any program must do with the history: load it into DuckDB, and count it.

Run `python -m benchmarks.floor FOLDER`. It checks no cell, measures nothing and writes no page.
"""

import sys
import tempfile

import duckdb

from benchmarks.workloads import REFERENCES, SCORES, THRESHOLD


def main(folder: str) -> None:
    decisions = ", ".join(f"count(*) FILTER ({score} > {THRESHOLD})" for score in SCORES)
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(f"{scratch}/db") as store:
        for feed in ("registrations", "outcomes"):
            store.execute(f"CREATE TABLE {feed} AS FROM read_csv(?)", [f"{folder}/inbox/{feed}*"])
        store.execute(
            f"""CREATE TABLE counts AS
            SELECT registered_on, {", ".join(REFERENCES)}, reemployed, count(*), {decisions}
            FROM registrations LEFT JOIN outcomes USING (id) GROUP BY ALL"""
        )


if __name__ == "__main__":
    main(sys.argv[1])
