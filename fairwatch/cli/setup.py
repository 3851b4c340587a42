"""Making a workspace, and trying it out."""

import sys
from datetime import date, timedelta
from pathlib import Path

import click

from fairwatch.cli.common import say, workspace_in, workspace_option
from fairwatch.cli.running import say_summary
from fairwatch.domain.errors import ConfigError

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
def demo(folder: Path) -> None:
    """Make a workspace of simulated registrations, and run it."""
    from fairwatch.config import CONFIG_FILE
    from fairwatch.demo import write_demo
    from fairwatch.pipeline.nightly import run_night

    if (folder / CONFIG_FILE).exists() and workspace_in(folder).config.simulated:
        say(f"{folder} holds a demo already. Running it again.", err=True)
    elif folder.exists() and any(folder.iterdir()):
        raise ConfigError(f"{folder} is not empty. Name a new folder for the demo.")
    else:
        say("Simulating two years of young job seekers ...", err=True)
        folder.mkdir(parents=True, exist_ok=True)
        write_demo(folder, date.today())
    summary = run_night(folder)
    say_summary(summary)
    sys.exit(summary.exit_status)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option(
    "--from",
    "sample",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Draft the configuration from this file's columns.",
)
def init(folder: Path, sample: Path | None) -> None:
    """Write a commented fairwatch.toml: for AMAS, or drafted from a file."""
    from fairwatch.config import CONFIG_FILE

    path = folder / CONFIG_FILE
    if path.exists():
        raise ConfigError(f"{path} exists. Edit it, or name another folder.")
    if sample:
        from fairwatch.sources import draft_config

        text = draft_config(sample.resolve(), folder.resolve())
    else:
        from fairwatch.demo import amas_config

        text = amas_config(date((date.today() - timedelta(days=365)).year - 1, 12, 31))
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    say(str(path), label="Wrote")
    first = "Read its guesses" if sample else f"Put your files in {folder / 'inbox'}"
    say(f"{first}, then: fairwatch check -w {folder}", label="Next")


@click.command()
@workspace_option
def check(folder: Path) -> None:
    """Validate the configuration and the sources. Store nothing."""
    workspace = workspace_in(folder)
    from fairwatch.pipeline import checking

    checked = checking.check(workspace)
    for line in checked.lines:
        say(line)
    for note in checked.notes:
        say(note, label="Note", colour="yellow")
    for problem in checked.problems:
        say(problem, label="Error", colour="red", err=True)
    if not checked.problems:
        say("The configuration is valid, and every source can be read.", label="OK", colour="green")
    sys.exit(checked.exit_status)


COMMANDS = (demo, init, check)
