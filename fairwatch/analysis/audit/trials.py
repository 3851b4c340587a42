"""The study on the user's data: fit on 70% of the people, and judge on the other 30%."""

import dataclasses
import math
from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.analysis.audit.recompute import Rows
from fairwatch.analysis.audit.study import GAPS, PERFORMANCE, REVERSED, Pairs, Study, Sweep, Trial
from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.domain.cells import POSITIVE
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import EVERYONE, MISSING, OBSERVED, fold
from fairwatch.domain.metrics import OBSERVED_METRICS
from fairwatch.domain.people import Bools, People, Scored
from fairwatch.models.kinds.column import Column
from fairwatch.models.kinds.equalized_odds import EqualizedOdds
from fairwatch.models.model_set import apply
from fairwatch.models.training import fit, training_order
from fairwatch.support.progress import Progress

TEST_SHARE = 0.3
FEWEST_PEOPLE, MOST_PEOPLE = 20, 200_000
MOST_PAIRS = 6


@dataclasses.dataclass(frozen=True)
class AuditPlan:
    seed: int = 0
    repeats: int = 10
    where: tuple[str, ...] = ()
    """Each is COLUMN=VALUE."""


def repeat_study(workspace: Workspace, people: People, plan: AuditPlan, today: date) -> Study:
    """The models fitted here exist only for the result. `people` need their id hashes."""
    if not workspace.config.outcomes or not workspace.config.models:
        raise ConfigError("fairwatch.toml needs [outcomes] and a model for the audit.")
    if plan.repeats < 1 or plan.seed < 0:
        raise ConfigError("The audit needs at least one split, and a seed of 0 or more.")
    workspace, people = workspace.as_on(today), people[people.outcome <= POSITIVE]
    if (available := len(people)) < FEWEST_PEOPLE:
        raise FairwatchError(
            f"The audit needs {FEWEST_PEOPLE} people whose outcome is due and known."
        )
    if available > MOST_PEOPLE:
        people = people[np.argpartition(people.draw(plan.seed, "audit"), MOST_PEOPLE)[:MOST_PEOPLE]]
    test_size, pairs = math.ceil(TEST_SHARE * len(people)), _pairs(workspace, people)
    study = Study(
        plan.seed, available, len(people) - test_size, test_size, pairs, workspace.disclosure
    )
    study.filters, progress = _filters(workspace, people, plan.where), Progress()
    for repeat in range(plan.repeats):
        progress.report(f"split {repeat + 1} of {plan.repeats}")
        order = np.argsort(people.draw(plan.seed, f"split {repeat}", by_person=True))
        train, test = people[order[test_size:]], people[order[:test_size]]
        versions, failures = _fit_all(workspace, train, training_order(workspace), [], today)
        results = apply(workspace, versions, test)
        observed = Scored(np.full(len(test), np.nan), test.observed())
        study.splits.append(_trials(study, test, {OBSERVED: observed, **results}, pairs))
        if repeat > 0:
            continue
        study.fitted, study.notes = versions, failures
        if study.filters:
            chosen = test[_matching(workspace, test, study.filters)]
            study.filtered = _trials(study, chosen, apply(workspace, versions, chosen), {})
        for name, scored in results.items():
            if (
                getattr(workspace.config.models[name], "threshold", None) is not None
                and not np.isnan(scored.score).all()
            ):
                study.sweeps[name] = _sweep(workspace, name, scored, train, test, study, today)
    study.cross_check.require_agreement("No page was written. Please report this fault.")
    return study


def _trials(
    study: Study, people: People, results: dict[str, Scored], pairs: Pairs
) -> dict[str, Trial]:
    """Their figures are added to the study's cross-check."""
    trials = {name: Trial.of(people, scored, pairs) for name, scored in results.items()}
    for model, trial in trials.items():
        rows = Rows.of(people, results[model])
        if model != OBSERVED:
            stated = {name: trial.measure(name) for name in PERFORMANCE + REVERSED}
            study.cross_check.add(("all", model, EVERYONE, EVERYONE), stated, rows, rows)
        gaps = [name for name in GAPS if model != OBSERVED or name in OBSERVED_METRICS]
        for (attribute, group), reference in pairs.items():
            stated = {name: trial.measure(name, (attribute, group)) for name in gaps}
            ours, theirs = (rows[people.groups[attribute].holds(it)] for it in (group, reference))
            study.cross_check.add(("all", model, attribute, group), stated, ours, theirs)
    return trials


def _fit_all(
    workspace: Workspace, train: People, names: Sequence[str], bases: Sequence[Fitted], today: date
) -> tuple[list[Fitted], list[str]]:
    versions, failures = list(bases), []
    for name in names:
        try:
            versions.append(fit(workspace, name, train, versions, until=today, trained_on=today))
        except FairwatchError as error:
            failures.append(str(error))
    return versions, failures


def _sweep(
    workspace: Workspace,
    name: str,
    scored: Scored,
    train: People,
    test: People,
    study: Study,
    today: date,
) -> Sweep:
    models = workspace.config.models
    thresholds = np.arange(5, 100, 5) / 100
    if isinstance(models[name], Column):
        thresholds = np.unique(np.nanquantile(scored.score, thresholds, method="lower"))
    on_top = {n: m for n, m in models.items() if isinstance(m, EqualizedOdds) and m.base == name}
    sweep = Sweep(thresholds, [], {model: [] for model in on_top})
    bases = [fitted for fitted in study.fitted if fitted.name == name]
    for threshold in thresholds.tolist():
        moved = {name: structs.replace(models[name], threshold=threshold), **on_top}
        trial = dataclasses.replace(
            workspace, config=structs.replace(workspace.config, models=moved)
        )
        found = apply(trial, _fit_all(trial, train, list(on_top), bases, today)[0], test)
        tried = _trials(study, test, {n: found[n] for n in moved if n in found}, study.pairs)
        sweep.before.append(tried[name])
        for model, trials in sweep.after.items():
            trials.append(tried.get(model))
    return sweep


def _pairs(workspace: Workspace, people: People) -> Pairs:
    """Each plain attribute's largest groups, with their reference."""
    pairs = {}
    for name in workspace.plain_attributes:
        column, reference = people.groups[name], workspace.attributes[name].reference
        sizes = np.bincount(column.codes, minlength=len(column.labels))
        for i in workspace.disclosure.largest(sizes, 4):
            if column.labels[i] not in (reference, MISSING):
                pairs[name, column.labels[i]] = reference
    return dict(list(pairs.items())[:MOST_PAIRS])


def _filters(workspace: Workspace, people: People, where: Sequence[str]) -> dict[str, str]:
    if not where:
        return {"measures": "none"} if "measures" in people.categories else {}
    filters, columns = {}, [*people.categories, *people.numbers, *people.groups]
    for condition in where:
        column, _, value = (part.strip() for part in condition.partition("="))
        column = column if column in people.groups else fold(column)
        if column not in columns or not value:
            raise ConfigError(
                f'--where "{condition}" is not COLUMN=VALUE for a stored column. '
                f"{suggestion(column, dict.fromkeys(columns))}"
            )
        filters[column] = value
    if not _matching(workspace, people, filters).any():
        raise ConfigError(f"Nobody with a known outcome matches --where {' and '.join(where)}.")
    return filters


def _matching(workspace: Workspace, people: People, filters: dict[str, str]) -> Bools:
    rows = np.ones(len(people), bool)
    for column, value in filters.items():
        if column in people.groups or column in people.categories:
            attribute = workspace.attributes.get(column)
            label = workspace.label(attribute.column if attribute else column, value)
            rows &= people.group_or_category(column).holds(label)
        else:
            try:
                rows &= people.number(column) == float(value)
            except ValueError:
                raise ConfigError(f'--where: {column} holds numbers, not "{value}".') from None
    return rows
