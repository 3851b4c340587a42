import os

import pytest

from tests.flows.processes import Processes
from tests.notify.servers import web_server


@pytest.fixture(autouse=True)
def no_other_server(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path / "logs")
    yield started
    started.stop()


@pytest.fixture
def web():
    with web_server() as server:
        yield server
