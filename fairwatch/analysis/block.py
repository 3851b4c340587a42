"""One block of people, scored by every model and counted in every way that a page needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.counts import splits, steps
from fairwatch.counts.counter import BlockCounter, Partition, banded, strata_of
from fairwatch.counts.outages import odd_scores
from fairwatch.domain.cells import DECISIONS, UNCOVERED, UNSCORED
from fairwatch.domain.labels import CASEWORKERS, EVERYONE, OBSERVED
from fairwatch.domain.people import Categories, Ints, People, Scored, among_days
from fairwatch.domain.periods import Block, overlap
from fairwatch.domain.reference import POPULATION, Reference, score_references
from fairwatch.models.model_set import ModelSet, Scoring
from fairwatch.models.observed import read_decisions, read_support


def count_block(
    workspace: Workspace,
    models: ModelSet,
    references: Mapping[str, Reference],
    block: Block,
    people: People,
) -> dict[str, pa.Table]:
    config = workspace.config
    tables, scoring = BlockCounter(people, block, config.period), models.on(people)
    scored = {model: scoring.score(model) for model in models.names}
    observed = people.observed()
    tables.count(OBSERVED, observed)
    for name, kind in workspace.features.items():
        if kind == "number":
            values = banded(people.number(name), references[POPULATION].edges.get(name, []))
        else:
            values = people.category(name)
        tables.split(splits.column_split(name), OBSERVED, observed, values, tables.everyone)
    strata = strata_of(workspace, people)
    common = _compare(workspace, tables, people, scored)
    for model, verdict in scored.items():
        tables.count(model, verdict.decision)
        own = score_references(references, model)
        rules = [rule for rule in models.rules[model] if overlap(rule.days, block)]
        tables.count_odd(
            model, verdict.decision, odd_scores(model, people.day, verdict.score, rules, own)
        )
        eras, bands = _score_bands(model, people, verdict, own)
        tables.rank(model, verdict, common, eras)
        partition = tables.partition if config.outcomes else tables.everyone
        tables.split(splits.BAND, model, verdict.decision, bands, partition)
        if verdict.reason and (verdict.decision == UNSCORED).any():
            tables.split(splits.REASON, model, verdict.decision, verdict.reason, tables.everyone)
    decisions = {model: verdict.decision for model, verdict in scored.items()}
    if workspace.judges_caseworkers:
        decisions[CASEWORKERS] = scoring.score(CASEWORKERS).decision
        tables.count(CASEWORKERS, decisions[CASEWORKERS])
    if strata:
        for model, decision in decisions.items():
            tables.split(splits.STRATUM, model, decision, strata, tables.partition)
    if config.tiers and (tiers := models.tiers(people, scored)):
        decision = scored[config.tiers.model].decision
        tables.split(splits.TIER, config.tiers.model, decision, tiers, tables.partition)
    for model in workspace.overseen_models:
        if model in scored:
            _caseworkers(workspace, tables, people, model, scored[model].decision)
    others = list(_other_steps(workspace, scoring, people, scored))
    for step in others:
        tables.count(step.name, step.decision, step.outcome)
    for by, (counted, attributes) in workspace.segmentations.items():
        inside = {model: decisions[model] for model in counted if model in decisions}
        inside |= {step.name: step.decision for step in others if step.model in counted}
        outcomes = {step.name: step.outcome for step in others}
        for attribute in attributes or [EVERYONE]:
            tables.segment(by, people.group_or_category(by), attribute, inside, outcomes)
    return tables.finished()


class _Step(NamedTuple):
    model: str
    name: str
    decision: Ints
    outcome: Ints


def _other_steps(
    workspace: Workspace, scoring: Scoring, people: People, models: Collection[str]
) -> Iterator[_Step]:
    """Those before and after the decisions that limits judge."""
    for model in models:
        if (issued := scoring.issued(model)) is not None:
            rule = scoring.by_rule(model)
            yield _Step(model, steps.by_rule(model), rule.decision, people.outcome)
            yield _Step(model, steps.compared(model), *steps.comparison(issued, rule))
    if column := workspace.config.caseworkers.support:
        for model in workspace.overseen_models[:1]:
            support = read_support(workspace, column, people)
            decision = np.where(scoring.reached(model), support, np.int8(UNCOVERED))
            yield _Step(model, steps.SUPPORTED, decision, people.outcome)


def _score_bands(
    model: str, people: People, scored: Scored, references: Sequence[Reference]
) -> tuple[Ints | None, Categories]:
    """Which of the model's scores each person has, if it has had several, and their band of it."""
    if not any(reference.prefix for reference in references):
        return None, banded(scored.score, references[0].edges[model] if references else [])
    firsts = np.array([reference.since for reference in references[1:]], "datetime64[D]")
    eras = np.searchsorted(firsts, people.day, side="right")
    labels, codes = list[str](), np.zeros(len(people), np.int32)
    for era in np.unique(eras):
        rows, reference = eras == era, references[era]
        bands = banded(scored.score[rows], reference.edges[model])
        codes[rows] = bands.codes.astype(np.int32) + len(labels)
        labels += [reference.prefix + label for label in bands.labels]
    return eras, Categories.of(labels, codes)


def _compare(
    workspace: Workspace, tables: BlockCounter, people: People, scored: Mapping[str, Scored]
) -> dict[str, Categories]:
    """Among the people whom every model scores, cross each model's decision with the one in use.

    A model past its `until` is not waited for, nor is one that joins late.
    Later stages are left out.
    """
    scored = {model: scored[model] for model in workspace.at_first_stage(scored)}
    if len(scored) < 2:
        return {}
    left_out = np.zeros(len(people), bool)
    for model, verdict in scored.items():
        last = np.datetime64(workspace.timelines[model].days[1])
        if not workspace.config.models[model].joins_late:
            left_out |= (verdict.decision >= UNSCORED) & (people.day <= last)
    in_use = _decisions_in_use(workspace, people, scored)
    against = Categories.of(DECISIONS, np.minimum(in_use, UNSCORED))
    for model, verdict in scored.items():
        decision = np.where(left_out, np.int8(UNCOVERED), verdict.decision)
        tables.split(splits.AGAINST, model, decision, against, tables.partition)
    return {splits.COMMON: Categories((~left_out).view(np.int8), ("no", "yes"))}


def _decisions_in_use(workspace: Workspace, people: People, scored: Mapping[str, Scored]) -> Ints:
    """Of the first model that was live on each person's day, or else the first that covers it."""
    covers = [verdict.decision != UNCOVERED for verdict in scored.values()]
    is_live = [among_days(people.day, workspace.timelines[model].live_days) for model in scored]
    decisions = [verdict.decision for verdict in scored.values()]
    return np.select(is_live + covers, decisions * 2, np.int8(UNCOVERED))


def _caseworkers(
    workspace: Workspace, tables: BlockCounter, people: People, model: str, decision: Ints
) -> None:
    settings = workspace.config.caseworkers
    if settings.decided_in:
        final = read_decisions(workspace, settings.decided_in, people).decision
        office = (
            {splits.OFFICE: people.group_or_category(settings.office)} if settings.office else {}
        )
        partition = Partition(len(people), people.groups | office)
        tables.split(splits.FINAL, model, decision, Categories.of(DECISIONS, final), partition)
    if settings.support:
        support = people.group_or_category(settings.support)
        tables.split(splits.SUPPORT, model, decision, support, tables.partition)
