"""What a look at a sample of recent rows found. Aggregates only, and plain enough to store."""

from typing import Literal

from msgspec import Struct, field

from fairwatch.domain.advice import Advice
from fairwatch.domain.facts import Places
from fairwatch.domain.figures import Fraction
from fairwatch.domain.periods import DateRange

NOTABLE_GAP = 0.02
"""A smaller gap, or change in one, is not worth a reader's time."""


class Part(Struct, frozen=True):
    feature: str
    value: float
    low: float
    high: float


class GapSplit(Struct, frozen=True):
    """`gap` is the parts' values plus `remainder`."""

    gap: float
    parts: tuple[Part, ...]
    """Largest first, whatever the sign."""
    remainder: float
    """Direct treatment, and whatever the features do not explain one at a time."""
    direct: float | None = None
    """What goes when only the attribute becomes the other side's. None if that cannot be tried."""

    @property
    def is_mostly_unexplained(self) -> bool:
        return self.gap != 0 and (self.remainder - (self.direct or 0)) / self.gap > 0.5

    @property
    def clearest(self) -> Part | None:
        """The largest part that adds to the gap beyond chance."""
        adding = (part for part in self.parts if part.value * self.gap > 0)
        return next((part for part in adding if part.low > 0 or part.high < 0), None)


class ChangeSplit(Struct, frozen=True):
    """`change` is `people` plus `treatment` plus `remainder`."""

    before: float
    after: float
    change: float
    people: float
    parts: tuple[Part, ...]
    """`people` by feature, largest first."""
    treatment: float
    """What changed between people who are alike."""
    treatment_low: float
    treatment_high: float
    remainder: float
    """Features acting together, and people with nobody like them in the other span."""
    margin: float = 0.0
    """Half the width of the interval of `change`."""
    treatment_is: Literal["same", "unclear", "changed"] = "unclear"
    """It is known to be the same where one rule that fairwatch scores itself made all decisions."""

    @property
    def is_mostly_treatment(self) -> bool:
        """By a clear margin, since an alert's own dates were chosen for their gap."""
        least = max(self.treatment_low, -self.treatment_high)
        is_most = self.treatment * self.change > self.change**2 / 2
        return self.treatment_is == "changed" and is_most and least >= NOTABLE_GAP


class Proxy(Struct, frozen=True):
    feature: str
    auc: float
    """How well the feature alone tells the group from the reference: 0.5 is chance, 1 perfect."""
    label: str | None
    """The label that is most typical of the group, if one is large enough to be named."""
    group_share: float | None
    reference_share: float | None


class Slice(Struct, frozen=True):
    """All but `n` is measured on the confirmation half."""

    conditions: tuple[tuple[str, str], ...]
    """Pairs of column and label."""
    n: int
    """The slice's people in both halves."""
    n_confirmed: int
    value: float
    """`rate` minus `rest_rate`."""
    low: float
    high: float
    rate: float
    rest_rate: float
    z: float


class Profile(Struct, frozen=True):
    conditions: tuple[tuple[str, str], ...]
    """Pairs of column and label."""
    share_of_movers: float
    share_of_everyone: float
    movers: int = 0


class Flip(Struct, frozen=True):
    """What happens to a group's decisions when only its attribute becomes the reference's."""

    model: str
    attribute: str
    group: str
    people: int
    """Those who have a decision both as they are and after the change."""
    gain: int
    """Unselected as they are, and selected as members of the reference group."""
    lose: int


class Newcomers(Struct, frozen=True):
    """How the people of one side changed in a feature."""

    feature: str
    label: str
    is_group: bool
    """Otherwise it is the side that the group is compared with."""
    before: Fraction
    after: Fraction


class Why(Struct, frozen=True):
    model: str
    attribute: str
    group: str
    metric: str
    days: DateRange
    smallest: int
    """The people of the smallest side in any of the spans."""
    gap: GapSplit | None
    change: ChangeSplit | None = None
    before: DateRange | None = None
    after: DateRange | None = None
    against: str | None = None
    """The group that it is compared with, unless that is the reference."""
    newcomers: Newcomers | None = None
    """In the feature that moved the gap most."""

    @property
    def has_moved(self) -> bool:
        return bool(self.change and abs(self.change.change) >= max(NOTABLE_GAP, self.change.margin))

    @property
    def is_notable(self) -> bool:
        return self.has_moved or bool(self.gap and abs(self.gap.gap) >= NOTABLE_GAP)


class Proxies(Struct, frozen=True):
    attribute: str
    group: str
    proxies: list[Proxy]
    together: float | None = None
    """The AUC of all features at once."""
    smallest: int = 0


class Slices(Struct, frozen=True):
    model: str
    metric: str
    """`spd` or `accuracy_diff`, of the slice against everybody else."""
    days: DateRange
    slices: list[Slice]


class Movers(Struct, frozen=True):
    model: str
    gain: list[Profile]
    lose: list[Profile]


class Overview(Struct, frozen=True):
    days: DateRange | None = None
    whys: tuple[Why, ...] = ()
    proxies: tuple[Proxies, ...] = ()
    flips: tuple[Flip, ...] = ()
    not_rerun: tuple[str, ...] = ()
    """The models for which no flip could be tried."""
    slices: tuple[Slices, ...] = ()
    movers: tuple[Movers, ...] = ()


class Findings(Struct, frozen=True):
    overview: Overview = Overview()
    misjudged: tuple[Slices, ...] = ()
    alerts: dict[str, Why] = field(default_factory=dict)
    places: dict[str, Places] = field(default_factory=dict)
    """By alert, where no column of segments is counted."""
    advice: dict[str, Advice] = field(default_factory=dict)
    """By model in use."""

    @property
    def slices(self) -> list[Slices]:
        return [*self.overview.slices, *self.misjudged]
