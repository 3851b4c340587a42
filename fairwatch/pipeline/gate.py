"""`gate`: load one file into a store that is thrown away, and judge it by today's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from msgspec import structs

from fairwatch.alerts.gate import Answer, answers_of, people_needed
from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.config.feeds import ROW_NUMBER
from fairwatch.config.schema import Caseworkers, ColumnOrDay, Limit, Outcomes, Registrations
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, Span
from fairwatch.domain.verdict import Verdict
from fairwatch.models.kind import Trained
from fairwatch.models.rules.demands import limits_of
from fairwatch.models.training import settings_changed
from fairwatch.models.versions import usable_versions
from fairwatch.pipeline import count
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.intake import Intake
from fairwatch.pipeline.load import take_in
from fairwatch.reports.numbers import limit_text
from fairwatch.reports.words import Words
from fairwatch.storage import loads, models
from fairwatch.storage.opening import open_store, trial_store

MOST_LOST, MOST_UNSCORED = 0.01, 0.1


@dataclass(frozen=True)
class Judged:
    """One comparison. A small group has no name and no figures."""

    verdict: Answer
    metric: str
    attribute: str
    group: str | None
    by: str | None
    segment: str | None
    value: float | None
    low: float | None
    high: float | None
    text: str


@dataclass(frozen=True)
class Gate:
    verdict: Answer
    model: str
    simulated: bool
    people: int
    unscored: int
    rejected: int
    """Rows with a cell that could not be read."""
    doubt: str | None
    """Why the file cannot pass, whatever its comparisons say."""
    people_needed: int | None
    """For "unknown": about how many people would settle it, if more people can."""
    comparisons: list[Judged]
    """Failures first."""

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "fail": 3, "unknown": 4}[self.verdict]


def gate(workspace: Workspace, file: Path, model: str | None) -> Gate:
    """Of the model as it will be after its last dated change."""
    if not file.exists():
        raise ConfigError(f"There is no file {file}.")
    named = _chosen(workspace, model)
    source = workspace.timelines[named].phases[-1].source
    limits = limits_of(workspace, [named]) or limits_of(workspace, workspace.main_models)
    if not limits:
        raise ConfigError("fairwatch.toml has no [[limits]] to judge by.")
    versions = _versions(workspace, source)
    day = max([workspace.now().date(), *(fitted.first_day for fitted in versions)])
    trial = _for_one_file(workspace, file, day, source, limits, versions)
    with trial_store(trial) as store:
        context = Context(trial, store, day + DAY)
        for fitted in versions:
            models.add(store, fitted)
        if problems := take_in(context, Intake(context, context.feeds()[0], 1)).problems:
            raise FairwatchError(" ".join(problems.values()))
        count.count_blocks(context)
        history, words = context.history(), context.words()
        if not history.starts:
            raise FairwatchError(f"{file.name} holds no row that can be read.")
        history.require_references()
        answers, people = answers_of(history), int(history.people().sum())
        unscored = int(history.counts(source)[..., list(cells.NOT_SCORED)].sum())
        doubt = _doubt(people, unscored, sum(load.rejected for load in loads.in_force(store)))
        verdict = "unknown" if doubt and answers[0][0] == "pass" else answers[0][0]
        unknown = [each for answer, each in answers if answer == "unknown"]
        may_tell = (
            verdict == "unknown" and not doubt and all(map(history.disclosure.shows, unknown))
        )
        return Gate(
            verdict=verdict,
            model=named,
            simulated=workspace.config.simulated,
            people=people,
            unscored=unscored,
            rejected=sum(load.flawed for load in loads.in_force(store)),
            doubt=doubt,
            people_needed=people_needed(people, unknown) if may_tell else None,
            comparisons=[_judged(words, *pair) for pair in answers],
        )


def _doubt(people: int, unscored: int, lost: int) -> str | None:
    if lost > MOST_LOST * (people + lost):
        return f"Over {MOST_LOST:.0%} of the rows cannot be read, and they may hide a gap."
    if unscored > MOST_UNSCORED * people:
        return f"Over {MOST_UNSCORED:.0%} of the people are unscored, and they may hide a gap."
    return None


def _chosen(workspace: Workspace, model: str | None) -> str:
    names = workspace.config.models
    if model is not None and model not in names:
        raise ConfigError(f'There is no model "{model}". {suggestion(model, names)}')
    lasting = [name for name in workspace.main_models if workspace.days_in_use(name)]
    last = max((workspace.days_in_use(name)[-1][1] for name in lasting), default=None)
    in_use = [name for name in lasting if workspace.days_in_use(name)[-1][1] == last]
    chosen = [model] if model else in_use or list(names)
    if len(chosen) != 1:
        raise ConfigError(f"Name one model with --model. {suggestion('', names)}")
    return chosen[0]


def _versions(workspace: Workspace, name: str) -> list[Fitted]:
    """A trained model's newest version, after its base's."""
    if not isinstance(workspace.config.models[name], Trained):
        return []
    with open_store(workspace, "gate") as store:
        usable = usable_versions(workspace.as_on(date.max), models.versions(store))
    if name not in usable:
        raise FairwatchError(f"{name} is not trained yet. `fairwatch models` says why.")
    newest = usable[name][-1]
    if newest.fitted and settings_changed(workspace.as_on(date.max), newest.fitted):
        raise ConfigError(
            f"The settings of {name} differ from those of its fit. Use `fairwatch train` first."
        )
    return [version.fitted for version in (newest.base, newest) if version and version.fitted]


def _for_one_file(
    workspace: Workspace,
    file: Path,
    day: date,
    name: str,
    limits: Sequence[Limit],
    versions: Sequence[Fitted],
) -> Workspace:
    """Without dates, and without a column that neither the model nor a limit reads."""
    latest, config = workspace.as_on(date.max), workspace.config
    needed = {name, *(fitted.settings.get("base") for fitted in versions)}
    metrics = [METRICS[limit.metric] for limit in limits]
    outcomes, optional = None, config.registrations.optional
    if config.outcomes and any(metric.needs_outcomes for metric in metrics):
        outcomes = Outcomes(
            horizon=Span(0, "day"),
            column=config.outcomes.column or "outcome",
            positive=config.outcomes.positive,
            negative=config.outcomes.negative,
        )
        optional += (str(outcomes.column),)
    source = Registrations(
        path=str(file.resolve()),
        id=ROW_NUMBER,
        date=ColumnOrDay(day.isoformat()),
        sheet=config.registrations.sheet,
        decimal=config.registrations.decimal,
        optional=optional,
    )
    conditional = config.conditional if any(m.form == "stratified" for m in metrics) else None
    groups = {name for limit in limits for name in (*workspace.attributes_under(limit), limit.by)}
    groups.update(conditional.on if conditional else ())
    if isinstance(model := latest.config.models[name], Trained):
        groups.update(model.attributes_of(versions[-1]))
    groups.update(part for key, spec in config.groups.items() if key in groups for part in spec.of)
    trial = structs.replace(
        config,
        registrations=source,
        period="day",
        selection=workspace.selection,
        outcomes=outcomes,
        spells=None,
        features={},
        groups={key: spec for key, spec in config.groups.items() if key in groups},
        models={key: model for key, model in latest.config.models.items() if key in needed},
        conditional=conditional,
        limits=tuple(structs.replace(x, models=(name,), first=None, until=None) for x in limits),
        tiers=None,
        caseworkers=Caseworkers(),
    )
    formulas = {key: formula for key, formula in latest.formulas.items() if key in needed}
    return replace(workspace, config=trial, formulas=formulas)


def _judged(words: Words, answer: Answer, verdict: Verdict) -> Judged:
    metric, disclosure = METRICS[verdict.metric], words.show.disclosure
    limit = limit_text(metric, Limit(metric.name, min=verdict.limit_low, max=verdict.limit_high))
    value, low, high = (
        words.show.rounded(metric, verdict) if disclosure.shows(verdict) else (None,) * 3
    )
    return Judged(
        answer,
        verdict.metric,
        verdict.attribute.lstrip("@"),
        verdict.group if verdict.may_be_named else None,
        verdict.by or None,
        verdict.segment if verdict.by and verdict.may_be_named else None,
        value,
        low,
        high,
        words.say("verdicts.gate_line", answer, verdict, metric, limit),
    )
