"""What the evidence showed of one comparison. All days are those of registrations."""

from datetime import date
from typing import Literal

from msgspec import Struct

Side = Literal["low", "high"]


class Breach(Struct, frozen=True):
    side: Side
    since: date
    """The likeliest day on which the gap left the limit, judged on the day of the breach."""
    breached: date
    resolved: date | None
    began: tuple[date | None, date] | None = None
    """The earliest and the latest plausible `since`. None if it may be before all data."""
    progress: float = 0.0
    """While it is open: the share of the evidence that resolving takes, gathered so far."""
    days_left: int | None = None
    """Until it resolves, if that evidence goes on growing as it has."""


class Proof(Struct, frozen=True):
    """A breach on record. Each of its dates stands while the counts up to that day are the same."""

    breach: Breach
    counts_to_breach: str
    counts_to_resolution: str
