"""Trying a model or a configuration, without storing anything."""

import sys
from pathlib import Path

import click
import msgspec

import fairwatch
from fairwatch.cli.common import labelled, say, say_alerts, say_verdicts, workspace_option

_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow"}
_MOST_LINES = 20


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--model", metavar="NAME", help="[default: the one in use]")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@workspace_option
def gate(folder: Path, file: Path, model: str | None, format: str) -> None:
    """Judge one file against the limits, as before a release. It needs no id, date or store.

    Exits with 0 if every limit is kept, with 3 if one is clearly not, and otherwise with 4.
    """
    found = fairwatch.Monitor(folder).gate(file, model)
    if format == "json":
        click.echo(msgspec.json.encode(found))
        sys.exit(found.exit_status)
    say(labelled(f"{found.model} on {found.people:,} people in {file.name}", found.simulated))
    for judged in found.comparisons[:_MOST_LINES]:
        say(judged.text, label=judged.verdict.title(), colour=_COLOURS[judged.verdict])
    if more := len(found.comparisons[_MOST_LINES:]):
        say(f"and {more:,} more, which --format json lists.", label="...")
    if found.unscored or found.rejected:
        line = f"Unscored people: {found.unscored:,}. Rows with a reject: {found.rejected:,}."
        say(line, label="Note", colour="yellow")
    verdict = f"{found.verdict}. {found.doubt}" if found.doubt else found.verdict
    if found.people_needed:
        verdict += f". If the values stay, it takes about {found.people_needed:,} people to tell."
    say(verdict, label="Verdict", colour=_COLOURS[found.verdict])
    sys.exit(found.exit_status)


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@workspace_option
def preview(folder: Path, file: Path | None) -> None:
    """Show what fairwatch.toml, or FILE in its place, would have found on the stored rows.

    It also says how long a gap would take to find at this volume. Nothing is changed.
    """
    found = fairwatch.Monitor(folder).preview(file)
    first, last = found.days
    say(labelled(f"{found.name}, tried on the registrations of {first} to {last}", found.simulated))
    for note in found.notes:
        say(note, label="Note")
    breaches = sum(alert.level == "breach" for alert in found.alerts)
    say(f"breaches: {breaches:,}; watches: {len(found.alerts) - breaches:,}", label="Found")
    if found.alerts:
        say_alerts(found.alerts[: 2 * _MOST_LINES])
    say_verdicts(found.verdicts, hint=False)
    if found.detection_lines:
        say()
        say("From a new gap to its breach, at today's volume (median of simulated runs):")
    for line in found.detection_lines:
        say(f"  {line}")


COMMANDS = (gate, preview)
