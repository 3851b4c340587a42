"""One block of people, scored by every model and counted in every way that a page needs."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from fairwatch.analysis.counts import counter
from fairwatch.analysis.counts.counter import BlockCounter, Partition, banded
from fairwatch.config import Workspace
from fairwatch.domain.cells import DECISIONS, UNCOVERED, UNSCORED
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.people import Categories, Ints, People, Scored, crossed
from fairwatch.domain.periods import Block
from fairwatch.domain.reference import score_column
from fairwatch.models.kinds.column import read_decisions
from fairwatch.models.model_set import ModelSet

Edges = Mapping[str, list[float]]


def count_block(
    workspace: Workspace,
    models: ModelSet,
    feature_edges: Edges,
    score_edges: Mapping[str, Edges],
    block: Block,
    people: People,
) -> dict[str, pa.Table]:
    config = workspace.config
    tables, scored = BlockCounter(people, block, config.period), models.score(people)
    observed = people.observed()
    tables.count(OBSERVED, observed)
    for name, kind in workspace.features.items():
        if kind == "number":
            values = banded(people.number(name), feature_edges.get(name, []))
        else:
            values = people.category(name)
        tables.split(counter.column_split(name), OBSERVED, observed, values, tables.everyone)
    strata = _strata(workspace, people)
    common = _compare(workspace, tables, scored)
    for model, verdict in scored.items():
        tables.count(model, verdict.decision)
        tables.rank(model, verdict, common)
        bands = banded(verdict.score, score_edges.get(score_column(model), {}).get(model, []))
        partition = tables.partition if config.outcomes else tables.everyone
        tables.split(counter.BAND, model, verdict.decision, bands, partition)
        if verdict.reason and (verdict.decision == UNSCORED).any():
            tables.split(counter.REASON, model, verdict.decision, verdict.reason, tables.everyone)
        if strata:
            tables.split(counter.STRATUM, model, verdict.decision, strata, tables.partition)
    if config.tiers and (tiers := models.tiers(people, scored)):
        decision = scored[config.tiers.model].decision
        tables.split(counter.TIER, config.tiers.model, decision, tiers, tables.partition)
    if (model := workspace.overseen_model) in scored:
        _caseworkers(workspace, tables, people, model, scored[model].decision)
    return tables.finished()


def _strata(workspace: Workspace, people: People) -> Categories | None:
    conditional = workspace.config.conditional
    if not conditional:
        return None
    return crossed([people.group_or_category(name) for name in conditional.on])


def _compare(
    workspace: Workspace, tables: BlockCounter, scored: Mapping[str, Scored]
) -> dict[str, Categories]:
    """Among the people whom every model scores, cross each model's decision with its baseline's."""
    if len(scored) < 2:
        return {}
    left_out = np.max([verdict.decision for verdict in scored.values()], axis=0) >= UNSCORED
    baselines = {model: workspace.baseline(model, list(scored)) for model in scored}
    against = {
        name: Categories.of(DECISIONS, np.minimum(scored[name].decision, UNSCORED))
        for name in set(baselines.values())
    }
    for model, verdict in scored.items():
        decision = np.where(left_out, np.int8(UNCOVERED), verdict.decision)
        tables.split(counter.AGAINST, model, decision, against[baselines[model]], tables.partition)
    return {counter.COMMON: Categories((~left_out).view(np.int8), ("no", "yes"))}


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
            {counter.OFFICE: people.group_or_category(settings.office)} if settings.office else {}
        )
        partition = Partition(len(people), people.groups | office)
        tables.split(counter.FINAL, model, decision, Categories.of(DECISIONS, final), partition)
    if settings.support:
        support = people.group_or_category(settings.support)
        tables.split(counter.SUPPORT, model, decision, support, tables.partition)
