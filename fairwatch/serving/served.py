"""One served workspace: its deployments, and the one nightly run that waits for its time.

Prefect's scheduler is not used. It reads cron in its own way, and after downtime the runner would
start every missed night at once.
"""

import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import cast
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.runner import Runner
from prefect.states import Cancelling, Crashed, Scheduled
from prefect.types.entrypoint import EntrypointType

from fairwatch.config import Workspace
from fairwatch.config.schedule import next_runs
from fairwatch.flows.definitions import FLOWS
from fairwatch.pipeline.night import report_cut_off
from fairwatch.serving import server, settings
from fairwatch.support.digest import digest

Tell = Callable[[str, str], None]
"""Shows a label and a line of text."""

ON_SCHEDULE = "on-schedule"
"""The tag of the runs that are planned here."""
STOPPED = "Its process was stopped. The next run does what is left."
LOOK_AGAIN = timedelta(minutes=1)
_UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_ENDED = [StateType.COMPLETED, StateType.FAILED]


class ServedWorkspace:
    def __init__(
        self, workspace: Workspace, runner: Runner, client: SyncPrefectClient, tell: Tell
    ) -> None:
        """Register its flows, and make up for a missed or interrupted night."""
        self.workspace, self._client, self._tell = workspace, client, tell
        # Workspaces on different machines may have the same path, and share a server.
        token = server.kept(settings.home(workspace) / "identity", secrets.token_hex(8))
        name = (
            re.sub(r"[^\w-]+", "-", workspace.root.name) + f"-{digest(workspace.root, token)[:6]}"
        )
        self._cut_off: UUID | None = None
        self.deployments: dict[str, UUID] = {}
        for kind, flow in FLOWS.items():
            deployment = runner.add_flow(
                flow,
                name=name,
                parameters={"workspace": str(workspace.root)},
                tags=["fairwatch", name],
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            self.deployments[kind] = cast(UUID, deployment)
        self._next_look, nightly = datetime.now(UTC), self.deployments["nightly"]
        for schedule in client.read_deployment_schedules(nightly):  # It would double each night.
            client.delete_deployment_schedule(nightly, schedule.id)
        for run in self._runs(_UNDER_WAY):
            client.set_flow_run_state(run.id, Crashed(message=STOPPED), force=True)
        for run in self._runs([StateType.SCHEDULED]):
            if run.auto_scheduled or ON_SCHEDULE in run.tags:
                client.delete_flow_run(run.id)
        self._say_schedule()
        self._plan(self._first_time())

    def follow(self, workspace: Workspace) -> None:
        """Take up a changed schedule, and plan the next night once the last has ended.

        Raises `ObjectNotFound` if the run or its deployment was deleted in Prefect.
        """
        old, new, now = self.workspace.config, workspace.config, datetime.now(UTC)
        changed = (old.schedule, old.timezone) != (new.schedule, new.timezone)
        if not changed and now < self._next_look:
            return
        run = self._client.read_flow_run(self._planned)
        self.workspace, due = workspace, run.expected_start_time or now
        self._next_look = min(due, now + LOOK_AGAIN)
        if changed:
            self._say_schedule()
        if run.state and run.state.is_final():
            self._plan(next_runs(new, run.start_time or due, 1)[0])
            if run.id == self._cut_off and run.state.type not in _ENDED:
                report_cut_off(workspace)
        elif run.id != self._cut_off and _is_stuck(run, workspace):
            self._client.set_flow_run_state(run.id, Cancelling(), force=True)
            self._cut_off = run.id
        elif changed and due > now:
            self._client.delete_flow_run(run.id)
            self._plan(next_runs(new, now, 1)[0])

    def say_ending(self, run: FlowRun) -> None:
        for kind, deployment in self.deployments.items():
            if deployment == run.deployment_id and run.state:
                ended = f"{kind} run ended {self.workspace.now():%Y-%m-%d %H:%M}"
                self._say(run.state.name or "", f"{ended}. {run.state.message or ''}".strip())

    def _first_time(self) -> datetime:
        runs = self._runs([*_ENDED, StateType.CRASHED, StateType.CANCELLED], "nightly")
        last, now = next((run for run in runs if run.start_time), None), datetime.now(UTC)
        if last is None or last.start_time is None:
            self._say("Catch-up", "the first run is now")
        elif last.state_type not in _ENDED:
            self._say("Catch-up", "the last run was cut short")
        elif (due := next_runs(self.workspace.config, last.start_time, 1)[0]) > now:
            return due
        else:
            self._say("Catch-up", "a scheduled run was missed")
        return now

    def _plan(self, time: datetime) -> None:
        run = self._client.create_flow_run_from_deployment(
            self.deployments["nightly"], state=Scheduled(scheduled_time=time), tags=[ON_SCHEDULE]
        )
        self._planned, self._next_look = run.id, datetime.now(UTC)

    def _runs(self, types: list[StateType], *kinds: str) -> list[FlowRun]:
        """The latest first."""
        deployments = [self.deployments[kind] for kind in kinds or self.deployments]
        wanted = filters.FlowRunFilter(
            deployment_id=filters.FlowRunFilterDeploymentId(any_=deployments),
            state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=types)),
        )
        return self._client.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.START_TIME_DESC)

    def _say_schedule(self) -> None:
        config = self.workspace.config
        times = (f"{time:%Y-%m-%d %H:%M}" for time in next_runs(config, datetime.now(UTC), 3))
        self._say("Schedule", f"next at {', '.join(times)} ({config.timezone})")

    def _say(self, label: str, text: str) -> None:
        self._tell(label, f"{self.workspace.root.name}: {text}")


def _is_stuck(run: FlowRun, workspace: Workspace) -> bool:
    """A night stops itself at its limit, unless it hangs in a driver that takes no signal."""
    longest = timedelta(minutes=2 * workspace.config.max_run_minutes)
    return bool(run.start_time and datetime.now(UTC) > run.start_time + longest)
