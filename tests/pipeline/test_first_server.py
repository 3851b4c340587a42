"""What goes wrong on a real server: sudo, hanging sources, and a collector of metrics."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.monitor import BASIC, CommandLine, cohort, daily
from tests.sources import stores
from tests.sources.postgres import free_port

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as two users.")


@pytest.fixture
def open_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def theirs(open_folder):
    monitor = CommandLine(open_folder / "workspace")
    monitor.write("reg.csv", cohort("2025-01-15", "male", 20, 5, 1))
    for path in [monitor.folder, *monitor.folder.rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    return monitor


@contextmanager
def as_its_owner():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


@as_root
def test_what_root_does_in_a_workspace_stops_no_later_night(theirs, tmp_path):
    (tmp_path / "roots").write_text("root's own")
    theirs.run("2025-01-16")
    (theirs.folder / "reports/link").symlink_to(tmp_path)
    for words in (["status"], ["record"], ["forget", "male-2025-01-15-0"]):
        theirs.call(*words)
        assert {path.lstat().st_uid for path in theirs.folder.rglob("*")} == {NOBODY}
    assert (tmp_path / "roots").stat().st_uid == 0
    with as_its_owner():
        theirs.call("status")


@as_root
def test_what_a_killed_root_left_is_removed_or_named(theirs):
    theirs.run("2025-01-16")
    theirs.call("status")
    scratch = theirs.folder / ".fairwatch/tmp"
    os.chown(scratch, 0, 0)
    with as_its_owner():
        theirs.call("status")
    os.chown(scratch, 0, 0)
    (scratch / "spill").touch()
    with as_its_owner():
        assert f"sudo chown -R {NOBODY} {theirs.folder}" in theirs.call("status", status=1).output


def test_a_night_that_hangs_is_cut_off_raises_its_alert_and_the_next_goes_on(monitor, web):
    monitor.write("reg.csv", cohort("2025-01-15", "male", 20, 5, 1))
    monitor.configure(notify=[{"url": web.url}])
    monitor.run("2025-01-16")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://a@127.0.0.1:{silent.getsockname()[1]}/b?connect_timeout=100"
        source = {"path": None, "url": url, "query": "SELECT 1"}
        monitor.configure(registrations=BASIC["registrations"] | source, max_run_minutes=0.05)
        assert "cut off, since it took over 0.05 minutes" in monitor.run("2025-01-17", status=1)
    assert "The run was cut off" in web.posts[-1]["alerts"][0]["headline"]
    assert "The run was cut off" in monitor.text()
    monitor.configure(registrations=BASIC["registrations"], max_run_minutes=None)
    monitor.run("2025-01-18")
    assert not monitor.export("alerts", state="open")


def test_a_collector_that_runs_as_another_user_serves_two_monitors_of_one_name(
    monitor, another, open_folder
):
    folder, port = open_folder / "textfiles", free_port()
    for name, each, gap in (("a", monitor, 0), ("b", another(), 0.4)):
        each.write("reg.csv", daily("2025-01-01", [gap] * 31))
        each.run()
        former = os.umask(0o077)  # As the command has it.
        try:
            each.call("export", "verdicts", "-o", folder / f"{name}.prom")
            each.call("export", "counts", "-o", folder / f"{name}.csv")
        finally:
            os.umask(former)
    assert (folder / "a.csv").stat().st_mode & 0o777 == 0o600
    command = [stores.program("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--collector.disable-defaults", "--collector.textfile", "--log.level=error"]
    command += [f"--collector.textfile.directory={folder}"]
    with stores.listening(command, port, user=NOBODY if os.geteuid() == 0 else None):
        served = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=30).text
    samples = [s for family in text_string_to_metric_families(served) for s in family.samples]
    breaches = [
        s.value
        for s in samples
        if (s.name, s.labels.get("verdict")) == ("fairwatch_verdicts", "breach")
    ]
    assert sorted(breaches) == [0, 1]
