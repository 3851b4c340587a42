"""A real PostgreSQL server on loopback. Import the `postgres` fixture where it is needed."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str

    @property
    def url(self):
        """Without the password, as fairwatch wants it."""
        return f"postgresql://auditor@127.0.0.1:{self.port}/postgres"

    def execute(self, statements):
        with psycopg.connect(self.url, password=self.password, autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def not_installed(what):
    reason = f"{what} is not installed, so reading from it is not tested"
    if os.environ.get("FAIRWATCH_REQUIRE_SERVICES") == "1":
        pytest.fail(reason)
    return pytest.skip(reason)


def _programs():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if initdb := shutil.which("initdb") or (installed and installed[-1]):
        return Path(initdb).resolve().parent
    return not_installed("PostgreSQL")


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@contextmanager
def running_postgres():
    programs = _programs()
    server = Postgres(free_port(), secrets.token_hex(8) + "@:/%")
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="fairwatch-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        secret = Path(folder, "password")
        secret.write_text(server.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(secret, user)
        login = ["--username=auditor", "--auth=scram-sha-256", "--pwfile=password"]
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {server.port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
