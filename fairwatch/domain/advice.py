"""What the other models would do in place of one in use. Aggregates only."""

from msgspec import Struct

from fairwatch.domain.figures import Figure, Fraction
from fairwatch.domain.periods import DateRange
from fairwatch.domain.verdict import STANDINGS, Ends, Grounds, Standing

MOST_UNSCORED = 0.02


class Concern(Struct, frozen=True):
    """A verdict other than "within", of a group that may be named."""

    standing: Standing
    grounds: Grounds
    metric: str
    attribute: str
    group: str
    by: str
    segment: str
    figure: Figure | None
    """None if it has no value that may be shown."""
    is_outside: bool
    """By its value, whether or not chance could explain that."""
    instead: Ends | None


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
    standings: dict[Standing, int]
    """How many of its verdicts are of each kind."""
    concerns: tuple[Concern, ...]
    """The furthest outside first."""
    untested: tuple[str, ...]
    """The metrics that have no value at all, as while no outcome is in."""
    shifts: tuple[Shift, ...]
    """From the largest fall to the largest rise."""
    unlike: Fraction | None
    """Those whom the reference groups, or another lot, would give the other decision."""
    reads_groups: bool | None
    """Both are None for another system's column."""
    is_doubtful: bool
    """Its scores are hardly better than chance."""
    gives_up: bool
    """It selects almost nobody or everybody, unlike the model in use, or its scores have failed."""
    unscored: Fraction
    """Of those whom the model in use scores."""
    judged_days: DateRange | None
    """The registrations behind the figures that need outcomes."""
    by_lot: Fraction | None = None
    """Those whom a lot decides."""
    is_exportable: bool = True

    @property
    def draws_lots(self) -> bool:
        return bool(self.by_lot and self.by_lot.part)

    @property
    def is_plain(self) -> bool:
        """It is known to read no protected attribute, and draws no lot."""
        return self.reads_groups is False and not self.draws_lots

    @property
    def accuracy(self) -> float | None:
        return self.right[1].part / self.right[1].whole if self.right else None

    @property
    def leaves_many_unscored(self) -> bool:
        return self.unscored.part > MOST_UNSCORED * self.unscored.whole

    @property
    def is_ruled_out(self) -> bool:
        return (
            self.verdict == "watch"
            or self.gives_up
            or self.leaves_many_unscored
            or not self.is_exportable
        )

    @property
    def verdict(self) -> Standing:
        """The worst of them."""
        return next((each for each in STANDINGS if self.standings[each]), "unknown")


class Advice(Struct, frozen=True):
    model: str
    options: tuple[Option, ...]
    """The best first."""

    @property
    def best(self) -> Option | None:
        return next((option for option in self.options if not option.is_ruled_out), None)

    @property
    def counterpart(self) -> Option | None:
        """The best plain one if `best` is not plain, and the other way round."""
        if not self.best or self.best.reads_groups is None:
            return None
        others = (
            o
            for o in self.options
            if o.reads_groups is not None and o.is_plain != self.best.is_plain
        )
        return next((option for option in others if not option.is_ruled_out), None)

    @property
    def price(self) -> float | None:
        """By how much `best` is less accurate than its counterpart: tested, or else expected."""
        if not (self.best and (other := self.counterpart)):
            return None
        pairs = (self.best.accuracy, other.accuracy), (self.best.expected, other.expected)
        return next((b - a for a, b in pairs if a is not None and b is not None), None)
