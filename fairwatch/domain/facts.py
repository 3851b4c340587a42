"""The figures behind an alert, exact and without words. Reports decide what may be shown."""

from datetime import date
from typing import Literal

from msgspec import Struct

from fairwatch.domain.advice import Advice, Shift
from fairwatch.domain.figures import Figure, Fraction
from fairwatch.domain.periods import DateRange, Period
from fairwatch.domain.rule import Basis, Rule
from fairwatch.domain.verdict import Grounds


class HeadCount(Struct, frozen=True, tag=True):
    people: float


class OnDay(Struct, frozen=True, tag=True):
    day: date


class Number(Struct, frozen=True, tag=True):
    """A figure that says nothing about a person."""

    value: float
    format: str


class Shares(Struct, frozen=True, tag=True):
    """Of some named groups or segments, the most telling first."""

    named: tuple[tuple[str, Fraction], ...]
    more: int = 0


Fact = str | HeadCount | Fraction | OnDay | Number | Shares


class NamedFacts(Struct, frozen=True, tag=True):
    """Of a data or drift alert, by the placeholders in its kind's sentences."""

    values: dict[str, Fact]


Rates = tuple[tuple[Fraction, Fraction], ...]
"""The group's and the reference's, for each of a metric's rates."""


class Stretch(Struct, frozen=True):
    """A comparison over some days."""

    days: DateRange
    figure: Figure
    reference: str = ""
    """The group that it is set against."""


class SideEffect(Struct, frozen=True):
    """Another group, before and after a change."""

    attribute: str
    group: str
    before: Figure
    after: Figure


class Effect(Struct, frozen=True):
    """Of a change to the model while an alert was open."""

    former: Rule
    rule: Rule
    before: Stretch | None = None
    after: Stretch | None = None
    """Both are None while either has too few people."""
    selected: tuple[Fraction, Fraction] | None = None
    """Of everyone, before and after."""
    others: tuple[SideEffect, ...] = ()
    basis: Basis | None = None
    """Of the decisions since the change."""
    losers: tuple[Shift, ...] | None = None
    """The groups that are clearly worse off than before. None without `selection`."""


StepName = Literal["rule", "issued", "final", "support"]


class Step(Struct, frozen=True):
    """The gap at one step from the score to the person."""

    name: StepName
    figure: Figure
    rates: Rates


class Places(Struct, frozen=True):
    """Whether a gap is general, or sits in a few of a column's values."""

    column: str
    judged: int
    """The values with enough people to tell."""
    standing_out: tuple[str, ...] = ()
    rest: Figure | None = None
    """Of everybody else, if some stand out."""
    is_uneven: bool = False
    """The values differ notably, whether or not some stand out."""


class GapFacts(Struct, frozen=True, kw_only=True, tag=True):
    """Of a fairness alert, over its own days."""

    reference: str
    period: Period
    last_day: date
    """The last one with registrations."""
    smallest: int
    figure: Figure | None
    """None where it cannot be computed."""
    rates: Rates
    false_alarms: float
    now: Stretch | None = None
    """The latest days of an open alert, unless those are all its days."""
    effect: Effect | None = None
    bounds: tuple[float, float | None] | None = None
    """What the missing outcomes allow, where they are missing by decision. None is no end."""
    is_above: bool | None = None
    """Whether the value is above parity."""
    held_open: Grounds = ""
    """Why the latest days say nothing for its resolution."""
    has_outage: bool = False
    """Its figures leave out some of its days."""
    places: Places | None = None
    advice: Advice | None = None
    """While it is an open breach."""
    step: StepName | None = None
    """Which decisions its leading figure is of. Stores of format 5 lack it until their next run."""
    steps: tuple[Step, ...] = ()
    step_days: DateRange | None = None
    """The same gap at every step that is known, if there are several."""
    unverified_from: date | None = None
    """The first of the latest days, which rest on a change that is only calculated. Apart from
    `effect`, the figures leave them out."""
    ended_on: Basis | None = None
    """What its resolution rests on."""

    @property
    def basis(self) -> Basis | None:
        if self.ended_on or not self.step:
            return self.ended_on
        return "calculated" if self.step == "rule" else "observed"


class FormerWords(Struct, frozen=True, tag=True):
    """A store of format 1 kept an alert's words in place of its facts."""

    headline: str
    answers: tuple[tuple[str, str], ...]


Facts = NamedFacts | GapFacts | FormerWords
