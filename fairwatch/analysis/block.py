"""One block of people, scored by every model and counted in every way that a page needs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.counts import splits
from fairwatch.counts.counter import BlockCounter, Partition, banded, strata_of
from fairwatch.counts.outages import odd_scores
from fairwatch.domain.cells import DECISIONS, UNCOVERED, UNSCORED
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.people import Categories, Ints, People, Scored, among_days
from fairwatch.domain.periods import Block, overlap
from fairwatch.domain.reference import POPULATION, Reference, score_references
from fairwatch.models.kinds.column import read_decisions
from fairwatch.models.model_set import ModelSet


def count_block(
    workspace: Workspace,
    models: ModelSet,
    references: Mapping[str, Reference],
    block: Block,
    people: People,
) -> dict[str, pa.Table]:
    config = workspace.config
    tables, scored = BlockCounter(people, block, config.period), models.score(people)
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
        if strata:
            tables.split(splits.STRATUM, model, verdict.decision, strata, tables.partition)
    if config.tiers and (tiers := models.tiers(people, scored)):
        decision = scored[config.tiers.model].decision
        tables.split(splits.TIER, config.tiers.model, decision, tiers, tables.partition)
    for model in workspace.overseen_models:
        if model in scored:
            _caseworkers(workspace, tables, people, model, scored[model].decision)
    for by, (counted, attributes) in workspace.segmentations.items():
        decisions = {model: scored[model].decision for model in counted if model in scored}
        for attribute in attributes or [EVERYONE]:
            tables.segment(by, people.group_or_category(by), attribute, decisions)
    return tables.finished()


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
    """Among the people whom every model scores, cross each model's decision with its baseline's.

    A model past its `until` is not waited for, nor is one that joins late.
    """
    if len(scored) < 2:
        return {}
    left_out = np.zeros(len(people), bool)
    for model, verdict in scored.items():
        last = np.datetime64(workspace.timelines[model].days[1])
        if not workspace.config.models[model].joins_late:
            left_out |= (verdict.decision >= UNSCORED) & (people.day <= last)
    in_use = _decisions_in_use(workspace, people, scored)
    for model, verdict in scored.items():
        baseline = in_use
        if (base := workspace.config.models[model].rests_on or "") in scored:
            baseline = np.where(scored[base].decision == UNCOVERED, in_use, scored[base].decision)
        against = Categories.of(DECISIONS, np.minimum(baseline, UNSCORED))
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
    if settings.decision:
        words = people.category(settings.decision)
        final = read_decisions(
            workspace, settings.decision, words, settings.positive, settings.negative
        )
        office = (
            {splits.OFFICE: people.group_or_category(settings.office)} if settings.office else {}
        )
        partition = Partition(len(people), people.groups | office)
        tables.split(splits.FINAL, model, decision, Categories.of(DECISIONS, final), partition)
    if settings.support:
        support = people.group_or_category(settings.support)
        tables.split(splits.SUPPORT, model, decision, support, tables.partition)
