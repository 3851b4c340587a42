"""One served workspace: its deployments in Prefect, and the run that is under way."""

import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import FlowRunResponse, SetStateStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.states import Cancelled, Crashed, Pending
from prefect.types.entrypoint import EntrypointType

from fairwatch.config import Workspace
from fairwatch.flows import child, server, settings
from fairwatch.flows.definitions import FLOWS
from fairwatch.flows.times import next_runs, shown
from fairwatch.support.digest import digest

Tell = Callable[[str, str], None]
"""Shows a label and a line of text."""

_UNFINISHED = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


class Monitor:
    def __init__(
        self, workspace: Workspace, client: SyncPrefectClient, tag: str, tell: Tell
    ) -> None:
        self.workspace, self._client, self._tag, self._tell = workspace, client, tag, tell
        self.deployments: dict[UUID, str] = {}
        """The name in `FLOWS` of each."""
        self._registered: tuple[str, ...] = ()
        self._running: tuple[FlowRunResponse, child.Process] | None = None
        # Workspaces on different machines may have the same path, and share a server.
        token = server.kept(settings.home(workspace) / "identity", secrets.token_hex(8))
        folder = re.sub(r"[^\w-]+", "-", workspace.root.name)
        self._name = f"{folder}-{digest(workspace.root, token)[:6]}"

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def register(self) -> None:
        """Bring the deployments into line with the configuration, and make up for missed nights."""
        config = self.workspace.config
        wanted = (config.name, config.schedule, config.timezone)
        if wanted == self._registered:
            return
        times = next_runs(config.schedule, config.timezone, datetime.now(UTC), 3)
        deployments = {name: self._deploy(name) for name in FLOWS}
        self.deployments = {id: name for name, id in deployments.items()}
        if not self.is_busy:
            for run in self._runs(list(self.deployments), _UNFINISHED):
                self._conclude(run)
        self._say("Schedule", f"next at {', '.join(map(shown, times))} ({config.timezone})")
        self._catch_up(deployments["nightly"])
        self._registered = wanted

    def forget_registration(self) -> None:
        self._registered, self.deployments = (), {}

    def begin(self, due: list[FlowRunResponse]) -> None:
        """Start the longest waiting run. It finds all pending work, so its like are dropped."""
        first, *others = sorted(due, key=lambda run: run.expected_start_time or datetime.min)
        same = (first.deployment_id, first.parameters)
        *missed, run = [first, *(r for r in others if (r.deployment_id, r.parameters) == same)]
        for own in missed:
            why = f"Run {run.name} does its work."
            self._client.set_flow_run_state(own.id, Cancelled(name="Skipped", message=why))
        assert run.deployment_id
        if self._client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT:
            name = self.deployments[run.deployment_id]
            self._running = (run, child.start("flow", name, str(run.id)))

    def follow(self) -> None:
        """Report a run that has ended, and end one that was cancelled or deleted in the UI."""
        if not self._running:
            return
        run, process = self._running
        try:
            state = self._client.read_flow_run(run.id).state_type
        except ObjectNotFound:
            state = StateType.CANCELLING
        cancelled = state == StateType.CANCELLING
        if cancelled or process.poll() is not None:
            self.end(cancelled=cancelled)

    def end(self, *, cancelled: bool = False) -> None:
        if not self._running:
            return
        run, process = self._running
        child.stop(process)
        try:
            if cancelled:  # The stopped process has reported a crash.
                self._client.set_flow_run_state(run.id, Cancelled(), force=True)
            self._conclude(run)
        except ObjectNotFound:
            self._say("Cancelled", f"run {run.name} was deleted in Prefect")
        self._running = None

    def _conclude(self, run: FlowRun | FlowRunResponse) -> None:
        """Give a run whose process is gone its final state, and say what that is."""
        state = self._client.read_flow_run(run.id).state
        if not state or not state.is_final():
            state = Crashed(message="Its process was stopped. The next run does what is left.")
            self._client.set_flow_run_state(run.id, state, force=True)
        name = self.deployments.get(run.deployment_id or run.id, "a")
        finished = f"{name} run ended {shown(self.workspace.now())}"
        self._say(state.name or "", f"{finished}. {state.message or ''}".strip())

    def _deploy(self, name: str) -> UUID:
        config = self.workspace.config
        schedule = Cron(config.schedule, timezone=config.timezone, slug="configured")
        deployment = RunnerDeployment.from_flow(
            FLOWS[name],
            name=self._name,
            schedules=[schedule] if name == "nightly" else None,
            paused=False,
            parameters={"workspace": str(self.workspace.root)},
            tags=[self._tag, self._name],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        id = deployment.apply()
        assert isinstance(id, UUID)
        return id

    def _catch_up(self, nightly: UUID) -> None:
        """Prefect schedules only a few runs ahead, and drops them when a deployment changes."""
        config, now = self.workspace.config, datetime.now(UTC)
        done = self._runs([nightly], [StateType.COMPLETED, StateType.FAILED, *_UNFINISHED], 1)
        last = done[0].start_time or now if done else None
        if last is None or next_runs(config.schedule, config.timezone, last, 1)[0] <= now:
            self._say("Catch-up", "a scheduled run was missed" if last else "the first run is now")
            self._client.create_flow_run_from_deployment(nightly)

    def _runs(
        self, deployments: list[UUID], types: list[StateType], limit: int | None = None
    ) -> list[FlowRun]:
        states = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=types))
        return self._client.read_flow_runs(
            flow_run_filter=filters.FlowRunFilter(
                deployment_id=filters.FlowRunFilterDeploymentId(any_=deployments), state=states
            ),
            sort=FlowRunSort.START_TIME_DESC,
            limit=limit,
        )

    def _say(self, label: str, text: str) -> None:
        self._tell(label, f"{self.workspace.root.name}: {text}")
