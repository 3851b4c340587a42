import os

import pytest

from tests.monitor import CommandLine

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def monitor(tmp_path):
    return CommandLine(tmp_path / "workspace")


@pytest.fixture
def another(tmp_path_factory):
    """Makes further workspaces."""
    return lambda **settings: CommandLine(tmp_path_factory.mktemp("workspace"), **settings)
