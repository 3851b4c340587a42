"""What made a model's decisions on some days."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from fairwatch.domain.periods import DateRange, ranges_from

Basis = Literal["observed", "calculated"]
"""Whether decisions are on record as given to people, or were worked out by fairwatch."""


class Rule(Struct, frozen=True, kw_only=True):
    """A model has one for each stretch of days in which nothing about it changed."""

    first: date
    last: date
    """The registrations that it decided. An open end is `date.min` or `date.max`."""
    source: str
    """The model itself or, after `use`, the one whose decisions it issued."""
    kind: str = ""
    threshold: float | None = None
    selects_below: bool = False
    version: int | None = None
    origin: str = ""
    """The column or file that it reads, if any."""
    decisions: str = ""
    """A digest of all that shapes its decisions. Empty if the source gives none on these days."""
    scores: str = ""
    """The same for its scores or, if it gives none, for its decisions."""
    reason: str = ""
    """The owner's, for the change that began it."""
    confirmed_by: str = ""
    """Who vouches that the deciding system took it up."""
    is_observed: bool = False
    """It only reads decisions from a column, so fairwatch calculates none."""

    @property
    def days(self) -> DateRange:
        return self.first, self.last


def rule_on(rules: Iterable[Rule], day: date) -> Rule | None:
    return next((rule for rule in rules if rule.first <= day <= rule.last), None)


def score_eras(rules: Sequence[Rule]) -> list[DateRange]:
    """All time, divided wherever the score becomes another one."""
    changes = [rule.first for before, rule in pairwise(rules) if rule.scores != before.scores]
    return ranges_from([date.min, *changes])
