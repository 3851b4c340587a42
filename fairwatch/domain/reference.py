"""The span that drift is measured against."""

from collections.abc import Mapping
from datetime import date

from msgspec import Struct

POPULATION = ""
"""The key of the reference for features and groups. A model's has a `score_key`."""


class Reference(Struct, frozen=True):
    """Whole periods, and the edges of the bands that each number is put in."""

    first: date
    last: date
    edges: dict[str, list[float]]
    since: date = date.min
    """A model has a reference for each score that it has had. This is that score's first day."""

    @property
    def prefix(self) -> str:
        """Before the labels of its bands, which must not be added to another score's."""
        return "" if self.since == date.min else f"{self.since}/"


def score_column(model: str) -> str:
    return f"score:{model}"


def score_key(model: str, since: date) -> str:
    return score_column(model) + ("" if since == date.min else f"@{since}")


def score_references(references: Mapping[str, Reference], model: str) -> list[Reference]:
    """Oldest first."""
    found = [ref for key, ref in references.items() if key == score_key(model, ref.since)]
    return sorted(found, key=lambda reference: reference.since)
