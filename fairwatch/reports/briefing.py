"""Everything that the pages are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from fairwatch.analysis.counts.history import WHOLE, History
from fairwatch.analysis.drift.columns import Drift, Reference
from fairwatch.config import Workspace
from fairwatch.config.schema import Limit
from fairwatch.domain.alert import Alert, Event, Handling, most_pressing_first
from fairwatch.domain.findings import Findings
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.load import Load
from fairwatch.domain.periods import day_name, period_name
from fairwatch.models import empty_victories
from fairwatch.reports.figures import Figures
from fairwatch.reports.wording import listed

MOST_GROUPS = 40
"""Rows of one attribute in one table. The exports hold them all."""


@dataclass(frozen=True)
class Briefing:
    history: History
    drifts: Sequence[Drift]
    references: Mapping[str, Reference]
    alerts: Sequence[Alert]
    events: Mapping[str, Sequence[Event]]
    feeds: Sequence[Freshness]
    loads: Sequence[Load]
    rejects: Sequence[tuple[str | None, int]]
    future: int
    """Registrations dated after the run's date."""
    kept_from: date
    versions: Sequence[Fitted]
    waiting: Mapping[str, date]
    """Untrained models, and the day from which they can be trained."""
    stale: Sequence[str]
    findings: Findings
    input_digest: str

    @property
    def workspace(self) -> Workspace:
        return self.history.workspace

    @cached_property
    def figures(self) -> Figures:
        return Figures.of(self.history)

    @cached_property
    def main_models(self) -> list[str]:
        ready = self.history.models
        return [name for name in self.workspace.main_models if name in ready] or list(ready[:1])

    @cached_property
    def open_alerts(self) -> list[Alert]:
        return most_pressing_first(alert for alert in self.alerts if not alert.resolved)

    def handling(self, alert: Alert) -> Handling:
        return Handling.of(self.events.get(alert.id, ()), self.history.as_of)

    def limit_on(self, metric: str, attribute: str, model: str) -> Limit | None:
        """All that apply, as one. A model under none is held to those of the models in use."""
        workspace = self.workspace
        limits = [
            own
            for own in workspace.config.limits
            if own.metric == metric and attribute in workspace.attributes_under(own)
        ]
        own = [limit for limit in limits if model in workspace.models_under(limit)]
        if not own and model not in workspace.main_models:
            own = [
                lim
                for lim in limits
                if set(workspace.models_under(lim)) & set(workspace.live_models)
            ]
        low = max((limit.low for limit in own if limit.low is not None), default=None)
        high = min((limit.high for limit in own if limit.high is not None), default=None)
        return Limit(metric, min=low, max=high) if own else None

    def shown_groups(self, attribute: str) -> list[tuple[int, str]]:
        """Position and name of the largest groups. A group that is too small goes unnamed."""
        history = self.history
        sizes = history.people(attribute, WHOLE)
        largest = {0, *np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist()}
        return [
            (i, history.names.group(attribute, label))
            for i, label in enumerate(history.groups[attribute])
            if i in largest and sizes[i] >= self.figures.min_size
        ]

    def omitted(self, attribute: str) -> str:
        """What `shown_groups` leaves out, in a sentence."""
        sizes, least = self.history.people(attribute, WHOLE), self.figures.min_size
        small = ((sizes > 0) & (sizes < least)).any()
        more = (sizes >= least).sum() > len(self.shown_groups(attribute))
        return f"Groups of fewer than {least:,} people are withheld. " * bool(
            small
        ) + "Only the largest groups are listed; `fairwatch export metrics` has all." * bool(more)

    def span_name(self, span: slice) -> str:
        starts = self.history.starts[span]
        names = (period_name(start, self.history.period) for start in (starts[0], starts[-1]))
        return " to ".join(dict.fromkeys(names))

    @cached_property
    def cautions(self) -> dict[str, list[str]]:
        """For each trained model: what its fit warned of, and any empty victory since."""
        found = {}
        for name, fitted in {own.name: own for own in self.versions}.items():
            if name not in self.history.models:
                continue
            rate, auc = (
                float(own.value[0]) if self.figures.is_shown(own)[0] else None
                for metric in ("selection_rate", "auc")
                for own in [self.history.measure(name, EVERYONE, metric, WHOLE)]
            )
            since = [f"Since training: {text}" for text in empty_victories(rate, auc)]
            found[name] = [*(f"In training: {text}" for text in fitted.warnings), *since]
        return found

    def model_notes(self) -> list[str]:
        notes = []
        if self.waiting:
            due = day_name(max(self.waiting.values()))
            names = listed(list(self.waiting))
            notes.append(f"Waiting for the training span's outcomes, due {due}: {names}.")
            if max(self.waiting.values()) <= self.history.as_of:
                notes[-1] = f"Not trained yet, for want of complete training data: {names}."
        if self.stale:
            notes.append(
                f"The settings of {listed(list(self.stale))} changed after training. The stored "
                "versions stay in use until `fairwatch train`."
            )
        return notes
