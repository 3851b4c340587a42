"""A model's gap that the caseworkers pass on is one story, told by the model's alert."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from fairwatch.config import Workspace
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import overlap


def in_stories(workspace: Workspace, alerts: Sequence[Alert]) -> Iterator[Alert]:
    """All of them, with `part_of` as it now stands."""
    leads, overseen = defaultdict(list), workspace.overseen_models
    for alert in most_pressing_first(a for a in alerts if a.model in overseen and not a.is_void):
        leads[structs.replace(alert, model="").subject].append(alert)
    for alert in alerts:
        if workspace.is_caseworkers(alert.model) and not alert.is_void:
            alike = leads[structs.replace(alert, model="").subject]
            if alert.by and _is_passed_on(alert):
                alike = alike + leads[structs.replace(alert, model="", by="").subject]
            lead = next((other.id for other in alike if _speaks_for(other, alert)), "")
            yield structs.replace(alert, part_of=lead)
        else:
            yield alert


def _is_passed_on(alert: Alert) -> bool:
    """Whether the caseworkers' gap is no wider than that of the decisions before theirs."""
    steps = alert.facts.steps if isinstance(alert.facts, GapFacts) else ()
    values, parity = {step.name: step.figure.value for step in steps}, METRICS[alert.metric].parity
    given = values.get("issued", values.get("rule"))
    if given is None or parity is None or "final" not in values:
        return False
    return min(parity, given) <= values["final"] <= max(parity, given)


def _speaks_for(lead: Alert, alert: Alert) -> bool:
    """It must say no less: the same side, at least the same level, and for as long.

    Under a change that is not verified, only the caseworkers' alert knows how things stand.
    """
    if not (isinstance(lead.facts, GapFacts) and isinstance(alert.facts, GapFacts)):
        return False
    is_meanwhile = overlap((lead.first, lead.last), (alert.first, alert.last))
    return bool(
        lead.facts.is_above == alert.facts.is_above
        and (lead.breached or not alert.breached)
        and (is_meanwhile if alert.resolved else not (lead.resolved or lead.facts.unverified_from))
    )
