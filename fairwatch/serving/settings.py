"""Prefect's settings: quiet, private and closed. Child processes inherit them."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from fairwatch.config import Workspace
from fairwatch.support.files import make_private_folder

HOST = "127.0.0.1"

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_CLIENT = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",  # Prefect's own temporary server has no password.
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_INTERNAL_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}
_SERVER = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs,orphans",
    "PREFECT_SERVER_UI_API_URL": "/api",  # Relative, so that it works through an SSH tunnel.
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # The server would fetch lists for the UI from GitHub. Port 0 leads nowhere, so it uses its own.
    "https_proxy": f"http://{HOST}:0",
    "no_proxy": HOST,
}


@dataclass(frozen=True)
class Api:
    """Where a Prefect server answers."""

    url: str = field(repr=False)
    login: str = field(default="", repr=False)
    """`user:password` of a server of fairwatch's own. Others take theirs from the environment."""


def named_api() -> Api | None:
    url = os.environ.get("PREFECT_API_URL", "").strip()
    return Api(url) if url else None


def home(workspace: Workspace) -> Path:
    return workspace.internal / "prefect"


def for_client(folder: Path, api: Api) -> dict[str, str]:
    environment = dict(os.environ)
    if api.login:
        # Settings meant for another server could open this one, and a proxy would see the password.
        environment = {k: v for k, v in environment.items() if not k.upper().startswith("PREFECT_")}
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        environment["no_proxy"] = environment["NO_PROXY"] = f"{direct},{HOST}" if direct else HOST
        environment["PREFECT_API_AUTH_STRING"] = api.login
    mine = {"PREFECT_HOME": str(folder), "PREFECT_API_URL": api.url}
    return _CLIENT | environment | NO_TELEMETRY | mine


def for_server(folder: Path, api: Api, *, with_ui: bool) -> dict[str, str]:
    closed = {
        "PREFECT_SERVER_API_AUTH_STRING": api.login,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": api.url.removesuffix("/api"),
        "PREFECT_SERVER_UI_ENABLED": str(with_ui),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
    }
    return for_client(folder, api) | _SERVER | closed


def apply(folder: Path, api: Api) -> None:
    """From here on, Prefect and every child process talk to `api`."""
    make_private_folder(folder)
    environment = for_client(folder, api)
    os.environ.clear()
    os.environ.update(environment)
