"""Working with alerts."""

import sys
from datetime import date
from pathlib import Path

import click

import fairwatch
from fairwatch.cli.common import DATE, by_option, say, say_alerts, workspace_option


@click.group(invoke_without_command=True)
@workspace_option
@click.pass_context
def alerts(context: click.Context, folder: Path) -> None:
    """List, acknowledge and silence alerts, and try the channels.

    \b
    Examples:
      fairwatch alerts
      fairwatch alerts ack fairness-1a2b3c4d --note "Raised with the model's owner"
      fairwatch alerts silence fairness-1a2b3c4d --until 2025-06-30 --reason "Fix is under way"
    """
    if not context.invoked_subcommand:
        context.invoke(list_, folder=folder)


@alerts.command("list")
@workspace_option
@click.option("--all", "resolved", is_flag=True, help="Resolved alerts too.")
def list_(folder: Path, resolved: bool) -> None:
    """List the open alerts, the most pressing first."""
    say_alerts(fairwatch.Monitor(folder).alerts(resolved=resolved))


@alerts.command()
@click.argument("id")
@click.option("--note", "-m", default="", help="What is being done about it.")
@by_option
@workspace_option
def ack(folder: Path, id: str, note: str, actor: str | None) -> None:
    """Acknowledge an alert. That stops its reminders; it stays open."""
    alert = fairwatch.Monitor(folder).acknowledge(id, note=note, by=actor)
    say(f"{alert.id}: acknowledged. {alert.headline}")


@alerts.command()
@click.argument("id")
@click.option("--until", type=DATE, required=True, help="The last silent day.")
@click.option("--reason", required=True, help="Why nobody need hear of it.")
@by_option
@workspace_option
def silence(folder: Path, id: str, until: date, reason: str, actor: str | None) -> None:
    """Send nothing about an alert until a date. It stays in the report."""
    alert = fairwatch.Monitor(folder).silence(id, until=until, reason=reason, by=actor)
    say(f"{alert.id}: silenced until {until}. {alert.headline}")


@alerts.command()
@workspace_option
def test(folder: Path) -> None:
    """Send a test message to every channel."""
    failures = fairwatch.Monitor(folder).test_channels()
    for channel, failure in failures.items():
        if failure:
            say(failure, label="Failed", colour="red", err=True)
        else:
            say(channel, label="Sent", colour="green")
    sys.exit(any(failures.values()))


COMMANDS = (alerts,)
