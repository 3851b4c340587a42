"""`gate`: load one file into a store that is thrown away, and judge it by today's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from msgspec import UNSET, structs

from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.config.feeds import ROW_NUMBER
from fairwatch.config.schema import Caseworkers, ColumnOrDay, Limit, Outcomes, Registrations
from fairwatch.counts.batch import as_one_batch, counted
from fairwatch.counts.reference_groups import require_reference_groups
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import CASEWORKERS
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Scored
from fairwatch.domain.periods import DAY, Span
from fairwatch.domain.verdict import Standing, Verdict
from fairwatch.limits.bounds import ends
from fairwatch.limits.in_force import held_to, on_trial
from fairwatch.limits.judge import judge, judge_people
from fairwatch.models.kind import Trained
from fairwatch.models.training import settings_changed
from fairwatch.models.versions import usable_versions
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.intake import Intake
from fairwatch.pipeline.load import take_in
from fairwatch.reports.numbers import limit_text
from fairwatch.reports.words import Words
from fairwatch.storage import loads, models
from fairwatch.storage.opening import open_store, trial_store

Answer = Literal["fail", "unknown", "pass"]
_ANSWERS: dict[Standing, Answer] = {"watch": "fail", "unknown": "unknown", "within": "pass"}
MOST_LOST, MOST_UNSCORED = 0.01, 0.1
_ZEROS = (
    f"Over {MOST_UNSCORED:.0%} of the scores are exactly 0, as when scoring has failed, and among "
    "the other people a limit is not kept."
)
MOST_TIMES = 1_000
"""A value that would take so many times the people is as good as on its limit."""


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
    since = max(workspace.now().date(), workspace.timelines[named].phases[-1].days[0])
    if not (limits := held_to(workspace, named, (since, date.max))):
        raise ConfigError(f"fairwatch.toml has no [[limits]] that cover {named} from {since} on.")
    stages = _stages(workspace, named)
    versions = [fitted for stage in stages for fitted in _versions(workspace, stage.rule)]
    day = max([workspace.now().date(), *(fitted.first_day for fitted in versions)])
    trial = _for_one_file(workspace, file, day, stages, limits, versions)
    with trial_store(trial) as store:
        context = Context(trial, store, day + DAY)
        for fitted in versions:
            models.add(store, fitted)
        if problems := take_in(context, Intake(context, context.feeds()[0], 1)).problems:
            raise FairwatchError(" ".join(problems.values()))
        people = context.reader().read(day, day, id_hash=True)
        if not len(people):
            raise FairwatchError(f"{file.name} holds no row that can be read.")
        if not len(people := people[context.models().on(people).reached(source)]):
            raise FairwatchError(f"Nobody in {file.name} reaches the stage of {named}.")
        scored, loaded = context.models().score(people, [source]), loads.in_force(store)
        history = counted(context.names(), trial, *as_one_batch(people), scored, limits)
    require_reference_groups(history)
    verdicts, words = judge(history, on_trial(limits, source)), context.words()
    unscored = int((scored[source].decision == cells.UNSCORED).sum())
    doubt = _doubt(len(people), unscored, sum(load.rejected for load in loaded))
    answer = _ANSWERS[verdicts[0].standing]
    if answer == "pass" and not doubt and (rest := _without_zeros(scored[source])) is not None:
        others = Scored(scored[source].rank_by[rest], scored[source].decision[rest])
        worst = judge_people(trial, history.names, people[rest], source, others, limits)[0]
        doubt = _ZEROS if worst.standing == "watch" else None
    unknown = [verdict for verdict in verdicts if verdict.standing == "unknown"]
    may_tell = answer == "unknown" and not doubt and all(map(history.disclosure.shows, unknown))
    return Gate(
        verdict="unknown" if doubt and answer == "pass" else answer,
        model=named,
        simulated=workspace.config.simulated,
        people=len(people),
        unscored=unscored,
        rejected=sum(load.flawed for load in loaded),
        doubt=doubt,
        people_needed=_people_needed(len(people), unknown) if may_tell else None,
        comparisons=[_judged(words, verdict) for verdict in verdicts],
    )


def _people_needed(people: int, unknown: Sequence[Verdict]) -> int | None:
    """About how many would settle it, if the values stay. None if more people would not do."""
    imprecise = [verdict for verdict in unknown if verdict.grounds == "imprecise"]
    if failing := [verdict for verdict in imprecise if verdict.errors_outside]:
        times = min(map(_times, failing))
    else:
        times = max(map(_times, unknown)) if imprecise == unknown else math.inf
    return int(float(f"{people * max(times, 1.1):.2g}")) if times <= MOST_TIMES else None


def _times(verdict: Verdict) -> float:
    """An interval narrows with the square root of its people."""
    distance = min(abs(verdict.value - end) for end in ends(verdict.limit))
    return ((verdict.high - verdict.low) / 2 / distance) ** 2 if distance else math.inf


def _without_zeros(scored: Scored) -> Bools | None:
    """The other people, if many have a score of exactly 0 and the scores are no mere yes and no."""
    rest = scored.score != 0
    is_graded = len(np.unique(scored.score[rest])) > 2
    return rest if is_graded and (~rest).mean() > MOST_UNSCORED else None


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


class _Stage(NamedTuple):
    rule: str
    among: str | None


def _stages(workspace: Workspace, model: str) -> list[_Stage]:
    """The model's rule after its last change, and then those of the stages before it."""

    def rule(name: str) -> str:
        return workspace.timelines[name].phases[-1].source if name in workspace.timelines else name

    if not (earlier := workspace.stage_of(model)):
        return [_Stage(rule(model), None)]
    before = [] if workspace.is_caseworkers(earlier) else _stages(workspace, earlier)
    return [_Stage(rule(model), rule(earlier)), *before]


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
    stages: Sequence["_Stage"],
    limits: Sequence[Limit],
    versions: Sequence[Fitted],
) -> Workspace:
    """Without dates or issued decisions, and with only the columns that a rule or a limit reads."""
    latest, config = workspace.as_on(date.max), workspace.config
    name, earlier = stages[0].rule, dict(stages)
    needed = {*earlier, *(fitted.settings.get("base") for fitted in versions)}
    metrics = [METRICS[limit.metric] for limit in limits]
    outcomes, optional = None, config.registrations.optional
    if config.outcomes and any(metric.needs_outcomes for metric in metrics):
        outcomes = Outcomes(
            horizon=Span(0, "day"),
            column=config.outcomes.column or "outcome",
            positive=config.outcomes.positive,
            negative=config.outcomes.negative,
            above=config.outcomes.above,
        )
        optional += (str(outcomes.column),)
    source = Registrations(
        path=str(file.resolve()),
        id=ROW_NUMBER,
        date=ColumnOrDay(day.isoformat()),
        sheet=config.registrations.sheet,
        header=config.registrations.header,
        decimal=config.registrations.decimal,
        optional=optional,
    )
    conditional = config.conditional if any(m.form == "stratified" for m in metrics) else None
    groups = {name for limit in limits for name in (*workspace.attributes_under(limit), limit.by)}
    groups.update(conditional.on if conditional else ())
    for fitted in versions:
        if isinstance(model := latest.config.models[fitted.name], Trained):
            groups.update(model.attributes_of(fitted))
    groups.update(part for key, spec in config.groups.items() if key in groups for part in spec.of)
    final = config.caseworkers
    trial = structs.replace(
        config,
        registrations=source,
        selection=workspace.selection,
        outcomes=outcomes,
        spells=None,
        features={},
        groups={key: spec for key, spec in config.groups.items() if key in groups},
        models={
            key: structs.replace(model, issued=UNSET, among=earlier.get(key) or UNSET)
            for key, model in latest.config.models.items()
            if key in needed
        },
        conditional=conditional,
        limits=tuple(structs.replace(x, models=(name,), first=None, until=None) for x in limits),
        tiers=None,
        caseworkers=Caseworkers(
            decision=final.decision, positive=final.positive, negative=final.negative
        )
        if CASEWORKERS in earlier.values()
        else Caseworkers(),
    )
    formulas = {key: formula for key, formula in latest.formulas.items() if key in needed}
    return replace(workspace, config=trial, formulas=formulas)


def _judged(words: Words, verdict: Verdict) -> Judged:
    metric, disclosure = METRICS[verdict.metric], words.show.disclosure
    answer, limit = _ANSWERS[verdict.standing], limit_text(metric, verdict.limit)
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
