"""`fairwatch serve` on its real server. The tests share one, and fill the wait for its schedule."""

import socket
from contextlib import closing
from types import SimpleNamespace

import pytest
import requests

from tests.flows.processes import Processes, fairwatch, until
from tests.flows.workspaces import days_ago, filled, not_soon
from tests.notify.servers import web_server
from tests.notify.workspaces import add_days, channel, configure

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("serve")]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Vienna has had one quiet run. Then a file came, with a channel and a run every minute."""
    root = tmp_path_factory.mktemp("served")
    vienna, graz = configure(root / "vienna", schedule=not_soon()), filled(root / "graz")
    (graz / "inbox/other.csv").write_text("some,other\nfile,here\n")
    later = add_days(vienna, days_ago(30).date(), 10, gap=0)
    with closing(Processes(root / "logs")) as processes, web_server() as web:
        serve, api = processes.serve(vienna, graz, filled(root / "linz"), root / "missing")
        serve.says("Completed vienna")
        before = (vienna / "reports/index.html").read_text()
        add_days(vienna, later, 20, gap=40)
        configure(vienna, channel(web.url), schedule="* * * * *")
        yield SimpleNamespace(root=root, serve=serve, api=api, web=web, report_before=before)


def test_failing_workspaces_leave_the_others_running(served):
    served.serve.says("missing: There is no fairwatch.toml")
    served.serve.says("Failed    graz")
    served.serve.says("Completed linz")


def test_own_server_is_closed(served):
    api, home = served.api, served.root / "vienna/.fairwatch/prefect"
    assert api.login.split(":")[1] not in served.serve.output
    assert requests.post(f"{api.url}/flow_runs/filter").status_code == 401
    foreign = requests.get(f"{api.url}/health", headers={"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in foreign.headers
    assert api.call("GET", "/admin/settings")["server"]["analytics_enabled"] is False
    assert "Prefect" in requests.get(f"http://127.0.0.1:{api.port}/v2/").text
    assert [path for path in (home, *home.iterdir()) if path.stat().st_mode & 0o077] == []


def test_second_serve_of_a_workspace_is_refused(served):
    served.serve.says("linz: next at")
    second = fairwatch("serve", served.root / "linz", "--port", served.api.port)
    assert second.returncode == 2
    assert "Another `fairwatch serve`" in second.stderr


def test_commands_find_the_running_server(served):
    served.serve.says("linz: next at")
    assert fairwatch("run", "-w", served.root / "linz").returncode == 0
    assert fairwatch("train", "nonesuch", "-w", served.root / "linz").returncode == 2
    by_hand = [run for run in served.api.all("flow_runs") if not run["deployment_id"]]
    assert sorted(run["state_type"] for run in by_hand) == ["COMPLETED", "FAILED"]


def test_wrong_password_names_the_variable(served):
    variables = {"PREFECT_API_URL": served.api.url, "PREFECT_API_AUTH_STRING": "a:b"}
    wrong = fairwatch("run", "-w", served.root / "linz", **variables)
    assert wrong.returncode == 1
    assert "Set PREFECT_API_AUTH_STRING" in wrong.stderr


@pytest.mark.parametrize(("flow", "command"), [("training", "train"), ("audit", "audit")])
def test_job_from_the_ui_ends_as_its_command_does(served, flow, command):
    api, folder = served.api, served.root / "linz"
    served.serve.says("linz: next at")
    run = api.start(api.deployment(folder, flow))
    direct = fairwatch(command, "--direct", "-w", folder)
    refusal = direct.stderr.splitlines()[-1].split(maxsplit=1)[1]  # There are no outcomes.
    assert api.ending(run)["message"] == refusal
    until(lambda: command in api.steps(run))


def test_dropped_file_changes_the_report_and_sends_an_alert_on_the_new_schedule(served):
    api, web, folder = served.api, served.web, served.root / "vienna"
    served.serve.says("vienna: next at", times=2)
    until(lambda: web.posts)
    assert [a["level"] for a in web.posts[0]["alerts"] if a["kind"] == "fairness"] == ["breach"]
    assert (folder / "reports/index.html").read_text() != served.report_before
    nightly = api.deployment(folder, "nightly")["id"]

    def scheduled_and_done():
        runs = [run for run in api.all("flow_runs") if run["deployment_id"] == nightly]
        runs.sort(key=lambda run: run["created"])
        return [run["id"] for run in runs if "on-schedule" in run["tags"] and run["end_time"]][1:]

    run = until(scheduled_and_done)[0]
    assert api.state(run)["type"] == "COMPLETED"
    until(lambda: {"load registrations", "deliver alerts"} <= api.steps(run).keys())
    (summary,) = [
        artifact["data"] for artifact in api.all("artifacts") if artifact["flow_run_id"] == run
    ]
    assert "| breach |" in summary
    assert "Simulated data" in summary


def test_taken_port_is_refused_with_the_setting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = fairwatch("serve", "-w", configure(tmp_path, f"[serve]\nport = {port}\n"))
    assert result.returncode == 2
    assert f"Port {port} is taken. Choose another with --port" in result.stderr
