"""`fairwatch serve` on its real server. A start is slow, so each test follows a whole story."""

import os
import signal
import socket
import sqlite3
import subprocess
from datetime import UTC, datetime, timedelta

import requests

from fairwatch.storage.lock import exclusive
from tests.flows.processes import ONE_AT_A_TIME, fairwatch, is_listening, until
from tests.notify.workspaces import add_days, channel, configure

pytestmark = ONE_AT_A_TIME


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def not_soon():
    """A nightly schedule that will not fire during the test."""
    return f"0 {days_ago(0.5).hour} * * *"


def filled(folder, more=""):
    add_days(configure(folder, more, not_soon()), days_ago(20).date(), 20, gap=0)
    return folder


def children(process):
    listed = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True)
    return [int(pid) for pid in listed.stdout.split()]


def test_dropped_file_changes_the_report_and_alerts_while_a_neighbour_fails(
    tmp_path, processes, web
):
    folder, broken = configure(tmp_path / "vienna", schedule=not_soon()), filled(tmp_path / "graz")
    (broken / "inbox/other.csv").write_text("some,other\nfile,here\n")
    later = add_days(folder, days_ago(30).date(), 10, gap=0)
    serve, api = processes.serve(folder, broken, tmp_path / "missing")
    serve.says("Completed vienna")
    serve.says("Failed    graz")
    serve.says("missing: There is no fairwatch.toml")
    before = (folder / "reports/index.html").read_text()

    add_days(folder, later, 20, gap=40)
    configure(folder, channel(web.url), schedule="* * * * *")
    serve.says("vienna: next at", times=2)
    until(lambda: web.posts)
    assert [a["level"] for a in web.posts[0]["alerts"] if a["kind"] == "fairness"] == ["breach"]
    assert (folder / "reports/index.html").read_text() != before
    nightly = api.deployment(folder, "nightly")["id"]

    def scheduled_and_done():
        runs = [run for run in api.all("flow_runs") if run["deployment_id"] == nightly]
        return [run["id"] for run in runs if run["auto_scheduled"] and run["end_time"]]

    run = until(scheduled_and_done)[0]
    assert api.state(run)["type"] == "COMPLETED"
    until(lambda: {"load registrations", "deliver alerts"} <= api.steps(run).keys())
    (summary,) = [own["data"] for own in api.all("artifacts") if own["flow_run_id"] == run]
    assert "| breach |" in summary
    assert "Simulated data" in summary

    serve.send_signal(signal.SIGTERM)
    assert serve.wait(60) == 0
    assert not is_listening(api.port)


def test_restart_after_a_kill_and_three_missed_nights_catches_up_once(tmp_path, processes):
    folder = filled(tmp_path / "vienna")
    serve, api = processes.serve(folder)
    serve.says("Completed vienna")
    nightly = api.deployment(folder, "nightly")
    with exclusive(folder / ".fairwatch", "export"):  # Holds the next run in mid-flight.
        killed = api.start(nightly)
        until(lambda: api.state(killed)["type"] == "RUNNING")
        missed = [
            api.start(
                nightly,
                state={"type": "SCHEDULED", "state_details": {"scheduled_time": str(days_ago(n))}},
            )
            for n in (3, 2, 1)
        ]
        serve.kill()
        serve.wait()
        serve, again = processes.serve(folder, port=api.port)
    assert again.login == api.login
    serve.says("Completed vienna")
    assert api.state(killed)["type"] == "CRASHED"
    assert [api.ending(run)["name"] for run in missed] == ["Skipped", "Skipped", "Completed"]
    assert len(fairwatch("export", "runs", "-w", folder).stdout.splitlines()) == 1 + 2

    (server,) = children(serve)
    os.kill(server, signal.SIGKILL)
    serve.says("Starting it again")
    assert api.ending(api.start(nightly))["type"] == "COMPLETED"
    serve.send_signal(signal.SIGINT)
    assert serve.wait(60) == 0
    assert "Traceback" not in serve.output


def test_restart_makes_up_for_a_night_that_prefect_holds_no_run_for(tmp_path, processes):
    folder = filled(tmp_path / "vienna")
    with exclusive(folder / ".fairwatch", "export"):
        serve, api = processes.serve(folder)
        serve.says("the first run is now")
        (first,) = until(lambda: [r for r in api.all("flow_runs") if r["state_type"] == "RUNNING"])
        api.call("POST", f"/flow_runs/{first['id']}/set_state", {"state": {"type": "CANCELLING"}})
        serve.says("Cancelled vienna")
    old = api.start(api.deployment(folder, "nightly"), state={"type": "RUNNING", "name": "Running"})
    api.call("POST", f"/flow_runs/{old}/set_state", {"state": {"type": "COMPLETED"}})
    serve.terminate()
    serve.wait(60)
    with sqlite3.connect(folder / ".fairwatch/prefect/prefect.db") as database:
        database.execute("UPDATE flow_run SET start_time = datetime(start_time, '-3 days')")
    serve, api = processes.serve(folder)
    serve.says("a scheduled run was missed")
    serve.says("Completed vienna")
    assert len(fairwatch("export", "runs", "-w", folder).stdout.splitlines()) == 1 + 1


def test_own_server_is_closed_and_takes_runs_from_the_ui_and_the_terminal(tmp_path, processes):
    folder = filled(tmp_path / "vienna")
    serve, api = processes.serve(folder)
    assert api.login.split(":")[1] not in serve.output
    assert requests.post(f"{api.url}/flow_runs/filter").status_code == 401
    foreign = requests.get(f"{api.url}/health", headers={"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in foreign.headers
    assert api.call("GET", "/admin/settings")["server"]["analytics_enabled"] is False
    assert "Prefect" in requests.get(f"http://127.0.0.1:{api.port}/v2/").text

    serve.says("Completed vienna")
    second = fairwatch("serve", folder, "--port", api.port)
    assert second.returncode == 2
    assert "Another `fairwatch serve`" in second.stderr
    assert fairwatch("run", "-w", folder).returncode == 0
    assert fairwatch("train", "nonesuch", "-w", folder).returncode == 2
    by_hand = [run for run in api.all("flow_runs") if not run["deployment_id"]]
    assert sorted(run["state_type"] for run in by_hand) == ["COMPLETED", "FAILED"]
    for job, step in (("training", "train"), ("audit", "audit")):
        run = api.start(api.deployment(folder, job))
        assert api.ending(run)["type"] != "CRASHED"
        until(lambda run=run, step=step: step in api.steps(run))

    wrong = fairwatch("run", "-w", folder, PREFECT_API_URL=api.url, PREFECT_API_AUTH_STRING="a:b")
    assert wrong.returncode == 1
    assert "Set PREFECT_API_AUTH_STRING" in wrong.stderr
    home = folder / ".fairwatch/prefect"
    assert [path for path in (home, *home.iterdir()) if path.stat().st_mode & 0o077] == []


def test_taken_port_is_refused_with_the_setting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = fairwatch("serve", "-w", configure(tmp_path, f"[serve]\nport = {port}\n"))
    assert result.returncode == 2
    assert f"Port {port} is taken. Choose another with --port" in result.stderr
