"""Whole runs against real servers."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pymysql
import pytest
from sqlalchemy import make_url

from fairwatch.sources.input_file import FileChanged, InputFile
from tests.monitor import BASIC
from tests.sources import stores

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("stores")]


def table(first, number, score=0.9):
    rows = (f"r{i},2025-01-15,male,{score},\n" for i in range(first, first + number))
    return ("id,day,gender,score,outcome\n" + "".join(rows)).encode()


def reading(monitor, **source):
    monitor.configure(registrations=BASIC["registrations"] | source)


def counted(monitor):
    row = monitor.row("counts", group="all")
    return int(row["n"]), int(row["selected"])


def test_s3_loads_in_any_letter_case_once_and_says_when_it_cannot(monitor, tmp_path, monkeypatch):
    with stores.minio(tmp_path) as (client, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        client.mkdir("ams")
        client.pipe({"ams/in/a.csv": table(0, 30), "ams/in/B.CSV": table(30, 20, 0.1)})
        client.pipe("ams/in/notes.txt", b"no table")
        reading(monitor, path="s3://ams/in/*.csv")
        monitor.run()
        assert counted(monitor) == (50, 30)
        assert "nothing new" in monitor.run()
        client.pipe("ams/in/a.csv", table(0, 30, 0.1))
        assert "30 new or changed registrations from s3://ams/in/a.csv" in monitor.run()
        assert "s3://ams/in/B.CSV still holds" in monitor.call("forget", "r31").output
        assert not list((monitor.folder / ".fairwatch/tmp").iterdir())
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        said = monitor.run(status=1)
        assert "cannot be listed" in said
        assert "wrong-secret" not in said


def test_sftp_loads_a_large_file_and_a_dataset(monitor, tmp_path, monkeypatch):
    (tmp_path / "in/gender=female").mkdir(parents=True)
    (tmp_path / "in/large.csv").write_bytes(table(0, 100_000))
    (tmp_path / "in/gender=female/part-0.csv").write_text("id,day,score,outcome\nw,2025-01-15,0,\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    with stores.sftp(tmp_path) as url:
        reading(monitor, path=f"{url}{tmp_path}/in")
        run = monitor.process("run", "--direct", "--as-of", "2025-02-01")
        try:
            said = run.communicate(timeout=120)[0]
        finally:
            run.kill()
        assert run.returncode == 0, said
        assert counted(monitor) == (100_001, 100_000)
        assert monitor.row("counts", group="female")["n"] == "1"
        assert "nothing new" in monitor.run()
    assert "cannot be listed" in monitor.run(status=1)


def test_sftp_server_whose_key_is_unknown_or_changed_gets_no_login(monitor, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with stores.sftp(tmp_path) as url:
        known = tmp_path / ".ssh/known_hosts"
        another_key = (tmp_path / ".ssh/id_ed25519.pub").read_text()
        host, own_key = known.read_text().split(maxsplit=1)
        for lines, cause in {
            "": "is not in ~/.ssh/known_hosts",
            f"{host} {another_key}": "has changed",
            f"{host} {own_key}@revoked * {own_key}": "revoked",
        }.items():
            known.write_text(lines)
            for path in (f"{url}/in", f"zip://*.csv::{url}/in.zip"):
                reading(monitor, path=path)
                assert cause in monitor.run(status=1)
    assert "Accepted" not in (tmp_path / "log").read_text()


def test_sftp_accepts_the_known_hosts_that_openssh_accepts(monitor, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.csv").write_bytes(table(0, 12))
    with stores.sftp(tmp_path) as url:
        known = tmp_path / ".ssh/known_hosts"
        host, key = known.read_text().split(maxsplit=1)
        other, rsa = ((tmp_path / n).read_text() for n in (".ssh/id_ed25519.pub", "rsa.pub"))
        known.write_text(f"{host} {key}")
        subprocess.run(["ssh-keygen", "-qHf", known], check=True, capture_output=True)
        reading(monitor, path=f"{url}{tmp_path}/a.csv")
        for lines in (
            known.read_text(),
            f"@cert-authority *.example.org {other}broken\n{host} {key}",
            f"{host} {other}{host} {key}",
            f"{host} {rsa}",
            f"other,{host.replace('0.0.1', '*')} {key}",
        ):
            known.write_text(lines)
            assert "12 rows" in monitor.call("check").output


def test_web_server_that_gives_no_length_or_time_is_read_each_night(monitor):
    content = [table(0, 30)]

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content[0])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        reading(monitor, path=f"http://127.0.0.1:{server.server_port}/scores.csv")
        monitor.run()
        assert counted(monitor) == (30, 30)
        content[0] = table(0, 30, 0.1)
        monitor.run()
        assert counted(monitor) == (30, 0)
        server.shutdown()


def test_file_that_is_put_off_twice_is_a_fault(monitor, monkeypatch):
    def changing(file):
        raise FileChanged(f"{file.name}: it changed while it was read.")

    (monitor.folder / "inbox/reg.csv").write_bytes(table(0, 30))
    with monkeypatch.context() as patch:
        patch.setattr(InputFile, "_check_unchanged", changing)
        assert "inbox/reg.csv is still being written" in monitor.run()
        assert "in the run before, either" in monitor.run(status=1)
    monitor.run()
    assert counted(monitor) == (30, 30)


def test_mariadb_gives_bits_zero_dates_and_late_rows(monitor, tmp_path):
    with stores.mariadb(tmp_path) as (url, execute):
        execute(
            "CREATE TABLE t (id INT, day DATE, gender TEXT, score FLOAT, outcome BIT, at DATETIME)",
            "INSERT INTO t VALUES (1, '2025-01-10', 'male', 0.9, 1, '2025-01-20 10:00'),"
            "(2, '2025-01-10', 'male', 0.5, 0, '0000-00-00'),"
            "(3, '0000-00-00', 'male', 0, 0, NULL),"
            "(4, '2024-12-01', 'male', 0.9, 0, '2024-12-01 10:00')",
        )
        query = "SELECT * FROM t WHERE gender NOT LIKE '%:x%'"
        reading(monitor, path=None, url=url, query=query, watermark="at")
        monitor.run()
        row = monitor.row("counts", group="all")
        assert (row["tp"], row["fp"], row["tn"]) == ("1", "1", "1")
        assert [reject["column"] for reject in monitor.export("rejects")] == ["day"]
        execute(
            "INSERT INTO t VALUES (5, '2025-01-11', 'male', 0.9, 1, '2025-01-19 10:00'),"
            "(6, '2025-01-11', 'male', 0.9, 1, '0000-00-00')"
        )
        assert "2 new or changed" in monitor.run()
        assert [load["rows"] for load in monitor.export("loads")] == ["3", "4"]
        reading(monitor, path=None, url=url, query="SELECT nope FROM t")
        assert "Unknown column 'nope'" in monitor.run(status=1)
        with pymysql.connect(host="127.0.0.1", port=make_url(url).port, user="root") as other:
            other.cursor().execute("LOCK TABLES test.t WRITE")
            reading(monitor, path=None, url=url, query=query, timeout_seconds=1)
            assert "Lock wait timeout" in monitor.call("check", status=1).output
        reading(monitor, path=None, url=url, query=f"{query} AND NOT sleep(60)", timeout_seconds=1)
        assert "took longer than timeout_seconds" in monitor.run(status=1)
