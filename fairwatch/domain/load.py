"""What has been loaded: each file or pull from a database, and each day that they fill."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct

from fairwatch.domain.periods import DateRange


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
    written: float = 0
    """When the file was last written, as a Unix time."""
    origin: str = ""
    """A digest of the path or query under which it counts."""
    redated: int = 0
    """Ids that it gave another date, unless that was allowed."""
    bulk_first: date | None = None
    bulk_last: date | None = None
    first_end: date = date.min
    """Of spells. An extract of the current ones says nothing of those that ended before."""

    @property
    def covers(self) -> DateRange | None:
        """The days of the bulk of its rows. For outcomes, all days until that matters."""
        return (self.bulk_first, self.bulk_last) if self.bulk_first and self.bulk_last else None


FEWEST_REJECTS, TOO_MANY_REJECTS = 10, 0.2


def share_if_unsound(loads: Sequence[Load]) -> float | None:
    """The share of their rows with a reject, if that is too high however usual it is."""
    flawed = sum(load.flawed for load in loads)
    share = flawed / max(sum(load.rows + load.rejected for load in loads), 1)
    return share if flawed >= FEWEST_REJECTS and share >= TOO_MANY_REJECTS else None


class Returns(NamedTuple):
    """The ids of one load that another load had brought just before."""

    load: int
    earlier: int
    ids: int
    unchanged: int
    redated: int


Warrant = Literal["completed", "new_source", "snapshot", "doubt"]


class Replacement(NamedTuple):
    """On these days, a row of `load` is gone unless a later load holds it too."""

    load: int
    later: int
    first: date
    last: date
    warrant: Warrant
    """A `doubt` removes nothing until `mode` settles it."""
    first_end: date = date.min


class StoredDay(NamedTuple):
    """A revision rises whenever that day's registrations, or their outcomes, change."""

    day: date
    people: int
    revision: int
    outcome_revision: int

    def revisions(self, due_through: date) -> tuple[date, int, int | None]:
        """Outcomes count only once they are due."""
        return self.day, self.revision, self.outcome_revision if self.day <= due_through else None
