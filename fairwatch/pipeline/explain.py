"""Keep the stored findings in line with the samples of rows that they come from."""

from collections.abc import Mapping
from datetime import date
from typing import TypeVar

from msgspec import structs

from fairwatch.alerts.advice import Adviser
from fairwatch.alerts.places import counted_columns, places_of
from fairwatch.analysis.explain.explainer import Explainer
from fairwatch.analysis.explain.samples import Samples
from fairwatch.counts.history import History
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts, Places
from fairwatch.domain.findings import Findings, Why
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import People
from fairwatch.domain.periods import DateRange
from fairwatch.limits.in_force import held_to, in_force
from fairwatch.limits.scope import comparison_of, history_of
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.count import made_with
from fairwatch.storage import alerts, bases, days, state
from fairwatch.support.digest import digest

T = TypeVar("T")

MOST_OTHER_ALERTS = 6
"""Besides the open breaches."""
MOST_ADVISED = 3
METHOD = 6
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
        a for a in most_pressing_first(alerts.all_alerts(store)) if _is_measured(history, a)
    ]
    open_breaches = sum(bool(alert.breached and not alert.resolved) for alert in pressing)
    overview, misjudged, whys, places = old.overview, old.misjudged, {}, {}
    with store.transaction(), bases.doing(store, "findings") as staleness:

        def is_stale(key: str, *used: DateRange | None, outcomes: bool) -> bool:
            revisions = samples.revisions(*used, outcomes=outcomes)
            return staleness.is_stale(key, settings, used, revisions)

        if is_stale(
            "overview", samples.recent, samples.latest, *samples.then_and_now(), outcomes=False
        ):
            overview = explainer.overview(samples)
        if is_stale("misjudged", samples.judged, outcomes=True):
            misjudged = tuple(explainer.slices("accuracy_diff", samples.judged))
        for alert in pressing[: open_breaches + MOST_OTHER_ALERTS]:
            before, during = samples.before_and_during(alert)
            if not during:
                continue
            if is_stale(alert.id, before, during, outcomes=METRICS[alert.metric].needs_outcomes):
                whys[alert.id] = _why(explainer, alert, before, during)
                places[alert.id] = _places(history, explainer, alert, during)
            else:
                whys[alert.id], places[alert.id] = (
                    old.alerts.get(alert.id),
                    old.places.get(alert.id),
                )
        advice = {}
        for model in _advised(history):
            own = (a.first for a in pressing[:open_breaches] if a.model == model)
            begun = (rule.first for rule in history.rules[model] if rule.first <= context.as_of)
            latest, judged = samples.for_advice(
                max(own, default=None), max(begun, default=date.min)
            )
            limits = held_to(workspace, model, (context.as_of, date.max))
            if not is_stale(f"advice {model} {digest(limits)}", latest, judged, outcomes=True):
                advice[model] = old.advice.get(model)
            elif latest:
                people = explainer.people(latest, outcomes=False)
                known = explainer.people(judged, outcomes=True) if judged else people[:0]
                adviser = Adviser(history, context.models(), context.versions(), people, known)
                advice[model] = adviser.advice(model)
        found = Findings(overview, misjudged, _present(whys), _present(places), _present(advice))
        state.FINDINGS.write(store, found)
        completed = ((alert, _with_findings(alert, found)) for alert in pressing)
        alerts.save(store, [new for alert, new in completed if new != alert])


def _advised(history: History) -> list[str]:
    """The models under a limit, where there is another to try."""
    workspace = history.workspace
    limited = {each.model for each in in_force(workspace, (history.as_of, date.max))}
    in_use = [name for name in history.main_models if name in history.current_models]
    return [name for name in in_use if name in limited and history.current_models[1:]][
        :MOST_ADVISED
    ]


def _is_measured(history: History, alert: Alert) -> bool:
    is_counted = comparison_of(history_of(history, alert), alert) is not None
    return is_counted and not (alert.estimated or alert.is_void or alert.part_of)


def _why(
    explainer: Explainer, alert: Alert, before: DateRange | None, during: DateRange
) -> Why | None:
    is_bounded = isinstance(alert.facts, GapFacts) and alert.facts.bounds is not None
    if is_bounded or not METRICS[alert.metric].compares_selection:
        return None
    if alert.by:
        explainer = explainer.inside(alert.by, alert.segment)
    return explainer.why(
        (alert.model, alert.attribute, alert.group), alert.metric, during, before, during
    )


def _places(
    history: History, explainer: Explainer, alert: Alert, during: DateRange
) -> Places | None:
    """Among the features, where no column of segments is counted."""
    about = comparison_of(history, alert)
    if not about or counted_columns(history, alert):
        return None
    outcomes = METRICS[alert.metric].needs_outcomes
    columns = explainer.by_features(alert.model, alert.attribute, during, outcomes=outcomes)
    return places_of(history, alert, about, list(columns))


def _with_findings(alert: Alert, found: Findings) -> Alert:
    if not isinstance(alert.facts, GapFacts):
        return alert
    advice = found.advice.get(alert.model) if alert.breached and not alert.resolved else None
    places = found.places.get(alert.id, alert.facts.places)
    return structs.replace(alert, facts=structs.replace(alert.facts, places=places, advice=advice))


def _present(found: Mapping[str, T | None]) -> dict[str, T]:
    return {id: each for id, each in found.items() if each}
