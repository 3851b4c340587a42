"""Run one flow for a command: on the server at hand, or on a temporary one."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fairwatch.models.loading import load_workspace
from fairwatch.pipeline.summary import Summary
from fairwatch.serving import server, settings
from fairwatch.storage.owner import for_its_owner


def run_flow(folder: Path, flow: str, parameters: dict[str, Any]) -> Summary | None:
    """None if no server is at hand. Only a night is worth starting one."""
    workspace, temporary = load_workspace(folder), None
    home, api = settings.home(workspace), settings.named_api() or server.announced(workspace)
    if not api and flow != "nightly":
        return None
    with for_its_owner(workspace), ExitStack() as held:
        if not api:
            temporary = held.enter_context(server.OwnServer(home, port=None))
            api = temporary.api
        settings.apply(home, api)
        from fairwatch.serving import connection  # Slow, so it overlaps the server's start.

        if temporary:
            temporary.wait_until_ready()
        connection.require(api, patience=server.LONGEST_START if temporary else 0)
        if temporary:
            connection.delete_old_runs()
        return connection.call(flow, {"workspace": str(workspace.root), **parameters})
