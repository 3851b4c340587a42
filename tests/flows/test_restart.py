"""Stopping `fairwatch serve`, killing it, and starting it again."""

import os
import signal
import sqlite3
import subprocess
from datetime import datetime

import pytest

from fairwatch.storage.lock import exclusive
from tests.flows.processes import fairwatch, is_listening, until
from tests.flows.workspaces import days_ago, filled, not_soon
from tests.notify.workspaces import FAIRWATCH, channel, configure

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("restart")]


@pytest.fixture
def folder(tmp_path, migrated):
    migrated(filled(tmp_path / "vienna") / ".fairwatch/prefect")
    return tmp_path / "vienna"


def children(process):
    listed = subprocess.run(
        ["pgrep", "-P", str(process.pid), "-f", "server_process"], capture_output=True, text=True
    )
    return [int(pid) for pid in listed.stdout.split()]


def scheduled(api):
    return [run for run in api.all("flow_runs") if run["state_type"] == "SCHEDULED"]


def test_restart_after_a_kill_and_three_missed_nights_catches_up_once(folder, processes):
    serve, api = processes.serve(folder)
    serve.says("Completed vienna")
    nightly = api.deployment(folder, "nightly")
    with exclusive(folder / ".fairwatch", "export"):  # Holds the next run in mid-flight.
        killed = api.start(nightly)
        until(lambda: api.state(killed)["type"] == "RUNNING")
        (planned,) = until(lambda: scheduled(api))
        late = {"type": "SCHEDULED", "state_details": {"scheduled_time": str(days_ago(3))}}
        os.killpg(serve.pid, signal.SIGSTOP)
        api.call("POST", f"/flow_runs/{planned['id']}/set_state", {"state": late, "force": True})
        os.killpg(serve.pid, signal.SIGKILL)
        serve.wait()
        serve, again = processes.serve(folder, port=api.port)
    assert again.login == api.login
    serve.says("Completed vienna")
    assert api.state(killed)["type"] == "CRASHED"
    (following,) = until(lambda: scheduled(api))
    assert datetime.fromisoformat(following["expected_start_time"]) > days_ago(0)
    assert len(fairwatch("export", "runs", "-w", folder).stdout.splitlines()) == 1 + 2

    (server,) = children(serve)
    os.kill(server, signal.SIGKILL)
    serve.says("Starting it again")
    assert api.ending(api.start(nightly))["type"] == "COMPLETED"
    serve.send_signal(signal.SIGINT)
    assert serve.wait(60) == 0
    assert "Traceback" not in serve.output


def test_restart_makes_up_for_a_night_without_a_run_and_removes_prefects_schedule(
    folder, processes
):
    with exclusive(folder / ".fairwatch", "export"):
        serve, api = processes.serve(folder)
        serve.says("the first run is now")
        (first,) = until(lambda: [r for r in api.all("flow_runs") if r["state_type"] == "RUNNING"])
        api.call("POST", f"/flow_runs/{first['id']}/set_state", {"state": {"type": "CANCELLING"}})
        serve.says("Cancelled vienna")
    old = api.start(api.deployment(folder, "nightly"), state={"type": "RUNNING", "name": "Running"})
    api.call("POST", f"/flow_runs/{old}/set_state", {"state": {"type": "COMPLETED"}})
    schedules = f"/deployments/{api.deployment(folder, 'nightly')['id']}/schedules"
    api.call("POST", schedules, [{"schedule": {"cron": not_soon()}, "active": True}])
    assert len(api.call("GET", schedules)) == 1
    serve.terminate()
    serve.wait(60)
    with sqlite3.connect(folder / ".fairwatch/prefect/prefect.db") as database:
        database.execute("UPDATE flow_run SET start_time = datetime(start_time, '-3 days')")
    serve, api = processes.serve(folder)
    serve.says("a scheduled run was missed")
    serve.says("Completed vienna")
    assert len(fairwatch("export", "runs", "-w", folder).stdout.splitlines()) == 1 + 1
    until(lambda: ["on-schedule" in run["tags"] for run in scheduled(api)] == [True], 20)
    assert api.call("GET", schedules) == []  # With it, every night would run twice.


def test_serve_uses_a_named_server(folder, tmp_path, processes):
    guest = filled(tmp_path / "graz")
    host, api = processes.serve(folder)
    named = {"PREFECT_API_URL": api.url, "PREFECT_API_AUTH_STRING": api.login}
    serve = processes.start(*FAIRWATCH, "serve", guest, env=os.environ | named)
    serve.says("Completed graz")
    assert not (guest / ".fairwatch/prefect/prefect.db").exists()
    for process in (serve, host):
        process.terminate()
        assert process.wait(60) == 0
    assert not is_listening(api.port)


def test_a_night_that_cannot_stop_itself_is_killed_and_the_next_is_planned(folder, processes, web):
    config = configure(folder, channel(web.url), not_soon()) / "fairwatch.toml"
    config.write_text(f"max_run_minutes = 0.02\n{config.read_text()}")
    with exclusive(folder / ".fairwatch", "export"):
        serve, api = processes.serve(folder)
        until(lambda: [r for r in api.all("flow_runs") if r["state_type"] == "CANCELLED"])
        until(lambda: scheduled(api))
    until(lambda: web.posts)
    assert "The run was cut off" in web.posts[0]["alerts"][0]["headline"]
    assert "Traceback" not in serve.output
