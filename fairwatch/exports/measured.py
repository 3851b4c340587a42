"""The exports that are worked out from the counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.analysis.drift.columns import drifts_of
from fairwatch.analysis.drift.reference import band_names
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count, notes_on
from fairwatch.counts.outlook import is_estimated, outlook
from fairwatch.counts.splits import BAND, MODEL_SPLITS, OFFICE
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.metrics import METRICS, OBSERVED_METRICS
from fairwatch.domain.periods import holds

_KEYS = dict.fromkeys(("period", "model", "attribute", "group"), "string")
_CELLS = {
    "n": cells.SCORED,
    "unscored": cells.NOT_SCORED,
    "selected": cells.CHOSEN,
    "tp": cells.TP,
    "fp": cells.FP,
    "fn": cells.FN,
    "tn": cells.TN,
    "outcome_missing": cells.MISSING,
    "outcome_not_due": cells.where([cells.UNSELECTED, cells.SELECTED], [cells.WAITING]),
}
_METRICS = (
    _KEYS
    | {"reference": "string", "metric": "string", "value": "double", "low": "double"}
    | {"high": "double", "n": "int64", "note": "string"}
)


def counts(history: History) -> pa.Table:
    parts = []
    for model in history.models:
        for attribute in history.attributes:
            people = _with_whole(history.counts(model, attribute))
            keys = _keys(history, model, attribute)
            parts.append(keys | _cell_columns(people) | {"keep": _applies(history, model)})
    return _table(_KEYS | dict.fromkeys(_CELLS, "int64"), parts, keys=4)


def metrics(history: History, names: Iterable[str] = METRICS) -> pa.Table:
    config, parts = history.workspace.config, []
    for model in [*history.models, *([OBSERVED] if config.outcomes and not history.by else [])]:
        for attribute in history.attributes:
            for name in OBSERVED_METRICS if model == OBSERVED else names:
                metric = METRICS[name]
                if history.workspace.lacks_for(metric):
                    continue
                found = []
                for span in (None, WHOLE):
                    figures = history.measure(model, attribute, name, span)
                    counted = history.counts(model, attribute, span)
                    found.append((*figures[:4], notes_on(metric, figures, counted)))
                value, low, high, n, note = (
                    np.concat([periods, whole[None]]) for periods, whole in zip(*found, strict=True)
                )
                parts.append(
                    _metric_rows(history, model, attribute, name, _applies(history, model))
                    | {"value": value, "low": low, "high": high, "n": n, "note": note}
                )
    return _table(_METRICS, parts, keys=6)


def segments(history: History) -> Iterator[pa.Table]:
    """One segment at a time."""
    names = [name for name, metric in METRICS.items() if metric.is_daily]
    yield pa.schema(_METRICS | {"by": "string", "segment": "string"}).empty_table()
    for by in sorted(history.workspace.segmentations):
        grid = history.grid(by)
        for label, name in zip(grid.labels, grid.names, strict=True) if grid.models else ():
            table = metrics(history.inside(by, label), names)
            for column, text in (("by", by), ("segment", name)):
                table = table.append_column(column, pa.repeat(text, len(table)))
            yield table


def estimates(history: History) -> pa.Table:
    parts = []
    names = [name for name in METRICS if is_estimated(history, name)]
    for model in history.models if names and history.starts else ():
        waiting = count(history.counts(model), cells.where(outcomes=[cells.WAITING])) > 0
        waiting[history.arriving] = True
        for attribute, groups in history.groups.items():
            estimated = outlook(history, model, attribute)
            for name in names:
                found = np.array([estimated.now(name, group)[:5] for group in range(len(groups))])
                value, low, high, n, _ = _with_whole(found.transpose(2, 1, 0)).swapaxes(0, 1)
                note = np.where(np.isnan(value), "too few people or earlier outcomes", "estimate")
                keep = np.append(waiting, [[False]], axis=0)
                parts.append(
                    _metric_rows(history, model, attribute, name, keep)
                    | {"value": value, "low": low, "high": high, "n": n.astype(int), "note": note}
                )
    return _table(_METRICS, parts, keys=6)


def drift(history: History) -> pa.Table:
    parts = []
    for column in drifts_of(history):
        people, undefined = column.counts.sum(axis=1), np.isnan(column.distance)
        note = np.where(people > 0, "", "nobody in the period").astype(object)
        note[column.is_seasonal] = "like the same season a year before"
        note[column.reference] = "part of the reference"
        # A period in which a model's score changed is listed under the new score.
        keep = [holds([column.days], min(end, history.as_of)) for end in history.ends]
        parts.append(
            {"period": _periods(history)[:-1], "column": column.column, "distance": column.distance}
            | {"keep": np.array(keep, bool)}
            | {"drifted": np.where(undefined, np.nan, column.drifted), "n": people, "note": note}
        )
    columns = {"period": "string", "column": "string", "distance": "double", "drifted": "int8"}
    return _table(columns | {"n": "int64", "note": "string"}, parts, keys=2)


def splits(history: History) -> pa.Table:
    parts = []
    attributes = [*history.attributes, OFFICE]
    for model in history.models:
        bands = {
            reference.prefix + label: f"{name} (from {reference.since})"
            if reference.prefix
            else name
            for reference in history.score_references(model)
            for label, name in band_names(reference.edges[model]).items()
        }
        for name in MODEL_SPLITS:
            for attribute in attributes:
                labels, people = history.split(name, model, attribute)
                people, keys = _with_whole(people), _keys(history, model, attribute)
                parts += [
                    keys
                    | {
                        "split": name,
                        "label": bands.get(label, label) if name == BAND else label,
                    }
                    | _cell_columns(people[:, :, i])
                    | {"keep": people[:, :, i].any(axis=-1)}
                    for i, label in enumerate(labels)
                ]
    columns = _KEYS | {"split": "string", "label": "string"} | dict.fromkeys(_CELLS, "int64")
    return _table(columns, parts, keys=6)


def _with_whole(by_period: Counts) -> Counts:
    return np.concat([by_period, by_period.sum(axis=0, keepdims=True)])


def _cell_columns(people: Counts) -> dict[str, Counts]:
    return {name: count(people, which) for name, which in _CELLS.items()}


def _periods(history: History) -> Any:
    return np.array([*(start.isoformat() for start in history.starts), "all"], object)


def _applies(history: History, model: str) -> Any:
    """A model has no rows for the periods before its first decision, or after its `until`."""
    last = history.workspace.days_of(model)[1] if history.rules.get(model) else date.max
    begun = history.counts(model).sum(axis=(1, 2)).cumsum() > 0
    return np.append(begun & (np.array(history.starts, "datetime64[D]") <= last), True)[:, None]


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
    keys, compares = _keys(history, model, attribute), METRICS[name].has_reference
    keep = keep & (np.arange(len(keys["group"])) >= (1 if compares else 0))
    keep = keep & (attribute != EVERYONE or not METRICS[name].is_comparison)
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
            given = np.asarray(part[name])
            where = np.broadcast_to(np.arange(given.size).reshape(given.shape), shape).ravel()[rows]
            values = pa.array(given.ravel(), from_pandas=True).cast(schema.field(name).type)
            if columns[name] == "string":
                values = pc.if_else(pc.equal(values, ""), None, values)
            arrays.append(values.take(where))
        tables.append(pa.table(arrays, schema=schema))
    table = pa.concat_tables(tables).combine_chunks()
    order = [name for name in list(columns)[:keys] if name != "reference"]
    return table.sort_by([(name, "ascending") for name in order])
