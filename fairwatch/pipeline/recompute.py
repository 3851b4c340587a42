"""A record's metrics, checked against the stored rows for each period and for its whole span."""

from dataclasses import replace

import numpy as np

from fairwatch.analysis.audit.recompute import (
    RECOMPUTED,
    ROUNDING,
    SKETCHED_AUC,
    CrossCheck,
    Rows,
    rows_by,
)
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.measure import Measured
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.metrics import METRICS, OBSERVED_METRICS
from fairwatch.domain.people import Categories, People, Scored, among_days
from fairwatch.domain.periods import DateRange
from fairwatch.domain.reference import score_references
from fairwatch.pipeline.context import Context
from fairwatch.storage import state

_NOT_COUNTED = Measured(*np.full(5, np.nan))
_REMEDY = (
    "No record or bundle was written. If rows were loaded since the last run, use `fairwatch run` "
    "first. Otherwise the store's counts are damaged: restore it from a backup."
)


def compare_with_rows(context: Context, history: History, days: DateRange) -> CrossCheck:
    """`history` holds the counts of these days. Raises an error unless the rows bear them out."""
    models, kept_from = context.models(), state.KEPT_FROM.read(context.store)
    cross_check = CrossCheck(kept_from=kept_from if history.starts[0] < kept_from else None)
    first, last = min(days[0], history.starts[0]), max(days[1], history.ends[-1])
    people = context.reader().read(max(first, kept_from), last, id_hash=models.needs_id_hash)
    period = np.searchsorted(np.array(history.starts, people.day.dtype), people.day, "right") - 1
    chosen = among_days(people.day, [days])
    is_cut = np.isin(period, period[~chosen])  # A part of a period has no AUC.
    if history.by:
        chosen &= people.group_or_category(history.by).holds(history.segment)
    people, period, is_cut = people[chosen], period[chosen], is_cut[chosen]
    spans = rows_by(period) | ({} if cross_check.kept_from else {None: np.arange(len(people))})
    has_observed = context.workspace.config.outcomes and not history.by
    for model in [*history.models, *([OBSERVED] if has_observed else [])]:
        rows = Rows.of(people, _scored(context, model, people))
        scores = score_references(state.REFERENCES.read(context.store), model)
        changes = np.array([score.since for score in scores[1:]], people.day.dtype)
        is_sketched = history is context.history() and not len(changes)
        if not is_sketched:
            strata = period + len(history.starts) * np.searchsorted(changes, people.day, "right")
            rows = replace(rows, stratum=np.where(is_cut, -1, strata))
        for attribute in history.attributes:
            groups = people.groups.get(attribute) or Categories.of([EVERYONE], 0 * period)
            for at, within in spans.items():
                tolerance = SKETCHED_AUC if is_sketched and at is None else ROUNDING
                about = model, attribute, at
                _compare(cross_check, history, *about, rows[within], groups[within], tolerance)
    cross_check.require_agreement(_REMEDY)
    return cross_check


def _scored(context: Context, model: str, people: People) -> Scored:
    if model == OBSERVED:
        return Scored(np.full(len(people), np.nan), people.observed())
    return context.models().score(people, [model])[model]


def _compare(
    cross_check: CrossCheck,
    history: History,
    model: str,
    attribute: str,
    at: int | None,
    rows: Rows,
    groups: Categories,
    auc_tolerance: float,
) -> None:
    """Every group that the counts or the rows have, in the period `at` or else the whole span."""
    period, span = ("all", WHOLE) if at is None else (history.starts[at].isoformat(), None)
    measured = {
        name: history.measure(model, attribute, name, span).at(... if at is None else at)
        for name in (OBSERVED_METRICS if model == OBSERVED else RECOMPUTED)
        if METRICS[name].is_daily or not history.by
    }
    counted, nobody = history.groups[attribute], rows[np.arange(0)]
    members = {groups.labels[code]: rows[own] for code, own in rows_by(groups.codes).items()}
    for label in dict.fromkeys([*counted, *members]):
        stated = {
            name: figures.at(counted.index(label)) if label in counted else _NOT_COUNTED
            for name, figures in measured.items()
            if label != counted[0] or not METRICS[name].is_comparison
        }
        place = period, model, attribute, history.names.group(attribute, label)
        group, reference = members.get(label, nobody), members.get(counted[0], nobody)
        cross_check.add(place, stated, group, reference, auc_tolerance)
