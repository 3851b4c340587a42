"""The loop of `fairwatch serve`.

Prefect's scheduler makes the runs. Its runner is not used: it cannot take a changed schedule, and
after downtime it starts every missed run at once.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
from prefect import get_client
from prefect.client.schemas import filters

from fairwatch.config import Workspace, load_workspace
from fairwatch.domain.errors import safe_description
from fairwatch.flows import connection
from fairwatch.flows.monitor import Monitor, Tell
from fairwatch.flows.server import OwnServer
from fairwatch.flows.settings import Api

POLL = 2.0
MOST_AT_ONCE = 4
CHECK_DEPLOYMENTS_EVERY = 60.0


class Supervisor:
    def __init__(
        self,
        folders: Sequence[Path],
        api: Api,
        own: OwnServer | None,
        claim: Callable[[Workspace], None],
        tell: Tell,
    ) -> None:
        self._folders, self._api, self._own = folders, api, own
        self._claim, self._tell = claim, tell
        # Others may use this server too, and their deployments are not for it to clear away.
        self._tag = "fairwatch-local" if own else "fairwatch"
        self._client = get_client(sync_client=True)
        self._monitors: dict[Path, Monitor] = {}
        self._faults: dict[object, str] = {}
        self._next_check = 0.0

    def run(self) -> None:
        """Until interrupted."""
        stopping = threading.Event()
        # In a thread, because this one may be waiting for an answer from the server that died.
        keeper = threading.Thread(target=self._keep_server_up, args=[stopping], daemon=True)
        keeper.start()
        with self._client:
            try:
                while True:
                    with self._tolerated("requests"):
                        self._turn()
                    time.sleep(POLL)
            finally:
                for monitor in self._monitors.values():
                    with suppress(httpx.HTTPError):
                        monitor.end()
                stopping.set()
                keeper.join()

    def _keep_server_up(self, stopping: threading.Event) -> None:
        while self._own and not stopping.wait(POLL):
            with self._tolerated("server"):
                self._own.trim_log()
                if not self._own.is_running():
                    if "server" not in self._faults:
                        self._tell("Error", "Prefect's server stopped. Starting it again.")
                    self._own.start()
                    self._own.wait_until_ready()

    def _turn(self) -> None:
        for folder in self._folders:
            with self._tolerated(folder, f"{folder.name}: "):
                self._refresh(folder)
        if time.monotonic() > self._next_check:
            self._check_deployments()
            self._next_check = time.monotonic() + CHECK_DEPLOYMENTS_EVERY
        monitors = list(self._monitors.values())
        for monitor in monitors:
            monitor.follow()
        ids = [id for monitor in monitors for id in monitor.deployments]
        due = self._client.get_scheduled_flow_runs_for_deployments(ids, datetime.now(UTC))
        for run in due:  # The longest waiting come first, so no workspace is starved.
            for monitor in monitors:
                free = not monitor.is_busy and sum(m.is_busy for m in monitors) < MOST_AT_ONCE
                if free and run.deployment_id in monitor.deployments:
                    with self._tolerated(monitor, f"{monitor.workspace.root.name}: "):
                        monitor.begin([r for r in due if r.deployment_id in monitor.deployments])

    def _refresh(self, folder: Path) -> None:
        """While a configuration is wrong, the last good schedule stands and its runs fail."""
        workspace = load_workspace(folder)
        if folder not in self._monitors:
            self._claim(workspace)
            self._monitors[folder] = Monitor(workspace, self._client, self._tag, self._tell)
        self._monitors[folder].workspace = workspace
        self._monitors[folder].register()

    def _check_deployments(self) -> None:
        """Make deleted ones again, and clear its own server of those that nobody serves."""
        tagged = filters.DeploymentFilter(tags=filters.DeploymentFilterTags(all_=[self._tag]))
        served = {id for monitor in self._monitors.values() for id in monitor.deployments}
        mine = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=list(served)))
        found = {own.id for own in self._client.read_deployments(deployment_filter=mine)}
        if self._own and not self._faults:
            for deployment in self._client.read_deployments(deployment_filter=tagged):
                if deployment.id not in served:
                    self._client.delete_deployment(deployment.id)
        for monitor in self._monitors.values():
            if not found.issuperset(monitor.deployments):
                monitor.forget_registration()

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
