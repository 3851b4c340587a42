"""The evidence on each scope, and the breaches that are on record.

A breach on record keeps its dates while the counts behind it stay the same. So neither a group
table that is added later, and shares the limit's false alarms, nor a new release moves it.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from hashlib import sha256

import numpy as np
from msgspec import structs

from fairwatch.counts.betting import trailing, trailing_people
from fairwatch.counts.detector import Detector, Pair
from fairwatch.counts.history import History
from fairwatch.counts.measure import count, is_unbounded, measure
from fairwatch.counts.missing import is_exposed
from fairwatch.counts.outages import outages
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.breach import Breach, Proof, Side
from fairwatch.domain.people import Bools, among_days
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.domain.verdict import Grounds
from fairwatch.limits.bounds import outside
from fairwatch.limits.doubts import Doubts
from fairwatch.limits.scope import Scope, judged_by, scopes_of
from fairwatch.limits.verification import NEAR_A_CHANGE, unverified_days
from fairwatch.support.digest import digest

_FEWEST_FOR_DOUBT = 100
"""A day is doubted together with as many of the days before it as hold so many people."""


class ScopeEvidence:
    """Of one scope in the whole or in one segment, on the days that can be judged."""

    def __init__(self, history: History, scope: Scope, resolved: Sequence[DateRange] = ()) -> None:
        """`resolved` holds the days of its alerts whose resolution is on record."""
        self._resolved = resolved
        self._history, self._scope, (model, attribute, group) = history, scope, scope.about
        # A breach on record stands even while the outcomes behind it are being waited for.
        self._last = min(
            scope.days[1], judged_by(history, scope.metric, history.as_of), history.as_of - DAY
        )
        span = history.day_span(scope.days[0], self._last)
        self.days, self._counts = history.days[span], history.daily(model, attribute)[span]
        self._judged = history.day_span(*scope.judged_days(history))
        self.sides = self._counts[:, [group, 0]]
        """[day, the group and all that it may be set against, cell]"""
        if scope.metric.form == "impact":
            self.sides[:, 1] = self._counts.sum(axis=1) - self.sides[:, 0]
        people = count(self.sides, scope.metric.among).cumsum(axis=0).min(axis=1)
        self._first_seen = self._first_day(people > 0)
        self.first_shown = self._first_day(history.disclosure.allows(people))

    @cached_property
    def detector(self) -> Detector:
        history, scope = self._history, self._scope
        days, counts = history.days[self._judged], history.daily(*scope.about[:2])[self._judged]
        is_impact = scope.metric.form == "impact"
        last_year = trailing(days, count(counts, cells.SCORED), 365) if is_impact else None
        pairs = scope.pairs(history, days, last_year)
        chances = scope.chances[self._judged] / np.maximum(sum(pairs.values()), 1)
        return Detector(
            scope.metric,
            low=scope.low,
            high=scope.high,
            days=days,
            pairs=[Pair(counts[:, a], counts[:, b], chances * on) for (a, b), on in pairs.items()],
            is_sound=self._is_sound,
        )

    def _is_sound(self, breach: Breach) -> Bools:
        found, model = (breach.since, breach.breached), self._scope.about.model
        is_unverified = unverified_days(self._history, model, found, self._resolved)[self._judged]
        return ~np.any([is_unverified, *self.doubts.values()], axis=0)

    @cached_property
    def doubts(self) -> dict[Grounds, Bools]:
        """For each judged day: why it says nothing for a resolution."""
        history, scope, days = self._history, self._scope, self._judged
        counts = history.daily(*scope.about[:2])[days]
        people = count(counts, scope.metric.among).sum(axis=1)
        lately = trailing_people(people, counts, _FEWEST_FOR_DOUBT)
        outage: dict[Grounds, Bools] = {"outage": history.derived(outages, scope.about.model)[days]}
        return outage | Doubts(history, scope, lately, history.days[days]).all()

    def on_record(self, proofs: Sequence[Proof]) -> Iterator[Breach]:
        """Those whose counts are still the same, oldest first. An open one is followed on."""
        for proof in sorted(proofs, key=lambda proof: proof.breach.breached):
            today = self.proof(proof.breach)
            if today == proof and proof.breach.resolved:
                yield proof.breach
            elif today.counts_to_breach == proof.counts_to_breach:
                yield self.detector.followed(structs.replace(proof.breach, resolved=None))

    def once_shown(self, breaches: Iterable[Breach]) -> Iterator[Breach]:
        """No breach is dated before its group was large enough to be shown."""
        for breach in sorted(breaches, key=lambda breach: breach.breached):
            if (breach.resolved or date.max) > self.first_shown:
                yield structs.replace(
                    breach,
                    since=max(breach.since, min(self._first_seen, breach.breached)),
                    breached=max(breach.breached, self.first_shown),
                )

    def last_day(self, breach: Breach) -> date:
        """Of the registrations that it is about."""
        if breach.resolved:
            return self._clearest_end(breach)
        return max([breach.breached, *self._history.days[self._judged][-1:].tolist()])

    def proof(self, breach: Breach) -> Proof:
        to_resolution = self._digest(breach.resolved) if breach.resolved else ""
        return Proof(breach, self._digest(breach.breached), to_resolution)

    def _clearest_end(self, breach: Breach) -> date:
        """The day on which the gap likeliest came back: the evidence of that takes longer."""
        scope, ends = self._scope, np.array([breach.since, breach.resolved], self.days.dtype)
        days = slice(*np.searchsorted(self.days, ends))
        so_far = scope.measure(self._history, self._counts[days].cumsum(axis=0), self.days[days])
        if breach.side == "high":
            beyond = so_far.value - (scope.high or 0)
        else:
            beyond = (scope.low or 0) - so_far.value
        end = self.days[days][np.nan_to_num(beyond * so_far.n, nan=-np.inf).argmax()].item()
        eves = [rule.first - DAY for rule in self._history.rules[scope.about.model][1:]]
        near = (eve for eve in eves if abs(eve - end) <= NEAR_A_CHANGE and breach.breached <= eve)
        return next((eve for eve in near if eve < (breach.resolved or date.max)), end)

    def _first_day(self, reached: Bools) -> date:
        return self.days[reached.argmax()].item() if reached.any() else date.max

    def _digest(self, last: date) -> str:
        """Of all that the evidence up to that day rests on."""
        scope, rates = self._scope, self._scope.metric.rates
        if last > self._last:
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


def with_proofs(history: History, alerts: Iterable[Alert]) -> Iterator[Alert]:
    """The breaches among these that an upgraded store holds without proof, now with it."""
    scopes = {
        scope.alert(history, date.min).subject: scope
        for scope in scopes_of(history)
        if not scope.by
    }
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
