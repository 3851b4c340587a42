"""A Prefect server of fairwatch's own, and how other commands find it."""

import errno
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import httpx
import msgspec
from filelock import FileLock, Timeout
from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from fairwatch.config import Workspace
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.serving import settings
from fairwatch.serving.settings import HOST, Api
from fairwatch.storage.lock import exclusive
from fairwatch.support.files import make_private_folder, replacing

LONGEST_START, LONGEST_STOP = 180, 10
LONGEST_LOG = 1_000_000


class OwnServer:
    """On loopback, behind a password. Without a port it is temporary, and has no UI."""

    def __init__(self, home: Path, port: int | None) -> None:
        make_private_folder(home)
        self._home, self._temporary = home, port is None
        self._log = home / "server.log"
        self.login_file = home / "login"
        secret = f"fairwatch:{secrets.token_urlsafe(24)}"
        self._port = _free_port(port or 0)
        login = secret if self._temporary else kept(self.login_file, secret)
        self.api = Api(f"http://{HOST}:{self._port}/api", login)
        self._held = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        # One server at a time on Prefect's database.
        self._held.enter_context(exclusive(self._home, "run" if self._temporary else "serve"))
        self._held.callback(self._stop)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def start(self) -> None:
        """It gets its own session, so that Ctrl-C reaches only the parent, which stops it last."""
        self._stop()
        self.trim_log()
        program = [sys.executable, "-P", "-m", "fairwatch.serving.server_process"]
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [*program, "server", "start", "--host", HOST, "--port", str(self._port)],
                env=settings.for_server(self._home, self.api, with_ui=not self._temporary),
                cwd=self._home,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        patiently = Retrying(
            retry=retry_if_exception_type(httpx.HTTPError),
            wait=wait_fixed(0.1),
            stop=lambda tried: not self.is_running() or tried.idle_for > LONGEST_START,
        )
        try:
            with httpx.Client(trust_env=False) as client:
                patiently(client.get, f"{self.api.url}/health")
        except RetryError:
            raise FairwatchError(
                f"Prefect's server did not start; {self._log} says why. If its database is "
                f"damaged, delete {self._home}: it holds only Prefect's own record. `run --direct` "
                "needs none."
            ) from None

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def trim_log(self) -> None:
        if self._log.exists() and self._log.stat().st_size > LONGEST_LOG:
            os.truncate(self._log, 0)

    def _stop(self) -> None:
        if self._process:
            with self._process, suppress(subprocess.TimeoutExpired):  # Closing its input ends it.
                self._process.terminate()
                self._process.wait(LONGEST_STOP)


def kept(path: Path, fresh: str) -> str:
    """The text in `path`, which becomes `fresh` if there is none."""
    if not path.exists() or not path.read_text().strip():
        with replacing(path) as stream:
            stream.write(f"{fresh}\n".encode())
    return path.read_text().strip()


@contextmanager
def claimed(workspace: Workspace) -> Iterator[None]:
    """Be the only `serve` of a workspace."""
    make_private_folder(settings.home(workspace))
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


def _free_port(port: int) -> int:
    """Any free one for 0. The server of a killed `serve` needs a moment to let go of its own."""
    patiently = Retrying(stop=stop_after_delay(2), wait=wait_fixed(0.1), reraise=True)
    try:
        with patiently(socket.create_server, (HOST, port)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        why = "is taken" if error.errno == errno.EADDRINUSE else "may not be used"
        raise ConfigError(
            f"Port {port} {why}. Choose another with --port, or with port under [serve] in "
            "fairwatch.toml. To use a Prefect server that runs there, set PREFECT_API_URL."
        ) from None
