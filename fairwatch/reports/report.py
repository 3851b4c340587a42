"""Everything that the pages are made from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.schema import Limit
from fairwatch.counts.history import WHOLE, History
from fairwatch.counts.steps import calculated_days
from fairwatch.domain.alert import Alert, Event, Handling
from fairwatch.domain.findings import Findings, Why
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.ledger import Expiry, LedgerEntry, WrittenRecord
from fairwatch.domain.load import Load
from fairwatch.domain.metrics import Metric
from fairwatch.domain.periods import DateRange, overlap, period_name
from fairwatch.domain.rule import Rule
from fairwatch.domain.verdict import Verdict
from fairwatch.limits.bounds import narrowest
from fairwatch.limits.in_force import in_force, throughout
from fairwatch.limits.judge import judge
from fairwatch.limits.scope import Comparison
from fairwatch.limits.verification import latest_calculated_change
from fairwatch.models.cautions import cautions_for
from fairwatch.models.training import span_of
from fairwatch.reports.numbers import Numbers, from_to
from fairwatch.reports.words import Words

MOST_GROUPS = 40
"""Rows of one attribute in one table. The exports hold them all."""
PRESENT = timedelta(days=84)


def _words(history: History) -> Words:
    return Words(history.workspace)


@dataclass(frozen=True)
class Report:
    history: History
    alerts: Sequence[Alert]
    """The most pressing first."""
    events: Mapping[str, Sequence[Event]]
    feeds: Sequence[Freshness]
    loads: Sequence[Load]
    rejects: Sequence[tuple[str | None, int]]
    future: int
    """Registrations dated after the run's date."""
    kept_from: date | None
    versions: Sequence[Fitted]
    waiting: Sequence[str]
    """The models that are not trained yet."""
    changed: Sequence[str]
    """The models whose settings changed after training."""
    findings: Findings
    input_digest: str
    ledger: Sequence[LedgerEntry]
    records: Sequence[WrittenRecord]
    expiry: Expiry | None
    history_of: Callable[[DateRange], History]

    def of_days(self, days: DateRange) -> "Report":
        """With the counts of exactly these days."""
        history = self.history_of(days)
        if self.history.by:
            return replace(self, history=history).of_segment(self.history.by, self.history.segment)
        return self if history is self.history else replace(self, history=history)

    def of_segment(self, by: str, label: str) -> "Report":
        """With the counts of one segment. Without a column, it is this report."""
        return replace(self, history=self.history.inside(by, label))

    @property
    def attributes(self) -> list[str]:
        """The group tables that its counts hold."""
        return self.history.attributes[1:]

    @property
    def workspace(self) -> Workspace:
        return self.history.workspace

    @cached_property
    def words(self) -> Words:
        return self.history.whole.derived(_words)

    @property
    def show(self) -> Numbers:
        return self.words.show

    @cached_property
    def main_models(self) -> list[str]:
        """None while there are no registrations."""
        return self.history.main_models if self.history.starts else []

    @property
    def overseen_model(self) -> str:
        return self.workspace.config.caseworkers.model or next(iter(self.main_models), "")

    @cached_property
    def limits(self) -> list[Limit]:
        """Those in force today, on a model that has not ended."""
        today = self.history.as_of
        return list(dict.fromkeys(each.limit for each in in_force(self.workspace, (today, today))))

    def rules_in(self, days: DateRange) -> list[tuple[str, DateRange, Rule]]:
        """Of the models in use, each with its own share of these days."""
        return [
            (model, part, rule)
            for model, rules in self.history.rules.items()
            for in_use in self.workspace.days_watched(model)
            for rule in rules
            if (both := overlap(rule.days, in_use)) and (part := overlap(both, days))
        ]

    def in_force(self, days: DateRange) -> dict[str, Any]:
        return {"rules": self.rules_in(days), "limits": in_force(self.workspace, days)}

    @cached_property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if not (alert.resolved or alert.part_of)]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return judge(self.history, in_force(self.workspace), self.alerts)

    @cached_property
    def calculated_changes(self) -> list[str]:
        """A sentence for each model in use whose latest decisions rest on such a change."""
        latest = {m: latest_calculated_change(self.history.whole, m) for m in self.main_models}
        return [self.words.say("steps.calculated_change", m, *it) for m, it in latest.items() if it]

    def changes_between(self, why: Why) -> list[tuple[Rule, Rule]]:
        """Of the model, from the earlier span of an explanation to the end of the later."""
        if not (why.before and why.after):
            return []
        pairs = pairwise(self.history.rules.get(why.model, ()))
        return [pair for pair in pairs if why.before[0] < pair[1].first <= why.after[1]]

    def drift_page(self, column: str, days: DateRange) -> str:
        """Of the alert about this column's drift on these days, or else of all drift."""
        own = (a for a in self.alerts if a.kind == "drift" and a.attribute == column)
        return next((a.page for a in own if overlap((a.first, a.last), days)), "index.html#drift")

    def handling(self, alert: Alert) -> Handling:
        return Handling.of(self.events.get(alert.id, ()), self.history.as_of)

    def limits_on(self, attribute: str, model: str, days: DateRange | None = None) -> list[Limit]:
        """Those that apply today, or throughout these days."""
        today = self.history.as_of
        return [
            limit
            for limit in throughout(self.workspace, model, days or (today, today))
            if attribute in self.workspace.attributes_under(limit)
            and self.history.by in ("", limit.by)
        ]

    def limit_on(
        self, metric: str, about: Comparison, days: DateRange | None = None
    ) -> Limit | None:
        """Those on one comparison, as one."""
        model, attribute, group = about
        label, limits = (
            self.history.groups[attribute][group],
            self.limits_on(attribute, model, days),
        )
        own = [limit for limit in limits if not self.workspace.excepts(limit, attribute, label)]
        return narrowest([limit for limit in own if limit.metric == metric])

    def shown_groups(self, attribute: str) -> list[tuple[int, str]]:
        """Position and name of the reference and the largest groups, if they may be named."""
        history, sizes = self.history, self.history.people(attribute, WHOLE)
        shown = set(history.disclosure.largest(sizes, MOST_GROUPS))
        if history.disclosure.allows(sizes[0]):
            shown.add(0)
        return [(group, history.group_name(attribute, group)) for group in sorted(shown)]

    def omitted(self, attribute: str) -> str:
        """What `shown_groups` leaves out."""
        disclosure, sizes = self.history.disclosure, self.history.people(attribute, WHOLE)
        has_more = disclosure.allows(sizes).sum() > len(self.shown_groups(attribute))
        return self.words.say("omitted_groups", disclosure.hides(sizes).any(), has_more)

    def comparisons(self, models: Sequence[str]) -> list[Comparison]:
        """Each shown group of each plain attribute against its reference."""
        return [
            Comparison(model, attribute, group)
            for model in models
            for attribute in self.workspace.plain_attributes
            for group, _name in self.shown_groups(attribute)
            if group
        ]

    def present(self, metric: Metric) -> slice:
        """About the last three months that have what the metric needs.

        They reach back neither past the start of an open breach, nor past a change of the model.
        """
        history = self.history
        ready = np.flatnonzero(history.due | (not metric.needs_outcomes))
        if not len(ready):
            return WHOLE
        last = history.days_of(slice(ready[-1] + 1))
        end = last[1] if last else history.ends[ready[-1]]
        starts = [a.first for a in self.open_alerts if a.proof and not a.by]
        starts += [rule.first for model in self.main_models[:1] for rule in history.rules[model]]
        return history.span(max([end - PRESENT, *(day for day in starts if day <= end)]), end)

    def days_name(self, span: slice) -> str:
        days = self.history.days_of(span)
        return self.words.say("days", days) if days else ""

    def span_name(self, span: slice) -> str:
        starts = self.history.starts[span]
        first, last = (period_name(starts[i], self.history.period) for i in (0, -1))
        return first if first == last else from_to(first, last)

    @cached_property
    def cautions(self) -> dict[str, list[str]]:
        """For each trained model: what its fit warned of, and what has shown since."""
        return {
            name: [self.words.say("training_caution", caution) for caution in fitted.cautions]
            + [self.words.say("later_caution", caution) for caution in self._later_cautions(name)]
            for name, fitted in {fitted.name: fitted for fitted in self.versions}.items()
            if name in self.history.models
        }

    def _later_cautions(self, model: str) -> list[Caution]:
        def overall(name: str) -> float:
            found = self.history.measure(model, EVERYONE, name, WHOLE).at(0)
            return float(found.value) if self.history.disclosure.shows(found) else math.nan

        return cautions_for(overall("selection_rate"), overall(self.history.auc_name(model)))

    def model_notes(self) -> list[str]:
        notes = []
        if self.waiting:
            due = min(span_of(self.workspace, name).ready for name in self.waiting)
            notes.append(self.words.say("waiting_models", self.waiting, due, self.history.as_of))
        if self.changed:
            notes.append(self.words.say("changed_models", self.changed))
        for model, columns in self.workspace.issued_columns.items():
            if model in self.main_models and calculated_days(self.history, model).all():
                notes.append(self.words.say("undelivered", model, columns[-1].column))
        is_all = any(f.feed == "registrations" and not f.overdue_from for f in self.feeds)
        if is_all and any(verdict.standing == "watch" for verdict in self.verdicts):
            notes.append(self.words.say("no_more_evidence"))
        return notes
