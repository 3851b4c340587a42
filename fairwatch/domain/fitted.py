"""A trained model, as plain data."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct


class Fitted(Struct, frozen=True, kw_only=True):
    """One version of a model. It scores the people registered after `until`."""

    name: str
    version: int
    kind: str
    settings: dict[str, Any]
    """Everything in the configuration that shaped the fit."""
    features: dict[str, Literal["number", "category"]]
    """The columns that scoring reads."""
    parameters: dict[str, Any]
    warnings: tuple[str, ...] = ()
    """Sentences for users: the fit did not converge, found no solution, or is an empty victory."""
    since: date
    until: date
    people: int
    data_digest: str
    trained_on: date
