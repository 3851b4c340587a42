"""The exports that list what is stored."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from fairwatch.domain import cells
from fairwatch.domain.findings import Why
from fairwatch.domain.people import Ints
from fairwatch.models.model_set import Scoring
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.publish import require_judged
from fairwatch.storage import alerts as stored_alerts
from fairwatch.storage import ledger, state
from fairwatch.storage import loads as stored_loads
from fairwatch.storage.runs import Run, all_runs

Tables = Iterator[pa.Table]
"""At least one, so that even an empty export has its columns."""

_TYPES = {
    name: kind
    for kind, names in {
        "date32": "opened breached resolved day until as_of first last last_day effective",
        "int64": "estimated recommended run load rows rejected flawed n gain lose",
        "double": "min max value low high rate rest_rate z auc",
        "bool": "withdrawn restates",
    }.items()
    for name in names.split()
}
"""By column, so that an empty one has its type too. All others hold text."""


def scores(context: Context) -> Tables:
    model_set = context.models()
    models = sorted(model_set.rules)
    schema = pa.schema(
        {"id": "string", "model": "string", "score": "double", "decision": "int8"}
        | {"note": "string", "version": "int32", "basis": "string", "by_rule": "int8"}
    )
    yield schema.empty_table()
    for ids, people in context.reader().by_id() if models else ():
        scoring = model_set.on(people)
        by_model = [
            _results(scoring, model, model_set.version_numbers(people, model)) for model in models
        ]
        score, decision, note, version, is_observed, by_rule = (
            np.stack(columns, axis=1).ravel() for columns in zip(*by_model, strict=True)
        )
        rows = np.flatnonzero(decision != cells.UNCOVERED)
        columns = [
            ids.take(rows // len(models)),
            pa.array(models).take(rows % len(models)),
            pa.array(score[rows], from_pandas=True),
            pa.array(decision[rows], mask=decision[rows] == cells.UNSCORED),
            pa.array(note[rows], pa.string(), mask=decision[rows] != cells.UNSCORED),
            pa.array(version[rows], mask=version[rows] == 0),
            pa.array(["calculated", "observed"]).take(is_observed[rows].view(np.int8)),
            pa.array(by_rule[rows], mask=by_rule[rows] >= cells.UNSCORED),
        ]
        yield pa.table(columns, names=schema.names).cast(schema)


def _results(scoring: Scoring, model: str, version: Ints) -> tuple[Any, ...]:
    result, note = scoring.score(model), np.full(len(version), "", object)
    if result.reason:
        note = result.reason.lookup(np.array(result.reason.labels, object))
    is_observed, by_rule = scoring.is_observed(model), scoring.by_rule(model).decision
    return result.score, result.decision, note, version, is_observed, by_rule


def alerts(context: Context) -> Tables:
    words = context.words()
    return _records(
        "id kind level state model attribute group metric opened breached resolved page estimated "
        "closed headline by segment basis part_of",
        (
            (
                *(a.id, a.kind, a.level, a.state, a.model, a.attribute, a.group_name, a.metric),
                *(a.opened, a.breached, a.resolved, f"reports/{a.page}", int(a.estimated)),
                *(words.say("closure", a.closed), words.headline(a), a.by, a.segment_name),
                *(a.basis, a.part_of),
            )
            for a in stored_alerts.all_alerts(context.store)
        ),
    )


def events(context: Context) -> Tables:
    words, by_alert = context.words(), stored_alerts.events(context.store)
    return _records(
        "alert day event note actor until recorded",
        (
            (
                id,
                e.day,
                e.event,
                e.note or words.say("event_cause", e),
                e.actor,
                e.until,
                e.recorded,
            )
            for id in sorted(by_alert)
            for e in by_alert[id]
        ),
    )


def rejects(context: Context) -> Tables:
    stored = stored_loads.rejects(context.store)
    refused = [
        {"file": file, "reason": reason}
        for by_file in state.REFUSED.read(context.store).values()
        for file, reason in by_file.items()
    ]
    table = pa.concat_tables([stored, pa.Table.from_pylist(refused, stored.schema)])
    yield table.sort_by([(name, "ascending") for name in table.column_names])


def runs(context: Context) -> Tables:
    return _records(" ".join(Run._fields), all_runs(context.store))


def verdicts(context: Context) -> Tables:
    require_judged(context)
    words, found = context.words(), context.verdicts()
    note = cache(partial(words.say, "verdict_note"))
    return _records(
        "model attribute group metric by segment verdict value low high note min max first last "
        "alert basis",
        (
            (
                *(v.model, v.attribute, v.group, v.metric, v.by, v.segment, v.standing),
                *(number if math.isfinite(number) else None for number in (v.value, v.low, v.high)),
                *(note(v.grounds, v.metric, v.instead), *v.limit),
                *(*(v.days or (None, None)), v.alert, v.basis),
            )
            for v in sorted(
                found, key=attrgetter("model", "attribute", "group", "metric", "by", "segment")
            )
        ),
    )


def advice(context: Context) -> Tables:
    require_judged(context)
    words = context.words()
    return _records(
        "model alternative verdict recommended note first last",
        (
            (
                *(model, option.model, option.verdict, int(option is found.best)),
                *(words.say("advice.verdict", option), *option.days),
            )
            for model, found in state.FINDINGS.read(context.store).advice.items()
            for option in found.options
        ),
    )


def changes(context: Context) -> Tables:
    columns = "run recorded actor setting old new effective reason restates"
    return _records(columns, map(attrgetter(*columns.split()), ledger.entries(context.store)))


def loads(context: Context) -> Tables:
    columns = "load feed name digest run as_of rows rejected flawed last_day withdrawn"
    return _records(
        columns, map(attrgetter(*columns.split()), stored_loads.all_loads(context.store))
    )


def slices(context: Context) -> Tables:
    searches, names = state.FINDINGS.read(context.store).slices, context.names()
    return _records(
        "model metric slice n value low high rate rest_rate z first last",
        (
            (
                *(search.model, search.metric, names.conditions(s.conditions), s.n),
                *(s.value, s.low, s.high, s.rate, s.rest_rate, s.z, *search.days),
            )
            for search in sorted(searches, key=attrgetter("model", "metric"))
            for s in search.slices
        ),
    )


def causes(context: Context) -> Tables:
    findings, names = state.FINDINGS.read(context.store), context.names()
    rows = [
        (why.model, why.attribute, names.group(why.attribute, why.group), why.metric, alert, *part)
        for alert, why in [*(("", why) for why in findings.overview.whys), *findings.alerts.items()]
        for part in _parts(why)
    ]
    columns = "model attribute group metric alert of part value low high first last"
    return _records(columns, sorted(rows, key=lambda row: row[:5]))


def flips(context: Context) -> Tables:
    found, names = state.FINDINGS.read(context.store).overview.flips, context.names()
    return _records(
        "model attribute group n gain lose",
        sorted(
            (f.model, f.attribute, names.group(f.attribute, f.group), f.people, f.gain, f.lose)
            for f in found
        ),
    )


def proxies(context: Context) -> Tables:
    found, names = state.FINDINGS.read(context.store).overview.proxies, context.names()
    return _records(
        "attribute group feature auc",
        sorted(
            (pair.attribute, names.group(pair.attribute, pair.group), feature, auc)
            for pair in found
            for feature, auc in [
                *((p.feature, p.auc) for p in pair.proxies),
                ("(together)", pair.together),
            ]
            if auc is not None
        ),
    )


def _parts(why: Why) -> Iterator[tuple[Any, ...]]:
    if gap := why.gap:
        yield "gap", "(whole)", gap.gap, None, None, *why.days
        yield from (("gap", p.feature, p.value, p.low, p.high, *why.days) for p in gap.parts)
        if gap.direct is not None:
            yield "gap", "(attribute)", gap.direct, None, None, *why.days
        yield "gap", "(remainder)", gap.remainder - (gap.direct or 0), None, None, *why.days
    if (change := why.change) and why.before and why.after:
        span = (why.before[0], why.after[1])
        treatment = (change.treatment, change.treatment_low, change.treatment_high)
        yield "change", "(whole)", change.change, None, None, *span
        yield from (("change", p.feature, p.value, p.low, p.high, *span) for p in change.parts)
        yield "change", "(treatment)", *treatment, *span
        yield "change", "(remainder)", change.remainder, None, None, *span


def _records(columns: str, rows: Iterable[Sequence[Any]]) -> Tables:
    """`columns` holds their names, with spaces between."""
    names = columns.split()
    by_column = list(zip(*rows, strict=True)) or [()] * len(names)
    arrays = [
        pa.array([None if cell == "" else cell for cell in column], _TYPES.get(name, "string"))
        for name, column in zip(names, by_column, strict=True)
    ]
    yield pa.table(arrays, names=names)
