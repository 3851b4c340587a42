"""Running on the schedule."""

from pathlib import Path

import click

from fairwatch.cli.common import say, workspace_option

_COLOURS = {"Completed": "green", "Failed": "red", "Crashed": "red", "Error": "red"}


@click.command()
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=click.Path(path_type=Path))
@workspace_option
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="For Prefect's UI, on this machine only.  [default: port under [serve], or 4200]",
)
def serve(folders: tuple[Path, ...], folder: Path, port: int | None) -> None:
    """Run one workspace or several on their schedules, until stopped.

    It uses the Prefect server at PREFECT_API_URL, or else starts its own.

    \b
    Examples:
      fairwatch serve
      fairwatch serve vienna graz linz --port 4300
    """
    from fairwatch.serving import serve as serving

    def tell(label: str, text: str) -> None:
        say(text, label=label, colour=_COLOURS.get(label), err=label == "Error")

    named = "folder" in click.get_current_context().meta
    serving.serve([folder, *folders] if named or not folders else folders, port, tell)


COMMANDS = (serve,)
