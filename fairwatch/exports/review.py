"""The people of a breach whom another model would have treated better. It names persons."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fairwatch.config.decoding import suggestion
from fairwatch.counts.direction import is_gain
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.labels import CASEWORKERS, EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Ints, People
from fairwatch.domain.periods import Block, day_name
from fairwatch.pipeline.alert import named_alert
from fairwatch.pipeline.context import Context
from fairwatch.storage import days, state

log = logging.getLogger(__name__)

_SCHEMA = pa.schema(
    {"id": "string", "registered": "date32", "decision": "int8", "basis": "string"}
    | {"score": "double", "final_decision": "int8", "other_decision": "int8", "by_lot": "int8"}
)


def review(context: Context, id: str, other: str) -> Iterator[pa.Table]:
    """The other model decides by its rule of today, whenever these people registered."""
    workspace, models, alert = context.workspace, context.models(), named_alert(context, id)
    if (
        alert.kind != "fairness"
        or alert.model not in models.rules
        or alert.attribute not in (EVERYONE, *workspace.attributes)
    ):
        raise ConfigError(f"{alert.id} is not about a gap that is still counted.")
    if not workspace.selection:
        raise ConfigError(
            "To tell who would have been treated better, fairwatch.toml needs selection = "
            '"benefit" or "burden" at the top.'
        )
    others = [name for name in models.names if models.version_on(name, context.as_of)]
    if other not in others:
        raise ConfigError(
            f'There is no model "{other}" that can decide today. {suggestion(other, others)}'
        )
    if alert.first < (kept_from := state.KEPT_FROM.read(context.store)):
        log.warning(
            "Retention has dropped the people who registered before %s.", day_name(kept_from)
        )
    return _tables(context, alert, other)


def _tables(context: Context, alert: Alert, other: str) -> Iterator[pa.Table]:
    yield _SCHEMA.empty_table()
    workspace, models = context.workspace, context.models()
    better = int(is_gain(workspace.selection or "benefit", True))
    stored = (day.day for day in days.through(context.store, alert.last) if day.day >= alert.first)
    months = sorted({Block.holding(day, "month") for day in stored})
    blocks = [Block(max(first, alert.first), min(last, alert.last)) for first, last in months]
    for ids, people in context.reader().with_ids(blocks):
        scoring = models.on(people)
        own, theirs = scoring.score(alert.model), models.as_it_stands(people, other, context.as_of)
        is_worse = (own.decision == 1 - better) & (theirs.decision == better)
        rows = np.flatnonzero(is_worse & _is_affected(context, alert, people, own.decision))
        final: Ints = np.full(len(people), cells.UNSCORED, np.int8)
        if workspace.judges_caseworkers:
            final = scoring.score(CASEWORKERS).decision
        columns = [
            ids.take(rows),
            people.day[rows],
            own.decision[rows],
            np.where(scoring.is_observed(alert.model)[rows], "observed", "calculated"),
            pa.array(own.score[rows], from_pandas=True),
            pa.array(final[rows], mask=final[rows] >= cells.UNSCORED),
            theirs.decision[rows],
            np.zeros(len(rows), bool) if theirs.by_lot is None else theirs.by_lot[rows],
        ]
        yield pa.table(columns, names=_SCHEMA.names).cast(_SCHEMA)


def _is_affected(context: Context, alert: Alert, people: People, decision: Ints) -> Bools:
    """Those on its worse-off side, in its segment, who enter its metric."""
    found = np.isin(cells.cell_of(decision, people.outcome), METRICS[alert.metric].among)
    if alert.by:
        found &= people.group_or_category(alert.by).holds(alert.segment)
    if alert.attribute == EVERYONE:
        return found
    group = alert.group
    if isinstance(alert.facts, GapFacts) and context.words().harms_the_other(alert):
        group = context.workspace.attributes[alert.attribute].reference
    return found & people.groups[alert.attribute].holds(group)
