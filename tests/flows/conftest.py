import os
import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock

from fairwatch.serving.server import OwnServer
from fairwatch.support.files import replacing
from tests.flows.processes import Processes
from tests.notify.servers import web_server


@pytest.fixture(autouse=True, scope="module")
def no_other_server():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """As Prefect's server leaves it after its first start. The workers share one."""
    root = tmp_path_factory.getbasetemp()
    home = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "empty-prefect"
    with FileLock(home.with_suffix(".lock")):
        if not (home / "copy.db").exists():
            with OwnServer(home, port=None) as server:
                server.wait_until_ready()
            with closing(sqlite3.connect(home / "prefect.db")) as database:
                database.execute("VACUUM INTO ?", [str(home / "copy.db")])
    return (home / "copy.db").read_bytes()


@pytest.fixture
def migrated(empty_database):
    """Puts that database into a home of Prefect's, which halves its server's start.

    The first tests of `run` and of `serve` go without, as a user's first start does.
    """

    def put_into(home):
        with replacing(home / "prefect.db") as file:
            file.write(empty_database)
        return home

    return put_into


@pytest.fixture
def processes(tmp_path):
    with closing(Processes(tmp_path / "logs")) as started:
        yield started


@pytest.fixture
def web():
    with web_server() as server:
        yield server
