"""`fairwatch run` as a flow, with no server started first."""

import sqlite3
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from fairwatch.config.schedule import next_runs
from fairwatch.config.schema import Config, Registrations
from fairwatch.storage.lock import exclusive
from tests.flows.processes import fairwatch
from tests.notify.servers import free_port
from tests.notify.workspaces import FAIRWATCH, add_days, configure

pytestmark = pytest.mark.xdist_group("run")
MARKER = "zq7marker"


def with_breach(folder, more=""):
    add_days(configure(folder, more), date.today() - timedelta(20), 20, gap=40, prefix=MARKER)
    return folder


def recorded(folder, query):
    with sqlite3.connect(folder / ".fairwatch/prefect/prefect.db") as database:
        return database.execute(query).fetchall()


def test_importing_the_package_does_not_import_prefect():
    code = "import sys, fairwatch.api, fairwatch.serving.serve; sys.exit('prefect' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_flow_says_what_a_direct_run_says_and_old_records_go(tmp_path):
    one, other = with_breach(tmp_path / "one"), with_breach(tmp_path / "other")
    flow = fairwatch("run", "-w", one, "--fail-on", "breach")
    direct = fairwatch("run", "-w", other, "--fail-on", "breach", "--direct")
    assert flow.returncode == direct.returncode == 3
    assert flow.stdout.replace(str(one), str(other)) == direct.stdout
    steps = [line for line in direct.stderr.splitlines() if not line.startswith(" ")]
    assert [line for line in flow.stderr.splitlines() if not line.startswith(" ")] == steps
    assert recorded(one, "SELECT state_type FROM task_run") == [("COMPLETED",)] * len(steps)

    recorded(one, "UPDATE flow_run SET end_time = datetime(end_time, '-91 days')")
    assert fairwatch("run", "-w", one).returncode == 0
    counts = "SELECT (SELECT count(*) FROM flow_run), (SELECT count(*) FROM artifact)"
    assert recorded(one, counts) == [(1, 1)]


@pytest.mark.long
def test_failed_run_leaves_no_row_or_secret_in_prefect_or_the_logs(tmp_path, migrated):
    migrated(tmp_path / ".fairwatch/prefect")
    down = f"127.0.0.1:{free_port()}"
    folder = with_breach(
        tmp_path,
        f"""
        [outcomes]
        url = "postgresql://reader@{down}/outcomes"
        password_env = "PASSWORD"
        query = "SELECT * FROM outcomes"
        column = "reemployed"
        horizon = "7 months"

        [[notify]]
        url = "json://me:{MARKER}@{down}/{MARKER}"

        [[notify]]
        url_env = "MAIL"
        """,
    )
    (folder / "inbox/bad.csv").write_text(
        "id,day,gender,score\n" + f"{MARKER},{MARKER},{MARKER},{MARKER}\n" * 50
    )
    mail = f"mailto://me:{MARKER}@{down}?from=a@example.org"
    result = fairwatch("run", "-w", folder, PASSWORD=MARKER, MAIL=mail, FAIRWATCH_DEBUG="1")

    assert result.returncode == 1
    assert 'Channel "MAIL"' in result.stderr
    assert "Breach" in result.stdout
    assert recorded(folder, "SELECT state_type FROM flow_run") == [("FAILED",)]
    again = "SELECT name, run_count, state_type FROM task_run WHERE run_count > 1"
    assert recorded(folder, again) == [("load outcomes", 3, "FAILED")]
    assert recorded(folder, "SELECT count(*) FROM log") != [(0,)]
    assert MARKER in fairwatch("export", "scores", "-w", folder).stdout
    assert MARKER not in result.stdout + result.stderr
    files = [path for path in (folder / ".fairwatch/prefect").rglob("*") if path.is_file()]
    assert [path for path in files if MARKER.encode() in path.read_bytes()] == []
    assert not (folder / ".fairwatch/prefect/storage").exists()


def test_unreachable_server_is_named_without_its_password(tmp_path):
    down = f"127.0.0.1:{free_port()}"
    url = f"http://me:{MARKER}@{down}/api"
    result = fairwatch("run", "-w", configure(tmp_path), PREFECT_API_URL=url)
    assert result.returncode == 1
    assert f"PREFECT_API_URL (http://{down}) does not answer" in result.stderr
    assert MARKER not in result.stderr


@pytest.mark.long
def test_commands_wait_for_the_lock_and_name_its_holder(tmp_path, processes):
    folder = with_breach(tmp_path / "vienna")
    fairwatch("run", "--direct", "-w", folder)
    alert = "fairness-" + fairwatch("alerts", "-w", folder).stdout.split("(fairness-")[1][:8]
    commands = (["status"], ["export", "alerts"], ["alerts", "ack", alert], ["run", "--direct"])
    with exclusive(folder / ".fairwatch", "audit"):
        waiting = [processes.start(*FAIRWATCH, *command, cwd=folder) for command in commands]
        for process in waiting:
            process.says("Waiting for `fairwatch audit` (process ")
        assert [process.poll() for process in waiting] == [None] * 4
    assert [process.wait(60) for process in waiting] == [0] * 4


@pytest.mark.parametrize(
    ("eve", "expected"),
    [
        ("2025-03-28", ["03-29 01:30", "03-30 01:30", "03-31 00:30"]),
        ("2025-10-24", ["10-25 00:30", "10-26 00:30", "10-27 01:30"]),
    ],
)
def test_clock_change_neither_skips_nor_doubles_half_past_two(eve, expected):
    config = Config(
        registrations=Registrations(id="id", date="day"),
        schedule="30 2 * * *",
        timezone="Europe/Vienna",
    )
    noon = datetime.fromisoformat(f"{eve}T12:00Z")
    runs = next_runs(config, noon, 3)
    assert [f"{run.astimezone(UTC):%m-%d %H:%M}" for run in runs] == expected
    for minutes in (1, 45):  # A restart in the repeated hour must not find the night due again.
        after = runs[1].astimezone(UTC) + timedelta(minutes=minutes)
        assert next_runs(config, after, 1) == runs[2:]


def test_a_server_that_is_slow_to_start_is_waited_for(web, tmp_path):
    web.status = 500
    code = f"""
from pathlib import Path
from fairwatch.serving import settings
api = settings.Api("http://{web.host}/api", "a:b")
settings.apply(Path({str(tmp_path)!r}), api)
from fairwatch.serving import connection
connection.delete_old_runs()
try:
    connection.require(api, patience=2)
except Exception as error:
    print(type(error).__name__, error)
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (
        "FairwatchError fairwatch's own Prefect server answers with HTTP status 500" in said.stdout
    )
    assert web.calls > 3
