"""The study on the user's data: fit on 70% of the people, and judge on the other 30%."""

import dataclasses
import math
from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.analysis.audit.study import Study, Sweep, Trial
from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.config.schema import Column, EqualizedOdds
from fairwatch.domain.cells import POSITIVE, UNSCORED
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import MISSING, OBSERVED, fold
from fairwatch.domain.people import Bools, People, Scored
from fairwatch.models import apply, fit, training_order
from fairwatch.pipeline.context import Context
from fairwatch.support.progress import Progress

TEST_SHARE = 0.3
FEWEST_PEOPLE, MOST_PEOPLE = 20, 200_000
MOST_PAIRS = 6


def run_audit(context: Context, *, seed: int, repeats: int, where: Sequence[str]) -> Study:
    """Stores nothing: the models fitted here exist only for this page."""
    workspace = context.workspace
    if not workspace.config.outcomes or not workspace.config.models:
        raise ConfigError("fairwatch.toml needs [outcomes] and a model for the audit.")
    people = context.reader().read(date.min, workspace.due_through(context.as_of), id_hash=True)
    people = people[people.outcome <= POSITIVE]
    if (available := len(people)) < FEWEST_PEOPLE:
        raise FairwatchError(
            f"The audit needs {FEWEST_PEOPLE} people whose outcome is due and known."
        )
    if available > MOST_PEOPLE:
        people = people[np.argpartition(people.draw(seed, "audit"), MOST_PEOPLE)[:MOST_PEOPLE]]
    test_size = math.ceil(TEST_SHARE * len(people))
    study = Study(seed, available, len(people) - test_size, test_size, _pairs(workspace, people))
    study.filters, progress = _filters(workspace, people, where), Progress()
    for repeat in range(repeats):
        progress.report(f"split {repeat + 1} of {repeats}")
        order = np.argsort(people.draw(seed, f"split {repeat}"))
        train, test = people[order[test_size:]], people[order[:test_size]]
        versions, failures = _fit_all(
            workspace, train, training_order(workspace), [], context.as_of
        )
        scored = apply(workspace, versions, test)
        observed = Scored(np.full(len(test), np.nan), np.minimum(test.outcome, UNSCORED))
        study.splits.append(
            {
                n: Trial.of(test, own, study.pairs)
                for n, own in {OBSERVED: observed, **scored}.items()
            }
        )
        if repeat == 0:
            study.fitted, study.notes = versions, failures
            sizes = np.concat(
                [[0], *(np.bincount(g.codes) for p in (train, test) for g in p.groups.values())]
            )
            study.has_small_groups = bool(
                (sizes[sizes > 0] < workspace.config.min_group_size).any()
            )
            if study.filters:
                chosen = test[_matching(workspace, test, study.filters)]
                found = apply(workspace, versions, chosen)
                study.filtered = {name: Trial.of(chosen, own, {}) for name, own in found.items()}
            study.sweeps = {
                name: _sweep(context, name, own, train, test, study)
                for name, own in scored.items()
                if not np.isnan(own.score).all()
            }
    return study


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
    context: Context, name: str, scored: Scored, train: People, test: People, study: Study
) -> Sweep:
    workspace, models = context.workspace, context.workspace.config.models
    thresholds = np.arange(5, 100, 5) / 100
    if isinstance(models[name], Column):
        thresholds = np.unique(np.nanquantile(scored.score, thresholds, method="lower"))
    on_top = {n: m for n, m in models.items() if isinstance(m, EqualizedOdds) and m.base == name}
    sweep = Sweep(thresholds, [], {own: [] for own in on_top})
    bases = [fitted for fitted in study.fitted if fitted.name == name]
    for threshold in thresholds.tolist():
        moved = {name: structs.replace(models[name], threshold=threshold), **on_top}
        trial = dataclasses.replace(
            workspace, config=structs.replace(workspace.config, models=moved)
        )
        found = apply(trial, _fit_all(trial, train, list(on_top), bases, context.as_of)[0], test)
        sweep.before.append(Trial.of(test, found[name], study.pairs))
        for own, trials in sweep.after.items():
            trials.append(Trial.of(test, found[own], study.pairs) if own in found else None)
    return sweep


def _pairs(workspace: Workspace, people: People) -> dict[tuple[str, str], str]:
    """Each plain attribute's largest groups, with their reference."""
    pairs = {}
    for name, attribute in workspace.attributes.items():
        column = people.groups[name]
        sizes = np.bincount(column.codes, minlength=len(column.labels))
        for i in () if attribute.of else np.argsort(-sizes, kind="stable")[:4]:
            is_other = column.labels[i] not in (attribute.reference, MISSING)
            if is_other and sizes[i] >= workspace.config.min_group_size:
                pairs[name, column.labels[i]] = attribute.reference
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
