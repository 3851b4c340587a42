"""The flows. Prefect stores their parameters and messages, so these hold paths and aggregates."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import date
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, State, flow, get_client, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from prefect.flow_engine import run_flow
from prefect.logging.handlers import APILogHandler, APILogWorker
from prefect.states import Completed, Failed

from fairwatch.domain.errors import FairwatchError, PassingError, safe_description
from fairwatch.flows import artifact
from fairwatch.pipeline import jobs
from fairwatch.pipeline.nightly import run_night
from fairwatch.pipeline.steps import directly
from fairwatch.pipeline.summary import Summary
from fairwatch.support.digest import digest

RETRY_DELAYS = [2.0, 5.0]

log = logging.getLogger(__name__)
_endings: ContextVar[list[Summary | FairwatchError]] = ContextVar("endings")


@flow(name="fairwatch-nightly", persist_result=False)
def nightly(workspace: str, as_of: date | None = None) -> State[Any]:
    """Load what is new, score, measure, alert and report."""
    return _concluded(workspace, lambda: run_night(Path(workspace), as_of, _as_task))


@flow(name="fairwatch-training", persist_result=False)
def training(
    workspace: str, models: list[str] | None = None, as_of: date | None = None
) -> State[Any]:
    """Fit new versions of these models, or of all."""
    return _concluded(workspace, lambda: jobs.train(Path(workspace), models or (), as_of, _as_task))


@flow(name="fairwatch-audit", persist_result=False)
def audit(
    workspace: str,
    seed: int = jobs.AuditPlan.seed,
    repeats: int = jobs.AuditPlan.repeats,
    where: list[str] | None = None,
    as_of: date | None = None,
) -> State[Any]:
    """Compare all models on a 70/30 split. Each item of `where` is COLUMN=VALUE."""
    plan = jobs.AuditPlan(seed, repeats, tuple(where or ()))
    return _concluded(workspace, lambda: jobs.audit(Path(workspace), plan, as_of, _as_task))


FLOWS: dict[str, Flow[..., Any]] = {"nightly": nightly, "training": training, "audit": audit}


def call(name: str, **parameters: Any) -> Summary:
    """Run a flow here, and return or raise what its job did, whatever its state in Prefect."""
    endings: list[Summary | FairwatchError] = []
    token = _endings.set(endings)
    try:
        state = FLOWS[name](**parameters, return_state=True)
    except httpx.HTTPError:
        if not endings:
            raise FairwatchError("Prefect's server stopped answering. Run again.") from None
        log.warning("Prefect's server stopped answering, so its record of this run is incomplete.")
    else:
        if not endings:
            raise FairwatchError(f"Prefect did not carry out the run: {state.message}")
        APILogWorker.drain_all(timeout=10)
        EventsWorker.drain_all(timeout=10)  # Steps travel as events, and the server may stop next.
    finally:
        _endings.reset(token)
    if isinstance(endings[-1], FairwatchError):
        raise endings[-1]
    return endings[-1]


def execute(name: str, run: UUID) -> None:
    """Carry out a flow run that a schedule or the UI made."""
    logging.getLogger("fairwatch").propagate = False
    with get_client(sync_client=True) as client:
        flow_run = client.read_flow_run(run)
    run_flow(FLOWS[name], flow_run, flow_run.parameters, return_type="state")


def _concluded(workspace: str, job: Callable[[], Summary]) -> State[Any]:
    """A failure is returned, since Prefect would store an exception's text and pickle it."""
    os.environ.pop("FAIRWATCH_DEBUG", None)  # It lets errors through that may quote a row.
    own_log, to_prefect = logging.getLogger("fairwatch"), APILogHandler()
    own_log.addHandler(to_prefect)
    try:
        summary = job()
    except Exception as error:
        kind = type(error) if isinstance(error, FairwatchError) else FairwatchError
        _endings.get([]).append(safe := kind(safe_description(error)))
        return Failed(message=str(safe))
    finally:
        own_log.removeHandler(to_prefect)
    _endings.get([]).append(summary)
    with suppress(httpx.HTTPError):  # The work is done, whether or not Prefect hears of it.
        create_markdown_artifact(artifact.markdown(summary), key=f"summary-{digest(workspace)[:8]}")
    return (Failed if summary.problems else Completed)(message=artifact.headline(summary))


def _as_task(name: str, work: Callable[[], None]) -> None:
    @task(
        name=name,
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=lambda _task, _run, state: isinstance(state.data, PassingError),
    )
    def step() -> None:
        directly(name, work)

    step()
