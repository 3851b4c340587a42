"""A model's table and its dated changes, as the settings that were in force on each day."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from fairwatch.config.decoding import as_table, decode_table
from fairwatch.config.schema import DatedChange, Model
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.periods import DAY, DateRange, joined

DATING_KEYS = ("from", "until", "reason", "changes")
"""The keys of a model's table that say when, and not how, it decides."""
CHANGE_KEYS = ("from", "use", "reason", "confirmed_by")
OBSERVING_KEYS = ("live", "issued", "among")
"""Those that say what is watched, and alter no score or threshold."""


@dataclass(frozen=True)
class Phase:
    """The days from one change to the next."""

    days: DateRange
    settings: Model
    """Without any of the `DATING_KEYS`."""
    source: str
    """The model whose decisions are issued: this one, unless `use` names another."""
    formula_key: str
    """In `Workspace.formulas`, if it has a formula."""
    reason: str
    confirmed_by: str = ""
    """Who vouches that the deciding system changed on its first day."""
    is_noted: bool = False
    """It begins with a change that was made elsewhere, and alters no setting here."""


@dataclass(frozen=True)
class Timeline:
    phases: tuple[Phase, ...]

    @classmethod
    def of(cls, name: str, model: Model) -> Self:
        """Each change builds on those before it. Raises `ConfigError`."""
        try:
            return cls(tuple(_phases(name, model)))
        except ValueError as error:
            raise ConfigError(f"fairwatch.toml: {error}") from None

    @property
    def days(self) -> DateRange:
        return self.phases[0].days[0], self.phases[-1].days[1]

    @property
    def live_days(self) -> list[DateRange]:
        return joined(phase.days for phase in self.phases if phase.settings.live)

    def on(self, day: date) -> Phase:
        """Outside the model's days, the nearest phase."""
        return next((phase for phase in self.phases if day <= phase.days[1]), self.phases[-1])


def own_keys(table: Mapping[str, Any], others: Collection[str] = CHANGE_KEYS) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in others}


def change_tables(name: str, model: Model) -> list[tuple[DatedChange, dict[str, Any]]]:
    """Each change with the model's own keys that it sets, by date. Raises `ValueError`."""
    found = []
    for number, table in enumerate(model.changes or (), 1):
        change = decode_table(_head(table), DatedChange, f"models.{name}.changes no. {number}")
        found.append((change, own_keys(table)))
    return sorted(found, key=lambda pair: pair[0].first)


def _head(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: table[key] for key in CHANGE_KEYS if key in table}


def _phases(name: str, model: Model) -> Iterator[Phase]:
    first, last = model.first or date.min, model.until or date.max
    if first > last:
        raise ValueError(f"[models.{name}]: from is after until.")
    table = own_keys(as_table(model), DATING_KEYS)
    phase = Phase((first, last), decode_table(table, type(model)), name, name, model.reason or "")
    for change, keys in change_tables(name, model):
        place = f"models.{name}.changes from {change.first}"
        if fault := _fault(name, phase, change, keys):
            raise ValueError(f"[{place}]: {fault}")
        yield replace(phase, days=(phase.days[0], change.first - DAY))
        table |= keys
        settings = decode_table(table, type(model), place)
        file = settings.formula_file(Path())
        formula_key = name if file == model.formula_file(Path()) else f"{name}@{file}"
        source = change.use or phase.source
        phase = Phase(
            (change.first, last),
            settings,
            source,
            formula_key,
            change.reason,
            change.confirmed_by or "",
            is_noted=(settings, source) == (phase.settings, phase.source),
        )
    yield phase


def _fault(name: str, before: Phase, change: DatedChange, keys: Mapping[str, Any]) -> str | None:
    if change.first == before.days[0]:
        return "other settings begin on the same day. Put them in one table."
    if not before.days[0] < change.first <= before.days[1]:
        return "that day is outside the model's from and until."
    if "kind" in keys:
        return 'the kind cannot change. Add a model of the new kind, and name it with use = "...".'
    if misplaced := [key for key in keys if key in DATING_KEYS]:
        return f"{misplaced[0]} belongs under [models.{name}]. A change lasts until the next one."
    if not (keys or change.use or change.reason.strip() or change.confirmed_by):
        return "it says nothing. Give a reason, one of the model's keys, or use."
    if before.source != name and not change.use and not set(keys) <= set(OBSERVING_KEYS):
        return (
            f"until then the decisions are those of {before.source}. Say whose they are from now "
            f'on: use = "{name}" or use = "{before.source}".'
        )
    return None
