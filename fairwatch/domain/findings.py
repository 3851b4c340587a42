"""What a look at a sample of recent rows found. Aggregates only, and plain enough to store."""

from datetime import date

from msgspec import Struct

from fairwatch.analysis.explain.causes import ChangeSplit, GapSplit, Proxy
from fairwatch.analysis.explain.movers import Profile
from fairwatch.analysis.explain.slices import Slice
from fairwatch.models import Flip

DateRange = tuple[date, date]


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


class Proxies(Struct, frozen=True):
    attribute: str
    group: str
    proxies: list[Proxy]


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
    slices: tuple[Slices, ...] = ()
    movers: tuple[Movers, ...] = ()


class Findings(Struct, frozen=True):
    overview: Overview
    misjudged: list[Slices]
    alerts: dict[str, Why]
    bases: dict[str, str]
    """What each was worked out from, so that it is worked out only once."""

    @property
    def slices(self) -> list[Slices]:
        return [*self.overview.slices, *self.misjudged]
