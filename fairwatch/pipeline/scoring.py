"""One block of people, scored by every model and counted in every way that a page needs."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from fairwatch.analysis import folding
from fairwatch.analysis.drift import score_column
from fairwatch.analysis.folding import Fold, Partition, banded
from fairwatch.cells import DECISIONS, UNCOVERED, UNSCORED
from fairwatch.config import Workspace
from fairwatch.labels import OBSERVED
from fairwatch.models import Panel, read_decisions
from fairwatch.people import Categories, Ints, People, Scored, crossed
from fairwatch.periods import Block

Edges = Mapping[str, list[float]]


def fold_block(
    workspace: Workspace,
    panel: Panel,
    feature_edges: Edges,
    score_edges: Mapping[str, Edges],
    block: Block,
    people: People,
) -> dict[str, pa.Table]:
    config = workspace.config
    fold, scored = Fold(people, block, config.period), panel.score(people)
    observed = np.minimum(people.outcome, UNSCORED)
    fold.count(OBSERVED, observed)
    for name, kind in workspace.features.items():
        if kind == "number":
            values = banded(people.number(name), feature_edges.get(name, []))
        else:
            values = people.category(name)
        fold.split(folding.column_split(name), OBSERVED, observed, values, fold.everyone)
    strata = _strata(workspace, people)
    common = _compare(workspace, fold, scored)
    for model, verdict in scored.items():
        fold.count(model, verdict.decision)
        fold.rank(model, verdict, common)
        bands = banded(verdict.score, score_edges.get(score_column(model), {}).get(model, []))
        partition = fold.partition if config.outcomes else fold.everyone
        fold.split(folding.BAND, model, verdict.decision, bands, partition)
        if verdict.reason and (verdict.decision == UNSCORED).any():
            fold.split(folding.REASON, model, verdict.decision, verdict.reason, fold.everyone)
        if strata:
            fold.split(folding.STRATUM, model, verdict.decision, strata, fold.partition)
    if config.tiers and (tiers := panel.tiers(people, scored)):
        decision = scored[config.tiers.model].decision
        fold.split(folding.TIER, config.tiers.model, decision, tiers, fold.partition)
    if (model := workspace.overseen_model) in scored:
        _caseworkers(workspace, fold, people, model, scored[model].decision)
    return fold.tables()


def _strata(workspace: Workspace, people: People) -> Categories | None:
    conditional = workspace.config.conditional
    if not conditional:
        return None
    return crossed([people.group_or_category(name) for name in conditional.on])


def _compare(
    workspace: Workspace, fold: Fold, scored: Mapping[str, Scored]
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
        fold.split(folding.AGAINST, model, decision, against[baselines[model]], fold.partition)
    return {folding.COMMON: Categories((~left_out).view(np.int8), ("no", "yes"))}


def _caseworkers(
    workspace: Workspace, fold: Fold, people: People, model: str, decision: Ints
) -> None:
    settings = workspace.config.caseworkers
    if settings.decision:
        words = people.category(settings.decision)
        final = read_decisions(
            workspace, settings.decision, words, settings.positive, settings.negative
        )
        office = (
            {folding.OFFICE: people.group_or_category(settings.office)} if settings.office else {}
        )
        partition = Partition(len(people), people.groups | office)
        fold.split(folding.FINAL, model, decision, Categories.of(DECISIONS, final), partition)
    if settings.support:
        support = people.group_or_category(settings.support)
        fold.split(folding.SUPPORT, model, decision, support, fold.partition)
