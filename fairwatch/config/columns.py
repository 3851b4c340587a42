"""Which columns the configuration needs from each feed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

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
from fairwatch.config.schema import ColumnKind, Config, Source, Spells
from fairwatch.config.timeline import Phase
from fairwatch.config.workspace import LONG_TERM, Workspace, folded
from fairwatch.domain.labels import fold
from fairwatch.domain.periods import ALWAYS

NamedColumn = tuple[str, ColumnKind]


def feeds_of(workspace: Workspace, also: Sequence[NamedColumn] = ()) -> list[Feed]:
    """The registrations come first. `also` holds columns that only stored versions still use."""
    config = workspace.config
    outcomes, fields, others = config.outcomes, _registration_fields(workspace, also), []
    if outcomes and outcomes.column:
        source = outcomes if outcomes.has_location else config.registrations
        outcome = _field(config, source, OUTCOME, "category", outcomes.column)
        outcome = replace(outcome, words=frozenset.union(*workspace.outcome_words))
        if outcomes.has_location:
            id = outcomes.id or config.registrations.id
            key = _field(config, source, ID, "key", id, required=True)
            others.append(Feed("outcomes", outcomes, (key, outcome), config.timezone))
        else:
            fields.append(outcome)
    if config.spells:
        others.append(
            Feed("spells", config.spells, _spell_fields(config, config.spells), config.timezone)
        )
    registrations = Feed(
        "registrations",
        config.registrations,
        tuple(fields),
        config.timezone,
        config.period,
        {field.name: workspace.missing_codes(field.name) for field in fields},
    )
    return [registrations, *others]


def named_columns(workspace: Workspace) -> list[NamedColumn]:
    """Every column of the registrations that the configuration names, apart from the roles."""
    phases = (phase for timeline in workspace.timelines.values() for phase in timeline.phases)
    of_models = [column for phase in phases for column in _read_in(workspace, phase)]
    of_models += [(each.column, "category") for each in chain(*workspace.issued_columns.values())]
    return [*workspace.features.items(), *of_models, *_always_needed(workspace)]


def headers_of(config: Config, column: str) -> tuple[str, ...]:
    """What the files call a column, today's header first."""
    named = {fold(name): header for name, header in config.columns.items()}.get(
        fold(column), column
    )
    return (named,) if isinstance(named, str) else named


def _always_needed(workspace: Workspace) -> list[NamedColumn]:
    """A file may lack the other columns, which a model reads only on some days."""
    config = workspace.config
    columns = list(config.features.items())
    for timeline in workspace.timelines.values():
        first, *later = (_read_in(workspace, phase) for phase in timeline.phases)
        if timeline.days == ALWAYS:
            columns += [column for column in first if all(column in read for read in later)]
    columns += _inputs(workspace.formulas.get(LONG_TERM))
    for attribute in workspace.attributes.values():
        if attribute.column:
            columns.append((attribute.column, "number" if attribute.bands else "category"))
    if config.tiers:
        columns += [(name, "number") for name in ("age", config.tiers.column) if name]
    strata = config.conditional.on if config.conditional else ()
    caseworkers = config.caseworkers
    for name in (
        *strata,
        *(limit.by for limit in config.limits),
        caseworkers.office,
        caseworkers.support,
    ):
        if name and name not in workspace.attributes:
            columns.append((name, "category"))
    if caseworkers.decision:
        columns.append((caseworkers.decision, "category"))
    return columns


def _read_in(workspace: Workspace, phase: Phase) -> list[NamedColumn]:
    return _inputs(workspace.formulas.get(phase.formula_key)) + phase.settings.columns()


def _inputs(formula: Formula | None) -> list[NamedColumn]:
    return [(name, spec.kind) for name, spec in formula.inputs.items()] if formula else []


def _registration_fields(workspace: Workspace, also: Sequence[NamedColumn]) -> list[Field]:
    config, source = workspace.config, workspace.config.registrations
    fields = [
        _field(config, source, ID, "key", source.id, required=True),
        _field(config, source, DATE, "date", str(source.date), required=True),
    ]
    if source.person:
        fields.append(_field(config, source, PERSON, "key", source.person))
    columns = {(fold(name), kind): name for name, kind in [*also, *named_columns(workspace)]}
    needed = {(fold(name), kind) for name, kind in [*also, *_always_needed(workspace)]}
    for key, name in sorted(columns.items()):
        field = _field(config, source, *key, name)
        fields.append(field if key in needed else replace(field, optional=True))
    return fields


def _spell_fields(config: Config, spells: Spells) -> tuple[Field, ...]:
    roles: list[tuple[str, FieldKind, str | None]] = [
        (PERSON, "key", spells.person),
        (DATE, "date", spells.start),
        (ID, "key", spells.id),
        (END, "date", spells.end),
        (SPELL_KIND, "category", spells.kind),
        (REPORTED, "date", spells.reported),
    ]
    return tuple(
        _field(config, spells, role, kind, header, required=role in (PERSON, DATE, ID))
        for role, kind, header in roles
        if header
    )


def _field(
    config: Config,
    source: Source,
    name: str,
    kind: FieldKind,
    column: str,
    *,
    required: bool = False,
) -> Field:
    header, *former = headers_of(config, column)
    optional = not required and bool({fold(column), fold(header)} & folded(source.optional))
    return Field(name, kind, header, required, optional, former=tuple(former), column=column)
