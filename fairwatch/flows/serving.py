"""Set up `fairwatch serve`: its workspaces, its server and its way of stopping."""

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from fairwatch.config import Workspace, load_workspace
from fairwatch.domain.errors import ConfigError
from fairwatch.flows import server, settings


def serve(folders: Sequence[Path], port: int | None, tell: Callable[[str, str], None]) -> None:
    """Run until Ctrl-C or SIGTERM. The first sound workspace holds the server's files."""
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    roots = list(dict.fromkeys(folder.resolve() for folder in folders))
    with suppress(KeyboardInterrupt), ExitStack() as held:
        first, own = _first_sound(roots), None
        home, api = settings.home(first), settings.named_api()
        held.enter_context(server.claimed(first))
        if not api:
            own = held.enter_context(server.OwnServer(home, port or first.config.serve.port))
            api = own.api
            server.announce(first, api)
            tell("Server", "starting Prefect ...")
            own.start()
            own.wait_until_ready()

        def claim(workspace: Workspace) -> None:
            if workspace.root != first.root:
                held.enter_context(server.claimed(workspace))
                if own:
                    server.announce(workspace, own.api)

        held.enter_context(settings.applied(home, api))
        from fairwatch.flows import connection
        from fairwatch.flows.supervisor import Supervisor

        connection.require(api)
        login = f" (the password is the whole line in {own.login_file})" if own else ""
        tell("UI", connection.address(api) + login)
        Supervisor(roots, api, own, claim, tell).run()
    tell("Stopped", "The next `fairwatch serve` catches up.")


def _first_sound(roots: Sequence[Path]) -> Workspace:
    for root in roots:
        with suppress(ConfigError):
            return load_workspace(root)
    return load_workspace(roots[0])


def _interrupt(*_: object) -> None:
    """A second signal must not cut the stopping short, which takes a bounded time."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
