import pytest

from fairwatch.notify import faults
from tests.notify.servers import mail_server


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(faults, "PAUSES", (0.01, 0.01))


@pytest.fixture
def mailbox():
    with mail_server() as box:
        yield box
