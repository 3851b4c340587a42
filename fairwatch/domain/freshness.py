"""How recent a feed is, and when it will be overdue."""

from datetime import date

from msgspec import Struct


class Freshness(Struct, frozen=True):
    feed: str
    reaches: date | None
    """The latest day that it has delivered. For outcomes, that is a registration's date."""
    overdue_from: date | None
    """None where nothing more is expected."""

    def is_overdue(self, today: date) -> bool:
        return self.overdue_from is not None and today >= self.overdue_from
