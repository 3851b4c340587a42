"""Counts and limits in, verdicts out. Whoever asks whether a limit is kept asks here.

"Within" has to be earned: by an interval that lies wholly inside the limit, on sound data.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from msgspec import structs

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.counts.batch import as_one_batch, counted
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, count
from fairwatch.counts.names import Names
from fairwatch.counts.steps import basis_of
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.facts import GapFacts
from fairwatch.domain.figures import Figure
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools, People, Scored
from fairwatch.domain.periods import DAY, DateRange, overlap
from fairwatch.domain.verdict import STANDINGS, Ends, Grounds, Standing, Verdict
from fairwatch.limits.bounds import errors_outside, is_beyond_chance, is_inside, outside
from fairwatch.limits.doubts import Doubts
from fairwatch.limits.in_force import InForce, on_trial
from fairwatch.limits.scope import Scope, scopes_of

WINDOWS = (28, 91, 182, 365, None)
"""The latest days that are tried in turn, until an interval decides. None is all of them."""
LONGEST_ABSENCE = 365
"""A group that nobody has been in for so many days is no longer compared."""
_OUTCOME_FAULTS = ("outcomes_missing", "outcome_rate", "outcome_coverage")

_Ruling = tuple[Any, Standing, Grounds, DateRange | None]
"""Where it applies, by segment; the verdict; and the days whose figures it shows."""


def judge(
    history: History,
    limits: Sequence[InForce],
    alerts: Sequence[Alert] = (),
    over: DateRange | None = None,
) -> list[Verdict]:
    """One for each comparison: as it stands today, or `over` some days taken together.

    Only `alerts` know of a breach, since that takes the evidence of many days. The most pressing
    come first, and among like ones those of everybody before a segment's.
    """
    days = over or (history.as_of, history.as_of)
    alerts = [a for a in most_pressing_first(alerts) if not a.is_void]
    if over:
        alerts = [a for a in alerts if a.breached and overlap((a.first, a.last), over)]
    faults = [a for a in alerts if a.kind == "data" and (not a.resolved or a.metric == "outage")]
    by_subject = defaultdict(list)
    for alert in alerts:
        by_subject[structs.replace(alert, estimated=False, by="").subject].append(alert)
    verdicts, judged = list[Verdict](), set[tuple[Limit, str, str]]()
    for scope in scopes_of(history, limits):
        if overlap(scope.days, days):
            own = by_subject[scope.alert(history.whole, date.min).subject]
            verdicts += (new := list(_Case(history, scope, faults, over).verdicts(own)))
            judged |= {(limit, *scope.about[:2]) for limit in scope.limits if new}
    if not history.by:
        verdicts += _without_comparisons(
            history, [x for x in limits if overlap(x.days, days)], judged
        )
    return sorted(verdicts, key=lambda verdict: STANDINGS.index(verdict.standing))


def judge_people(
    workspace: Workspace,
    names: Names,
    people: People,
    model: str,
    scored: Scored,
    limits: list[Limit],
) -> list[Verdict]:
    """The verdicts on a model's results for these people, taken as one batch."""
    history = counted(names, workspace, *as_one_batch(people), {model: scored}, limits)
    return judge(history, on_trial(limits, model))


def _without_comparisons(
    history: History, limits: Sequence[InForce], judged: set[tuple[Limit, str, str]]
) -> Iterator[Verdict]:
    """A limit that has nothing to look at is not kept for that."""
    for limit, model in dict.fromkeys(each[:2] for each in limits):
        grounds: Grounds = "no_group" if history.starts else "nothing_to_judge"
        grounds = grounds if model in history.models else "untrained"
        for attribute in history.workspace.attributes_under(limit) or [EVERYONE]:
            if (limit, model, attribute) not in judged:
                yield Verdict(
                    model, limit.metric, "unknown", grounds, Ends(limit.low, limit.high), attribute
                )._replace(basis=basis_of(history, model, None))


class _Case:
    """One scope. Its arrays run over the segments of its column, or hold the whole alone."""

    def __init__(
        self, history: History, scope: Scope, faults: Sequence[Alert], over: DateRange | None
    ) -> None:
        self._history, self._scope, self._over = history.whole, scope, over
        self._grid = history.grid(scope.by)
        self._faults = list(filter(self._is_affected, faults))
        self._outages = [fault for fault in self._faults if fault.metric == "outage"]
        self._labels = np.array(self._grid.labels)
        self._wanted = scope.segments & (self._labels == history.segment if history.by else True)
        self._measure, self._doubts = cache(self._measured), cache(self._doubted)

    def verdicts(self, alerts: Sequence[Alert]) -> Iterator[Verdict]:
        """All at once, but for the segments whose own alerts bear on the days that count."""
        general, own = [a for a in alerts if not a.by], defaultdict(list)
        for alert in alerts:
            if alert.by == self._scope.by:
                own[alert.segment].append(alert)
        for segment, its_alerts in own.items():
            yield from self._of(self._wanted & (self._labels == segment), its_alerts)
        rest = self._wanted & ~np.isin(self._labels, list(own))
        cover = self._standing(general)
        for verdict in self._of(rest, [a for a in general if a.resolved and not self._over]):
            if cover and verdict.grounds == "interval":
                verdict = verdict._replace(grounds="general", alert=cover.id)
            yield verdict

    def _standing(self, alerts: Sequence[Alert]) -> Alert | None:
        return next((alert for alert in alerts if self._over or not alert.resolved), None)

    def _of(self, chosen: Bools, alerts: Sequence[Alert]) -> Iterator[Verdict]:
        """None where the group has been absent for long, unless an alert is open."""
        if not chosen.any():
            return
        windows = self._windows([alert for alert in alerts if alert.resolved])
        if alert := self._standing(alerts):
            yield self._of_alert(chosen, alert, [days for days, _may_clear in windows])
            return
        waiting = chosen & self._is_present()
        for applies, standing, grounds, days in self._rulings(windows):
            if (now := waiting & applies).any():
                yield from self._with(now, standing, grounds, days)
            if not (waiting := waiting & ~now).any():
                return

    def _rulings(self, windows: Sequence[tuple[DateRange, bool]]) -> Iterator[_Ruling]:
        """The first that applies is the verdict."""
        history, scope = self._history, self._scope
        if not windows:
            is_unsettled = scope.metric.needs_outcomes and history.settled < history.last_due
            yield True, "unknown", "unsettled" if is_unsettled else "nothing_to_judge", None
            return
        spans, crossings = [days for days, _may_clear in windows], list[tuple[Bools, DateRange]]()
        for at, (days, may_clear) in enumerate(windows):
            found = self._measure(days)
            shown = history.disclosure.allows(found.smallest)
            if (is_past := self._is_past(days)).any():
                clearest = self._clearest(spans[at:])
                for position, span in enumerate(spans[at:]):
                    yield is_past & (clearest == position), "watch", "interval", span
            if may_clear and (inside := shown & is_inside(scope, found)).any():
                for where, doubt in self._reasons_to_doubt(spans[0], days):
                    yield inside & where, "unknown", doubt, days
                for where, span in crossings:  # Earlier people do not clear the latest ones.
                    yield inside & where, "unknown", "lately_outside", span
                ever = self._measure(scope.judged_days(history))
                yield inside & outside(scope, ever.low, ever.high), "within", "was_outside", days
                yield inside, "within", "", days
            crossings.append((shown & outside(scope, found.value, found.value), days))
        days = [days for days, may_clear in windows if may_clear][-1]
        found = self._measure(days)
        for where, doubt in self._reasons_to_doubt(spans[0], days):
            yield where, "unknown", doubt, days
        yield found.is_bounded, "unknown", "missing_outcomes", days
        yield ~history.disclosure.allows(found.smallest), "unknown", "too_few", days
        yield np.isnan(found.value), "unknown", "no_value", days
        yield outside(scope, found.low, found.high), "unknown", "one_of_many", days
        yield True, "unknown", "imprecise", days

    def _of_alert(self, chosen: Bools, alert: Alert, spans: Sequence[DateRange]) -> Verdict:
        """A watch shows a longer span in place of its period, if that says more."""
        facts = alert.facts if isinstance(alert.facts, GapFacts) else None
        days = facts.now.days if facts and facts.now else (alert.first, alert.last)
        if facts and facts.unverified_from:
            days = days[0], min(days[1], facts.last_day)
        if self._over:
            (verdict,) = self._with(chosen, "breach", "on_record", next(iter(spans), days))
        elif alert.estimated or alert.breached:
            grounds: Grounds = "estimate" if alert.estimated else ""
            (verdict,) = self._with(chosen, alert.level, grounds, None if alert.estimated else days)
            if facts and (figure := facts.now.figure if facts.now else facts.figure):
                own = days if alert.estimated else verdict.days
                verdict = verdict._replace(**structs.asdict(figure), days=own)
        else:
            spans = [days, *spans]
            days = spans[self._clearest(spans)[chosen][0]]
            grounds = "period" if days == spans[0] else "lasting"
            (verdict,) = self._with(chosen, "watch", grounds, days)
        return verdict._replace(alert=alert.id)

    def _windows(self, ended: Sequence[Alert]) -> list[tuple[DateRange, bool]]:
        """Spans up to the last judged day, each with whether it is recent enough to clear."""
        history, scope = self._history, self._scope
        first, last = scope.judged_days(history)
        if self._over:
            first, last = max(first, self._over[0]), min(last, self._over[1])
        else:
            changes = [rule.first for rule in history.rules[scope.about.model]]
            faulty = [
                *ended,
                *(each for each in self._outages if each.resolved and each.last < last),
            ]
            breaches = (alert.last + DAY for alert in faulty if alert.breached)
            first = max([first, *breaches, *(day for day in changes if day < history.as_of)])
        if not scope.metric.is_daily:
            whole, is_judged = history.periods_within((first, last)), history.judged(scope.metric)
            if not (periods := [at for at in range(whole.start, whole.stop) if is_judged[at]]):
                return []
            first, last = history.starts[periods[0]], history.ends[periods[-1]]
        if not len(days := history.days[history.day_span(first, last)]):
            return []
        first, last = days[0].item(), days[-1].item()
        if self._over:
            return [((first, last), True)]
        begins = [max(first, last - DAY * (size - 1)) if size else first for size in WINDOWS]
        return [((begin, last), begin >= begins[-2]) for begin in dict.fromkeys(begins)]

    def _counts(self, days: DateRange) -> Counts:
        return self._grid.counts_on(*self._scope.about[:2], days)

    def _measured(self, days: DateRange) -> Measured:
        scope, (model, attribute, group) = self._scope, self._scope.about
        if scope.metric.is_daily:
            return scope.measure(self._history, self._counts(days), days if self._over else days[1])
        return self._history.measure_days(model, attribute, scope.metric, days).at([group])

    def _doubted(self, days: DateRange) -> Doubts:
        return Doubts(
            self._history, self._scope, self._counts(days), days if self._over else days[1]
        )

    def _is_present(self) -> Bools:
        if not len(days := self._history.days):
            return np.zeros(len(self._labels), bool)
        lately = self._over or (days[-1].item() - DAY * LONGEST_ABSENCE, date.max)
        return (
            self._grid.people(self._scope.about.attribute, lately)[:, self._scope.about.group] > 0
        )

    def _is_past(self, days: DateRange) -> Bools:
        """With its whole interval, and beyond what chance does among so many comparisons."""
        history, scope, found = self._history, self._scope, self._measure(days)
        is_past = history.disclosure.allows(found.smallest) & outside(scope, found.low, found.high)
        if not is_past.any():
            return is_past
        sides = self._counts(days)[:, [scope.about.group, 0]]
        chance = scope.chances[history.day_span(*days).stop - 1]
        return is_past & is_beyond_chance(
            scope.metric, scope, found, sides, chance, is_segment=bool(scope.by)
        )

    def _clearest(self, spans: Sequence[DateRange]) -> Any:
        """By segment: which span is past the limit by most standard errors, or else the first."""
        errors = (errors_outside(self._scope, self._measure(days)) for days in spans)
        pairs = zip(spans, errors, strict=True)
        return np.argmax([np.where(self._is_past(days), by, 0) for days, by in pairs], axis=0)

    def _reasons_to_doubt(
        self, latest: DateRange, days: DateRange
    ) -> Iterator[tuple[Any, Grounds]]:
        """From the latest days, and from those that would decide."""
        disclosure, everyone = self._history.disclosure, self._counts(latest).sum(axis=1)
        chosen, scored = count(everyone, cells.CHOSEN), count(everyone, cells.SCORED)
        is_alike = disclosure.allows(scored) & ((chosen == 0) | (chosen == scored))
        yield any(overlap((each.first, each.last), days) for each in self._outages), "outage"
        yield any(not fault.resolved for fault in self._faults), "faulty_data"
        yield scored == 0, "silent"
        yield self._doubts(latest).are_unevenly_scored(), "unscored"
        yield is_alike & self._scope.metric.is_comparison, "undiscerning"
        found = self._measure(days)
        has_rates = disclosure.allows(found.smallest) & ~found.is_bounded
        for grounds, where in self._doubts(days).all().items():
            yield where & has_rates, grounds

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
        if fault.metric == "departures":  # What was issued is known all the better.
            return False
        if fault.metric == "failed_run":
            return fault.attribute in ("run", model)
        return fault.model in ("", model)

    def _with(
        self, chosen: Bools, standing: Standing, grounds: Grounds, days: DateRange | None
    ) -> Iterator[Verdict]:
        history, scope, (model, attribute, group) = self._history, self._scope, self._scope.about
        places, people = np.flatnonzero(chosen), self._grid.people(attribute)[:, group]
        columns: dict[str, list[Any]] = {
            "segment": [self._grid.names[at] for at in places],
            "may_be_named": history.disclosure.allows(people)[places].tolist(),
        }
        if days:
            found = self._measure(days).at(places)
            columns |= {key: getattr(found, key).tolist() for key in Figure.__struct_fields__}
            columns["errors_outside"] = errors_outside(scope, found).tolist()
            if grounds == "uncrossable":
                narrower = self._doubts(days).narrower()
                columns["instead"] = [(x := narrower[at]) and Ends(x.low, x.high) for at in places]
            with_people = history.days[history.day_span(*days)].tolist()
            days = (with_people[0], with_people[-1]) if with_people else None
        name = history.group_name(attribute, group)
        common = Verdict(
            model,
            scope.metric.name,
            standing,
            grounds,
            Ends(scope.low, scope.high),
            attribute,
            name,
        )._replace(days=days, by=scope.by, basis=basis_of(history, model, days))
        for values in zip(*columns.values(), strict=True):
            yield common._replace(**dict(zip(columns, values, strict=True)))
