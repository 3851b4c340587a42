"""People in memory, counted as a store's are: for a file, a sample of rows or a DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Segmentation, Workspace
from fairwatch.counts.counter import BlockCounter, strata_of
from fairwatch.counts.history import History
from fairwatch.counts.names import Names
from fairwatch.counts.splits import STRATUM
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import People, Scored
from fairwatch.domain.periods import Block

_DAY, _LONG_AFTER = date(2000, 1, 1), date(2200, 1, 1)


def as_one_batch(people: People) -> tuple[People, date]:
    """With one day for all of them, and a date on which that day's outcomes have long been due."""
    return replace(people, day=np.full(len(people), np.datetime64(_DAY))), _LONG_AFTER


def counted(
    names: Names,
    workspace: Workspace,
    people: People,
    as_of: date,
    scored: Mapping[str, Scored],
    limits: Sequence[Limit] = (),
) -> History:
    """The counts of these models' results, with all that these limits need."""
    block = Block(people.day.min().item(), people.day.max().item())
    counter = BlockCounter(people, block, workspace.config.period)
    forms = {METRICS[limit.metric].form for limit in limits}
    counter.count(OBSERVED, people.observed())
    for model, result in scored.items():
        counter.count(model, result.decision)
        if "auc" in forms:
            counter.rank(model, result, {}, None)
        if "stratified" in forms and (strata := strata_of(workspace, people)):
            counter.split(STRATUM, model, result.decision, strata, counter.partition)
    segmentations = {
        by: Segmentation(list(scored), workspace.segmentations[by].attributes)
        for by in dict.fromkeys(limit.by for limit in limits if limit.by)
    }
    decisions = {model: result.decision for model, result in scored.items()}
    for by, (_models, attributes) in segmentations.items():
        for attribute in attributes or [EVERYONE]:
            counter.segment(by, people.group_or_category(by), attribute, decisions)
    tables = counter.finished()

    def read(table: str, **where: str) -> pa.Table:
        rows = tables.get(table, pa.table({}))
        for column, value in where.items() if len(rows) else ():
            rows = rows.filter(pc.equal(rows[column], value))
        return rows

    return History(
        workspace,
        as_of,
        rules={model: [] for model in scored},
        names=names,
        references={},
        by_period=tables["counts"],
        read=read,
        segmentations=segmentations,
    )
