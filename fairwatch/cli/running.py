"""Running a night, and asking how the last one went."""

import sys
from datetime import date
from pathlib import Path

import click

import fairwatch
from fairwatch.cli.common import (
    as_flow,
    as_of_option,
    by_option,
    direct_option,
    end_with,
    labelled,
    say,
    say_alerts,
    say_verdicts,
    workspace_option,
)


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
    summary = None if direct else as_flow(folder, "nightly", as_of=as_of)
    end_with(summary or fairwatch.Monitor(folder).run(as_of), fail_on_breach=bool(fail_on))


@click.command()
@workspace_option
def status(folder: Path) -> None:
    """Show the last run, each feed's freshness and the open alerts.

    Exits with 1 when the last good run is overdue by the schedule.
    """
    found = fairwatch.Monitor(folder).status()
    say(labelled(found.name, found.simulated))
    if last := found.last:
        problems = (last.problems or "").partition("\n")[0]
        line = f"{last.started}, as of {last.as_of}: {last.result}. {problems}"
        say(line.strip(), label="Last run", colour=None if last.result == "ok" else "red")
    if found.overdue:
        good = (
            f"the last was at {found.last_good.started}" if found.last_good else "there is none yet"
        )
        say(f"A good run is overdue: {good}.", label="Overdue", colour="red")
    for feed in found.feeds:
        if feed.overdue:
            say(f"{feed.name}: {feed.received}, overdue", label="Feed", colour="red")
        else:
            say(f"{feed.name}: {feed.received}", label="Feed")
    if found.waiting:
        say(f"{', '.join(found.waiting)}: not trained yet", label="Waiting")
    for note in found.retention:
        say(note, label="Retention", colour="yellow")
    for channel, error in found.unsent.items():
        say(f"to {channel}; the next run tries again. {error or ''}", label="Unsent", colour="red")
    say_verdicts(found.verdicts)
    say_alerts(found.open_alerts, most=10)
    sys.exit(found.overdue)


@click.command()
@click.option("--reason", required=True, help="Why the record was wrong.")
@by_option
@workspace_option
def restate(folder: Path, reason: str, actor: str | None) -> None:
    """Accept that the edited settings were true all along, and record that.

    The next run changes past figures and alerts. For a change that holds from a date, use
    `changes`, `from` and `until` in fairwatch.toml instead.
    """
    entries = fairwatch.Monitor(folder).restate(reason, by=actor)
    for entry in entries:
        say(
            f"{entry.setting}: {entry.old or 'nothing'} to {entry.new or 'nothing'}",
            label="Restated",
        )
    if entries:
        say("The next run counts and judges the past again.", label="Note")
    else:
        say("fairwatch.toml is as it is on record, so there is nothing to restate.", label="Note")


COMMANDS = (run, status, restate)
