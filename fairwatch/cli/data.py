"""Getting data out of the store: as tables, as a record, or for good."""

import sys
from datetime import date
from pathlib import Path
from typing import Literal

import click

import fairwatch
from fairwatch.cli.common import DATE, say, workspace_option
from fairwatch.domain.errors import ConfigError

TABLES = (
    *("counts", "metrics", "estimates", "scores", "drift", "alerts", "slices", "rejects", "runs"),
    *("loads", "events", "splits", "causes", "flips", "proxies", "changes", "verdicts", "segments"),
    *("rules", "advice", "review"),
)
FORMATS = ("csv", "json", "parquet", "prometheus")


@click.command(epilog=f"WHAT is one of: {', '.join(TABLES)}.")
@click.argument("what", metavar="WHAT", type=click.Choice(TABLES, case_sensitive=False))
@click.option("--format", type=click.Choice(FORMATS), help="[default: FILE's ending, or csv]")
@click.option("-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--model", metavar="NAME", help="For rules: only this one. For review: the other one."
)
@click.option("--alert", metavar="ID", help="For review: the breach whose people are listed.")
@workspace_option
def export(
    folder: Path,
    what: str,
    format: Literal["csv", "json", "parquet", "prometheus"] | None,
    output: Path | None,
    model: str | None,
    alert: str | None,
) -> None:
    """Write a table, as CSV on standard output unless told otherwise.

    \b
    Examples:
      fairwatch export metrics
      fairwatch export scores -o scores.parquet
      fairwatch export verdicts --format prometheus -o fairwatch.prom
      fairwatch export review --alert ID --model remedy -o review.csv
    """
    if format == "parquet" and not output and sys.stdout.isatty():
        raise ConfigError("Parquet is not text. Name a file with -o FILE.")
    fairwatch.Monitor(folder).export_to(
        output or sys.stdout.buffer, what, format, model=model, alert=alert
    )


@click.command()
@click.option("--from", "first", type=DATE, help="[default: the first registration]")
@click.option("--until", "last", type=DATE, help="[default: the last run's date]")
@click.option("--segment", metavar="COLUMN=VALUE", help="Only this one, such as office=Graz.")
@click.option("--bundle", is_flag=True, help="Also as a confidential archive, with exact tables.")
@workspace_option
def record(
    folder: Path, first: date | None, last: date | None, segment: str | None, bundle: bool
) -> None:
    """Write a dated, printable audit record for a span. It is never overwritten."""
    path = fairwatch.Monitor(folder).record(first, last, segment=segment, bundle=bundle)
    say(str(path), label="Bundle" if bundle else "Record")


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--expired", is_flag=True, help="Drop the rows past retention, without waiting.")
@click.option(
    "--by", type=click.Choice(["registration", "person"]), help="What the ids name, if unclear."
)
@workspace_option
def forget(
    folder: Path, ids: tuple[str, ...], expired: bool, by: Literal["registration", "person"] | None
) -> None:
    """Erase people from the store, and never load them again."""
    if bool(ids) == expired:
        raise click.UsageError("Give either ids, or --expired.")
    if expired:
        say(
            f"{fairwatch.Monitor(folder).drop_expired():,} registrations; their counts stay",
            label="Dropped",
        )
        return
    done = fairwatch.Monitor(folder).forget(*ids, by=by)
    say(f"{done.registrations:,} registrations, with their outcomes and spells", label="Erased")
    if done.unknown:
        say(f"{done.unknown:,} of the ids were not stored. They will not be loaded.", label="Note")
    for name in done.holders:
        say(f"{name} still holds them. fairwatch never changes an input.", label="Input")
    for name in done.unchecked:
        say(f"{name} was not searched, and may hold them.", label="Input")
    say("Your own backups and exports are untouched. The next run updates the pages.", label="Note")


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "--outdated",
    is_flag=True,
    help="The loads of a former path or query, or without a needed column.",
)
@click.option("--undo", is_flag=True, help="Let the next run load the files again.")
@workspace_option
def withdraw(folder: Path, files: tuple[str, ...], outdated: bool, undo: bool) -> None:
    """Take out files that were loaded by mistake, and restore what they overruled.

    It can be undone only while the file is still there.
    """
    if not files and (undo or not outdated):
        raise click.UsageError("Name a file, or a number from `fairwatch export loads`.")
    monitor = fairwatch.Monitor(folder)
    chosen = monitor.reinstate(*files) if undo else monitor.withdraw(*files, outdated=outdated)
    for load in chosen:
        say(f"{load.name} ({load.rows:,} rows)", label="Restores" if undo else "Withdrew")
    say("The next run updates the pages." if chosen else "No load is outdated.", label="Note")


COMMANDS = (export, record, forget, withdraw)
