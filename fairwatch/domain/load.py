"""One file, or one pull from a database, as the store records it."""

from datetime import date

from msgspec import Struct


class Load(Struct):
    load: int
    feed: str
    name: str
    digest: str
    reading: str
    """A digest of the settings that it was read with."""
    fields: dict[str, str]
    """The header that each field was read from, by key."""
    run: int
    as_of: date
    size: int | None = None
    """A file's, in bytes."""
    rows: int = 0
    rejected: int = 0
    """Rows that were not loaded."""
    flawed: int = 0
    """Rows with at least one reject, whether loaded or not."""
    last_day: date | None = None
    withdrawn: bool = False
