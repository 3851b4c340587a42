"""Rules that span several keys of the configuration."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import product
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSimError

from fairwatch.config.columns import feeds_of, headers_of, named_columns
from fairwatch.config.decoding import suggestion
from fairwatch.config.feeds import AMOUNT, FILE_NAME, OUTCOME, ROW_NUMBER
from fairwatch.config.formula import Formula
from fairwatch.config.schedule import next_runs
from fairwatch.config.schema import Address, Config, Limit, Source
from fairwatch.config.workspace import CONFIG_FILE, Workspace, folded
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import CASEWORKERS, EVERYONE, MISSING, NO, OBSERVED, YES, fold
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import overlap
from fairwatch.support.language import languages

Faults = Iterator[str]


def check(workspace: Workspace, model_faults: Faults) -> None:
    """Raise `ConfigError` with the first fault. Later rules rely on the earlier ones."""
    for fault in _faults(workspace, model_faults):
        raise ConfigError(f"{CONFIG_FILE}: {fault}")


def _faults(workspace: Workspace, model_faults: Faults) -> Faults:
    config = workspace.config
    try:
        ZoneInfo(config.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        yield f'timezone "{config.timezone}" is unknown. Use a name such as "Europe/Vienna".'
    try:
        if not next_runs(config, workspace.now(), 1):
            raise CronSimError("that time never comes")
    except CronSimError as error:
        yield f'schedule "{config.schedule}": {error}. Write it as cron does, as in "0 4 * * *".'
    yield from unknown("language", [config.language], languages())
    yield from _source("registrations", config.registrations)
    yield from _made_columns(config)
    yield from _outcomes(config)
    yield from _outcome_as_feature(workspace)
    yield from _groups(workspace)
    for formula in workspace.formulas.values():
        yield from _formula(formula)
    if OBSERVED in config.models:
        yield f"[models.{OBSERVED}]: that name is taken by the true outcomes. Choose another."
    yield from _uses(workspace)
    yield from model_faults
    yield from _stages(workspace)
    yield from unknown("[caseworkers]: the model", [config.caseworkers.model], config.models)
    for number, limit in enumerate(config.limits, 1):
        yield from (f"limit no. {number}: {fault}" for fault in _limit(limit, workspace))
    for channel in config.notify:
        yield from _address("[[notify]]", channel)
    names = [channel.name or channel.url_env or channel.url for channel in config.notify]
    if len(set(names)) < len(names):
        yield "two [[notify]] tables have the same name or address. Give each its own name."
    if config.heartbeat:
        yield from _address("[heartbeat]", config.heartbeat)
    yield from _extras(workspace)


def unknown(place: str, names: Iterable[str | None], known: Iterable[str]) -> Faults:
    for name in names:
        if name is not None and name not in known:
            yield f'{place} "{name}" is unknown. {suggestion(name, known)}'


def _source(name: str, source: Source) -> Faults:
    if bool(source.path) == bool(source.url):
        yield f"[{name}] needs either path, or url and query."
    if bool(source.url) != bool(source.query):
        yield f"[{name}] needs url and query together."
    if source.header and source.url:
        yield f"{name}.header is for files. Let the query name its columns."


def _made_columns(config: Config) -> Faults:
    source, outcomes, spells = config.registrations, config.outcomes, config.spells
    if source.date == FILE_NAME and source.url:
        yield f'date = "{FILE_NAME}" needs files. Let the query select a date.'
    if source.id == ROW_NUMBER:
        because = f'so id = "{ROW_NUMBER}" will not do. Name a column that identifies each row.'
        if source.watermark:
            yield f"a watermark pulls some rows again, {because}"
        if (outcomes and outcomes.has_location) or (spells and not source.person):
            yield f"outcomes from another source are matched by id, {because}"


def _outcomes(config: Config) -> Faults:
    outcomes = config.outcomes
    if config.spells:
        yield from _source("spells", config.spells)
        if not outcomes or outcomes.column or outcomes.has_location or outcomes.above is not None:
            yield "[spells] needs an [outcomes] table that holds only horizon and days_employed."
        elif outcomes.days_employed > outcomes.horizon.days + 1:
            yield f"outcomes.days_employed cannot be reached within {outcomes.horizon}."
        if config.spells.exclude and not config.spells.kind:
            yield "spells.exclude needs spells.kind, the column that holds those values."
    elif outcomes:
        if not outcomes.column:
            yield '[outcomes] needs the key "column", or a [spells] table to derive outcomes from.'
        if outcomes.has_location:
            yield from _source("outcomes", outcomes)
        positive, negative = folded(outcomes.positive), folded(outcomes.negative)
        if outcomes.above is not None and (positive or negative):
            yield "[outcomes] takes either above, for numbers, or positive and negative, for words."
        if not math.isfinite(outcomes.above or 0):
            yield "outcomes.above must be a finite number."
        if positive & negative:
            yield f'[outcomes] lists "{min(positive & negative)}" as positive and as negative.'
        if not (positive and negative) and (positive & set(NO) or negative & set(YES)):
            yield "[outcomes] reverses a usual spelling, so it needs both positive and negative."


def _outcome_as_feature(workspace: Workspace) -> Faults:
    config = workspace.config
    if not (config.outcomes and config.outcomes.column):
        return
    outcome = folded(headers_of(config, config.outcomes.column))
    for name in workspace.features:
        if outcome & folded(headers_of(config, name)):
            yield (
                f'the feature "{name}" is the outcome, which nobody knows at registration. Models '
                "would learn it by heart. Take it out of [features]."
            )


def _groups(workspace: Workspace) -> Faults:
    groups = workspace.config.groups
    plain = [name for name, group in groups.items() if not group.of]
    for name, group in groups.items():
        if name == EVERYONE:
            yield f'[groups.{name}]: the name "{name}" is taken. Choose another, and set column.'
        if group.of:
            yield from unknown(f"[groups.{name}]: the plain group table", group.of, plain)
            if len(set(group.of)) < 2 or group.reference is not None or group.column or group.bands:
                yield f"[groups.{name}]: an intersection holds only `of`, with two or more names."
        elif group.reference is None:
            yield f'[groups.{name}] needs the key "reference": the value others are compared with.'
        if list(group.bands) != sorted(set(group.bands)):
            yield f"groups.{name}.bands must rise, as in [25, 50]."
    for name, attribute in workspace.attributes.items():
        if attribute.bands:
            yield from unknown(
                f"[groups.{name}]: the band", [attribute.reference], attribute.band_labels
            )


def _formula(formula: Formula) -> Faults:
    categories = [name for name, spec in formula.inputs.items() if spec.kind == "category"]
    for name, spec in formula.inputs.items():
        place = f'the coefficients "{formula.title}", [inputs.{name}]'
        if sum((bool(spec.coefficients), bool(spec.bands), spec.per_unit is not None)) != 1:
            yield f"{place} needs one of coefficients, bands and per_unit."
        yield from unknown(f"{place}: the category input", spec.only_for, categories)


def _uses(workspace: Workspace) -> Faults:
    timelines = workspace.timelines
    phases = [(name, phase) for name, line in timelines.items() for phase in line.phases]
    for name, phase in phases:
        yield from unknown(f"[models.{name}]: the model to use", [phase.source], timelines)
    for name, phase in phases:
        if phase.source == name:
            continue
        place, source = f"[models.{name}] uses {phase.source}", timelines[phase.source]
        if overlap(phase.days, source.days) != phase.days:
            yield f"{place} on days outside the from and until of that model."
        for other in source.phases:
            if other.source != phase.source and overlap(phase.days, other.days):
                yield f"{place} while that uses {other.source}. Name the model that decides."


def _judged(workspace: Workspace) -> list[str]:
    return [*workspace.config.models, *[CASEWORKERS] * workspace.judges_caseworkers]


def _stages(workspace: Workspace) -> Faults:
    timelines = workspace.timelines
    phases = [(name, phase) for name, line in timelines.items() for phase in line.phases]
    for name, phase in phases:
        among = phase.settings.among or None
        yield from unknown(f"[models.{name}]: among", [among], _judged(workspace))
    overruled = workspace.config.caseworkers.model or next(iter(workspace.overseen_models), None)
    for name, day in product(timelines, {phase.days[0] for _name, phase in phases}):
        stage, passed = workspace.stage_of(name, day), [name]
        while stage and stage not in passed:
            passed.append(stage)
            stage = workspace.stage_of(stage, day) if stage in timelines else overruled
            stage = stage if stage in _judged(workspace) else None
        if stage:
            circle = ", which follows ".join([*passed[1:], stage])
            yield f"[models.{name}] follows {circle}. With among, name an earlier stage."


def _limit(limit: Limit, workspace: Workspace) -> Faults:
    config = workspace.config
    yield from unknown("the metric", [limit.metric], METRICS)
    yield from unknown("the model", limit.models, _judged(workspace))
    yield from unknown("the group table", limit.groups, config.groups)
    metric = METRICS[limit.metric]
    if (limit.within is None) == (limit.min is None and limit.max is None):
        yield "give either within, or min and max."
    if metric.form == "impact" and (limit.min is None or limit.max is not None or limit.min > 1):
        yield f"{metric.name} takes only a min, of at most 1. Four fifths is min = 0.8."
    if limit.within is not None and metric.parity != 0:
        yield f"{metric.name} does not centre on 0. Give min and max, as in min = 0.8, max = 1.25."
    lowest, highest = metric.bounds
    sides = [side for side in (limit.low, limit.high) if side is not None]
    if not all(lowest <= side <= highest and math.isfinite(side) for side in sides):
        yield f"{metric.name} lies between {lowest:g} and {highest:g}. Write 10 points as 0.10."
    if sides != sorted(sides):
        yield "min is above max."
    if limit.days[0] > limit.days[1]:
        yield "from is after until."
    if not (limit.models or workspace.live_models):
        yield "it covers no model. Set live = true on the model in use, or list models = [...]."
    if metric.is_comparison and not config.groups:
        yield "it covers no groups. Add a [groups] table."
    if limit.by and not metric.is_daily:
        yield f"{metric.name} cannot be judged by segment. Take out `by`."
    inside = workspace.attributes_inside(limit.by or "", workspace.attributes_under(limit))
    if limit.by and metric.is_comparison and not inside:
        yield f'no group that it covers can differ inside one "{limit.by}". Name another with `by`.'
    if lacking := workspace.lacks_for(metric):
        yield f"{metric.name} needs {lacking}."


def _address(place: str, address: Address) -> Faults:
    if bool(address.url) == bool(address.url_env):
        yield f"{place} needs either url_env or url."
    if address.url_env and not address.url_env.isidentifier():
        yield f"{place}: url_env is the name of a variable, not the URL itself."


def _extras(workspace: Workspace) -> Faults:
    config = workspace.config
    drift, training = config.drift, config.training
    if drift.reference_until and drift.reference_periods:
        yield "[drift] takes either reference_periods or reference_until."
    if (drift.reference_from or date.min) > (drift.reference_until or date.max):
        yield "drift.reference_from is after drift.reference_until."
    if training and training.since and training.since > training.until:
        yield "training.since is after training.until."
    if config.tiers:
        yield from unknown("[tiers]: the model", [config.tiers.model], config.models)
        if bool(config.tiers.column) == bool(config.tiers.file):
            yield "[tiers] needs the long-term score: either column or file."
    if config.caseworkers.decision and not config.caseworkers.positive:
        yield "[caseworkers] needs positive: the values of decision that mean selected."
    for code in (name for name in config.labels if re.fullmatch(r"[-\d., ]+", name)):
        yield f'[labels]: "{code}" would be renamed in every column. Name it in [values.COLUMN].'
    yield from unknown("[about.models]: the model", config.about.models, config.models)
    yield from unknown("changeable: the feature", config.changeable or (), workspace.features)
    horizon = config.outcomes.horizon.days if config.outcomes else 0
    if config.retention and config.retention.days <= horizon:
        yield "retention must be longer than outcomes.horizon, or no outcome would ever count."
    for name in (*config.groups, *(name for name, _ in named_columns(workspace))):
        if name.startswith("@"):
            yield f'the name "{name}" begins with @. Choose another, and map it under [columns].'
    fields = [field for feed in feeds_of(workspace) for field in feed.fields]
    read = [fold(f.column) for f in fields if not f.has_role or f.name in (OUTCOME, AMOUNT)]
    yield from unknown("[values]: the column", map(fold, config.values), read)
    categories = {fold(name) for name, kind in named_columns(workspace) if kind == "category"}
    for column, values in config.values.items():
        if fold(column) not in categories and folded(tuple(values)) - {MISSING}:
            yield f'[values.{column}]: numbers and outcomes take only "{MISSING}" = [...].'
