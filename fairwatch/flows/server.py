"""A Prefect server of fairwatch's own, and how other commands find it."""

import errno
import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from fairwatch.config import Workspace
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.flows import child, settings
from fairwatch.flows.settings import HOST, Api
from fairwatch.storage.lock import exclusive
from fairwatch.support.files import replacing

LONGEST_START = 180
LONGEST_LOG = 1_000_000


class OwnServer:
    """On loopback, behind a password. Without a port it is temporary: no UI and no schedules."""

    def __init__(self, home: Path, port: int | None) -> None:
        settings.make_home(home)
        self._home, self._temporary = home, port is None
        self._log = home / "server.log"
        self.login_file = home / "login"
        secret = f"fairwatch:{secrets.token_urlsafe(24)}"
        login = secret if self._temporary else kept(self.login_file, secret)
        self._held = ExitStack()
        # Holding the port here keeps it across restarts, and lets clients queue meanwhile.
        self._listener = self._held.enter_context(_listen(port or 0))
        self.api = Api(f"http://{HOST}:{self._listener.getsockname()[1]}/api", login)
        self._process: child.Process | None = None

    def __enter__(self) -> "OwnServer":
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            if self._process:
                child.stop(self._process)

    def start(self) -> None:
        """Start it, or start it again."""
        if self._process:
            child.stop(self._process)
        else:  # One server at a time on Prefect's database.
            self._held.enter_context(exclusive(self._home, "run" if self._temporary else "serve"))
        descriptor = self._listener.fileno()
        self.trim_log()
        with open(self._log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
            self._process = child.start(
                *("server", str(descriptor), "temporary" if self._temporary else "lasting"),
                env=settings.for_server(self._home, self.api, with_ui=not self._temporary),
                cwd=self._home,
                pass_fds=[descriptor],
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self) -> None:
        import requests

        deadline = time.monotonic() + LONGEST_START
        with requests.Session() as session:
            session.trust_env = False
            while self.is_running() and time.monotonic() < deadline:
                try:
                    session.get(f"{self.api.url}/health", timeout=1)
                except requests.RequestException:
                    continue
                return
        raise FairwatchError(
            f"Prefect's server did not start; {self._log} says why. If its database is damaged, "
            f"delete {self._home}: it holds only Prefect's own record. `run --direct` needs none."
        )

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def trim_log(self) -> None:
        if self._log.exists() and self._log.stat().st_size > LONGEST_LOG:
            os.truncate(self._log, 0)


def kept(path: Path, fresh: str) -> str:
    """The text in `path`, which becomes `fresh` if there is none."""
    if not path.exists() or not path.read_text().strip():
        with replacing(path) as stream:
            stream.write(f"{fresh}\n".encode())
    return path.read_text().strip()


@contextmanager
def claimed(workspace: Workspace) -> Iterator[None]:
    """Be the only `serve` of a workspace."""
    settings.make_home(settings.home(workspace))
    try:
        held = _serve_lock(workspace).acquire(timeout=1)
    except Timeout:
        raise ConfigError(f"Another `fairwatch serve` is running for {workspace.root}.") from None
    with held:
        _announcement(workspace).unlink(missing_ok=True)
        try:
            yield
        finally:
            _announcement(workspace).unlink(missing_ok=True)


def announce(workspace: Workspace, api: Api) -> None:
    with replacing(_announcement(workspace)) as stream:
        stream.write(msgspec.json.encode(api))


def announced(workspace: Workspace) -> Api | None:
    """The server of the workspace's `serve`. A killed one leaves its file, but not its lock."""
    try:
        api = msgspec.json.decode(_announcement(workspace).read_bytes(), type=Api)
        with _serve_lock(workspace).acquire(timeout=0):
            return None
    except FileNotFoundError:
        return None
    except Timeout:
        return api


def _announcement(workspace: Workspace) -> Path:
    return settings.home(workspace) / "server.json"


def _serve_lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.internal / "serve.lock", mode=0o600)


def _listen(port: int) -> socket.socket:
    deadline = time.monotonic() + 2  # The server of a killed `serve` needs a moment to follow it.
    while True:
        try:
            return socket.create_server((HOST, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                why = "is taken" if error.errno == errno.EADDRINUSE else "may not be used"
                raise ConfigError(
                    f"Port {port} {why}. Choose another with --port, or with port under [serve] in "
                    "fairwatch.toml. To use a Prefect server that runs there, set PREFECT_API_URL."
                ) from None
            time.sleep(0.1)
