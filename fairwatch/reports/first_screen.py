"""Is anything wrong, for whom, since when, and is the data fresh?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.alerts.fairness import covered
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import day_name
from fairwatch.reports import strata
from fairwatch.reports.alert_lists import badge
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.figures import pick
from fairwatch.reports.parts import Cell, Tone
from fairwatch.reports.wording import listed, plural


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    title: str
    text: str


def first_screen(briefing: Briefing) -> dict[str, Any]:
    unjudged = _unjudged(briefing)
    return {
        "verdict": _verdict(briefing, unjudged),
        "open": [(alert, badge(alert), briefing.handling(alert)) for alert in briefing.open_alerts],
        "tiles": list(_tiles(briefing)),
        "notices": [
            *unjudged,
            *strata.reversals(briefing),
            *briefing.model_notes(),
            *_future(briefing),
        ],
    }


def _verdict(briefing: Briefing, unjudged: list[str]) -> Verdict:
    alerts = briefing.open_alerts
    fairness = [alert for alert in alerts if alert.kind == "fairness"]
    breaches = [alert for alert in fairness if alert.breached]
    faults = [alert for alert in alerts if alert.kind == "data"]
    also = " The data needs attention too, so the figures may be incomplete." * bool(faults)

    def whom(found: list[Alert]) -> str:
        groups = list(
            dict.fromkeys(
                "everyone" if a.attribute == EVERYONE else f"{a.attribute} “{a.group_name}”"
                for a in found
            )
        )
        named = groups if len(groups) <= 3 else [*groups[:2], plural(len(groups) - 2, "more group")]
        return f"{listed(named)}, since {day_name(min(alert.first for alert in found))}"

    if breaches:
        title = (
            "A limit is breached" if len(breaches) == 1 else f"{len(breaches)} breaches are open"
        )
        return Verdict(
            "breach",
            title,
            f"The evidence shows a gap outside the limit for {whom(breaches)}.{also}",
        )
    if faults:
        text = "Until that is put right, the absence of a fairness breach proves little."
        return Verdict("breach", "The data needs attention", text)
    if fairness:
        text = f"A value was outside its limit for {whom(fairness)}. That may be chance."
        return Verdict("watch", "No breach, but something to watch", text)
    if not briefing.workspace.config.limits:
        text = "Gaps are measured below, but nothing is judged. Add [[limits]] to fairwatch.toml."
        return Verdict("muted", "No limits are set", text)
    if unjudged:
        return Verdict(
            "muted", "No alert, but not every limit can be judged", "See the notes below."
        )
    drifted = " The people who register have changed, though." * bool(alerts)
    return Verdict("ok", "No limit is crossed", f"No fairness alert is open.{drifted}")


def _unjudged(briefing: Briefing) -> list[str]:
    """Where the latest period says nothing, silence is not safety."""
    history, notes = briefing.history, []
    for limit in briefing.workspace.config.limits:
        metric = METRICS[limit.metric]
        if why := _why_unjudged(briefing, limit):
            notes.append(
                f"The limit on the {metric.title.lower()} ({metric.name}) "
                f"has no current value: {why}."
            )
    for model in briefing.main_models if history.complete.any() else ():
        found = pick(history.measure(model, EVERYONE, "selection_rate"), (history.complete, 0))
        if briefing.figures.is_shown(found)[-1] and found.value[-1] in (0, 1):
            notes.append(
                f"{model} selected {'everybody' if found.value[-1] else 'nobody'} in the latest "
                f"{history.period}, so the absence of a gap says nothing. Check its threshold."
            )
    return notes


def _why_unjudged(briefing: Briefing, limit: Limit) -> str:
    history, needs_outcomes = briefing.history, METRICS[limit.metric].needs_outcomes
    periods = np.flatnonzero(history.due if needs_outcomes else history.complete)
    if not len(periods):
        return "no period has all its outcomes due" if needs_outcomes else "no period is complete"
    has_value, lost = False, []
    for model, attribute, group in covered(history, limit):
        shown = briefing.figures.is_shown(history.measure(model, attribute, limit.metric))
        own = shown[periods, group]
        has_value |= own[-1]
        if not own[-1] and own[:-1].sum() > len(own) / 2:
            lost.append(f"“{history.names.group(attribute, history.groups[attribute][group])}”")
    whom = listed(list(dict.fromkeys(lost))[:5]) if has_value else "any group large enough to show"
    latest = briefing.span_name(slice(periods[-1], periods[-1] + 1))
    return whom and f"in {latest} it cannot be computed for {whom}"


def _future(briefing: Briefing) -> Iterator[str]:
    if briefing.future:
        people = briefing.figures.people(briefing.future)
        yield f"Registrations with a later date than this report's are not counted yet: {people}."


def _tiles(briefing: Briefing) -> Iterator[tuple[str, Cell]]:
    history = briefing.history
    for feed in briefing.feeds:
        late = feed.is_overdue(history.as_of)
        state = "Overdue" if late else "On time" if feed.reaches else "Waiting"
        yield (
            feed.feed.capitalize(),
            Cell(state, str(feed), "breach" if late else "ok" if feed.reaches else ""),
        )
    if history.starts:
        people = briefing.figures.people(history.people(span=WHOLE)[0])
        yield (
            "Monitored",
            Cell(
                f"{people} people".capitalize(),
                f"registered since {day_name(history.days[0].item())}",
            ),
        )
