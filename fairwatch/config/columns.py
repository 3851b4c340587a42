"""Which columns the configuration needs from each feed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from fairwatch.config.feeds import (
    AMOUNT,
    DATE,
    END,
    ID,
    OUTCOME,
    PERSON,
    REPORTED,
    SPELL_KIND,
    Feed,
    FeedName,
    Field,
    FieldKind,
)
from fairwatch.config.formula import Formula
from fairwatch.config.schema import ColumnKind, Config, Source, Spells, Word
from fairwatch.config.timeline import Phase
from fairwatch.config.workspace import LONG_TERM, Workspace, folded
from fairwatch.domain.labels import NO, YES, fold
from fairwatch.domain.periods import ALWAYS

NamedColumn = tuple[str, ColumnKind]


def feeds_of(workspace: Workspace, also: Sequence[NamedColumn] = ()) -> list[Feed]:
    """The registrations come first. `also` holds columns that only stored versions still use."""
    config = workspace.config
    outcomes, fields, others = config.outcomes, _registration_fields(workspace, also), []
    if outcomes and outcomes.column:
        source = outcomes if outcomes.has_location else config.registrations
        if outcomes.above is None:
            outcome = _field(config, source, OUTCOME, "category", outcomes.column)
            outcome = replace(outcome, words=frozenset.union(*workspace.outcome_words))
        else:
            outcome = _field(config, source, AMOUNT, "number", outcomes.column)
        if outcomes.has_location:
            id = outcomes.id or config.registrations.id
            key = _field(config, source, ID, "key", id, required=True)
            others.append(_feed(workspace, "outcomes", outcomes, (key, outcome)))
        else:
            fields.append(outcome)
    if spells := config.spells:
        others.append(_feed(workspace, "spells", spells, _spell_fields(config, spells)))
    registrations = _feed(workspace, "registrations", config.registrations, fields)
    return [replace(registrations, period=config.period), *others]


def _feed(workspace: Workspace, name: FeedName, source: Source, fields: Sequence[Field]) -> Feed:
    return Feed(
        name,
        source,
        tuple(fields),
        workspace.config.timezone,
        missing_codes={field.name: workspace.missing_codes(field.column) for field in fields},
        named_values={
            field.name: _named_values(workspace, field)
            for field in fields
            if field.kind == "category"
        },
    )


def _named_values(workspace: Workspace, field: Field) -> frozenset[str]:
    config, column = workspace.config, fold(field.column)
    named: list[Word] = [*workspace.spellings.get(column, ()), *(field.words or ())]
    for name, attribute in workspace.attributes.items():
        if fold(attribute.column) == column and not attribute.bands:
            named += [attribute.reference, *_excepted(workspace, name)]
    phases = (phase for timeline in workspace.timelines.values() for phase in timeline.phases)
    read = [each for p in phases for each in (p.settings.decided_in, p.settings.issued_in)]
    for decisions in filter(None, [*read, config.caseworkers.decided_in]):
        if fold(decisions.column) == column:
            named += [*decisions.positive, *decisions.negative] or [*YES, *NO]
    if fold(config.caseworkers.support or "") == column:
        named += config.caseworkers.no_support or NO
    if field.name == SPELL_KIND and config.spells:
        named += config.spells.exclude
    return folded(tuple(named))


def _excepted(workspace: Workspace, attribute: str) -> list[Word]:
    limits = (x for x in workspace.config.limits if attribute in workspace.attributes_under(x))
    return [word for limit in limits for word in limit.excepted]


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
