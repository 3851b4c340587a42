"""An alert, what happened to it, and what channels are told of it."""

from collections.abc import Iterable
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct

from fairwatch.domain.breach import Proof
from fairwatch.domain.facts import Facts, GapFacts
from fairwatch.domain.rule import Basis

Kind = Literal["fairness", "drift", "data"]
EventKind = Literal[
    "watch", "breach", "resolved", "closed", "reopened", "revised", "acknowledged", "silenced"
]
Change = Literal["watch", "breach", "past_breach", "reminder", "resolved", "closed"]
Closure = Literal[
    "", "limit_ended", "model_ended", "score_changed", "grounds_gone", "restated", "looked_back"
]
VOIDING: tuple[Closure, ...] = ("grounds_gone", "restated", "looked_back")


class Alert(Struct, frozen=True, kw_only=True):
    """One episode. Its dates are in the data's own time."""

    kind: Kind
    metric: str
    """A metric's name or, for data and drift, the name of an `AlertKind`."""
    model: str = ""
    attribute: str = ""
    """A group table, a drifting column or a feed."""
    group: str = ""
    by: str = ""
    segment: str = ""
    """The column and its value, if the gap is inside one segment."""
    low: float | None = None
    high: float | None = None
    estimated: bool = False
    """It rests on estimates for cohorts whose outcomes were not yet due."""
    opened: date
    breached: date | None = None
    resolved: date | None = None
    first: date
    last: date
    """The registrations that it is about are those from `first` to `last`."""
    id: str = ""
    closed: Closure = ""
    """Why it ended, if not because the gap or the data came back."""
    group_name: str = ""
    segment_name: str = ""
    """As users spell them."""
    facts: Facts | None = None
    """None only until they have been gathered, which is before the alert is stored."""
    proof: Proof | None = None
    """Of a fairness breach."""
    part_of: str = ""
    """For a gap in the caseworkers' decisions: the id of the model's alert, which speaks for it."""

    @property
    def is_void(self) -> bool:
        """The counts no longer show it. It stays on record with what it said before."""
        return self.closed in VOIDING

    @property
    def subject(self) -> tuple[object, ...]:
        """What stays the same from one episode to the next."""
        about = (self.kind, self.metric, self.model, self.attribute, self.group)
        place = (self.by, self.segment) if self.by else ()
        return (*about, self.low, self.high, self.estimated, *place)

    @property
    def level(self) -> Literal["watch", "breach"]:
        return "breach" if self.breached else "watch"

    @property
    def state(self) -> Literal["open", "resolved"]:
        return "resolved" if self.resolved else "open"

    @property
    def basis(self) -> Basis | None:
        """Of a fairness alert's resolution or, while it is open, of its leading figure."""
        return self.facts.basis if isinstance(self.facts, GapFacts) else None

    @property
    def page(self) -> str:
        """Relative to the reports folder."""
        return f"alerts/{self.id}.html"


class Event(NamedTuple):
    alert: str
    day: date
    event: EventKind
    note: str = ""
    """The actor's own words."""
    actor: str = ""
    until: date | None = None
    recorded: str = ""
    closure: Closure = ""
    was_opened: date | None = None
    """The three dates before a revision."""
    was_breached: date | None = None
    was_resolved: date | None = None


class Handling(NamedTuple):
    """What people have done about an alert."""

    acknowledged: Event | None = None
    silenced: Event | None = None

    @classmethod
    def of(cls, events: Iterable[Event], today: date) -> "Handling":
        """An acknowledged watch needs acknowledging again when it becomes a breach."""
        acknowledged = silenced = None
        for event in events:
            if event.event == "acknowledged":
                acknowledged = event
            elif event.event == "breach":
                acknowledged = None
            elif event.event == "silenced":
                silenced = event if event.until and today <= event.until else None
        return cls(acknowledged, silenced)


class Notice(NamedTuple):
    channel: str
    alert: str
    change: Change
    queued: date
    sent: str | None = None
    attempts: int = 0
    error: str | None = None


class Listening(Struct, frozen=True):
    """How far a channel has followed the monitor."""

    since: date
    """The day after the registrations that were there when it began. Earlier ones are history."""
    events: int
    """How many had been recorded at its last run."""


def most_pressing_first(alerts: Iterable[Alert]) -> list[Alert]:
    kinds = ("fairness", "data", "drift")
    return sorted(
        alerts,
        key=lambda a: (
            bool(a.resolved),
            not a.breached,
            kinds.index(a.kind),
            a.estimated,
            -(a.resolved or a.opened).toordinal(),
            a.id,
        ),
    )
