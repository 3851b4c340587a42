"""Options and ways of printing that several commands share."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from fairwatch.config import Workspace
    from fairwatch.domain.alert import Alert, Handling

F = TypeVar("F", bound=Callable[..., Any])


class _Date(click.ParamType):  # type: ignore[type-arg]
    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        try:
            day = date.fromisoformat(value)
        except ValueError:
            day = date.min
        if not 1900 <= day.year <= 2200:
            self.fail(f'"{value}" is not a date such as 2025-01-31.', param, ctx)
        return day


DATE = _Date()


def _inherit(context: click.Context, _: click.Parameter, folder: Path | None) -> Path:
    """-w may stand before the command or after it."""
    if folder:
        context.meta["folder"] = folder
    return context.meta.get("folder", Path())


def workspace_option(command: F) -> F:
    return click.option(
        "-w",
        "--workspace",
        "folder",
        type=click.Path(path_type=Path),
        metavar="DIR",
        callback=_inherit,
        help="The folder with fairwatch.toml.  [default: the current one]",
    )(command)


as_of_option = click.option("--as-of", type=DATE, help="Work as if today were this date.")
direct_option = click.option("--direct", is_flag=True, help="Do the same steps without Prefect.")


def workspace_in(folder: Path) -> "Workspace":
    from fairwatch.config import load_workspace

    return load_workspace(folder)


def say(text: str = "", *, label: str = "", colour: str | None = None, err: bool = False) -> None:
    """Users' text stays text: control characters never reach the terminal."""
    prefix = click.style(f"{label:<9}", fg=colour, bold=True) + " " if label else ""
    click.echo(prefix + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), err=err)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def say_alerts(
    listed: Sequence[tuple["Alert", "Handling | None"]], most: int | None = None
) -> None:
    for alert, handling in listed[:most]:
        remarks = [alert.id, f"opened {alert.opened}"]
        if alert.resolved:
            remarks.append(f"{'closed' if alert.closed else 'resolved'} {alert.resolved}")
        if handling and handling.acknowledged:
            remarks.append("acknowledged")
        if handling and handling.silenced:
            remarks.append(f"silenced until {handling.silenced.until}")
        colour = None if alert.resolved else "red" if alert.breached else "yellow"
        say(
            f"{alert.headline} ({', '.join(remarks)})",
            label=alert.level.capitalize(),
            colour=colour,
        )
    if most and len(listed) > most:
        say(f"and {len(listed) - most:,} more: `fairwatch alerts` lists them.", label="...")
    if not listed:
        say("none open", label="Alerts", colour="green")
