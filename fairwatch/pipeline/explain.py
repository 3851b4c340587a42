"""Keep the stored findings in line with the samples of rows that they come from."""

from fairwatch.alerts.scope import comparison_of
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.explain.explainer import Explainer
from fairwatch.analysis.explain.samples import Samples
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.findings import Findings
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import People
from fairwatch.domain.periods import DateRange
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.count import made_with
from fairwatch.storage import alerts, bases, days, state

MOST_ALERTS = 6
METHOD = 2
"""Raise this when the explanations change, so that stores make them again."""


def explain(context: Context) -> None:
    workspace, store, history = context.workspace, context.store, context.history()
    samples, old = Samples(history, days.through(store, context.as_of)), state.FINDINGS.read(store)
    settings = (
        METHOD,
        made_with(context),
        workspace.disclosure,
        workspace.attributes,
        history.main_models,
        history.current_models,
        workspace.live_on(context.as_of),
    )

    def read(sample: DateRange, outcomes: bool) -> People:
        return context.reader().read(*sample, id_hash=True, outcomes=outcomes)

    explainer = Explainer(history, context.models(), read)
    pressing = [
        a for a in most_pressing_first(alerts.all_alerts(store)) if _is_explainable(history, a)
    ]
    overview, misjudged, whys = old.overview, old.misjudged, {}
    with store.transaction(), bases.doing(store, "findings") as staleness:

        def is_stale(key: str, *used: DateRange | None, outcomes: bool) -> bool:
            revisions = samples.revisions(*used, outcomes=outcomes)
            return staleness.is_stale(key, settings, used, revisions)

        if is_stale("overview", samples.recent, *samples.then_and_now(), outcomes=False):
            overview = explainer.overview(samples)
        if is_stale("misjudged", samples.judged, outcomes=True):
            misjudged = tuple(explainer.slices("accuracy_diff", samples.judged))
        for alert in pressing[:MOST_ALERTS]:
            before, during = samples.before_and_during(alert)
            if not during:
                continue
            if is_stale(alert.id, before, during, outcomes=METRICS[alert.metric].needs_outcomes):
                subject = (alert.model, alert.attribute, alert.group)
                whys[alert.id] = explainer.why(subject, alert.metric, during, before, during)
            else:
                whys[alert.id] = old.alerts[alert.id]
        state.FINDINGS.write(store, Findings(overview, misjudged, whys))


def _is_explainable(history: History, alert: Alert) -> bool:
    is_measured = (
        comparison_of(history, alert) is not None and not alert.estimated and not alert.is_void
    )
    facts = alert.facts
    is_bounded = isinstance(facts, GapFacts) and facts.bounds is not None
    return is_measured and METRICS[alert.metric].compares_selection and not is_bounded
