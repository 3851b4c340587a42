"""Whether a Prefect server answers, in words that give away no password."""

from urllib.parse import urlsplit

import httpx
from prefect import get_client

from fairwatch.domain.errors import FairwatchError
from fairwatch.flows.settings import Api

PATIENCE, PATIENCE_WHILE_STARTING = 10, 120


def require(api: Api) -> None:
    patience = PATIENCE_WHILE_STARTING if api.login else PATIENCE
    try:
        with get_client({"timeout": patience}, sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise FairwatchError(describe(api, error)) from None


def describe(api: Api, error: Exception) -> str:
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    fault = f"answers with HTTP status {status}" if status else "does not answer"
    if api.login:
        return f"The Prefect server of `fairwatch serve` {fault}. `run --direct` needs none."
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
