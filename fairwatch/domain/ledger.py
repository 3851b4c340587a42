"""What is on record of the configuration, and of the audit records that were written."""

from datetime import date, datetime
from typing import NamedTuple

from msgspec import Struct

from fairwatch.domain.periods import DateRange


class LedgerEntry(NamedTuple):
    """One change of one setting. Secrets are never among its values."""

    setting: str
    old: str
    new: str
    effective: date
    """The first day of registrations to which it applies."""
    reason: str = ""
    restates: bool = False
    """It changed figures or verdicts of days that had been counted."""
    run: int = 0
    """The first one that it bears on."""
    recorded: str = ""
    actor: str = ""

    @property
    def recorded_on(self) -> date:
        return datetime.fromisoformat(self.recorded).date()


class Snapshot(Struct, frozen=True):
    """A configuration as a run used it."""

    settings: str
    as_of: date
    decided: dict[str, DateRange]
    """The days that had been counted, by model."""


class OnRecord(Struct, frozen=True):
    latest: Snapshot
    settled: Snapshot | None
    """The last one of an earlier run date. What has changed since then is still being set up."""

    def settled_on(self, as_of: date) -> Snapshot | None:
        return self.settled if as_of == self.latest.as_of else self.latest


class WrittenRecord(NamedTuple):
    page: str
    first: date
    last: date
    as_of: date
    entries: int
    """How many the ledger had."""
    counts: str
    """A digest of the counts behind it. Empty if that is not known."""
    by: str = ""
    segment: str = ""


class Expiry(Struct, frozen=True):
    """Notice that retention is going to drop the rows before a day."""

    before: date
    people: int
    goes_on: date
    retention: str


class FormerSpellings(Struct, frozen=True):
    """How values were read when the registrations up to a day were decided."""

    last: date
    spellings: dict[str, dict[str, str]]
