"""Working with alerts."""

import getpass
import sys
from datetime import date
from pathlib import Path

import click

from fairwatch.cli.common import DATE, say, say_alerts, workspace_in, workspace_option
from fairwatch.domain.errors import ConfigError

_by_option = click.option("--by", "actor", help="Your name.  [default: your login]")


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
    from fairwatch.pipeline.status import data_today, listed_alerts
    from fairwatch.storage.store import open_store

    workspace = workspace_in(folder)
    with open_store(workspace, "alerts") as store:
        listed = listed_alerts(store, data_today(store, workspace.now()), resolved=resolved)
    say_alerts(listed)


@alerts.command()
@click.argument("id")
@click.option("--note", "-m", default="", help="What is being done about it.")
@_by_option
@workspace_option
def ack(folder: Path, id: str, note: str, actor: str | None) -> None:
    """Acknowledge an alert. That stops its reminders; it stays open."""
    _handle(folder, id, note, actor, None)


@alerts.command()
@click.argument("id")
@click.option("--until", type=DATE, required=True, help="The last silent day.")
@click.option("--reason", required=True, help="Why nobody need hear of it.")
@_by_option
@workspace_option
def silence(folder: Path, id: str, until: date, reason: str, actor: str | None) -> None:
    """Send nothing about an alert until a date. It stays in the report."""
    _handle(folder, id, reason, actor, until)


def _handle(folder: Path, id: str, note: str, actor: str | None, until: date | None) -> None:
    from fairwatch.pipeline import alerting
    from fairwatch.pipeline.context import as_last_run

    with as_last_run(workspace_in(folder), "alerts") as context:
        alert = alerting.handle(
            context, id, note=note, actor=actor or getpass.getuser(), until=until
        )
    say(f"{alert.id}: {f'silenced until {until}' if until else 'acknowledged'}. {alert.headline}")


@alerts.command()
@workspace_option
def test(folder: Path) -> None:
    """Send a test message to every channel."""
    from fairwatch.pipeline.delivery import try_channels

    workspace, failed = workspace_in(folder), False
    if not workspace.config.notify:
        raise ConfigError("fairwatch.toml has no [[notify]] table, so there is nothing to try.")
    for channel, failure in try_channels(workspace):
        failed |= bool(failure)
        if failure:
            say(failure, label="Failed", colour="red", err=True)
        else:
            say(channel, label="Sent", colour="green")
    sys.exit(failed)


COMMANDS = (alerts,)
