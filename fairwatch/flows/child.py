"""The child processes: a Prefect server, or one flow run. Neither outlives its parent."""

import os
import socket
import subprocess
import sys
import threading
from typing import Any
from uuid import UUID

Process = subprocess.Popen[bytes]
GRACE = 10


def start(*arguments: str, **options: Any) -> Process:
    """It gets its own session, so that Ctrl-C reaches only the parent, which stops it in order."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__} as child; child.main()", *arguments],
        stdin=subprocess.PIPE,
        start_new_session=True,
        umask=0o077,
        **options,
    )


def stop(process: Process) -> None:
    process.terminate()
    try:
        process.wait(GRACE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    assert process.stdin
    process.stdin.close()


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    match sys.argv[1:]:
        case ["server", descriptor, lifetime]:
            _serve(socket.socket(fileno=int(descriptor)), temporary=lifetime == "temporary")
        case ["flow", name, run]:
            from fairwatch.flows.definitions import execute

            execute(name, UUID(run))


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, which closes even on `kill -9`."""
    os.read(0, 1)
    os._exit(1)


def _serve(listener: socket.socket, *, temporary: bool) -> None:
    import asyncio

    import uvicorn
    from prefect.server.api import collections
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from prefect.server.services import db_vacuum

    collections.KNOWN_VIEWS.clear()  # The server would fetch these from GitHub for the UI.
    app = create_app(ephemeral=temporary, final=True)

    async def run() -> None:
        database = provide_database_interface()
        await database.create_db()
        if temporary:  # It lacks the service that removes old runs.
            await db_vacuum.vacuum_old_flow_runs(db=database)
            await db_vacuum.vacuum_orphaned_logs(db=database)
            await db_vacuum.vacuum_orphaned_artifacts(db=database)
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        await uvicorn.Server(config).serve([listener])

    asyncio.run(run())
