"""One night's work, step by step."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from fairwatch import __version__, notify
from fairwatch.config import load_workspace
from fairwatch.config.feeds import Feed
from fairwatch.domain.alert import most_pressing_first
from fairwatch.domain.errors import FairwatchError, PassingError
from fairwatch.pipeline import delivery, intake, training
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.steps import Perform, directly, guarded
from fairwatch.pipeline.summary import Summary
from fairwatch.storage import alerts, days, erasure, runs
from fairwatch.storage.store import open_store
from fairwatch.support.digest import digest


def run_night(folder: Path, as_of: date | None = None, perform: Perform = directly) -> Summary:
    """Find and do the pending work, under the workspace's lock.

    A failed step ends in the summary's `problems`, and people are told of it. Only a configuration
    or store that cannot be opened raises.
    """
    os.umask(0o077)
    workspace = load_workspace(folder)
    with open_store(workspace, "run", create=True) as store:
        night = _Night(Context(workspace, store, as_of or workspace.now().date()), perform)
        return night.run()


class _Night:
    def __init__(self, context: Context, perform: Perform) -> None:
        self._context, self._perform = context, perform
        self._workspace, self._store = workspace, store = context.workspace, context.store
        config = workspace.config
        self._summary = Summary(config.name, config.simulated, context.as_of)
        self._report = workspace.reports / "index.html"
        self._refused: dict[str, dict[str, str]] = {}
        self._untrained: dict[str, str] = {}
        self._number = runs.start(
            store, workspace.now(), context.as_of, workspace.digest, f"fairwatch {__version__}"
        )

    def run(self) -> Summary:
        summary = self._summary
        try:
            self._work()
            summary.report = self._report
        except FairwatchError as error:
            summary.problems.append(str(error))
            summary.exit_status = error.exit_status
            with suppress(FairwatchError):  # The store itself may be what failed.
                self._step("record the failure", partial(self._record_failure, str(error)))
        try:
            self._step("deliver alerts", self._deliver)
            self._step("record the run", self._finish)
        except FairwatchError as error:
            summary.problems.append(str(error))
        summary.problems = list(dict.fromkeys(summary.problems))
        summary.exit_status = summary.exit_status or int(bool(summary.problems))
        return summary

    def _step(self, name: str, work: Callable[[], None]) -> None:
        self._perform(name, guarded(self._workspace, work))

    def _work(self) -> None:
        erasure.purge(self._store)
        for feed in self._context.feeds():
            try:
                self._step(f"load {feed.name}", partial(self._load, feed))
            except PassingError as error:
                self._refused[feed.name] = {feed.name: str(error)}
                self._summary.problems.append(str(error))
        if self._report.exists() and self._store.recall("done", str, "") == self._state():
            return
        from fairwatch.pipeline.analysing import Analysis

        self._store.remember("done", "")
        # Neither a fit nor dropping rows can be made good once a refused file has been corrected.
        has_everything = not any(self._refused.values())
        if has_everything:
            self._step("train models", self._train)
        with Analysis(self._context) as analysis:
            self._step("score and count", analysis.count)
            self._step("check limits", partial(analysis.check, self._refused, self._untrained))
            self._step("explain", analysis.explain)
            self._step("write pages", analysis.publish)
            self._summary.notes += analysis.notes
        if self._workspace.config.retention and has_everything:
            from fairwatch.pipeline.erasing import apply_retention

            self._step("drop old rows", partial(apply_retention, self._context))
        if not self._untrained:
            self._store.remember("done", self._state())

    def _state(self) -> str:
        """While this stays the same, a run would find and write exactly what the last one did."""
        store = self._store
        return digest(
            [__version__, self._workspace.digest, self._context.as_of, self._refused],
            [intake.input_digest(store), days.total_revision(store), self._versions()],
            sum(map(len, alerts.events(store).values())),
        )

    def _versions(self) -> str:
        return ", ".join(f"{own.name} v{own.version}" for own in self._context.versions())

    def _load(self, feed: Feed) -> None:
        taken = intake.take_in(self._context, feed, self._number)
        self._refused[feed.name] = taken.refused
        self._summary.add(taken)

    def _train(self) -> None:
        done = training.train_missing(self._context)
        self._untrained = done.failed
        self._summary.problems += done.failed.values()
        self._summary.notes += done.notes()

    def _record_failure(self, reason: str) -> None:
        from fairwatch.pipeline.alerting import record_failure

        record_failure(self._context, reason)

    def _deliver(self) -> None:
        self._summary.problems += delivery.deliver(self._context)

    def _finish(self) -> None:
        summary, heartbeat = self._summary, self._workspace.config.heartbeat
        stored = alerts.all_alerts(self._store)
        summary.open_alerts = most_pressing_first(alert for alert in stored if not alert.resolved)
        runs.finish(
            self._store,
            self._number,
            self._workspace.now(),
            input_digest=intake.input_digest(self._store),
            model_versions=self._versions(),
            loaded="; ".join(summary.loaded),
            problems=" ".join(summary.problems),
        )
        if heartbeat and not summary.problems:
            notify.heartbeat(heartbeat)
