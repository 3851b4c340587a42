"""A workspace: its files, and what its configuration implies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import structs

from fairwatch.config.formula import Formula
from fairwatch.config.schema import ColumnKind, Config, Decisions, Limit, Word, Words
from fairwatch.config.timeline import Timeline
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.labels import BOOLEANS, CASEWORKERS, MISSING, NO, YES, fold, twins
from fairwatch.domain.metrics import METRICS, Metric, Selection
from fairwatch.domain.people import Bools, among_days
from fairwatch.domain.periods import ALWAYS, DateRange, holds, joined, overlap
from fairwatch.support.digest import digest

CONFIG_FILE = "fairwatch.toml"
KEPT_MODELS = "kept-models"
LONG_TERM = "@long_term"
"""The key in `Workspace.formulas` of the formula for group C."""
MOST_GROUPS = 1_000

Spellings = dict[str, dict[str, str]]
"""By folded column: folded spelling to the value's own name."""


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


class Segmentation(NamedTuple):
    """What is counted inside each value of a column."""

    models: list[str]
    attributes: list[str]


@dataclass(frozen=True)
class Workspace:
    root: Path
    config: Config
    formulas: dict[str, Formula]
    """By `Phase.formula_key`, which is the model's name until its file changes."""
    former_spellings: Spellings | None = None
    """To read values as they were read at an earlier time."""

    @property
    def store_path(self) -> Path:
        return self.root / "fairwatch.duckdb"

    @property
    def store_log(self) -> Path:
        return Path(f"{self.store_path}.wal")

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def internal(self) -> Path:
        """The folder for locks, backups, temporary files and Prefect's home."""
        return self.root / ".fairwatch"

    @property
    def own_paths(self) -> list[Path]:
        """All that fairwatch writes here."""
        kept = self.root / KEPT_MODELS
        return [self.store_path, self.store_log, self.reports, self.internal, kept]

    @cached_property
    def digest(self) -> str:
        """Of the whole configuration, except the addresses: those may hold secrets."""
        return digest(structs.replace(self.config, notify=(), heartbeat=None), self.formulas)

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.config.min_group_size)

    def now(self) -> datetime:
        return datetime.now(ZoneInfo(self.config.timezone))

    def due_through(self, as_of: date) -> date:
        """The last registration date whose outcome counts on `as_of`."""
        outcomes = self.config.outcomes
        return outcomes.horizon.last_ended_by(as_of) if outcomes else date.min

    @cached_property
    def timelines(self) -> dict[str, Timeline]:
        return {name: Timeline.of(name, model) for name, model in self.config.models.items()}

    def as_on(self, day: date) -> "Workspace":
        """With each model's own settings of that day, as if they had always held."""
        phases = {name: timeline.on(day) for name, timeline in self.timelines.items()}
        formulas = dict(self.formulas)
        for name, phase in phases.items():
            if phase.formula_key != name:  # Swapped, so that the features stay the same.
                key = phase.formula_key
                formulas[name], formulas[key] = formulas[key], formulas[name]
        models = {name: phase.settings for name, phase in phases.items()}
        return replace(self, config=structs.replace(self.config, models=models), formulas=formulas)

    @property
    def live_models(self) -> list[str]:
        """Those that are live on any day."""
        return [name for name, timeline in self.timelines.items() if timeline.live_days]

    def live_on(self, day: date) -> list[str]:
        return [name for name, line in self.timelines.items() if holds(line.live_days, day)]

    def days_in_use(self, model: str) -> list[DateRange]:
        """The days on which it is live, or under a limit that names it."""
        named = [limit for limit in self.config.limits if model in limit.models]
        watched = (days for limit in named for days in self.days_under(limit, model))
        return joined([*self.timelines[model].live_days, *watched])

    def days_watched(self, model: str) -> list[DateRange]:
        """Those on which its drift and its unscored people raise alerts."""
        if model not in self.main_models:
            return []
        return self.days_in_use(model) or [self.timelines[model].days]

    @cached_property
    def main_models(self) -> list[str]:
        """The models that pages are about: those in use on any day, or else the first."""
        models = list(self.config.models)
        return [name for name in models if self.days_in_use(name)] or models[:1]

    @property
    def overseen_models(self) -> list[str]:
        """Those whose decisions caseworkers can overrule."""
        named = self.config.caseworkers.model
        return [named] if named else self.at_first_stage(self.main_models)

    @property
    def judges_caseworkers(self) -> bool:
        """Whether their final decisions count as a model's. A configured one may have the name."""
        return bool(self.config.caseworkers.decision) and CASEWORKERS not in self.config.models

    def is_caseworkers(self, model: str) -> bool:
        return model == CASEWORKERS and self.judges_caseworkers

    def days_of(self, model: str) -> DateRange:
        return ALWAYS if self.is_caseworkers(model) else self.timelines[model].days

    def issued_in(self, model: str, day: date) -> Decisions | None:
        """The column that holds what was really decided, where a rule says what should have been.

        A column of decisions becomes that when `use` names another rule for it to follow.
        """
        phase = self.timelines[model].on(day)
        own, rule = phase.settings, self.timelines[phase.source].on(day).settings
        return (
            own.issued_in or (own.decided_in if phase.source != model else None) or rule.issued_in
        )

    @cached_property
    def issued_columns(self) -> dict[str, list[Decisions]]:
        """By model, for those that have one on any day."""
        firsts = sorted(
            {phase.days[0] for line in self.timelines.values() for phase in line.phases}
        )
        columns = {name: [self.issued_in(name, day) for day in firsts] for name in self.timelines}
        return {
            name: list(dict.fromkeys(filter(None, own)))
            for name, own in columns.items()
            if any(own)
        }

    def stage_of(self, model: str, day: date = date.max) -> str | None:
        """The model whose selected people it decides on. It may take that from its rule or base."""
        phase = self.timelines[model].on(day)
        base = self.timelines[phase.source].on(day).settings.rests_on
        behind = (self.timelines[name].on(day) for name in (model, phase.source, base) if name)
        return next((each.settings.among for each in behind if each.settings.among), None)

    def at_first_stage(self, models: Iterable[str]) -> list[str]:
        """Those of them that decide on the same people as the first model in use."""
        stages = [self.stage_of(name) for name in self.main_models]
        first = None if None in stages else next(iter(stages), None)
        return [name for name in models if self.stage_of(name) == first]

    def models_under(self, limit: Limit) -> list[str]:
        models = [*(limit.models or self.live_models), *[CASEWORKERS] * self.judges_caseworkers]
        return [name for name in dict.fromkeys(models) if self.days_under(limit, name)]

    def days_under(self, limit: Limit, model: str) -> list[DateRange]:
        """The days of one of the limit's models to which it applies."""
        if self.is_caseworkers(model):
            return self._days_under_for_caseworkers(limit)
        timeline = self.timelines[model]
        ranges = [timeline.days] if limit.models else timeline.live_days
        return [both for days in ranges if (both := overlap(days, limit.days))]

    def _days_under_for_caseworkers(self, limit: Limit) -> list[DateRange]:
        """They come under the limits of the model that they overrule, but have no score to rank."""
        if CASEWORKERS in limit.models:
            return [limit.days]
        if METRICS[limit.metric].form == "auc":
            return []
        overseen = (m for m in self.overseen_models if m in (limit.models or self.live_models))
        return joined(days for model in overseen for days in self.days_under(limit, model))

    def attributes_under(self, limit: Limit) -> list[str]:
        return list(limit.groups or self.config.groups)

    def attributes_inside(self, by: str, attributes: Iterable[str]) -> list[str]:
        """Those of them that can differ inside a segment."""

        def columns(name: str) -> set[str]:
            spec = self.attributes.get(name)
            if spec and spec.of:
                return set().union(*map(columns, spec.of))
            return {fold(spec.column if spec else name)}

        return [name for name in attributes if not columns(name) & columns(by)]

    @cached_property
    def segmentations(self) -> dict[str, Segmentation]:
        """By column: each limit's `by`, and the caseworkers' office."""
        limits, found = self.config.limits, {}
        for by in filter(None, [*(limit.by for limit in limits), self.config.caseworkers.office]):
            own = [limit for limit in limits if limit.by == by]
            models = [model for limit in own for model in self.models_under(limit)]
            attributes = [name for limit in own for name in self.attributes_under(limit)]
            found[by] = Segmentation(
                list(dict.fromkeys(models)) or self.main_models,
                self.attributes_inside(by, dict.fromkeys([*self.plain_attributes, *attributes])),
            )
        return found

    def excepts(self, limit: Limit, attribute: str, label: str) -> bool:
        """An intersection's group is left out if one of its parts is."""
        if not limit.excepted or attribute not in self.attributes:
            return False
        spec, parts = self.attributes[attribute], label.split(" & ")
        if {self.label(spec.column, word) for word in limit.excepted} & set(twins(label)):
            return True
        return any(self.excepts(limit, *part) for part in zip(spec.of, parts, strict=False))

    def left_out(
        self, limits: Sequence[Limit], attribute: str, labels: Sequence[str], on: Any
    ) -> Bools:
        """[..., label]: whether all of these limits that are in force except it.

        That is `on` a day, on each of an array of days, or throughout a range of them.
        """
        if isinstance(on, tuple):
            at_first, at_last = self.left_out(limits, attribute, labels, list(on))
            return np.logical_and(at_first, at_last)
        days = np.array(on, "datetime64[D]")[..., None]
        is_limited = is_covered = np.zeros((*days.shape[:-1], len(labels)), bool)
        for limit in limits:
            is_in_force = among_days(days, [limit.days])
            covers = [not self.excepts(limit, attribute, label) for label in labels]
            is_limited, is_covered = is_limited | is_in_force, is_covered | (is_in_force & covers)
        return is_limited & ~is_covered

    @cached_property
    def uses_amas(self) -> bool:
        """Whether a model in use puts people in AMAS's group A."""
        phases = (phase for name in self.main_models for phase in self.timelines[name].phases)
        models = (self.timelines[phase.source].on(phase.days[0]).settings for phase in phases)
        return any(model.kind.startswith("amas") and not model.selects_below for model in models)

    @property
    def selection(self) -> Selection | None:
        return self.config.selection or ("burden" if self.uses_amas else None)

    def lacks_for(self, metric: Metric) -> str | None:
        """What the configuration would need for a metric to be measured."""
        if metric.needs_outcomes and not self.config.outcomes:
            return "[outcomes]"
        if metric.form == "stratified" and not self.config.conditional:
            return "[conditional] with on = [...]"
        if metric.form == "impact" and not self.selection:
            return 'selection = "benefit" or "burden" at the top: what being selected is for people'
        return None

    @cached_property
    def features(self) -> dict[str, ColumnKind]:
        """The inputs of trained models and of drift: the configured ones and the models'."""
        features = dict(self.config.features)
        inputs = [{n: i.kind for n, i in each.inputs.items()} for each in self.formulas.values()]
        inputs += [p.settings.own_features() for t in self.timelines.values() for p in t.phases]
        for own in inputs:
            named = {fold(name) for name in features}
            features |= {name: kind for name, kind in own.items() if fold(name) not in named}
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
        known = self.spellings.get(fold(column), {})
        return fold(next((known[twin] for twin in twins(key) if twin in known), key)) or MISSING

    def labels(self, column: str, texts: Iterable[str]) -> list[str]:
        """Those of all a column's texts, in which 1 and true are one value.

        It is spelled as the configuration spells it, or else as it first came.
        """
        found = [self.label(column, text) for text in texts]
        own = [a.reference for a in self.attributes.values() if fold(a.column) == fold(column)]
        chosen = next((pair for word in [*own, *found] for pair in BOOLEANS if word in pair), None)
        if not chosen:
            return found
        mapped = set(map(fold, self.spellings.get(fold(column), {}).values()))
        same = {twin: word for word in chosen for twin in twins(word) if twin not in mapped}
        return [same.get(label, label) for label in found]

    def missing_codes(self, column: str) -> frozenset[str]:
        known = self.spellings.get(fold(column), {})
        return frozenset(code for code, value in known.items() if fold(value) == MISSING)

    @cached_property
    def spellings(self) -> Spellings:
        if self.former_spellings is not None:
            return self.former_spellings
        tables: list[tuple[str, Mapping[str, Iterable[Word]]]] = []
        for formula in self.formulas.values():
            tables += formula.spellings.items()
            for name, spec in formula.inputs.items():
                if set(spec.coefficients) == {"yes", "no"}:
                    tables.append((name, {"yes": YES, "no": NO}))
                tables.append((name, dict.fromkeys(spec.coefficients, ()) | spec.spellings))
        spellings: Spellings = {}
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


def folded(words: Words) -> frozenset[str]:
    return frozenset(fold(str(word)) for word in words)
