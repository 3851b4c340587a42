"""DuckDB's faults of the disk and of the file, as errors that name no row."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from fairwatch.config import Workspace
from fairwatch.domain.errors import StoreError

_DAMAGE = re.compile(
    r"Corrupt database|stored checksum|not a valid DuckDB|Could not read enough bytes|"
    r"Failure while replaying WAL|Corrupt WAL"
)
_OF_THE_DISK = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)


@contextmanager
def readable_errors(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:  # A streamed result fails with the second.
        if fault := fault_of(error, workspace.store_path):
            raise fault from None
        raise


def fault_of(error: Exception, path: Path) -> StoreError | None:
    if isinstance(error, duckdb.SerializationException) or _DAMAGE.search(str(error)):
        return damaged(path)
    place = Path(error.filename or "") if isinstance(error, PermissionError) else None
    if place and place.is_relative_to(path.parent) and _is_anothers(place):
        return StoreError(
            f"{place} belongs to another user, as after a killed `sudo fairwatch`. Give the "
            f"workspace back with `sudo chown -R {os.geteuid()} {shlex.quote(str(path.parent))}`."
        )
    if not isinstance(error, _OF_THE_DISK):
        return None
    cause = str(error).splitlines()[0].rsplit(": ", 1)[-1].strip('" .')
    return StoreError(
        f"{path} cannot be read or written: {cause}. If the disk is full, free some space and run "
        "again."
    )


def _is_anothers(path: Path) -> bool:
    return os.path.lexists(path) and path.lstat().st_uid != os.geteuid()


def damaged(path: Path) -> StoreError:
    return StoreError(
        f"{path} is damaged. Move it and any {path.name}.wal away, put back the store from your "
        "latest backup, and run again: newer files are then loaded. Without a backup, a run starts "
        "afresh from the files that are still there, without the ledger, alert history and "
        "models. Either way, repeat each later `forget` and `withdraw`."
    )
