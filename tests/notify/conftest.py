import pytest

from fairwatch.notify import faults
from tests.notify.servers import mail_server, web_server


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(faults, "PAUSES", (0.01, 0.01))


@pytest.fixture
def mailbox():
    with mail_server() as box:
        yield box


@pytest.fixture
def web():
    with web_server() as server:
        yield server
