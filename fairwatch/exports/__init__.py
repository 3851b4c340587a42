"""The tables of `fairwatch export`. They are for the store's owner, and withhold nothing."""

from typing import BinaryIO

from fairwatch.config.decoding import suggestion
from fairwatch.domain.errors import ConfigError
from fairwatch.exports import measured, prometheus, rules, stored, writing
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.count import require_current

_MEASURED = {
    "counts": measured.counts,
    "metrics": measured.metrics,
    "estimates": measured.estimates,
    "drift": measured.drift,
    "splits": measured.splits,
}
_STORED = {
    "scores": stored.scores,
    "alerts": stored.alerts,
    "events": stored.events,
    "rejects": stored.rejects,
    "runs": stored.runs,
    "loads": stored.loads,
    "slices": stored.slices,
    "causes": stored.causes,
    "flips": stored.flips,
    "proxies": stored.proxies,
    "changes": stored.changes,
    "verdicts": stored.verdicts,
    "advice": stored.advice,
    "rules": rules.rules,
}
TABLES = (*_MEASURED, "segments", *_STORED)


def export(context: Context, table: str) -> stored.Tables:
    if table in _MEASURED:
        require_current(context)
        return iter([_MEASURED[table](context.history())])
    if table == "segments":
        require_current(context)
        return measured.segments(context.history())
    if table in _STORED:
        return _STORED[table](context)
    raise ConfigError(f'There is no table "{table}". {suggestion(table, TABLES)}')


def write(context: Context, table: str, format: writing.Format, out: BinaryIO) -> None:
    if format != "prometheus":
        writing.write(export(context, table), format, out)
    elif table == "verdicts":
        out.write(prometheus.verdicts_text(context))
    else:
        raise ConfigError('Only the table "verdicts" has the format "prometheus".')
