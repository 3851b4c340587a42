"""The exports that are worked out from the counts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.analysis.counts import counter
from fairwatch.analysis.counts.history import WHOLE, History
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import count
from fairwatch.analysis.counts.outlook import is_estimated, outlook
from fairwatch.analysis.drift.columns import band_names, measure_drift, score_column
from fairwatch.domain import cells
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.metrics import METRICS, OBSERVED_METRICS
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import stored_references

_KEYS = dict.fromkeys(("period", "model", "attribute", "group"), "string")
_CELLS = {
    "n": cells.SCORED,
    "unscored": cells.NOT_SCORED,
    "selected": cells.CHOSEN,
    "tp": cells.TP,
    "fp": cells.FP,
    "fn": cells.FN,
    "tn": cells.TN,
    "outcome_missing": cells.where([cells.UNSELECTED, cells.SELECTED], [cells.UNKNOWN]),
    "outcome_not_due": cells.where([cells.UNSELECTED, cells.SELECTED], [cells.WAITING]),
}
_METRICS = (
    _KEYS
    | {"reference": "string", "metric": "string", "value": "double", "low": "double"}
    | {"high": "double", "n": "int64", "note": "string"}
)


def counts(context: Context) -> Iterator[pa.Table]:
    history = context.history()
    parts = []
    for model in history.models:
        for attribute in history.attributes:
            own = _with_whole(history.counts(model, attribute))
            keys = _keys(history, model, attribute)
            parts.append(keys | _cell_columns(own) | {"keep": _applies(history, model)})
    yield _table(_KEYS | dict.fromkeys(_CELLS, "int64"), parts, keys=4)


def metrics(context: Context) -> Iterator[pa.Table]:
    history = context.history()
    config, parts = history.workspace.config, []
    for model in [*history.models, *([OBSERVED] if config.outcomes else [])]:
        for attribute in history.attributes:
            for name in OBSERVED_METRICS if model == OBSERVED else METRICS:
                metric = METRICS[name]
                if (metric.needs_outcomes and not config.outcomes) or (
                    metric.form == "stratified" and not config.conditional
                ):
                    continue
                found = [
                    (*history.measure(*about), history.notes(*about))
                    for about in ((model, attribute, name, None), (model, attribute, name, WHOLE))
                ]
                value, low, high, n, _, note = (
                    np.concat([periods, whole[None]]) for periods, whole in zip(*found, strict=True)
                )
                parts.append(
                    _metric_rows(history, model, attribute, name, _applies(history, model))
                    | {"value": value, "low": low, "high": high, "n": n, "note": note}
                )
    yield _table(_METRICS, parts, keys=6)


def estimates(context: Context) -> Iterator[pa.Table]:
    history, parts = context.history(), []
    names = [name for name in METRICS if is_estimated(history, name)]
    for model in history.models if names and history.starts else ():
        waiting = count(history.counts(model), cells.where(outcomes=[cells.WAITING])) > 0
        for attribute, groups in history.groups.items():
            own = outlook(history, model, attribute)
            for name in names:
                found = np.array([own.now(name, group) for group in range(len(groups))])
                value, low, high, n, _ = _with_whole(found.transpose(2, 1, 0)).swapaxes(0, 1)
                note = np.where(np.isnan(value), "too few people or earlier outcomes", "estimate")
                keep = np.append(waiting, [[False]], axis=0)
                parts.append(
                    _metric_rows(history, model, attribute, name, keep)
                    | {"value": value, "low": low, "high": high, "n": n.astype(int), "note": note}
                )
    yield _table(_METRICS, parts, keys=6)


def drift(context: Context) -> Iterator[pa.Table]:
    history, parts = context.history(), []
    for own in measure_drift(history, stored_references(context.store)):
        people, undefined = own.counts.sum(axis=1), np.isnan(own.distance)
        note = np.where(people > 0, "", "nobody in the period").astype(object)
        note[own.reference] = "part of the reference"
        parts.append(
            {"period": _periods(history)[:-1], "column": own.column, "distance": own.distance}
            | {"drifted": np.where(undefined, np.nan, own.drifted), "n": people, "note": note}
        )
    columns = {"period": "string", "column": "string", "distance": "double", "drifted": "int8"}
    yield _table(columns | {"n": "int64", "note": "string"}, parts, keys=2)


def splits(context: Context) -> Iterator[pa.Table]:
    history, references, parts = context.history(), stored_references(context.store), []
    attributes = [*history.attributes, counter.OFFICE]
    for model in history.models:
        reference = references.get(score_column(model))
        bands = band_names(reference.edges[model] if reference else [])
        for name in counter.MODEL_SPLITS:
            for attribute in attributes:
                labels, own = history.split(name, model, attribute)
                own, keys = _with_whole(own), _keys(history, model, attribute)
                parts += [
                    keys
                    | {"split": name, "label": bands[label] if name == counter.BAND else label}
                    | _cell_columns(own[:, :, i])
                    | {"keep": own[:, :, i].any(axis=-1)}
                    for i, label in enumerate(labels)
                ]
    columns = _KEYS | {"split": "string", "label": "string"} | dict.fromkeys(_CELLS, "int64")
    yield _table(columns, parts, keys=6)


def _with_whole(by_period: Counts) -> Counts:
    return np.concat([by_period, by_period.sum(axis=0, keepdims=True)])


def _cell_columns(own: Counts) -> dict[str, Counts]:
    return {name: count(own, which) for name, which in _CELLS.items()}


def _periods(history: History) -> Any:
    return np.array([*(start.isoformat() for start in history.starts), "all"], object)


def _applies(history: History, model: str) -> Any:
    """A trained model has no rows for the periods of its own training span."""
    return np.append(history.counts(model).sum(axis=(1, 2)).cumsum() > 0, True)[:, None]


def _keys(history: History, model: str, attribute: str) -> dict[str, Any]:
    groups = [history.names.group(attribute, group) for group in history.groups[attribute]]
    return {
        "period": _periods(history)[:, None],
        "model": model,
        "attribute": attribute.lstrip("@"),
        "group": np.array(groups, object),
    }


def _metric_rows(
    history: History, model: str, attribute: str, name: str, keep: Any
) -> dict[str, Any]:
    keys, compares = _keys(history, model, attribute), METRICS[name].is_comparison
    keep = keep & (np.arange(len(keys["group"])) >= compares)
    return keys | {"reference": keys["group"][0] if compares else "", "metric": name, "keep": keep}


def _table(columns: Mapping[str, str], parts: Sequence[Mapping[str, Any]], keys: int) -> pa.Table:
    """Each part's values broadcast against each other; `keep` chooses among the resulting rows."""
    schema = pa.schema(columns)
    tables = [schema.empty_table()]
    for part in parts:
        shape = np.broadcast_shapes(*(np.shape(values) for values in part.values()))
        rows = np.flatnonzero(np.broadcast_to(part.get("keep", True), shape))
        arrays = []
        for name in columns:
            own = np.asarray(part[name])
            where = np.broadcast_to(np.arange(own.size).reshape(own.shape), shape).ravel()[rows]
            values = pa.array(own.ravel(), from_pandas=True).cast(schema.field(name).type)
            if columns[name] == "string":
                values = pc.if_else(pc.equal(values, ""), None, values)
            arrays.append(values.take(where))
        tables.append(pa.table(arrays, schema=schema))
    table = pa.concat_tables(tables).combine_chunks()
    order = [name for name in list(columns)[:keys] if name != "reference"]
    return table.sort_by([(name, "ascending") for name in order])
