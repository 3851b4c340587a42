import os
from datetime import datetime

import pytest

from fairwatch.config.workspace import Workspace
from tests.monitor import CommandLine
from tests.notify.servers import web_server

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def monitor(tmp_path):
    return CommandLine(tmp_path / "workspace")


@pytest.fixture
def another(tmp_path_factory):
    """Makes further workspaces."""
    return lambda **settings: CommandLine(tmp_path_factory.mktemp("workspace"), **settings)


@pytest.fixture
def web():
    with web_server() as server:
        yield server


@pytest.fixture
def clock(monkeypatch):
    """Sets what the clock says, for commands that run in this process."""

    def set_to(day):
        moment = datetime.fromisoformat(f"{day}T04:00+00:00")
        monkeypatch.setattr(Workspace, "now", lambda _: moment)

    return set_to
