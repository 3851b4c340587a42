"""Opening the store. Its format version is the number of the last migration applied."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fairwatch.config import Workspace
from fairwatch.domain.errors import StoreError
from fairwatch.storage.faults import readable_errors
from fairwatch.storage.lock import exclusive
from fairwatch.storage.owner import for_its_owner
from fairwatch.storage.store import Store

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

log = logging.getLogger(__name__)


@contextmanager
def open_store(workspace: Workspace, purpose: str, *, create: bool = False) -> Iterator[Store]:
    """Hold the workspace's lock and its store, migrated to the current format.

    `purpose` tells anyone who has to wait what they are waiting for.
    """
    if not create and not workspace.store_path.exists():
        raise StoreError(f"Nothing is stored in {workspace.root} yet. Start with `fairwatch run`.")
    with ExitStack() as held, readable_errors(workspace):
        with for_its_owner(workspace):  # At once, so that the owner can wait for this lock.
            held.enter_context(exclusive(workspace.internal, purpose))
        with for_its_owner(workspace), closing(Store(workspace)) as store:
            migrate(store)
            yield store


@contextmanager
def trial_store(workspace: Workspace) -> Iterator[Store]:
    """An empty store in memory. What does not fit there is in a private folder while it lasts."""
    with TemporaryDirectory(prefix="fairwatch-") as folder:
        aside = replace(workspace, root=Path(folder))
        aside.internal.mkdir()
        with readable_errors(aside), closing(Store(aside, in_memory=True)) as store:
            migrate(store)
            yield store


def migrate(store: Store) -> None:
    """Bring the store to the current format in one transaction, after backing it up."""
    tables = {name for (name,) in store.rows("SHOW TABLES")}
    if tables and "format" not in tables:
        raise StoreError(f"{store.path} was not made by fairwatch. Move it out of the workspace.")
    version = store.value("SELECT max(version) FROM format") if tables else 0
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{store.path} has format {version}, from a newer fairwatch; this one knows up to "
            f"{len(MIGRATIONS)}. Upgrade fairwatch, or restore a backup from {store.backups}."
        )
    if version == len(MIGRATIONS):
        return
    if version:
        store.backups.mkdir(mode=0o700, exist_ok=True)
        backup = store.backups / f"format-{version}.duckdb"
        store.copy_to(backup)
        log.info("Upgrading the store from format %d. The old one is kept as %s.", version, backup)
    with store.transaction():
        store.execute("CREATE TABLE IF NOT EXISTS format (version INTEGER)")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            store.execute(script.read_text("utf-8"))
            store.execute("INSERT INTO format VALUES (?)", [number])
