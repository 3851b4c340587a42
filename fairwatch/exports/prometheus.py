"""The verdicts for Prometheus's textfile collector. Like a page, it withholds small groups."""

from collections import Counter
from datetime import datetime

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fairwatch.domain.metrics import METRICS
from fairwatch.domain.verdict import STANDINGS
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.publish import require_judged
from fairwatch.storage import runs, state
from fairwatch.support.digest import digest

_COMPARISON = ("model", "attribute", "group", "metric", "by", "segment", "min", "max")


def verdicts_text(context: Context) -> bytes:
    require_judged(context)
    config, show, registry = context.workspace.config, context.words().show, CollectorRegistry()
    # Of two files with the same series, the collector serves one and says nothing.
    root = context.workspace.root
    unique = f"{root.name}-{digest(root, state.salt(context.store))[:6]}"
    monitor = config.name, unique, str(config.simulated).lower()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(
            name,
            meaning,
            ("monitor", "workspace", "simulated", *labels),
            "fairwatch",
            registry=registry,
        )

    standing = gauge("verdict", "1, with the comparison's verdict.", *_COMPARISON, "verdict")
    figures = [
        gauge("value", "The comparison's value, rounded.", *_COMPARISON),
        gauge("interval_low", "The lower end of its 95% interval.", *_COMPARISON),
        gauge("interval_high", "The upper end of its 95% interval.", *_COMPARISON),
    ]
    calculated = gauge("calculated", "1 if its decisions are not on record.", *_COMPARISON)
    found = context.verdicts()
    for verdict in (verdict for verdict in found if verdict.may_be_named):
        about = (
            verdict.model,
            verdict.attribute.lstrip("@"),
            verdict.group.lstrip("@"),
            verdict.metric,
        )
        limit = ("" if end is None else f"{end:g}" for end in verdict.limit)
        labels = (*monitor, *about, verdict.by, verdict.segment, *limit)
        standing.labels(*labels, verdict.standing).set(1)
        calculated.labels(*labels).set(verdict.basis == "calculated")
        for each, value in zip(
            figures, show.rounded(METRICS[verdict.metric], verdict), strict=True
        ):
            if show.disclosure.shows(verdict):
                each.labels(*labels).set(value)
    total = gauge("verdicts", "Comparisons by verdict, those of small groups included.", "verdict")
    tally = Counter(verdict.standing for verdict in found)
    for name in STANDINGS:
        total.labels(*monitor, name).set(tally[name])
    last_good = gauge("last_good_run_timestamp_seconds", "When the last run without a fault ended.")
    for run in runs.all_runs(context.store):
        if run.result == "ok" and run.finished:
            last_good.labels(*monitor).set(datetime.fromisoformat(run.finished).timestamp())
    return generate_latest(registry)
