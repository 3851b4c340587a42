"""A night, a training and an audit, step by step. Each holds the workspace's lock throughout."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from fairwatch.analysis.audit.trials import AuditPlan
from fairwatch.config import Workspace
from fairwatch.domain.errors import ConfigError, FairwatchError, PassingError
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.opening import working_on
from fairwatch.pipeline.policy import as_on_record
from fairwatch.pipeline.steps import DIRECT, Steps
from fairwatch.pipeline.summary import StepResult, Summary
from fairwatch.storage import runs, state
from fairwatch.storage.state import Refusals
from fairwatch.support.time_limit import time_limit
from fairwatch.support.version import __version__


def run_night(workspace: Workspace, as_of: date | None, steps: Steps = DIRECT) -> Summary:
    """A failed step ends in the summary's `problems`, and people are told of it.

    Only a store that cannot be opened raises.
    """
    with working_on(workspace, "run", as_of) as context:
        summary, software = _empty_summary(context), f"fairwatch {__version__}"
        run = runs.start(context.store, workspace.now(), context.as_of, workspace.digest, software)
        try:
            with time_limit(60 * workspace.config.max_run_minutes, _cut_off(workspace)):
                if as_of is None and (fault := steps.check_clock(context)):
                    context = context.as_counted()
                    raise FairwatchError(fault)
                if fault := steps.check_policy(context):
                    context = as_on_record(context)
                    # A file may be overwritten before anyone acts.
                    _load(context, steps, summary, run)
                    raise ConfigError(fault)
                _work(context, steps, summary, run)
        except FairwatchError as error:
            summary.fail(str(error), error.exit_status)
            with suppress(FairwatchError):  # The store itself may be what failed.
                steps.record_failure(context, str(error))
        try:
            summary.add(steps.deliver(context))
            summary.open_alerts, finished = steps.finish(context, run, summary)
            summary.verdicts = state.STANDINGS.read(context.store)
            summary.add(finished)
        except FairwatchError as error:
            summary.fail(str(error))
    return summary


def _work(context: Context, steps: Steps, summary: Summary, run: int) -> None:
    refused = _load(context, steps, summary, run)
    # Training is final, so it waits until every file has loaded.
    trained = StepResult() if any(refused.values()) else steps.train_missing(context)
    summary.add(trained)
    summary.add(steps.count(context, run))
    steps.check_limits(context, refused, trained.problems)
    steps.explain(context)
    summary.add(steps.apply_retention(context))
    summary.add(steps.publish(context))
    summary.report = context.workspace.reports / "index.html"


def report_cut_off(workspace: Workspace) -> None:
    """Raise the alert for a night that did not stop by itself, and had to be killed."""
    with working_on(workspace, "run", None) as context:
        DIRECT.record_failure(context, str(_cut_off(workspace)))
        DIRECT.deliver(context)


def _cut_off(workspace: Workspace) -> FairwatchError:
    return FairwatchError(
        f"The run was cut off, since it took over {workspace.config.max_run_minutes:g} minutes. "
        "Look for a source that hangs, or raise max_run_minutes in fairwatch.toml."
    )


def run_training(
    workspace: Workspace, models: Sequence[str], as_of: date | None, steps: Steps = DIRECT
) -> Summary:
    """Raises `FairwatchError`."""
    with working_on(workspace, "train", as_of) as context:
        summary = _empty_summary(context)
        if fault := steps.check_policy(context):
            raise ConfigError(fault)
        _load(context, steps, summary, runs.next_number(context.store))
        if summary.problems:
            summary.notes.append("Nothing is trained while a source is refused.")
        else:
            summary.add(steps.train_again(context, models))
    return summary


def run_audit(
    workspace: Workspace, plan: AuditPlan, as_of: date | None, steps: Steps = DIRECT
) -> Summary:
    """Raises `FairwatchError`."""
    with working_on(workspace, "audit", as_of) as context:
        summary = _empty_summary(context)
        _load(context, steps, summary, runs.next_number(context.store))
        summary.add(steps.audit(context, plan))
    return summary


def _load(context: Context, steps: Steps, summary: Summary, run: int) -> Refusals:
    """Every feed gets an entry, which is empty if none of its files was refused.

    A `ConfigError` waits for the other feeds, whose files may be overwritten before anyone acts.
    """
    refused, faults = {}, []
    for feed in context.feeds():
        try:
            loaded = steps.load(context, feed=feed.name, run=run)
        except PassingError as error:
            loaded = StepResult(problems={feed.name: str(error)})
        except ConfigError as error:
            loaded = StepResult()
            faults.append(str(error))
        summary.add(loaded)
        refused[str(feed.name)] = loaded.problems
    if faults:
        raise ConfigError(" ".join(faults))
    return refused


def _empty_summary(context: Context) -> Summary:
    return Summary(context.workspace.config.name, context.workspace.config.simulated, context.as_of)
