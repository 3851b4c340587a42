"""The edits that would change what was decided or judged on days that are on record."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import UNSET, structs

from fairwatch.config.decoding import decode_table
from fairwatch.config.schema import DatedChange, Limit
from fairwatch.config.workspace import Workspace, folded
from fairwatch.domain.alert import Alert
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import CASEWORKERS, OBSERVED
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import ALWAYS, DateRange, holds
from fairwatch.domain.rule import Rule, rule_on
from fairwatch.models.model_set import ModelSet


class Rewrite(NamedTuple):
    kind: Literal["rule", "left_use", "entered_use", "limit", "groups", "selection", "caseworkers"]
    model: str
    days: list[date]
    """Those with registrations that it concerns, in order."""
    limit: Limit | None = None
    attribute: str = ""


class Past(NamedTuple):
    """What rests on a configuration."""

    workspace: Workspace
    versions: Sequence[Fitted]
    days: Sequence[date]
    """Those with registrations."""
    decided: Mapping[str, DateRange]
    breaches: Sequence[Alert]

    def days_of(self, model: str, ranges: Sequence[DateRange]) -> list[date]:
        decided = [self.decided[model]] if model in self.decided else []
        return [day for day in self.days if holds(decided, day) and holds(ranges, day)]

    def last_breached(self, model: str, metric: str | None = None) -> date:
        """The day of registrations on which the evidence of its latest breach was complete."""
        own = (a for a in self.breaches if a.model == model and metric in (None, a.metric))
        return max((a.proof.breach.breached for a in own if a.proof), default=date.min)

    @property
    def last_day(self) -> date:
        return self.decided[OBSERVED][1] if OBSERVED in self.decided else date.min


def redecided(past: Past, new: Workspace) -> dict[str, list[date]]:
    """By model in use: the counted days on which its decisions would be others than on record."""
    before, after = (ModelSet(side, past.versions).rules for side in (past.workspace, new))
    found = {
        name: [
            day
            for day in past.days_of(OBSERVED, new.days_in_use(name))
            if _decisions(before, name, day) != _decisions(after, name, day)
        ]
        for name in new.config.models
    }
    return {name: days for name, days in found.items() if days}


def find_rewrites(past: Past, edited: Workspace) -> list[Rewrite]:
    """A change that brings its own date is none, even if that date has passed.

    It must not reach back to the first registration, or to a breach.
    """
    new = _without_new_dates(past, edited)
    found = [
        *_models(past, new),
        *_newly_live(past, new),
        *_groups(past, new),
        *_caseworkers(past, new),
    ]
    gone = {rewrite.model for rewrite in found if rewrite.kind == "left_use"}
    return found + [rewrite for rewrite in _limits(past, new) if rewrite.model not in gone]


def _without_new_dates(past: Past, edited: Workspace) -> Workspace:
    models, recorded = dict(edited.config.models), past.workspace.timelines
    for name in models.keys() & past.decided.keys() & recorded.keys():
        model, first = models[name], max(past.decided[name][0], past.last_breached(name))
        known = {phase.days[0] for phase in recorded[name].phases}
        changes = tuple(
            table
            for table in model.changes or ()
            if (day := decode_table(table, DatedChange).first) in known or day <= first
        )
        had_not_ended = recorded[name].days[1] >= past.last_day
        is_new_end = had_not_ended and edited.timelines[name].days[1] >= first
        models[name] = structs.replace(
            model, changes=changes, until=UNSET if is_new_end else model.until
        )
    return Workspace(edited.root, structs.replace(edited.config, models=models), edited.formulas)


def _models(past: Past, new: Workspace) -> Iterator[Rewrite]:
    old = past.workspace
    before, after = (ModelSet(workspace, past.versions).rules for workspace in (old, new))
    for name in old.config.models:
        in_use, live = old.days_in_use(name), old.timelines[name].live_days
        if name not in new.timelines:
            if days := past.days_of(name, in_use):
                yield Rewrite("left_use", name, days)
            continue
        line, days = new.timelines[name], past.days_of(name, in_use)
        left = [d for d in days if not holds(line.live_days if holds(live, d) else [line.days], d)]
        if left:
            yield Rewrite("left_use", name, left)
        elif changed := [
            d
            for d in days
            if _decisions(before, name, d) != _decisions(after, name, d)
            or _loses_issued(old, new, name, d)
        ]:
            yield Rewrite("rule", name, changed)


def _loses_issued(old: Workspace, new: Workspace, model: str, day: date) -> bool:
    """A column of issued decisions may be added, since that is better data, but not taken away."""
    return old.issued_in(model, day) not in (None, new.issued_in(model, day))


def _decisions(rules: Mapping[str, Sequence[Rule]], model: str, day: date) -> str | None:
    rule = rule_on(rules.get(model, ()), day)
    return rule.decisions if rule else None


def _newly_live(past: Past, new: Workspace) -> Iterator[Rewrite]:
    """Where no model was in use so far, naming one is still part of setting up."""
    old = past.workspace
    was_in_use = any(past.days_of(name, old.timelines[name].live_days) for name in old.live_models)
    days = past.days_of(OBSERVED, [ALWAYS]) if was_in_use else []
    for name in new.live_models:
        line, former = new.timelines[name], old.timelines.get(name)
        was_live = former.live_days if former else []
        is_dated = line.live_days[0][0] > date.min and not was_live
        added = [day for day in days if holds(line.live_days, day) and not holds(was_live, day)]
        if added and not is_dated:
            yield Rewrite("entered_use", name, added)


def _limits(past: Past, new: Workspace) -> Iterator[Rewrite]:
    old = past.workspace
    for limit in old.config.limits:
        attributes = [name for name in old.attributes_under(limit) if name in new.attributes]
        for model in filter(old.timelines.__contains__, old.models_under(limit)):
            days = past.days_of(model, old.days_under(limit, model))
            if days and METRICS[limit.metric].form == "impact" and old.selection != new.selection:
                yield Rewrite("selection", model, days)
            for attribute in attributes if model in new.timelines and days else ():
                kept = _days_kept(past, new, limit, model, attribute, days[0])
                if lost := [day for day in days if not holds(kept, day)]:
                    yield Rewrite("limit", model, lost, limit)
                    break
            if not attributes and days and not _successors(new, limit, model):
                yield Rewrite("limit", model, days, limit)


def _successors(new: Workspace, limit: Limit, model: str) -> list[Limit]:
    """Those that ask the same of the model."""
    terms = attrgetter("metric", "low", "high", "false_alarms")
    return [
        other
        for other in new.config.limits
        if terms(other) == terms(limit)
        and model in (other.models or new.live_models)
        and limit.by in (None, other.by)
        and folded(other.excepted) <= folded(limit.excepted)
    ]


def _days_kept(
    past: Past, new: Workspace, limit: Limit, model: str, attribute: str, first: date
) -> list[DateRange]:
    """The days that are still under the limit, or that come after a new `until`."""
    kept, earliest_end = [], max(first, past.last_breached(model, limit.metric))
    for other in _successors(new, limit, model):
        if limit.days[1] >= past.last_day and other.days[1] >= earliest_end:
            other = structs.replace(other, until=None)
        elif (
            limit.days[1] < past.last_day
            and other.first == limit.first
            and other.until != limit.until
        ):
            continue  # Its end is on record.
        if attribute in new.attributes_under(other):
            kept += new.days_under(other, model)
    return kept


def _groups(past: Past, new: Workspace) -> Iterator[Rewrite]:
    """A group table says how to measure, and may be edited, unless a breach would go with it."""
    for alert in {alert.attribute: alert for alert in past.breaches}.values():
        former = past.workspace.attributes.get(alert.attribute)
        days = past.days_of(alert.model, [ALWAYS])
        if former and days and former != new.attributes.get(alert.attribute):
            yield Rewrite("groups", alert.model, days, attribute=alert.attribute)


def _caseworkers(past: Past, new: Workspace) -> Iterator[Rewrite]:
    """The same holds for the column of their decisions."""
    was, now = (side.config.caseworkers.decided_in for side in (past.workspace, new))
    if was != now and any(past.workspace.is_caseworkers(alert.model) for alert in past.breaches):
        yield Rewrite("caseworkers", CASEWORKERS, past.days_of(OBSERVED, [ALWAYS]))
