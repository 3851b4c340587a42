"""The `fairwatch` command: arguments in, calls of the API, text out."""

import gc
import logging
import os
import sys
from typing import Any

import click

from fairwatch import __version__
from fairwatch.cli import alerts, data, models, running, serving, setup, trying
from fairwatch.cli.common import say_error, workspace_option
from fairwatch.domain.errors import FairwatchError, safe_description


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """The one place where errors become exit statuses."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("FAIRWATCH_DEBUG") and not isinstance(error, FairwatchError):
                raise
            say_error(safe_description(error))
            sys.exit(error.exit_status if isinstance(error, FairwatchError) else 1)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 1 a step, source or delivery failed; 2 wrong usage or "
    "configuration; 3 a breach is open and --fail-on breach was given, or a gate "
    "failed; 4 a gate cannot tell.",
)
@click.version_option(__version__)
@workspace_option
def cli(folder: object) -> None:
    """Watch a scoring system for unequal treatment and drift, night after night.

    \b
    Examples:
      fairwatch demo demo                    see a report on simulated data
      fairwatch init mine --from scores.csv  set up a monitor for your own file
      fairwatch run -w mine                  load, measure, alert and report
    """


for module in (setup, running, serving, alerts, models, trying, data):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    os.umask(0o077)  # For the files of Prefect and of the demo.
    # The matrices here are small: BLAS threads only cost start-up time and fight over the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # Imports and pages make many objects, and little garbage.
    log = logging.getLogger("fairwatch")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    cli(prog_name="fairwatch")
