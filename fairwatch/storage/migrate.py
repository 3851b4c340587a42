"""The store's format version: the number of the last migration applied."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from fairwatch.domain.errors import StoreError

if TYPE_CHECKING:
    from fairwatch.storage.store import Store

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

log = logging.getLogger(__name__)


def migrate(store: "Store") -> None:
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
