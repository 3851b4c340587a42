"""The evidence on each scope, and the breaches that are on record.

A breach on record keeps its dates while the counts behind it stay the same. So neither a group
table that is added later, and shares the limit's false alarms, nor a new release moves it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from hashlib import sha256

import numpy as np
from msgspec import structs

from fairwatch.alerts.scope import Scope, judged_by, last_judged_day, outside, scopes_of
from fairwatch.counts.betting import trailing
from fairwatch.counts.evidence import find_breaches, find_impact_breaches
from fairwatch.counts.history import History
from fairwatch.counts.impact import benchmarks
from fairwatch.counts.measure import count, is_unbounded, measure
from fairwatch.counts.missing import is_exposed
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.breach import Breach, Proof, Side
from fairwatch.domain.people import Bools, Floats, among_days
from fairwatch.domain.periods import DAY
from fairwatch.support.digest import digest

NEAR_A_CHANGE = timedelta(days=7)
"""A gap that seems to have come back so near to a change of the model did so with the change."""


CoveredUntil = Callable[[Breach], date | None]
"""If another alert speaks for a breach: the day after which the search for one goes on."""


class ScopeEvidence:
    """Of one scope, on the days that can be judged."""

    def __init__(self, history: History, scope: Scope) -> None:
        self._history, self._scope, (model, attribute, group) = history, scope, scope.about
        last = min(scope.days[1], last_judged_day(history, scope.metric))
        self._span = history.day_span(scope.days[0], last)
        self.days = history.days[self._span]
        self._counts = history.daily(model, attribute)[self._span]
        self.sides = self._counts[:, [group, 0]]
        """[day, the group and all that it may be set against, cell]"""
        if scope.metric.form == "impact":
            self.sides[:, 1] = self._counts.sum(axis=1) - self.sides[:, 0]
        among = tuple({cell for rate in scope.metric.rates for cell in rate.among})
        people = count(self.sides, among).cumsum(axis=0).min(axis=1)
        self._first_seen = self._first_day(people > 0)
        self._first_shown = self._first_day(history.disclosure.allows(people))

    def breaches(
        self,
        false_alarms: Floats,
        on_record: Sequence[Proof],
        covered_until: CoveredUntil | None = None,
    ) -> list[Proof]:
        """`false_alarms` runs over the history's days."""
        if self._first_shown == date.max:
            return []
        standing, skipped = list(self._standing(on_record)), list[Breach]()
        found = self._find(false_alarms[self._span], standing)
        while covered_until and (
            general := _first_covered(found, standing + skipped, covered_until)
        ):
            skipped.append(general)
            before = [b for b in found if b.breached < general.breached or b in standing]
            known = sorted([*before, general], key=lambda breach: breach.breached)
            found = self._find(false_alarms[self._span], known)
        found = [_continuing(breach, skipped) for breach in found if breach not in skipped]
        return [
            self.proof(
                structs.replace(
                    breach,
                    since=max(breach.since, min(self._first_seen, breach.breached)),
                    breached=max(breach.breached, self._first_shown),
                )
            )
            for breach in found
            if (breach.resolved or date.max) > self._first_shown
        ]

    def proof(self, breach: Breach) -> Proof:
        to_resolution = self._digest(breach.resolved) if breach.resolved else ""
        return Proof(breach, self._digest(breach.breached), to_resolution)

    def clearest_end(self, breach: Breach) -> date:
        """The day on which the gap likeliest came back: the evidence of that takes longer."""
        scope, ends = self._scope, np.array([breach.since, breach.resolved], self.days.dtype)
        days = slice(*np.searchsorted(self.days, ends))
        if scope.metric.form == "impact":
            totals = self._counts[days].cumsum(axis=0)
            so_far = self._history.measure_counts(scope.metric, scope.about.attribute, totals).at(
                (..., scope.about.group)
            )
        else:
            so_far = measure(scope.metric, *self.sides[days].cumsum(axis=0).swapaxes(0, 1))
        if breach.side == "high":
            beyond = so_far.value - (scope.high or 0)
        else:
            beyond = (scope.low or 0) - so_far.value
        end = self.days[days][np.nan_to_num(beyond * so_far.n, nan=-np.inf).argmax()].item()
        eves = [rule.first - DAY for rule in self._history.rules[scope.about.model][1:]]
        near = (eve for eve in eves if abs(eve - end) <= NEAR_A_CHANGE and breach.breached <= eve)
        return next((eve for eve in near if eve < (breach.resolved or date.max)), end)

    def _find(self, false_alarms: Floats, on_record: Sequence[Breach]) -> list[Breach]:
        scope, selection = self._scope, self._history.workspace.selection
        if scope.metric.form != "impact":
            return find_breaches(
                scope.metric,
                low=scope.low,
                high=scope.high,
                days=self.days,
                group=self.sides[:, 0],
                reference=self.sides[:, 1],
                false_alarms=false_alarms,
                on_record=on_record,
            )
        assert selection and scope.low is not None
        last_year = trailing(self.days, count(self._counts, cells.SCORED), 365)
        return find_impact_breaches(
            scope.metric,
            low=scope.low,
            selection=selection,
            days=self.days,
            counts=self._counts,
            group=scope.about.group,
            benchmarks=benchmarks(last_year, self._history.named(scope.about.attribute)),
            false_alarms=false_alarms,
            on_record=on_record,
        )

    def _first_day(self, reached: Bools) -> date:
        return self.days[reached.argmax()].item() if reached.any() else date.max

    def _standing(self, on_record: Sequence[Proof]) -> Iterator[Breach]:
        for proof in sorted(on_record, key=lambda proof: proof.breach.breached):
            today = self.proof(proof.breach)
            if today == proof:
                yield proof.breach
            elif today.counts_to_breach == proof.counts_to_breach:
                yield structs.replace(proof.breach, resolved=None)

    def _digest(self, last: date) -> str:
        """Of all that the evidence up to that day rests on."""
        scope, rates = self._scope, self._scope.metric.rates
        if last > scope.days[1] or last > last_judged_day(self._history, scope.metric):
            return "not judged"
        counts = [count(self.sides, which) for rate in rates for which in (rate.hits, rate.among)]
        if any(map(is_exposed, rates)):
            counts.append(count(self.sides, cells.MISSING))
        if scope.metric.form == "impact":  # It also moves when people go from one group to another.
            counts += [
                (count(self._counts, which) ** 2).sum(axis=1)
                for which in (cells.CHOSEN, cells.SCORED)
            ]
        table = np.column_stack([self.days.astype(int), *counts]).astype("<i8")
        used = table[(self.days <= np.datetime64(last)) & table[:, 1:].any(axis=1)]
        chances = {limit.false_alarms for limit in scope.limits if limit.days[0] <= last}
        selection = scope.metric.form == "impact" and self._history.workspace.selection
        return digest(sha256(used.tobytes()).hexdigest(), sorted(chances), selection)


def _continuing(breach: Breach, covered: Sequence[Breach]) -> Breach:
    """One that follows straight on a covered one began when that did."""
    for earlier in reversed(covered):
        end, earliest = earlier.resolved or date.max, breach.began and breach.began[0]
        if (
            earlier.side == breach.side
            and earliest
            and earlier.since < earliest
            and earliest - DAY <= end < breach.breached
        ):
            breach = structs.replace(breach, since=earlier.since, began=earlier.began)
    return breach


def _first_covered(
    found: Sequence[Breach], settled: Sequence[Breach], covered_until: CoveredUntil
) -> Breach | None:
    """With that day as its end."""
    known = {(breach.side, breach.breached) for breach in settled}
    for breach in found:
        if (breach.side, breach.breached) not in known and (until := covered_until(breach)):
            return structs.replace(breach, resolved=until)
    return None


def with_proofs(history: History, alerts: Iterable[Alert]) -> Iterator[Alert]:
    """The breaches among these that an upgraded store holds without proof, now with it."""
    scopes = {scope.alert(history, date.min).subject: scope for scope in scopes_of(history)}
    for alert in alerts:
        scope = scopes.get(alert.subject)
        if not scope or not alert.breached or alert.closed or alert.proof:
            continue
        evidence, metric = ScopeEvidence(history, scope), scope.metric
        sides = evidence.sides[among_days(evidence.days, [(alert.first, alert.last)])].sum(axis=0)
        found = measure(metric, *sides)
        value = np.inf if is_unbounded(metric, *sides) and np.isnan(found.value) else found.value
        if outside(scope, np.array(value), np.array(value)):
            side: Side = "high" if scope.high is not None and value > scope.high else "low"
            breached = judged_by(history, metric, alert.breached)
            resolved = alert.resolved and judged_by(history, metric, alert.resolved)
            breach = Breach(side, alert.first, breached, resolved)
            yield structs.replace(alert, proof=evidence.proof(breach))
