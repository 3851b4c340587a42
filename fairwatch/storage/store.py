"""Opening the store, and the few ways in which the other modules talk to it."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
import msgspec

from fairwatch.config import Workspace
from fairwatch.domain.errors import StoreError
from fairwatch.storage.lock import exclusive
from fairwatch.storage.migrate import migrate

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
Parameters = Sequence[Any] | Mapping[str, Any] | None

MEMORY_LIMIT = "1500MB"
"""Beyond this, DuckDB spills to the workspace's temporary folder."""
FOREIGN_LOCK_WAIT = 20


def quote(name: str) -> str:
    """A user's column name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.store_path
        self.scratch = workspace.internal / "tmp"
        self.backups = workspace.internal / "backups"
        self._in_transaction = False
        shutil.rmtree(self.scratch, ignore_errors=True)  # A killed run may have spilled rows.
        self.scratch.mkdir(mode=0o700)
        self._connection = self._connect()

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        self._connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = None) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def table(self, sql: str, parameters: Parameters = None) -> "pa.Table":
        return self._connection.sql(sql, params=parameters).to_arrow_table()

    def batches(self, sql: str, parameters: Parameters, size: int) -> Iterator["pa.RecordBatch"]:
        """Stream a result. Any other query on the store ends the stream."""
        reader: Any = self._connection.sql(sql, params=parameters).to_arrow_reader(size)
        return iter(reader)

    def insert(self, name: str, table: "pa.Table") -> None:
        self._connection.register("incoming", table)
        self.execute(f"INSERT INTO {name} BY NAME FROM incoming")
        self._connection.unregister("incoming")

    def append(self, name: str, records: Sequence[object]) -> None:
        """Insert dictionaries or structs whose keys are the table's columns."""
        if records:
            shape = {column: kind for column, kind, *_ in self.rows(f"DESCRIBE {name}")}
            self.execute(
                f"INSERT INTO {name} SELECT unnest(from_json(?, ?), max_depth := 2)",
                [_json(records), _json([shape])],
            )

    def recall(self, name: str, kind: type[T], default: T) -> T:
        stored = self.value("SELECT json FROM memos WHERE name = ?", [name])
        return default if stored is None else msgspec.json.decode(stored, type=kind)

    def remember(self, name: str, value: object) -> None:
        with self.transaction():
            self.execute("DELETE FROM memos WHERE name = ?", [name])
            self.execute("INSERT INTO memos VALUES (?, ?)", [name, _json(value)])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction is part of the outer one."""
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
            self.execute("COMMIT")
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
        if not self.path.exists():
            # Made aside, because a file that a kill cut short would never open again.
            new = self.scratch / "new.duckdb"
            duckdb.connect(new, config=settings).close()
            new.chmod(0o600)
            new.replace(self.path)
        deadline = time.monotonic() + FOREIGN_LOCK_WAIT
        while True:
            try:
                connection = duckdb.connect(self.path, config=settings)
            except duckdb.IOException as error:
                if "lock" not in str(error).lower().split(str(self.path).lower())[0]:
                    raise
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"Another program has {self.path} open. Close it there, and try again."
                    ) from None
                time.sleep(0.25)
            else:
                connection.execute("SET enable_progress_bar = false")
                return connection


@contextmanager
def open_store(workspace: Workspace, purpose: str, *, create: bool = False) -> Iterator[Store]:
    """Hold the workspace's lock and its store, migrated to the current format.

    `purpose` tells anyone who has to wait what they are waiting for.
    """
    if not create and not workspace.store_path.exists():
        raise StoreError(f"Nothing is stored in {workspace.root} yet. Start with `fairwatch run`.")
    with exclusive(workspace.internal, purpose), readable_errors(workspace):
        store = Store(workspace)
        try:
            migrate(store)
            yield store
        finally:
            store.close()


@contextmanager
def readable_errors(workspace: Workspace) -> Iterator[None]:
    """Turn DuckDB's faults of the disk into `StoreError`. They name files, never rows."""
    try:
        yield
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        cause = str(error).splitlines()[0].rsplit(": ", 1)[-1].strip('" .')
        raise StoreError(
            f"{workspace.store_path} cannot be read or written: {cause}. If the disk is full, "
            "free some space and run again; if the file is damaged, restore it from a backup."
        ) from None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
