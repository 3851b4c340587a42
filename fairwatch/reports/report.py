"""Everything that the pages are made from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from fairwatch.alerts.fairness import Comparison
from fairwatch.analysis.counts.history import WHOLE, History
from fairwatch.config import Workspace
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert, Event, Handling
from fairwatch.domain.findings import Findings
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.load import Load
from fairwatch.domain.periods import period_name
from fairwatch.models.cautions import cautions_for
from fairwatch.reports.numbers import Numbers, from_to
from fairwatch.reports.words import Words

MOST_GROUPS = 40
"""Rows of one attribute in one table. The exports hold them all."""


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

    @property
    def workspace(self) -> Workspace:
        return self.history.workspace

    @cached_property
    def words(self) -> Words:
        return Words(self.workspace, self.history.disclosure)

    @property
    def show(self) -> Numbers:
        return self.words.show

    @cached_property
    def main_models(self) -> list[str]:
        """None while there are no registrations."""
        ready = self.history.models if self.history.starts else []
        return [name for name in self.workspace.main_models if name in ready] or list(ready[:1])

    @cached_property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.resolved]

    def handling(self, alert: Alert) -> Handling:
        return Handling.of(self.events.get(alert.id, ()), self.history.as_of)

    def limit_on(self, metric: str, attribute: str, model: str) -> Limit | None:
        """All that apply, as one. A model under none is held to those of the models in use."""
        workspace = self.workspace

        def limits_of(models: Sequence[str]) -> list[Limit]:
            return [
                limit
                for limit in workspace.config.limits
                if limit.metric == metric
                and attribute in workspace.attributes_under(limit)
                and set(models) & set(workspace.models_under(limit))
            ]

        limits = limits_of([model])
        if not limits and model not in workspace.main_models:
            limits = limits_of(workspace.live_models)
        low = max((limit.low for limit in limits if limit.low is not None), default=None)
        high = min((limit.high for limit in limits if limit.high is not None), default=None)
        return Limit(metric, min=low, max=high) if limits else None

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

        return cautions_for(overall("selection_rate"), overall("auc"))

    def model_notes(self) -> list[str]:
        notes = []
        if self.waiting:
            due = self.workspace.trainable_on
            notes.append(self.words.say("waiting_models", self.waiting, due, self.history.as_of))
        if self.changed:
            notes.append(self.words.say("changed_models", self.changed))
        return notes
