"""The connection, and the few ways in which the other modules talk to it."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb
import msgspec
import pyarrow as pa
from tenacity import RetryError, Retrying, retry_if_exception, stop_after_delay, wait_fixed

from fairwatch.config import Workspace
from fairwatch.domain.errors import StoreError
from fairwatch.storage.faults import damaged, fault_of

Parameters = Sequence[Any] | Mapping[str, Any] | None

Row = TypeVar("Row", bound=NamedTuple)
MEMORY_LIMIT = "1500MB"
"""Beyond this, DuckDB spills to the workspace's temporary folder."""
FOREIGN_LOCK_WAIT = 20


def quote(name: str) -> str:
    """A user's column name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


class Store:
    def __init__(self, workspace: Workspace, *, in_memory: bool = False) -> None:
        self._in_memory = in_memory
        self.path = workspace.store_path
        self._log = workspace.store_log
        self.scratch = workspace.internal / "tmp"
        self.backups = workspace.internal / "backups"
        self._in_transaction = False
        with suppress(OSError):  # This also removes an empty one that root left.
            self.scratch.rmdir()
        if self.scratch.exists():
            shutil.rmtree(self.scratch)  # A killed run may have spilled rows.
        self.scratch.mkdir(mode=0o700)
        self._connection = self._connect()

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        self._keep_log_private()
        self._connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = None) -> list[Any]:
        self.execute(sql, parameters)
        return self._connection.fetchall()

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def table(self, sql: str, parameters: Parameters = None) -> pa.Table:
        return self._connection.sql(sql, params=parameters).to_arrow_table()

    def batches(self, sql: str, parameters: Parameters, size: int) -> Iterator[pa.RecordBatch]:
        """Stream a result. Any other query on the store ends the stream."""
        reader: Any = self._connection.sql(sql, params=parameters).to_arrow_reader(size)
        return iter(reader)

    def insert(self, name: str, table: pa.Table) -> None:
        self._connection.register("incoming", table)
        self.execute(f"INSERT INTO {name} BY NAME FROM incoming")
        self._connection.unregister("incoming")

    def append(self, name: str, records: Sequence[object]) -> None:
        """Insert dictionaries or structs whose keys are the table's columns."""
        if records:
            shape = {column: kind for column, kind, *_ in self.rows(f"DESCRIBE {name}")}
            self.execute(
                f"INSERT INTO {name} SELECT unnest(from_json(?, ?), max_depth := 2)",
                [as_json(records), as_json([shape])],
            )

    def append_numbered(self, name: str, records: Sequence[NamedTuple]) -> None:
        """To a table that keeps its order in the column `number`."""
        if records:
            first = self.value(f"SELECT count(*) + 1 FROM {name}")
            self.append(name, [r._asdict() | {"number": n} for n, r in enumerate(records, first)])

    def numbered(self, name: str, kind: type[Row]) -> list[Row]:
        columns = ", ".join(map(quote, kind._fields))
        return [
            kind._make(row) for row in self.rows(f"SELECT {columns} FROM {name} ORDER BY number")
        ]

    @contextmanager
    def transaction(self, *, is_trial: bool = False) -> Iterator[None]:
        """All or nothing, and nothing for a trial. An inner one is part of the outer one."""
        if self._in_transaction:
            yield
            return
        self.execute("BEGIN")
        self._in_transaction = True
        try:
            yield
        except BaseException:
            self.execute("ROLLBACK")
            raise
        else:
            self.execute("ROLLBACK" if is_trial else "COMMIT")
        finally:
            self._in_transaction = False

    def copy_to(self, target: Path) -> None:
        """Write a verified copy that holds nothing deleted. It appears whole or not at all."""
        draft = self.scratch / "copy.duckdb"
        name = quote(self.value("SELECT current_database()"))
        location = str(draft).replace("'", "''")
        self.execute(f"ATTACH '{location}' AS draft")
        self.execute(f"COPY FROM DATABASE {name} TO draft")
        for (table,) in self.rows("SHOW TABLES FROM draft"):
            sizes = [
                self.value(f"SELECT count(*) FROM {db}.main.{table}") for db in (name, "draft")
            ]
            if sizes[0] != sizes[1]:
                raise StoreError(
                    f"The copy of {self.path.name} is incomplete; nothing was changed."
                )
        self.execute("CHECKPOINT draft")
        self.execute("DETACH draft")
        draft.chmod(0o600)
        draft.replace(target)

    def rewrite(self) -> None:
        """Replace the file by a fresh copy: DuckDB leaves deleted text in place."""
        fresh = self.scratch / "fresh.duckdb"
        self.execute("CHECKPOINT")
        self.copy_to(fresh)
        self.close()
        fresh.replace(self.path)
        self._connection = self._connect()

    def close(self) -> None:
        self._connection.close()
        if self._log.exists() and not self._log.stat().st_size:
            self._log.unlink()

    def _keep_log_private(self) -> None:
        """DuckDB makes its log, which holds rows, with the caller's umask after each checkpoint."""
        self._log.touch(0o600)
        if self._log.stat().st_mode & 0o077:
            self._log.chmod(0o600)

    def _connect(self) -> duckdb.DuckDBPyConnection:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "disabled_compression_methods": "alprd,zstd",  # Slow to try, and they save little.
            "memory_limit": MEMORY_LIMIT,
            # Keeping the order leaves half-filled row groups, which a checkpoint then rewrites.
            "preserve_insertion_order": False,
            "temp_directory": str(self.scratch / "spill"),
        }
        if not (self._in_memory or self.path.exists()):
            # Made aside, because a file that a kill cut short would never open again.
            new = self.scratch / "new.duckdb"
            duckdb.connect(new, config=settings).close()
            new.chmod(0o600)
            new.replace(self.path)
        try:
            connection = _when_free(Path(":memory:") if self._in_memory else self.path, settings)
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise fault_of(error, self.path) or damaged(self.path) from None
        except RetryError:
            raise StoreError(
                f"Another program has {self.path} open. Close it there, and try again."
            ) from None
        connection.execute("SET enable_progress_bar = false")
        return connection


def _when_free(path: Path, settings: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    def is_locked(error: BaseException) -> bool:
        said = str(error).replace(str(path), "").lower()
        return isinstance(error, duckdb.IOException) and "lock on file" in said

    patiently = Retrying(
        retry=retry_if_exception(is_locked),
        stop=stop_after_delay(FOREIGN_LOCK_WAIT),
        wait=wait_fixed(0.25),
    )
    return patiently(duckdb.connect, path, config=settings)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
