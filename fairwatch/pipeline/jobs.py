"""The work that people start by hand: training and the audit. Both load what is new first."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from fairwatch.config import load_workspace
from fairwatch.config.feeds import Feed
from fairwatch.pipeline import intake, training
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.steps import Perform, directly, guarded
from fairwatch.pipeline.summary import Summary
from fairwatch.storage import runs
from fairwatch.storage.store import open_store


@dataclass(frozen=True)
class AuditPlan:
    seed: int = 0
    repeats: int = 10
    where: tuple[str, ...] = ()
    """Each is COLUMN=VALUE."""


def train(
    folder: Path, names: Sequence[str], as_of: date | None = None, perform: Perform = directly
) -> Summary:
    """Raises `FairwatchError`."""

    def work(context: Context, summary: Summary) -> None:
        if summary.problems:
            summary.notes.append("Nothing is trained while a source is refused.")
            return
        done = training.train_again(context, names)
        summary.notes += [*done.notes(), "The next run scores with the new versions."]
        summary.problems += done.failed.values()

    return _after_loading(folder, as_of, perform, "train", work)


def audit(
    folder: Path, plan: AuditPlan, as_of: date | None = None, perform: Perform = directly
) -> Summary:
    """Raises `FairwatchError`."""

    def work(context: Context, summary: Summary) -> None:
        from fairwatch.pipeline.auditing import run_audit
        from fairwatch.reports.audit import write_audit

        found = run_audit(context, seed=plan.seed, repeats=plan.repeats, where=plan.where)
        summary.report = write_audit(context.workspace, context.as_of, context.names(), found)
        summary.notes += found.notes

    return _after_loading(folder, as_of, perform, "audit", work)


def _after_loading(
    folder: Path,
    as_of: date | None,
    perform: Perform,
    name: str,
    work: Callable[[Context, Summary], None],
) -> Summary:
    os.umask(0o077)
    workspace = load_workspace(folder)
    with open_store(workspace, name, create=True) as store:
        context = Context(workspace, store, as_of or workspace.now().date())
        summary = Summary(workspace.config.name, workspace.config.simulated, context.as_of)

        def load(feed: Feed) -> None:
            summary.add(intake.take_in(context, feed, len(runs.all_runs(store)) + 1))

        for feed in context.feeds():
            perform(f"load {feed.name}", guarded(workspace, partial(load, feed)))
        perform(name, guarded(workspace, partial(work, context, summary)))
    summary.exit_status = int(bool(summary.problems))
    return summary
