import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from fairwatch.serving import server, settings
from tests.flows.processes import Api, until
from tests.notify.servers import free_port
from tests.notify.workspaces import add_days, channel, configure

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("work_pool")]
PREFECT = [sys.executable, "-m", "prefect"]
SHIPPED = Path(__file__).parents[2] / "deployment/prefect.yaml"


def test_two_workers_run_three_workspaces_from_the_shipped_file(tmp_path, processes, web, migrated):
    folders = [configure(tmp_path / name, channel(web.url)) for name in ("vienna", "graz", "linz")]
    for folder in folders:
        add_days(folder, date.today() - timedelta(20), 20, gap=40)
    shutil.copy(SHIPPED, tmp_path)
    port = free_port()
    with server.OwnServer(migrated(tmp_path / "server"), port) as started:
        started.start()
        started.wait_until_ready()
        api = Api(port, started.api.login)
        variables = {
            "PREFECT_HOME": str(tmp_path / "home"),
            "PREFECT_API_URL": api.url,
            "PREFECT_API_AUTH_STRING": api.login,
            "PREFECT_WORKER_QUERY_SECONDS": "1",
            "FAIRWATCH_WORKSPACES": str(tmp_path),
        }
        options = {"cwd": tmp_path, "env": os.environ | settings.NO_TELEMETRY | variables}
        for command in ("work-pool create fairwatch --type process", "--no-prompt deploy --all"):
            subprocess.run([*PREFECT, *command.split()], check=True, timeout=120, **options)
        start = ["worker", "start", "--pool", "fairwatch", "--limit", "1"]
        workers = [processes.start(*PREFECT, *start, **options) for _ in range(2)]
        until(lambda: len(api.all("work_pools/fairwatch/workers")) == 2)
        runs = [api.start(api.deployment(folder, "nightly")) for folder in folders]
        assert [api.ending(run)["type"] for run in runs] == ["COMPLETED"] * 3
        assert all("submitting flow run" in worker.output for worker in workers)
        processes.close()
    assert all((folder / "reports/index.html").exists() for folder in folders)
    assert len(web.posts) == 3
