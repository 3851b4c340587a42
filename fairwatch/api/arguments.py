"""Arguments as callers really pass them. Each function raises `ConfigError`."""

from collections.abc import Iterable
from datetime import date, datetime
from numbers import Integral
from os import PathLike
from typing import get_args

from fairwatch.domain.errors import ConfigError
from fairwatch.domain.metrics import Selection
from fairwatch.domain.periods import parse_day

Day = date | str
"""A date, a datetime or pandas timestamp, or text such as "2025-01-31"."""
Id = str | int


def day_or_none(day: Day | None) -> date | None:
    return None if day is None else as_day(day)


def as_day(day: Day) -> date:
    try:
        return parse_day(str(day.date() if isinstance(day, datetime) else day))
    except ValueError as error:
        raise ConfigError(str(error)) from None


def as_texts(values: Iterable[object]) -> list[str]:
    """A list or a float must not pass for the id that its printed form would be."""
    for value in values:
        if not isinstance(value, str | Integral | PathLike):
            raise ConfigError(
                f"Expected text or a whole number, not {type(value).__name__}. "
                "To pass the items of a list, put a * before it."
            )
    return [str(value) for value in values]


def as_selection(selection: Selection | None) -> Selection | None:
    if selection not in (None, *get_args(Selection)):
        raise ConfigError(f'selection="{selection}" is unknown. Use "benefit" or "burden".')
    return selection
