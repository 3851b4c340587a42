"""The tables of `fairwatch export`. They are for the store's owner, and withhold nothing."""

from typing import BinaryIO

from fairwatch.config.decoding import suggestion
from fairwatch.domain.errors import ConfigError
from fairwatch.exports import measured, prometheus, review, rules, stored, writing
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
}
TABLES = (*_MEASURED, "segments", *_STORED, "rules", "review")


def export(
    context: Context, table: str, *, model: str | None = None, alert: str | None = None
) -> stored.Tables:
    if table == "review":
        if not (alert and model):
            raise ConfigError("The table review needs --alert ID and --model NAME.")
        return review.review(context, alert, model)
    if alert or (model and table != "rules"):
        raise ConfigError("--alert is for the table review, and --model for review and rules.")
    if table == "rules":
        return rules.rules(context, model)
    if table in _MEASURED:
        require_current(context)
        return iter([_MEASURED[table](context.history())])
    if table == "segments":
        require_current(context)
        return measured.segments(context.history())
    if table in _STORED:
        return _STORED[table](context)
    raise ConfigError(f'There is no table "{table}". {suggestion(table, TABLES)}')


def write(
    context: Context, table: str, format: writing.Format, out: BinaryIO, **which: str | None
) -> None:
    if format != "prometheus":
        writing.write(export(context, table, **which), format, out)
    elif table == "verdicts":
        out.write(prometheus.verdicts_text(context))
    else:
        raise ConfigError('Only the table "verdicts" has the format "prometheus".')
