"""One command at a time in a workspace. DuckDB's own lock fails at once; this one waits."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from fairwatch.domain.errors import StoreError

LONGEST_WAIT = 3600

log = logging.getLogger(__name__)


@contextmanager
def exclusive(folder: Path, purpose: str) -> Iterator[None]:
    """The system releases the lock when its holder dies, so none is ever left behind."""
    folder.mkdir(mode=0o700, exist_ok=True)
    lock, holder = FileLock(folder / "lock", mode=0o600), folder / "holder"

    def who() -> str:
        return (holder.read_text() if holder.exists() else "") or "another fairwatch command"

    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning("Waiting for %s to finish.", who())
        try:
            lock.acquire(timeout=LONGEST_WAIT)
        except Timeout:
            raise StoreError(f"The workspace is still held by {who()}. Try again later.") from None
    try:
        with suppress(OSError):  # A full disk must not keep `status` from answering.
            holder.touch(0o600)
            holder.write_text(
                f"`fairwatch {purpose}` (process {os.getpid()} on {socket.gethostname()}, "
                f"since {datetime.now():%Y-%m-%d %H:%M})"
            )
        yield
    finally:
        lock.release()
