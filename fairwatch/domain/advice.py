"""What the other models would do in place of one in use. Aggregates only."""

from msgspec import Struct

from fairwatch.domain.figures import Figure, Fraction
from fairwatch.domain.periods import DateRange

MOST_UNSCORED = 0.02


class Crossing(Struct, frozen=True):
    """A value outside its limit."""

    metric: str
    attribute: str
    group: str
    """As users spell it."""
    figure: Figure
    may_be_chance: bool


class Shift(Struct, frozen=True):
    """By how much a group's selection rate would move."""

    attribute: str
    group: str
    people: int
    change: float


class Option(Struct, frozen=True, kw_only=True):
    """Each pair holds the figure of the model in use, then this one's, on the same people."""

    model: str
    days: DateRange
    selected: tuple[Fraction, Fraction]
    right: tuple[Fraction, Fraction] | None
    """None until enough outcomes are known."""
    expected: float | None
    """The change in accuracy that a rule's fit expected."""
    crossings: tuple[Crossing, ...]
    """The clearest first."""
    failing_in: tuple[str, ...]
    """The columns in some of whose values it is clearly outside a limit."""
    untested: tuple[str, ...]
    """The metrics of the limits that could not be judged."""
    shifts: tuple[Shift, ...]
    """From the largest fall to the largest rise."""
    unlike: Fraction | None
    """Those whom the reference groups, or another lot, would give the other decision."""
    reads_groups: bool | None
    """Both are None for another system's column."""
    is_doubtful: bool
    """Its scores are hardly better than chance."""
    gives_up: bool
    """It selects almost nobody or everybody, unlike the model in use."""
    unscored: Fraction
    """Of those whom the model in use scores."""
    judged_days: DateRange | None
    """The registrations behind the figures that need outcomes."""

    @property
    def leaves_many_unscored(self) -> bool:
        return self.unscored.part > MOST_UNSCORED * self.unscored.whole

    @property
    def is_ruled_out(self) -> bool:
        return self.breaks_a_limit or self.gives_up or self.leaves_many_unscored

    @property
    def breaks_a_limit(self) -> bool:
        return bool(self.failing_in) or not all(each.may_be_chance for each in self.crossings)


class Advice(Struct, frozen=True):
    model: str
    options: tuple[Option, ...]
    """The best first."""

    @property
    def best(self) -> Option | None:
        return next((option for option in self.options if not option.is_ruled_out), None)

    @property
    def counterpart(self) -> Option | None:
        """The best blind one if `best` reads the groups, and the other way round."""
        if not self.best or self.best.reads_groups is None:
            return None
        others = (o for o in self.options if o.reads_groups == (not self.best.reads_groups))
        return next((option for option in others if not option.is_ruled_out), None)
