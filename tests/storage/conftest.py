import tarfile

import pytest

from tests.monitor import CommandLine


@pytest.fixture
def old(request, tmp_path):
    """The workspace that a release stored in the test module's `ARCHIVE`."""
    monitor = CommandLine(tmp_path)
    with tarfile.open(request.module.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return monitor
