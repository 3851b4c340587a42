"""A trained model, as plain data."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct

from fairwatch.domain.periods import DAY


class Caution(Struct, frozen=True):
    """A reason to doubt a model. A small gap is easy to get from one that gives up on its task."""

    kind: Literal[
        "not_converged",
        "no_solution",
        "extreme_share",
        "chance",
        "too_good",
        "conflict",
        "not_kept",
        "by_lot",
        "inner_gap",
    ]
    value: float = 0.0
    """The share of people that it is about, or the AUC."""
    about: tuple[str, ...] = ()
    """The metrics of the limits that it is about."""


class Fitted(Struct, frozen=True, kw_only=True):
    """One version of a model. It scores the people registered from `first_day` on."""

    name: str
    version: int
    kind: str
    settings: dict[str, Any]
    """Everything in the configuration that shaped the fit."""
    features: dict[str, Literal["number", "category"]]
    """The columns that scoring reads."""
    parameters: dict[str, Any]
    cautions: tuple[Caution, ...] = ()
    """As measured on its training data."""
    since: date
    until: date
    people: int
    data_digest: str
    trained_on: date
    takes_over: date | None = None
    """The day on which it replaces an earlier version."""

    @property
    def first_day(self) -> date:
        return max(self.until + DAY, self.takes_over or date.min)

    @property
    def label(self) -> str:
        return f"{self.name} v{self.version}"
