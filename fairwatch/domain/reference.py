"""The span that drift is measured against."""

from datetime import date

from msgspec import Struct

POPULATION = ""
"""The key of the reference for features and groups. A model's has the key `score_column`."""


class Reference(Struct, frozen=True):
    """Whole periods, and the edges of the bands that each number is put in."""

    first: date
    last: date
    edges: dict[str, list[float]]


def score_column(model: str) -> str:
    return f"score:{model}"
