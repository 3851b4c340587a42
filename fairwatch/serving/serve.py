"""Set up `fairwatch serve`: its workspaces, its server and its way of stopping."""

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from fairwatch.config import Workspace
from fairwatch.domain.errors import ConfigError
from fairwatch.models.loading import load_workspace
from fairwatch.serving import server, settings
from fairwatch.storage.owner import for_its_owner


def serve(folders: Sequence[Path], port: int | None, tell: Callable[[str, str], None]) -> None:
    """Run until Ctrl-C or SIGTERM. The first sound workspace holds the server's files."""
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    roots = list(dict.fromkeys(folder.resolve() for folder in folders))
    with suppress(KeyboardInterrupt), ExitStack() as held:
        first, own_server = _first_sound(roots), None
        home, api = settings.home(first), settings.named_api()
        held.enter_context(for_its_owner(first))
        held.enter_context(server.claimed(first))
        if not api:
            own_server = server.OwnServer(home, port or first.config.serve.port)
            tell("Server", "starting Prefect ...")
            held.enter_context(own_server).wait_until_ready()
            api = own_server.api
            server.announce(first, api)

        def claim(workspace: Workspace) -> None:
            if workspace.root != first.root:
                held.enter_context(for_its_owner(workspace))
                held.enter_context(server.claimed(workspace))
                if own_server:
                    server.announce(workspace, own_server.api)

        settings.apply(home, api)
        from fairwatch.serving import connection, keeper

        connection.require(api, patience=server.LONGEST_START if own_server else 0)
        login = (
            f" (the password is the whole line in {own_server.login_file})" if own_server else ""
        )
        tell("UI", connection.address(api) + login)
        keeper.Keeper(roots, api, own_server, claim, tell).run()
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
