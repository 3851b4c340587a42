"""The tables of `fairwatch export`. They are for the store's owner, and withhold nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fairwatch.config import CONFIG_FILE
from fairwatch.domain import cells
from fairwatch.domain.alert import Event
from fairwatch.domain.errors import ConfigError
from fairwatch.exports import measured as measured_exports
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.counting import require_current
from fairwatch.pipeline.explaining import stored_findings
from fairwatch.storage import alerts, loads, runs
from fairwatch.storage.runs import Run

Tables = Iterator[pa.Table]
"""At least one, so that even an empty export has its columns."""


def export(context: Context, what: str) -> Tables:
    if what in ("counts", "metrics", "estimates", "drift", "splits"):
        require_current(context)
    return EXPORTS[what](context)


def refuse_own_file(context: Context, output: Path) -> None:
    workspace = context.workspace
    names = [CONFIG_FILE, *(load.name for load in loads.all_loads(context.store))]
    if output.resolve() in {workspace.store_path, *((workspace.root / n).resolve() for n in names)}:
        raise ConfigError(f"{output} belongs to the workspace. Name another file with -o.")


def records(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Tables:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    arrays = [pa.array([None if cell == "" else cell for cell in own]) for own in values]
    typed = [own.cast(pa.string()) if pa.types.is_null(own.type) else own for own in arrays]
    yield pa.table(typed, names=list(columns))


def _scores(context: Context) -> Tables:
    panel = context.panel()
    models = sorted(panel.names)
    schema = pa.schema(
        {"id": "string", "model": "string", "score": "double", "decision": "int8"}
        | {"note": "string", "version": "int32"}
    )
    yield schema.empty_table()
    for ids, people in context.reader().by_id() if models else ():
        scored = panel.score(people, models).values()
        notes = [
            own.reason.lookup(np.array(own.reason.labels, object))
            if own.reason
            else np.full(len(people), "", object)
            for own in scored
        ]
        numbers = [panel.version_numbers(people, model) for model in models]
        score, decision, note, version = (
            np.stack(columns, axis=1).ravel()
            for columns in ([s.score for s in scored], [s.decision for s in scored], notes, numbers)
        )
        rows = np.flatnonzero(decision != cells.UNCOVERED)
        columns = [
            ids.take(rows // len(models)),
            pa.array(models).take(rows % len(models)),
            pa.array(score[rows], from_pandas=True),
            pa.array(decision[rows], mask=decision[rows] == cells.UNSCORED),
            pa.array(note[rows], pa.string(), mask=decision[rows] != cells.UNSCORED),
            pa.array(version[rows], mask=version[rows] == 0),
        ]
        yield pa.table(columns, names=schema.names).cast(schema)


def _alerts(context: Context) -> Tables:
    columns = "id kind level state model attribute group metric opened breached resolved page"
    return records(
        [*columns.split(), "estimated", "closed", "headline"],
        (
            (
                *(a.id, a.kind, a.level, a.state, a.model, a.attribute, a.group_name, a.metric),
                *(a.opened, a.breached, a.resolved, f"reports/{a.page}"),
                *(int(a.estimated), a.closed, a.headline),
            )
            for a in alerts.all_alerts(context.store)
        ),
    )


def _events(context: Context) -> Tables:
    by_alert = alerts.events(context.store)
    return records(Event._fields, (event for id in sorted(by_alert) for event in by_alert[id]))


def _rejects(context: Context) -> Tables:
    stored = loads.rejects(context.store)
    refused = context.store.recall("refused", dict[str, dict[str, str]], {})
    whole = [{"file": f, "reason": why} for own in refused.values() for f, why in own.items()]
    table = pa.concat_tables([stored, pa.Table.from_pylist(whole, stored.schema)])
    yield table.sort_by([(name, "ascending") for name in table.column_names])


def _runs(context: Context) -> Tables:
    return records(Run._fields, runs.all_runs(context.store))


def _loads(context: Context) -> Tables:
    columns = [
        "load",
        "feed",
        "name",
        "digest",
        "run",
        "as_of",
        "rows",
        "rejected",
        "flawed",
        "last_day",
        "withdrawn",
    ]
    every = loads.all_loads(context.store)
    return records(columns, ([getattr(load, name) for name in columns] for load in every))


def _slices(context: Context) -> Tables:
    names = context.names()
    return records(
        [
            "model",
            "metric",
            "slice",
            "n",
            "value",
            "low",
            "high",
            "rate",
            "rest_rate",
            "z",
            "first",
            "last",
        ],
        (
            (
                *(own.model, own.metric, names.conditions(s.conditions), s.n),
                *(s.value, s.low, s.high, s.rate, s.rest_rate, s.z, *own.days),
            )
            for own in sorted(
                stored_findings(context.store).slices, key=lambda s: (s.model, s.metric)
            )
            for s in own.slices
        ),
    )


def _causes(context: Context) -> Tables:
    findings, names = stored_findings(context.store), context.names()
    rows: list[tuple[Any, ...]] = []
    for alert, why in [*(("", why) for why in findings.overview.whys), *findings.alerts.items()]:
        about = (why.model, why.attribute, names.group(why.attribute, why.group), why.metric, alert)
        parts: list[tuple[Any, ...]] = []
        if gap := why.gap:
            parts += [("gap", "(whole)", gap.gap, None, None, *why.days)]
            parts += [("gap", p.feature, p.value, p.low, p.high, *why.days) for p in gap.parts]
            parts += [("gap", "(remainder)", gap.remainder, None, None, *why.days)]
        if (change := why.change) and why.before and why.after:
            span = (why.before[0], why.after[1])
            treatment = (change.treatment, change.treatment_low, change.treatment_high)
            parts += [("change", "(whole)", change.change, None, None, *span)]
            parts += [("change", p.feature, p.value, p.low, p.high, *span) for p in change.parts]
            parts += [("change", "(treatment)", *treatment, *span)]
            parts += [("change", "(remainder)", change.remainder, None, None, *span)]
        rows += [(*about, *part) for part in parts]
    columns = "model attribute group metric alert of part value low high first last"
    return records(columns.split(), sorted(rows, key=lambda row: row[:5]))


def _flips(context: Context) -> Tables:
    flips, names = stored_findings(context.store).overview.flips, context.names()
    return records(
        ["model", "attribute", "group", "n", "gain", "lose"],
        sorted(
            (f.model, f.attribute, names.group(f.attribute, f.group), f.people, f.gain, f.lose)
            for f in flips
        ),
    )


def _proxies(context: Context) -> Tables:
    found, names = stored_findings(context.store).overview.proxies, context.names()
    return records(
        ["attribute", "group", "feature", "auc"],
        sorted(
            (own.attribute, names.group(own.attribute, own.group), proxy.feature, proxy.auc)
            for own in found
            for proxy in own.proxies
        ),
    )


EXPORTS: Mapping[str, Callable[[Context], Tables]] = {
    "counts": measured_exports.counts,
    "metrics": measured_exports.metrics,
    "estimates": measured_exports.estimates,
    "scores": _scores,
    "drift": measured_exports.drift,
    "alerts": _alerts,
    "slices": _slices,
    "rejects": _rejects,
    "runs": _runs,
    "loads": _loads,
    "events": _events,
    "splits": measured_exports.splits,
    "causes": _causes,
    "flips": _flips,
    "proxies": _proxies,
}
