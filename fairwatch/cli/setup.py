"""Making a workspace, and trying it out."""

import sys
from pathlib import Path
from typing import Any, Literal

import click

import fairwatch
from fairwatch.cli.common import end_with, say, say_error, workspace_option

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
def demo(folder: Path) -> None:
    """Make a workspace of simulated registrations, and run it."""
    end_with(fairwatch.Monitor.demo(folder).run())


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option(
    "--from",
    "sample",
    metavar="FILE",
    type=click.Path(exists=True, path_type=Path),
    help="Draft the configuration from the columns of this file, or of a dataset's folder.",
)
@click.option(
    "--selection",
    type=click.Choice(["benefit", "burden"]),
    help="With --from: what being selected is for the person. A terminal is asked.",
)
def init(folder: Path, sample: Path | None, selection: Literal["benefit", "burden"] | None) -> None:
    """Write a commented fairwatch.toml: for AMAS, or drafted from a file."""
    if sample and not selection and sys.stdin.isatty() and sys.stdout.isatty():
        question = "Is being selected a benefit or a burden for the person?"
        answers = click.Choice(["benefit", "burden", "unsure"])
        answer: Any = click.prompt(question, "unsure", type=answers)
        selection = None if answer == "unsure" else answer
    fairwatch.Monitor.init(folder, sample, selection=selection)
    say(str(folder / "fairwatch.toml"), label="Wrote")
    first = "Read its guesses" if sample else f"Put your files in {folder / 'inbox'}"
    say(f"{first}, then: fairwatch check -w {folder}", label="Next")


@click.command()
@workspace_option
def check(folder: Path) -> None:
    """Validate the configuration and the sources. Store nothing."""
    checked = fairwatch.Monitor(folder).check()
    for line in checked.lines:
        say(line)
    for note in checked.notes:
        say(note, label="Note", colour="yellow")
    for problem in checked.problems:
        say_error(problem)
    if not checked.problems:
        say("The configuration is valid, and every source can be read.", label="OK", colour="green")
    sys.exit(checked.exit_status)


COMMANDS = (demo, init, check)
