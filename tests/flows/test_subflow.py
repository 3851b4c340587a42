"""The flows inside a user's own flow, on the user's own Prefect."""

import os
import sqlite3
import subprocess
import sys

import pytest

from fairwatch.serving.settings import NO_TELEMETRY
from tests.documents import example
from tests.flows.workspaces import days_ago
from tests.notify.workspaces import add_days, configure

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("subflow")]
THEN_A_FAILURE = """
    import os, pathlib
    from fairwatch.flows import RunFailed

    pathlib.Path("mine/inbox/bad.csv").write_text("id\\n1\\n")
    try:
        publish_scores("mine")
    except RunFailed as failure:
        print(failure.summary.problems[0][:31], oct(os.umask(0)))
"""


def test_the_documented_flow_gets_the_summary_and_a_failure_reaches_it(tmp_path, migrated):
    add_days(configure(tmp_path / "mine"), days_ago(20).date(), 20, gap=40)
    script, home = tmp_path / "mine.py", migrated(tmp_path / "prefect")
    script.write_text(example("docs/python.md", "In your own Prefect flow") + THEN_A_FAILURE)
    settings = {"PREFECT_HOME": str(home), "PREFECT_SERVER_EPHEMERAL_ENABLED": "true"}
    settings["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "180"  # On a busy machine.
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | NO_TELEMETRY | settings,
        umask=0o022,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.stdout.splitlines() == [
        "Held back: vendor selected gender “female” 40.0 points less often than “male”, as "
        "calculated from the score",
        "inbox/bad.csv: it has no column 0o22",
    ], done.stderr
    with sqlite3.connect(home / "prefect.db") as database:
        subflows = database.execute(
            "SELECT flow.name, state_type FROM flow_run JOIN flow ON flow.id = flow_id "
            "WHERE parent_task_run_id IS NOT NULL ORDER BY start_time"
        ).fetchall()
    assert subflows == [("fairwatch-nightly", "COMPLETED"), ("fairwatch-nightly", "FAILED")]
