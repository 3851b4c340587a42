"""Talking to a Prefect server, with faults in words that give away no password."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import httpx
from prefect import get_client
from prefect.client.schemas import filters
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from fairwatch.domain.errors import FairwatchError
from fairwatch.flows.definitions import FLOWS, RunFailed
from fairwatch.pipeline.summary import Summary
from fairwatch.serving.settings import Api

PATIENCE = 10
KEPT = timedelta(days=90)


def require(api: Api, patience: float) -> None:
    """On a busy machine, a server that has just started may fail for some seconds."""
    patiently = Retrying(
        retry=retry_if_exception_type(httpx.HTTPError),
        wait=wait_fixed(0.5),
        stop=stop_after_delay(patience),
        reraise=True,
    )
    try:
        with get_client({"timeout": PATIENCE}, sync_client=True) as client:
            patiently(client.read_flows, limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise FairwatchError(describe(api, error)) from None


def call(flow: str, parameters: dict[str, Any]) -> Summary:
    """Run a flow here, and return its summary whether or not it has problems."""
    try:
        return FLOWS[flow](**parameters)
    except RunFailed as failure:
        return failure.summary
    except httpx.HTTPError:
        raise FairwatchError(
            "Prefect's server stopped answering. `fairwatch status` shows how far the run got."
        ) from None
    finally:
        APILogWorker.drain_all(timeout=PATIENCE)
        EventsWorker.drain_all(timeout=PATIENCE)  # Steps travel as events.


def delete_old_runs() -> None:
    """A temporary server is usually gone before it would do so itself.

    If this fails, the next night does it.
    """
    ended = filters.FlowRunFilterEndTime.model_validate({"before_": datetime.now(UTC) - KEPT})
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=filters.FlowRunFilter(end_time=ended)):
            with suppress(ObjectNotFound):  # The server got there first.
                client.delete_flow_run(run.id)


def describe(api: Api, error: Exception) -> str:
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    fault = f"answers with HTTP status {status}" if status else "does not answer"
    if api.login:
        return f"fairwatch's own Prefect server {fault}. `run --direct` needs none."
    if status in (401, 403):
        remedy = "Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
    else:
        remedy = "Start it, or correct the address (as in http://host:4200/api)"
    return (
        f"The Prefect server at PREFECT_API_URL ({address(api)}) {fault}. {remedy}, or unset "
        "PREFECT_API_URL to let fairwatch start its own."
    )


def address(api: Api) -> str:
    parts = urlsplit(api.url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else "no URL"
