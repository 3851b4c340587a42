"""Options and ways of printing that several commands share."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

import fairwatch
from fairwatch.domain.periods import parse_day

if TYPE_CHECKING:
    from fairwatch.domain.verdict import Standing

F = TypeVar("F", bound=Callable[..., Any])


DATE = click.types.FuncParamType(parse_day)
DATE.name = "date"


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
by_option = click.option("--by", "actor", help="Your name.  [default: your login]")
direct_option = click.option("--direct", is_flag=True, help="Do the same steps without Prefect.")


def say(text: str = "", *, label: str = "", colour: str | None = None, err: bool = False) -> None:
    """Users' text stays text: control characters never reach the terminal."""
    prefix = click.style(f"{label:<9}", fg=colour, bold=True) + " " if label else ""
    click.echo(prefix + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), err=err)


def say_error(text: str) -> None:
    """What follows an empty line is to be pasted, so it keeps its lines."""
    problem, _, rest = text.partition("\n\n")
    say(problem, label="Error", colour="red", err=True)
    for line in ["", *rest.split("\n")] if rest else ():
        say(line, err=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def labelled(name: str, simulated: bool) -> str:
    return f"{name} (simulated data)" if simulated else name


def say_alerts(alerts: Sequence["fairwatch.AlertSummary"], most: int | None = None) -> None:
    for alert in alerts[:most]:
        remarks = [alert.id, f"opened {alert.opened}"]
        if alert.resolved:
            remarks.append(f"{'closed' if alert.closed else 'resolved'} {alert.resolved}")
        if alert.acknowledged:
            remarks.append("acknowledged")
        if alert.silenced_until:
            remarks.append(f"silenced until {alert.silenced_until}")
        colour = None if alert.resolved else {"breach": "red", "watch": "yellow"}[alert.level]
        say(f"{alert.headline} ({', '.join(remarks)})", label=alert.level.title(), colour=colour)
    if most and len(alerts) > most:
        say(f"and {len(alerts) - most:,} more: `fairwatch alerts` lists them.", label="...")
    if not alerts:
        say("none open", label="Alerts")


def say_verdicts(found: Mapping["Standing", int], *, hint: bool = True) -> None:
    if not found:
        return
    line = ", ".join(f"{number:,} {standing}" for standing, number in found.items() if number)
    if hint and (found["unknown"] or found["watch"]):
        line += ". `fairwatch export verdicts` says why."
    is_clear = found["within"] and found["within"] == sum(found.values())
    colour = "red" if found["breach"] else "green" if is_clear else "yellow"
    say(line or "no limit is in force", label="Verdicts", colour=colour)


def end_with(summary: "fairwatch.Summary", *, fail_on_breach: bool = False) -> NoReturn:
    say(labelled(f"{summary.name}, as of {summary.as_of}", summary.simulated))
    for line in summary.loaded or ["nothing new"]:
        say(line, label="Loaded")
    for note in summary.notes:
        say(note, label="Note")
    say_verdicts(summary.verdicts)
    if summary.open_alerts is not None:
        say_alerts(summary.open_alerts, most=5)
    if summary.report:
        say(str(summary.report), label="Report")
    for problem in summary.problems:
        say_error(problem)
    sys.exit(summary.exit_status or (3 if fail_on_breach and summary.breaches else 0))


def as_flow(folder: Path, flow: str, **parameters: Any) -> "fairwatch.Summary | None":
    """None if there is no Prefect server at hand, and the work is not worth starting one."""
    from fairwatch.serving.launch import run_flow

    return run_flow(folder, flow, parameters)
