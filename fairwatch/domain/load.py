"""What has been loaded: each file or pull from a database, and each day that they fill."""

from datetime import date
from typing import NamedTuple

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


class StoredDay(NamedTuple):
    """A revision rises whenever that day's registrations, or their outcomes, change."""

    day: date
    people: int
    revision: int
    outcome_revision: int

    def revisions(self, due_through: date) -> tuple[date, int, int | None]:
        """Outcomes count only once they are due."""
        return self.day, self.revision, self.outcome_revision if self.day <= due_through else None
