"""The keys of fairwatch.toml, as types. docs/configuration.md describes each one."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import UNSET, Meta, Struct, UnsetType, field

from fairwatch.domain.metrics import Selection
from fairwatch.domain.periods import DateRange, Period, Span

Word = str | int | float | bool
"""A category value. People write codes without quotes."""
Words = tuple[Word, ...]
Name = Annotated[str, Meta(pattern=r"\S")]
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0)]
Seed = Annotated[int, Meta(ge=0)]
Level = Literal["watch", "breach"]
ColumnKind = Literal["number", "category"]
Epoch = Literal["excel", "sas", "stata", "unix"]
Mode = Literal["snapshot", "additions"]

Select = Literal["above", "below"] | UnsetType
"""The side of the threshold that is selected. Unset means above."""
AMAS_THRESHOLD = 0.66


class ColumnOrDay(str):
    """Text, or a date that was written without quotes."""

    @classmethod
    def parse(cls, text: str) -> "ColumnOrDay":
        return cls(text)

    @property
    def is_day(self) -> bool:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", self))


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the configuration."""


class Source(Section, frozen=True, kw_only=True):
    path: Name | None = None
    sheet: str | None = None
    header: tuple[Name, ...] = ()
    url: Name | None = None
    query: Name | None = None
    password_env: Name | None = None
    watermark: Name | None = None
    overlap: Span | None = None
    timeout_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 1800
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    epoch: Epoch | None = None
    decimal: Literal[".", ","] | None = None
    mode: Mode | None = None
    optional: tuple[Name, ...] = ()
    expect_every: Span | None = None

    @property
    def has_location(self) -> bool:
        return bool(self.path or self.url)


class Registrations(Source, frozen=True, kw_only=True):
    id: Name
    date: ColumnOrDay
    person: Name | None = None
    allow_redating: bool = False
    once: bool = False


class Outcomes(Source, frozen=True, kw_only=True):
    horizon: Span
    column: Name | None = None
    id: Name | None = None
    positive: Words = ()
    negative: Words = ()
    above: float | None = None
    days_employed: Count = 90


class Spells(Source, frozen=True, kw_only=True):
    person: Name
    start: Name
    end: Name
    id: Name | None = None
    kind: Name | None = None
    exclude: Words = ()
    reported: Name | None = None
    covers_from: date | None = None


class Group(Section, frozen=True):
    reference: Word | None = None
    column: Name | None = None
    bands: tuple[float, ...] = ()
    of: tuple[Name, ...] = ()


class Training(Section, frozen=True):
    until: date
    since: date | None = None
    seed: Seed = 0


class Decisions(Section, frozen=True):
    """A column of decisions. Without either list, it holds the usual words for yes and no."""

    column: Name
    positive: Words = ()
    negative: Words = ()


class Model(Section, frozen=True, kw_only=True, tag_field="kind"):
    """What the configuration needs to know of any model. `fairwatch.models.kinds` has the kinds."""

    live: bool = False
    # Unset keys are left out of digests, so dates do not make a model another one.
    first: date | UnsetType = field(default=UNSET, name="from")
    until: date | UnsetType = UNSET
    reason: str | UnsetType = UNSET
    changes: tuple[dict[str, Any], ...] | UnsetType = UNSET
    issued: Name | Decisions | UnsetType = UNSET
    among: Name | UnsetType = UNSET

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def issued_in(self) -> Decisions | None:
        """Where the decisions that the system really gave are recorded."""
        return Decisions(self.issued) if isinstance(self.issued, str) else self.issued or None

    @property
    def decided_in(self) -> Decisions | None:
        """The column that it reads, if that holds decisions and not scores."""
        return None

    @property
    def rests_on(self) -> str | None:
        """The name of the model whose decisions this one changes."""
        return None

    @property
    def joins_late(self) -> bool:
        """It learns from recent people. Waiting for it would leave few to compare the others on."""
        return False

    @property
    def selects_below(self) -> bool:
        return getattr(self, "select", None) == "below"

    def columns(self) -> list[tuple[str, ColumnKind]]:
        """Those that it reads besides the features."""
        return []

    def formula_file(self, workspace_root: Path) -> Path | None:
        return None

    def own_features(self) -> dict[str, ColumnKind]:
        """Inputs that count as features without being listed."""
        return {}

    def with_files_read(self, workspace_root: Path) -> Self:
        """With the keys that its files settle, so that another file is another setting."""
        return self

    def as_stored(self) -> Self:
        """For comparing it with a store's digests, which may be of an earlier format."""
        return self

    def keep_files(self, workspace_root: Path) -> None:
        """Copy the files that its decisions rest on, unless the store holds their content."""

    def outdated(self, workspace_root: Path) -> str | None:
        """The name of a file that now holds another model than the kept copy, which it uses."""
        return None


class DatedChange(Struct, frozen=True, kw_only=True):
    """What a `[[models.NAME.changes]]` table holds besides the model's own keys."""

    first: date = field(name="from")
    use: Name | None = None
    reason: str = ""
    confirmed_by: Name | None = None


class Conditional(Section, frozen=True):
    on: Annotated[tuple[Name, ...], Meta(min_length=1)]


class Limit(Section, frozen=True):
    metric: Name
    within: Weight | None = None
    min: float | None = None
    max: float | None = None
    groups: tuple[Name, ...] = ()
    models: tuple[Name, ...] = ()
    by: Name | None = None
    false_alarms: Share = 0.05
    excepted: Words = field(default=(), name="except")
    first: date | None = field(default=None, name="from")
    until: date | None = None
    reason: str = ""

    @property
    def days(self) -> DateRange:
        return self.first or date.min, self.until or date.max

    @property
    def low(self) -> float | None:
        return self.min if self.within is None else -self.within

    @property
    def high(self) -> float | None:
        return self.max if self.within is None else self.within


class Address(Section, frozen=True):
    url: Name | None = None
    url_env: Name | None = None


class Channel(Address, frozen=True, kw_only=True):
    name: Name | None = None
    level: Level = "breach"
    remind_after: Span = Span(7, "day")


class DriftSettings(Section, frozen=True):
    reference_periods: Count | None = None
    reference_from: date | None = None
    reference_until: date | None = None
    min_distance: Share = 0.1
    drill_down: bool = True


class Tiers(Section, frozen=True):
    """AMAS's groups A, B and C: the short-term `model` and a long-term score."""

    model: Name
    column: Name | None = None
    file: Name | None = None
    below: float = 0.25


class Caseworkers(Section, frozen=True):
    model: Name | None = None
    decision: Name | None = None
    positive: Words = ()
    negative: Words = ()
    office: Name | None = None
    support: Name | None = None
    no_support: Words | UnsetType = UNSET

    @property
    def decided_in(self) -> Decisions | None:
        return Decisions(self.decision, self.positive, self.negative) if self.decision else None


class Wording(Section, frozen=True):
    selected: str = ""
    harm: str = ""
    outcome: str = ""
    false_positive: str = ""
    false_negative: str = ""


class About(Section, frozen=True):
    owner: str = ""
    contact: str = ""
    purpose: str = ""
    data: str = ""
    limitations: str = ""
    models: dict[str, str] = {}


class Serve(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)] = 4200


class Config(Section, frozen=True, kw_only=True):
    registrations: Registrations
    name: str = "Fairness monitor"
    language: str = "en"
    selection: Selection | None = None
    period: Period = "month"
    timezone: str = "UTC"
    schedule: str = "0 4 * * *"
    max_run_minutes: Annotated[float, Meta(gt=0, le=10_000)] = 360.0
    min_group_size: Count = 10
    simulated: bool = False
    report_url: str = ""
    retention: Span | None = None
    changeable: tuple[Name, ...] | None = None
    outcomes: Outcomes | None = None
    spells: Spells | None = None
    columns: dict[str, Name | Annotated[tuple[Name, ...], Meta(min_length=1)]] = {}
    values: dict[str, dict[str, Words]] = {}
    features: dict[str, ColumnKind] = {}
    groups: dict[str, Group] = {}
    training: Training | None = None
    models: dict[str, Model] = {}
    conditional: Conditional | None = None
    limits: tuple[Limit, ...] = ()
    notify: tuple[Channel, ...] = ()
    heartbeat: Address | None = None
    drift: DriftSettings = DriftSettings()
    tiers: Tiers | None = None
    caseworkers: Caseworkers = Caseworkers()
    wording: Wording = Wording()
    labels: dict[str, Name] = {}
    about: About = field(default_factory=About)
    serve: Serve = Serve()
