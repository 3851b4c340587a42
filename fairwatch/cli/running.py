"""Running a night, and asking how the last one went."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairwatch.cli.common import (
    as_of_option,
    direct_option,
    say,
    say_alerts,
    workspace_in,
    workspace_option,
)

if TYPE_CHECKING:
    from fairwatch.pipeline.summary import Summary


@click.command()
@workspace_option
@as_of_option
@direct_option
@click.option(
    "--fail-on", type=click.Choice(["breach"]), help="Exit with 3 while a breach is open."
)
def run(folder: Path, as_of: date | None, direct: bool, fail_on: str | None) -> None:
    """Do one night's work: load, score, measure, alert and report.

    \b
    Examples:
      fairwatch run
      fairwatch run --direct --as-of 2025-01-31
      fairwatch run --fail-on breach
    """
    if direct:
        from fairwatch.pipeline.nightly import run_night

        summary = run_night(folder, as_of)
    else:
        from fairwatch.flows import run_nightly

        summary = run_nightly(workspace_in(folder), as_of)
    say_summary(summary)
    breached = any(alert.breached for alert in summary.open_alerts or ())
    sys.exit(summary.exit_status or (3 if fail_on and breached else 0))


def say_summary(summary: "Summary") -> None:
    say(f"{summary.name}, as of {summary.as_of}" + " (simulated data)" * summary.simulated)
    for line in summary.loaded or ["nothing new"]:
        say(line, label="Loaded")
    for note in summary.notes:
        say(note, label="Note")
    if summary.open_alerts is not None:
        say_alerts([(alert, None) for alert in summary.open_alerts], most=5)
    if summary.report:
        say(str(summary.report), label="Report")
    for problem in summary.problems:
        say(problem, label="Error", colour="red", err=True)


@click.command()
@workspace_option
def status(folder: Path) -> None:
    """Show the last run, each feed's freshness and the open alerts.

    Exits with 1 when the last good run is overdue by the schedule.
    """
    from fairwatch.pipeline import status as pipeline
    from fairwatch.storage.store import open_store

    workspace = workspace_in(folder)
    with open_store(workspace, "status") as store:
        found = pipeline.status(workspace, store, workspace.now())
    say(workspace.config.name + " (simulated data)" * workspace.config.simulated)
    if last := found.last:
        line = f"{last.started}, as of {last.as_of}: {last.result}. {last.problems or ''}"
        say(line.strip(), label="Last run", colour=None if last.result == "ok" else "red")
    if found.overdue:
        good = (
            f"the last was at {found.last_good.started}" if found.last_good else "there is none yet"
        )
        say(f"A good run is overdue: {good}.", label="Overdue", colour="red")
    for feed in found.feeds:
        late = feed.is_overdue(found.today)
        say(
            f"{feed.feed}: {feed}" + ", overdue" * late,
            label="Feed",
            colour="red" if late else None,
        )
    if found.waiting:
        say(f"{', '.join(found.waiting)}: not trained yet", label="Waiting")
    for channel, error in {own.channel: own.error for own in found.undelivered}.items():
        say(f"to {channel}; the next run tries again. {error or ''}", label="Unsent", colour="red")
    say_alerts(found.alerts, most=10)
    sys.exit(found.overdue)


COMMANDS = (run, status)
