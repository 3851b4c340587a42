"""The two shapes in which a measurement is stored."""

from msgspec import Struct


class Fraction(Struct, frozen=True, tag=True):
    """So many people, of so many."""

    part: int
    whole: int


class Figure(Struct, frozen=True):
    """One value of a metric, as in `Measured`."""

    value: float
    low: float
    high: float
    smallest: int
    is_bounded: bool = False
