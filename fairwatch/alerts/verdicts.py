"""One verdict for each comparison under a limit. Pages, messages and the terminal all read these.

"Within" has to be earned: by an interval that lies wholly inside the limit, on sound data.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.alerts.kind import differs
from fairwatch.alerts.scope import Scope, is_inside, last_judged_day, outside, scopes_of
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import share
from fairwatch.analysis.counts.measure import Measured, count
from fairwatch.config.schema import Limit
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, DateRange, holds
from fairwatch.domain.verdict import STANDINGS, Grounds, Standing, Verdict

WINDOWS = (28, 91, 182, 365, None)
"""The latest days that are tried in turn, until an interval decides. None is all of them."""
LONGEST_ABSENCE = 365
"""A group that nobody has been in for so many days is no longer compared."""
UNEVENLY_SCORED = 0.1
"""Where the shares of unscored people are this far apart, the scored are not like for like."""
_OUTCOME_FAULTS = ("outcomes_missing", "outcome_rate", "outcome_coverage")


def verdicts_of(history: History, alerts: Sequence[Alert]) -> list[Verdict]:
    """The most pressing first."""
    by_subject = defaultdict(list)
    for alert in most_pressing_first(alerts):
        if not alert.is_void:
            by_subject[structs.replace(alert, estimated=False).subject].append(alert)
    faults = [alert for alert in alerts if alert.kind == "data" and not alert.resolved]
    found, judged = [], set()
    for scope in scopes_of(history):
        own = by_subject[scope.alert(history, date.min).subject]
        is_open = any(not alert.resolved for alert in own)
        if holds([scope.days], history.as_of) and (is_open or _is_present(history, scope)):
            found.append(_Judge(history, scope, own).verdict(faults))
            judged |= {(limit, scope.about.model, scope.about.attribute) for limit in scope.limits}
    found += _without_comparisons(history, judged)
    return sorted(found, key=lambda verdict: STANDINGS.index(verdict.standing))


def _is_present(history: History, scope: Scope) -> bool:
    if not len(history.days):
        return False
    last = history.days[-1].item()
    lately = history.span(last - DAY * LONGEST_ABSENCE, last)
    return bool(history.people(scope.about.attribute, lately)[scope.about.group])


def _without_comparisons(
    history: History, judged: set[tuple[Limit, str, str]]
) -> Iterator[Verdict]:
    """A limit that has nothing to look at is not kept for that."""
    workspace = history.workspace
    for limit in dict.fromkeys(workspace.config.limits):
        for model in workspace.models_under(limit):
            if not holds(workspace.days_under(limit, model), history.as_of):
                continue
            grounds: Grounds = "no_group" if history.starts else "nothing_to_judge"
            grounds = grounds if model in history.models else "untrained"
            for attribute in workspace.attributes_under(limit) or [EVERYONE]:
                if (limit, model, attribute) not in judged:
                    yield Verdict(
                        model, limit.metric, "unknown", grounds, limit.low, limit.high, attribute
                    )


class _Judge:
    def __init__(self, history: History, scope: Scope, alerts: Sequence[Alert]) -> None:
        self._history, self._scope, self._alerts = history, scope, alerts

    def verdict(self, faults: Sequence[Alert]) -> Verdict:
        if alert := next((alert for alert in self._alerts if not alert.resolved), None):
            return self._of_alert(alert)
        windows = self._windows()
        if not windows:
            return self._with("unknown", "nothing_to_judge", None)
        doubt, crossed = self._doubt(faults, windows[0][0]), None
        for days, may_clear in windows:
            found = self._measure(days)
            if not self._history.disclosure.allows(found.smallest):
                continue
            if outside(self._scope, found.low, found.high):
                return self._with("watch", "interval", days)
            if may_clear and is_inside(self._scope, found):
                if doubt or crossed:
                    return self._with("unknown", doubt or "lately_outside", crossed or days)
                return self._with("within", "was_outside" if self._was_outside() else "", days)
            if not crossed and outside(self._scope, found.value, found.value):
                crossed = days  # Earlier people do not clear the latest ones.
        days = [days for days, may_clear in windows if may_clear][-1]
        return self._with("unknown", doubt or self._why_unknown(days), days)

    def _of_alert(self, alert: Alert) -> Verdict:
        now = alert.facts.now if isinstance(alert.facts, GapFacts) else None
        grounds: Grounds = "" if alert.breached else "estimate" if alert.estimated else "period"
        days = now.days if now else (alert.first, alert.last)
        verdict = self._with(alert.level, grounds, None if alert.estimated else days)
        if alert.estimated and isinstance(alert.facts, GapFacts) and (figure := alert.facts.figure):
            verdict = verdict._replace(**structs.asdict(figure), days=days)
        return verdict._replace(alert=alert.id)

    def _windows(self) -> list[tuple[DateRange, bool]]:
        """Spans up to the last judged day, each with whether it is recent enough to clear."""
        history, scope = self._history, self._scope
        changes = (rule.first for rule in history.rules[scope.about.model])
        breaches = (alert.last + DAY for alert in self._alerts if alert.breached)
        first = max([scope.days[0], *breaches, *(day for day in changes if day < history.as_of)])
        last = last_judged_day(history, scope.metric)
        if not scope.metric.is_daily:
            whole = history.periods_within((first, last))
            ended = [i for i in range(whole.start, whole.stop) if history.judged(scope.metric)[i]]
            first, last = (
                (history.starts[ended[0]], history.ends[ended[-1]]) if ended else (last, date.min)
            )
        days = history.days[history.day_span(first, last)]
        if not len(days):
            return []
        first, last = days[0].item(), days[-1].item()
        begins = [max(first, last - DAY * (size - 1)) if size else first for size in WINDOWS]
        return [((begin, last), begin >= begins[-2]) for begin in dict.fromkeys(begins)]

    def _measure(self, days: DateRange) -> Measured:
        model, attribute, group = self._scope.about
        return self._history.measure_days(model, attribute, self._scope.metric, days).at(group)

    def _was_outside(self) -> bool:
        found = self._measure(self._scope.days)
        return bool(outside(self._scope, found.low, found.high))

    def _doubt(self, faults: Sequence[Alert], latest: DateRange) -> Grounds:
        if any(map(self._is_affected, faults)):
            return "faulty_data"
        if self._is_unevenly_scored(latest):
            return "unscored"
        rate = self._history.measure_days(
            self._scope.about.model, EVERYONE, METRICS["selection_rate"], latest
        ).at(0)
        is_alike = self._history.disclosure.shows(rate) and rate.value in (0, 1)
        return "undiscerning" if is_alike and self._scope.metric.is_comparison else ""

    def _is_unevenly_scored(self, days: DateRange) -> bool:
        history, (model, attribute, group) = self._history, self._scope.about
        other = history.counterpart(model, attribute, self._scope.metric, group, days)
        sides = history.counts_on(model, attribute, days)[[group, other]]
        unscored, people = count(sides, cells.NOT_SCORED), sides.sum(axis=-1)
        is_far = abs(np.subtract(*share(unscored, people))) >= UNEVENLY_SCORED
        return bool(is_far and differs(unscored[:1], people[:1], unscored[1], people[1])[0])

    def _is_affected(self, fault: Alert) -> bool:
        (model, attribute, group), groups = self._scope.about, self._history.groups
        is_of_outcomes = fault.metric in _OUTCOME_FAULTS or fault.attribute in (
            "outcomes",
            "spells",
        )
        if is_of_outcomes and not self._scope.metric.needs_outcomes:
            return False
        if fault.group and fault.attribute != EVERYONE:
            return fault.attribute == attribute and fault.group in (
                groups[attribute][group],
                groups[attribute][0],
            )
        if fault.metric == "failed_run":
            return fault.attribute in ("run", model)
        return fault.model in ("", model)

    def _why_unknown(self, days: DateRange) -> Grounds:
        found = self._measure(days)
        if found.is_bounded:
            return "missing_outcomes"
        if not self._history.disclosure.allows(found.smallest):
            return "too_few"
        return "no_value" if np.isnan(found.value) else "imprecise"

    def _with(self, standing: Standing, grounds: Grounds, days: DateRange | None) -> Verdict:
        history, scope, (model, attribute, group) = self._history, self._scope, self._scope.about
        name = history.group_name(attribute, group)
        verdict = Verdict(
            model, scope.metric.name, standing, grounds, scope.low, scope.high, attribute, name
        )
        verdict = verdict._replace(may_be_named=history.may_name(attribute, group))
        if not days:
            return verdict
        found = self._measure(days)
        return verdict._replace(
            value=float(found.value),
            low=float(found.low),
            high=float(found.high),
            smallest=int(found.smallest),
            is_bounded=bool(found.is_bounded),
            days=days,
        )
