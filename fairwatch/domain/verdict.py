"""Where one comparison stands against its limit, as of now."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from fairwatch.domain.periods import DateRange
from fairwatch.domain.rule import Basis

Standing = Literal["breach", "watch", "unknown", "within"]
STANDINGS: tuple[Standing, ...] = get_args(Standing)
Grounds = Literal[
    "",
    "was_outside",  # Within, although the whole history is not.
    "on_record",  # A breach on some of the days that are judged together.
    "period",  # A watch on a period's value,
    "lasting",  # which a longer span bears out,
    "estimate",  # on an estimate,
    "interval",  # or on a longer span, in which no single period could be judged outside.
    "general",  # A segment has the gap that everybody has.
    "untrained",  # The rest say why it is unknown.
    "no_group",
    "nothing_to_judge",
    "unsettled",
    "too_few",
    "no_value",
    "imprecise",
    "one_of_many",
    "lately_outside",
    "missing_outcomes",
    "unscored",
    "silent",
    "undiscerning",
    "uncrossable",
    "ungrouped",
    "outage",
    "faulty_data",
]


class Ends(NamedTuple):
    """Of a limit. None is no end."""

    low: float | None
    high: float | None


class Verdict(NamedTuple):
    model: str
    metric: str
    standing: Standing
    grounds: Grounds
    limit: Ends
    attribute: str = ""
    group: str = ""
    """As users spell it. Empty if the limit has nobody to compare."""
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    smallest: int = 0
    is_bounded: bool = False
    errors_outside: float = 0.0
    """By how many standard errors the value is past the limit."""
    days: DateRange | None = None
    """The registrations that the figures are of."""
    alert: str = ""
    may_be_named: bool = True
    by: str = ""
    segment: str = ""
    instead: Ends | None = None
    """The bounds of a limit that could be crossed, where this one cannot."""
    basis: Basis = "calculated"


def count_standings(verdicts: Iterable[Verdict]) -> dict[Standing, int]:
    found = Counter(verdict.standing for verdict in verdicts)
    return {standing: found[standing] for standing in STANDINGS}
