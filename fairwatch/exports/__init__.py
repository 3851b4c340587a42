"""The tables of `fairwatch export`. They are for the store's owner, and withhold nothing."""

from fairwatch.config.decoding import suggestion
from fairwatch.domain.errors import ConfigError
from fairwatch.exports import measured, stored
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
