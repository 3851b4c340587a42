"""Running on the schedule."""

import click

COMMANDS: tuple[click.Command, ...] = ()
