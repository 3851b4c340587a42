"""Real commands in the background, and the API of the server that `serve` starts."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import requests
from requests.adapters import HTTPAdapter, Retry

from tests.notify.servers import free_port
from tests.notify.workspaces import FAIRWATCH


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.2)
    return result


def fairwatch(*arguments, **variables):
    command = [*FAIRWATCH, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=200, env=os.environ | variables
    )


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process(subprocess.Popen):
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as out:
            super().__init__(command, stdout=out, stderr=out, start_new_session=True, **options)

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text, times=1):
        until(lambda: self.output.count(text) >= times or self.poll() is not None)
        assert self.output.count(text) >= times, self.output


class Processes:
    def __init__(self, logs):
        logs.mkdir()
        self.logs, self._started = logs, []

    def start(self, *command, **options):
        log = self.logs / f"{len(self._started)}.log"
        self._started.append(Process(list(map(str, command)), log, **options))
        return self._started[-1]

    def serve(self, *folders, port=None):
        port = port or free_port()
        process = self.start(*FAIRWATCH, "serve", *folders, "--port", port)
        process.says("UI  ")
        return process, Api(port, (folders[0] / ".fairwatch/prefect/login").read_text().strip())

    def close(self):
        for process in reversed(self._started):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            print(process.output)


class Api:
    def __init__(self, port, login):
        self.port, self.login = port, login
        self.url = f"http://127.0.0.1:{port}/api"

    def call(self, method, path, body=None):
        """Status 503 means that SQLite is busy, and Prefect's own clients try again too."""
        with requests.Session() as session:
            session.auth = tuple(self.login.split(":"))
            patience = Retry(8, allowed_methods=None, status_forcelist=[503], backoff_factor=0.1)
            session.mount("http://", HTTPAdapter(max_retries=patience))
            response = session.request(method, self.url + path, json=body, timeout=60)
        response.raise_for_status()
        return response.json()

    def all(self, what):
        return self.call("POST", f"/{what}/filter", {})

    def deployment(self, folder, flow):
        found = [d for d in self.all("deployments") if d["entrypoint"].endswith(flow)]
        (deployment,) = [d for d in found if d["parameters"]["workspace"] == str(folder)]
        return deployment

    def start(self, deployment, **body):
        """As the UI's Run button does."""
        return self.call("POST", f"/deployments/{deployment['id']}/create_flow_run", body)["id"]

    def state(self, run):
        return self.call("GET", f"/flow_runs/{run}")["state"]

    def ending(self, run):
        until(lambda: self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.state(run)

    def steps(self, run):
        return {step["name"]: step for step in self.all("task_runs") if step["flow_run_id"] == run}
