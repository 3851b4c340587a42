import os
from functools import partial

import pytest

from tests.monitor import CommandLine, set_clock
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
    return partial(set_clock, monkeypatch)
