"""A workspace: its files, and what its configuration implies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import structs

from fairwatch.config.feeds import (
    DATE,
    END,
    ID,
    OUTCOME,
    PERSON,
    REPORTED,
    SPELL_KIND,
    Feed,
    Field,
    FieldKind,
)
from fairwatch.config.formula import Formula
from fairwatch.config.schema import ColumnKind, Config, Limit, Source, Word, Words
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.labels import MISSING, NO, YES, fold
from fairwatch.domain.periods import DAY
from fairwatch.support.digest import digest

CONFIG_FILE = "fairwatch.toml"
LONG_TERM = "@long_term"
"""The key in `Workspace.formulas` of the formula for group C."""
MOST_GROUPS = 1_000


@dataclass(frozen=True)
class Attribute:
    """A `[groups]` table: a way to divide people, and the group that others are compared with."""

    name: str
    reference: str
    column: str = ""
    bands: tuple[float, ...] = ()
    of: tuple[str, ...] = ()

    @property
    def band_labels(self) -> list[str]:
        whole = all(float(edge).is_integer() for edge in self.bands)
        inner = [
            f"{low:g} to {high - 1:g}" if whole else f"{low:g} to under {high:g}"
            for low, high in pairwise(self.bands)
        ]
        return [f"under {self.bands[0]:g}", *inner, f"{self.bands[-1]:g} and over"]


@dataclass(frozen=True)
class Workspace:
    root: Path
    config: Config
    formulas: dict[str, Formula]
    """By model name."""

    @property
    def store_path(self) -> Path:
        return self.root / "fairwatch.duckdb"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def internal(self) -> Path:
        """The folder for locks, backups, temporary files and Prefect's home."""
        return self.root / ".fairwatch"

    @cached_property
    def digest(self) -> str:
        """Of the whole configuration, except the addresses: those may hold secrets."""
        return digest(structs.replace(self.config, notify=(), heartbeat=None), self.formulas)

    @property
    def disclosure(self) -> Disclosure:
        """Coarse, until the counts show that it need not be: see `History.disclosure`."""
        return Disclosure(self.config.min_group_size)

    def now(self) -> datetime:
        return datetime.now(ZoneInfo(self.config.timezone))

    def due_through(self, as_of: date) -> date:
        """The last registration date whose outcome counts on `as_of`."""
        outcomes = self.config.outcomes
        return outcomes.horizon.last_ended_by(as_of) if outcomes else date.min

    @property
    def trainable_on(self) -> date:
        """The first date on which the whole training span is complete and its outcomes are due."""
        training, outcomes = self.config.training, self.config.outcomes
        assert training and outcomes
        return max(outcomes.horizon.after(training.until), training.until + DAY)

    @property
    def live_models(self) -> list[str]:
        return [name for name, model in self.config.models.items() if model.live]

    @property
    def main_models(self) -> list[str]:
        """The models that pages are about: those in use or under a limit, or else the first."""
        named = {name for limit in self.config.limits for name in limit.models}
        models = self.config.models
        return [name for name in models if models[name].live or name in named] or list(models)[:1]

    @property
    def overseen_model(self) -> str:
        """The model whose decisions caseworkers can overrule."""
        return self.config.caseworkers.model or next(iter(self.main_models), "")

    def baseline(self, model: str, available: list[str]) -> str:
        """The model that another is set against: its base, or else the one in use."""
        base = self.config.models[model].rests_on
        wanted = [base] if base else self.live_models
        return next(name for name in [*wanted, *available] if name in available)

    def models_under(self, limit: Limit) -> list[str]:
        return list(limit.models) or self.live_models

    def attributes_under(self, limit: Limit) -> list[str]:
        return list(limit.groups or self.config.groups)

    @cached_property
    def features(self) -> dict[str, ColumnKind]:
        """The inputs of trained models and of drift: the configured ones and the formulas'."""
        features = dict(self.config.features)
        for formula in self.formulas.values():
            named = {fold(name) for name in features}
            features |= {n: i.kind for n, i in formula.inputs.items() if fold(n) not in named}
        return features

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        attributes: dict[str, Attribute] = {}
        for name, group in sorted(self.config.groups.items(), key=lambda item: bool(item[1].of)):
            if group.of:
                references = (attributes[part].reference for part in group.of)
                attributes[name] = Attribute(name, " & ".join(references), of=group.of)
            else:
                column = group.column or name
                reference = self.label(column, str(group.reference))
                attributes[name] = Attribute(name, reference, column, group.bands)
        return {name: attributes[name] for name in self.config.groups}

    @property
    def plain_attributes(self) -> list[str]:
        """Those that are no intersection."""
        return [name for name, attribute in self.attributes.items() if not attribute.of]

    def label(self, column: str, value: Word | None) -> str:
        """The folded category that a cell's text stands for."""
        key = fold(str(value)) if value is not None else ""
        return fold(self.spellings.get(fold(column), {}).get(key, key)) or MISSING

    @cached_property
    def spellings(self) -> dict[str, dict[str, str]]:
        """By folded column: folded spelling to the value's own name, as configured."""
        tables: list[tuple[str, Mapping[str, Iterable[Word]]]] = []
        for formula in self.formulas.values():
            tables += formula.spellings.items()
            for name, spec in formula.inputs.items():
                if set(spec.coefficients) == {"yes", "no"}:
                    tables.append((name, {"yes": YES, "no": NO}))
                tables.append((name, dict.fromkeys(spec.coefficients, ()) | spec.spellings))
        spellings: dict[str, dict[str, str]] = {}
        for column, values in [*tables, *self.config.values.items()]:
            known = spellings.setdefault(fold(column), {})
            for value, others in values.items():
                value = known.get(fold(value), value)
                known |= {fold(str(word)): value for word in (value, *others)}
        return spellings

    @cached_property
    def outcome_words(self) -> tuple[frozenset[str], frozenset[str]]:
        """The folded spellings of a positive and of a negative outcome."""
        assert self.config.outcomes
        positive = folded(self.config.outcomes.positive)
        negative = folded(self.config.outcomes.negative)
        return positive or folded(YES) - negative, negative or folded(NO) - positive

    def feeds(self, also: Iterable[tuple[str, ColumnKind]] = ()) -> list[Feed]:
        """What to read. `also` holds columns that only stored model versions still use."""
        config = self.config
        registrations, outcomes, spells = config.registrations, config.outcomes, config.spells
        columns_read = [
            self._field(registrations, ID, "key", registrations.id, required=True),
            self._field(registrations, DATE, "date", registrations.date, required=True),
        ]
        if registrations.person:
            columns_read.append(self._field(registrations, PERSON, "key", registrations.person))
        columns = {(fold(name), kind): name for name, kind in [*also, *self.columns()]}
        columns_read += [
            self._field(registrations, *key, name) for key, name in sorted(columns.items())
        ]
        others = []
        if outcomes and outcomes.column:
            source = outcomes if outcomes.has_location else registrations
            words = frozenset.union(*self.outcome_words)
            outcome = self._field(source, OUTCOME, "category", outcomes.column, words=words)
            if outcomes.has_location:
                key = self._field(source, ID, "key", outcomes.id or registrations.id, required=True)
                others.append(Feed("outcomes", outcomes, (key, outcome), config.timezone))
            else:
                columns_read.append(outcome)
        if spells:
            roles: list[tuple[str, FieldKind, str | None]] = [
                (PERSON, "key", spells.person),
                (DATE, "date", spells.start),
                (ID, "key", spells.id),
                (END, "date", spells.end),
                (SPELL_KIND, "category", spells.kind),
                (REPORTED, "date", spells.reported),
            ]
            fields = tuple(
                self._field(spells, role, kind, header, required=role in (PERSON, DATE, ID))
                for role, kind, header in roles
                if header
            )
            others.append(Feed("spells", spells, fields, config.timezone))
        return [Feed("registrations", registrations, tuple(columns_read), config.timezone), *others]

    def columns(self) -> list[tuple[str, ColumnKind]]:
        """Every column of the registrations that the configuration names, apart from the roles."""
        config = self.config
        columns = list(self.features.items())
        for formula in self.formulas.values():
            columns += [(name, spec.kind) for name, spec in formula.inputs.items()]
        for attribute in self.attributes.values():
            if attribute.column:
                columns.append((attribute.column, "number" if attribute.bands else "category"))
        for model in config.models.values():
            columns += model.columns()
        if config.tiers:
            columns += [(name, "number") for name in ("age", config.tiers.column) if name]
        strata = config.conditional.on if config.conditional else ()
        caseworkers = config.caseworkers
        for name in (*strata, caseworkers.office, caseworkers.support):
            if name and name not in self.attributes:
                columns.append((name, "category"))
        if caseworkers.decision:
            columns.append((caseworkers.decision, "category"))
        return columns

    def _field(
        self,
        source: Source,
        name: str,
        kind: FieldKind,
        column: str,
        *,
        required: bool = False,
        words: frozenset[str] | None = None,
    ) -> Field:
        headers = {fold(name): header for name, header in self.config.columns.items()}
        named = headers.get(fold(column), column)
        header, *former = [named] if isinstance(named, str) else named
        optional = not required and bool({fold(column), fold(header)} & folded(source.optional))
        return Field(name, kind, header, required, optional, words, tuple(former), column)


def folded(words: Words) -> frozenset[str]:
    return frozenset(fold(str(word)) for word in words)
