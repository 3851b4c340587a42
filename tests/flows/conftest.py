import os
from contextlib import closing

import pytest

from tests.flows.processes import Processes
from tests.notify.servers import web_server


@pytest.fixture(autouse=True, scope="module")
def no_other_server():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        yield


@pytest.fixture
def processes(tmp_path):
    with closing(Processes(tmp_path / "logs")) as started:
        yield started


@pytest.fixture
def web():
    with web_server() as server:
        yield server
