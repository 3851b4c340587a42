"""The steps between loading and delivery. They share one reading of the counts."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Self

from fairwatch.alerts.data import data_alerts, drift_alerts
from fairwatch.alerts.fairness import fairness_alerts
from fairwatch.alerts.feeds import feed_alerts, freshness
from fairwatch.alerts.life import condition, reconcile
from fairwatch.analysis.counts.history import WHOLE, History
from fairwatch.analysis.drift.columns import Drift, measure_drift
from fairwatch.domain.alert import FAILED
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.labels import MISSING
from fairwatch.models import is_stale
from fairwatch.pipeline import alerting, counting, explaining, intake, training
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import stored_references
from fairwatch.reports import record
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.drilldown import DrillDown
from fairwatch.reports.site import write_site
from fairwatch.reports.stories import Storyteller
from fairwatch.storage import alerts, days, erasure, loads
from fairwatch.support.digest import digest


class Analysis:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._drill_down = DrillDown(context.workspace)
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._drill_down.stop()

    @cached_property
    def history(self) -> History:
        return self._context.history()

    @cached_property
    def drifts(self) -> list[Drift]:
        return measure_drift(self.history, stored_references(self._store))

    def count(self) -> None:
        counting.count(self._context)
        require_references(self.history)
        self._drill_down.start(self.history, self.drifts)

    def check(self, refused: Mapping[str, Mapping[str, str]], untrained: Mapping[str, str]) -> None:
        context, history = self._context, self.history
        loaded = loads.in_force(self._store)
        has_spells = context.workspace.config.spells is not None
        feeds = freshness(
            history, loaded, context.reader().spells_reach if has_spells else date.min
        )
        found = [
            *fairness_alerts(history),
            *drift_alerts(history, self.drifts),
            *data_alerts(history, stored_references(self._store)),
            *feed_alerts(feeds, loaded, refused, context.as_of),
            *(condition(FAILED, name, context.as_of, why) for name, why in untrained.items()),
        ]
        stored = alerts.all_alerts(self._store)
        standing, events = reconcile(stored, found, context.as_of)
        teller, unchanged = Storyteller(history, self.drifts), set(stored)
        told_with = digest(context.workspace.digest, teller.is_coarse)
        if self._store.recall("told_with", str, "") != told_with:
            unchanged = set()
        told = [a if a.resolved and a in unchanged else teller.retold(a) for a in standing]
        with self._store.transaction():
            alerting.save_findings(context, stored, told, events)
            self._store.remember("told_with", told_with)
            self._store.remember("freshness", feeds)
            self._store.remember("refused", refused)

    def explain(self) -> None:
        explaining.update_findings(self._context, self.history, alerts.all_alerts(self._store))

    def publish(self) -> None:
        written = self._store.recall("pages", dict[str, str], {})
        briefing = self.briefing()
        self._store.remember("pages", write_site(briefing, written, self._drill_down))
        self._store.remember("cautions", briefing.cautions)
        self.notes += briefing.model_notes() + self._drill_down.notes

    def briefing(self) -> Briefing:
        context, store, workspace = self._context, self._store, self._context.workspace
        versions = context.versions()
        latest = {fitted.name: fitted for fitted in versions}
        waiting = training.waiting_models(context)
        return Briefing(
            history=self.history,
            drifts=self.drifts,
            references=stored_references(store),
            alerts=alerts.all_alerts(store),
            events=alerts.events(store),
            feeds=store.recall("freshness", list[Freshness], []),
            loads=loads.in_force(store),
            rejects=loads.rejects_by_column(store),
            future=days.people_after(store, context.as_of),
            kept_from=erasure.kept_from(store),
            versions=versions,
            waiting={name: training.trainable_on(workspace) for name in waiting},
            stale=[name for name, fitted in latest.items() if is_stale(workspace, fitted)],
            findings=explaining.stored_findings(store),
            input_digest=intake.input_digest(store),
        )


def refresh_pages(context: Context) -> None:
    """Write the pages again from the stored counts, unless those await the next run."""
    if counting.is_current(context):
        with Analysis(context) as analysis:
            analysis.publish()


def write_record(context: Context, first: date | None, last: date | None) -> Path:
    counting.require_current(context)
    with Analysis(context) as analysis:
        history = analysis.history
        span = history.span(first or date.min, last or context.as_of)
        if not history.starts[span]:
            raise ConfigError("No registration is dated in that span. Change --from or --until.")
        return record.write_record(analysis.briefing(), span)


def require_references(history: History) -> None:
    """A reference that nobody has, among several groups that people do have, is a typing error."""
    workspace = history.workspace
    for name, attribute in workspace.attributes.items():
        people = history.people(name, WHOLE)
        others = [group for group in history.groups[name][1:] if group != MISSING]
        if people[0] or len(others) < 2 or attribute.of or attribute.bands:
            continue
        found = [
            history.names.group(name, group)
            for group, size in zip(history.groups[name], people, strict=True)
            if size >= workspace.config.min_group_size
        ]
        listed = (
            f"found: {', '.join(found[:12])}" if found else "`fairwatch check` lists its values"
        )
        raise ConfigError(
            f'fairwatch.toml: reference "{workspace.config.groups[name].reference}" is not in '
            f'column "{attribute.column}" ({listed}).'
        )
