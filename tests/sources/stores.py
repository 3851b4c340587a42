"""Real MinIO, OpenSSH and MariaDB servers on loopback."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql
import s3fs

from tests.sources.postgres import free_port, not_installed


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or not_installed(name)


@contextmanager
def listening(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, f"{command[0]} did not start"
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@contextmanager
def minio(folder):
    """Gives a client, and the variables with which any other finds this server and no other."""
    port, secret = free_port(), secrets.token_hex(12)
    endpoint = f"http://127.0.0.1:{port}"
    login = {"MINIO_ROOT_USER": "auditor", "MINIO_ROOT_PASSWORD": secret, "HOME": str(folder)}
    quiet = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = [program("minio"), "server", "--address", f"127.0.0.1:{port}", folder / "data"]
    with listening(command, port, env=login | quiet | {"PATH": os.environ["PATH"]}):
        client = s3fs.S3FileSystem(key="auditor", secret=secret, endpoint_url=endpoint)
        variables = {"AWS_ACCESS_KEY_ID": "auditor", "AWS_SECRET_ACCESS_KEY": secret}
        yield (
            client,
            variables | {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"},
        )


@contextmanager
def sftp(folder):
    """Gives its URL. The key that it accepts is in `folder`, for use as a home."""
    sshd, port, key = program("sshd"), free_port(), folder / ".ssh/id_ed25519"
    key.parent.mkdir()
    for path, kind in {key: "ed25519", folder / "host": "ed25519", folder / "rsa": "rsa"}.items():
        command = [program("ssh-keygen"), "-qN", "", "-t", kind, "-b", "2048", "-f", path]
        subprocess.run(command, check=True)
    host_key = (folder / "host.pub").read_text()
    (folder / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {key}.pub\n"
        f"HostKey {folder}/rsa\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nSubsystem sftp internal-sftp\n"
    )
    with listening([sshd, "-D", "-f", folder / "config", "-E", folder / "log"], port):
        yield f"sftp://{getpass.getuser()}@127.0.0.1:{port}"


@contextmanager
def mariadb(folder):
    """Gives its URL, and a function that executes statements."""
    port, common = free_port(), ["--no-defaults", f"--datadir={folder}/data"]
    common += [f"--user={getpass.getuser()}", "--innodb-log-file-size=4M"]
    install = [program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
    subprocess.run(install, check=True, capture_output=True)
    network = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=", "--sql-mode="]

    def execute(*statements):
        with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as link:
            for statement in ["USE test", *statements]:
                link.cursor().execute(statement)

    with listening([program("mariadbd"), *common, *network], port, stderr=subprocess.DEVNULL):
        yield f"mysql+pymysql://root@127.0.0.1:{port}/test", execute
