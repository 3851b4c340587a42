"""The loop of `fairwatch serve`. Prefect's runner carries out the runs; this keeps it supplied."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas import filters
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner

from fairwatch.config import Workspace
from fairwatch.domain.errors import safe_description
from fairwatch.models.loading import load_workspace
from fairwatch.serving import connection
from fairwatch.serving.served import LOOK_AGAIN, ServedWorkspace, Tell
from fairwatch.serving.server import LONGEST_STOP, OwnServer
from fairwatch.serving.settings import Api

POLL = 2.0
MOST_AT_ONCE = 4


class Keeper:
    def __init__(
        self,
        folders: Sequence[Path],
        api: Api,
        server: OwnServer | None,
        claim: Callable[[Workspace], None],
        tell: Tell,
    ) -> None:
        self._folders, self._api, self._server = folders, api, server
        self._claim, self._tell = claim, tell
        self._client = get_client(sync_client=True)
        self._claimed: dict[Path, Workspace] = {}
        """Each with its last sound configuration."""
        self._served: dict[Path, ServedWorkspace] = {}
        self._faults: dict[object, str] = {}
        self._reported_until, self._reported = datetime.now(UTC), set[UUID]()

    def run(self) -> None:
        """Until interrupted. A runner that gives up on a silent server is replaced."""
        with self._client:
            while True:
                self._served.clear()
                with _running() as (runner, is_alive):
                    while is_alive():
                        self._turn(runner)
                        time.sleep(POLL)

    def _turn(self, runner: Runner) -> None:
        with self._tolerated("server"):
            self._keep_server_up()
        for folder in self._folders:
            with self._tolerated(folder, f"{folder.name}: "):
                workspace = load_workspace(folder)
                if folder not in self._claimed:
                    self._claim(workspace)
                self._claimed[folder] = workspace
        with self._tolerated("requests"):
            self._report_endings()
            for folder, workspace in self._claimed.items():
                self._follow(folder, workspace, runner)

    def _keep_server_up(self) -> None:
        if not self._server:
            return
        self._server.trim_log()
        if not self._server.is_running():
            if "server" not in self._faults:
                self._tell("Error", "Prefect's server stopped. Starting it again.")
            self._server.start()
            self._server.wait_until_ready()

    def _follow(self, folder: Path, workspace: Workspace, runner: Runner) -> None:
        if folder not in self._served:
            self._served[folder] = ServedWorkspace(workspace, runner, self._client, self._tell)
        try:
            self._served[folder].follow(workspace)
        except ObjectNotFound:
            del self._served[folder]  # The next turn registers it again.

    def _report_endings(self) -> None:
        since = filters.FlowRunFilterEndTime.model_validate({"after_": self._reported_until})
        ended = self._client.read_flow_runs(flow_run_filter=filters.FlowRunFilter(end_time=since))
        for run in ended:
            if run.id not in self._reported:
                for served in self._served.values():
                    served.say_ending(run)
        self._reported = {run.id for run in ended}
        # Runs are not always stored in the order in which they end.
        self._reported_until = max(self._reported_until, datetime.now(UTC) - LOOK_AGAIN)

    @contextmanager
    def _tolerated(self, subject: object, prefix: str = "") -> Iterator[None]:
        """Go on after a fault, and say it once for as long as it lasts."""
        try:
            yield
        except Exception as error:
            if isinstance(error, httpx.HTTPError):
                fault = connection.describe(self._api, error)
            else:
                fault = safe_description(error)
            if self._faults.get(subject) != fault:
                self._tell("Error", prefix + fault)
            self._faults[subject] = fault
        else:
            self._faults.pop(subject, None)


@contextmanager
def _running() -> Iterator[tuple[Runner, Callable[[], bool]]]:
    """A runner in a thread of its own. Stopping it cancels the runs that are under way."""
    runner = Runner(
        limit=MOST_AT_ONCE, query_seconds=POLL, prefetch_seconds=0, pause_on_shutdown=False
    )

    def work() -> None:
        with suppress(Exception):
            asyncio.run(runner.start())
        time.sleep(POLL)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield runner, thread.is_alive
    finally:
        if runner.started:
            runner.execute_in_background(runner.astop)
        thread.join(2 * LONGEST_STOP)
