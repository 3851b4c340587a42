import gc
from functools import partial

import pytest

from tests.monitor import CommandLine, set_clock
from tests.notify.servers import web_server

gc.set_threshold(100_000)  # As the command does.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test that drives a workspace, `make test` takes the first case and leaves the rest.

    The groups take longest, so they begin, and short tests fill the end.
    """
    seen = set()
    for item in (item for item in items if {"monitor", "another"} & set(item.fixturenames)):
        if item.function in seen:
            item.add_marker("long")
        seen.add(item.function)
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


def pytest_collection_finish():
    gc.freeze()  # What is imported stays, and need not be searched for garbage.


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
