"""Crashes, full disks and format versions."""

import resource
import signal

import duckdb
import pytest

from benchmarks import kills
from fairwatch.storage import opening
from tests.monitor import cohort, daily


@pytest.mark.long
@pytest.mark.xdist_group("kills")
def test_killed_runs_recover_exactly(tmp_path):
    _, used = kills.prepare(tmp_path, 20_000)
    assert kills.recoveries(used, 4) == [True] * 4


@pytest.mark.parametrize("room", [5_000, 40_000, 300_000])
def test_full_disk_fails_clearly_and_the_next_run_finishes(monitor, another, room):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    undisturbed = another()
    for workspace in (monitor, undisturbed):
        workspace.write("reg1.csv", daily("2024-12-01", [0.2] * 31))
        workspace.run()
        workspace.write("reg2.csv", daily("2024-12-20", [0.1] * 43, seed=1))
    undisturbed.run()
    words = ("run", "--direct", "--as-of", "2025-02-01")
    with monitor.process(*words, preexec_fn=fill_the_disk) as process:
        said = process.stdout.read()
    assert process.returncode == 1
    assert "File too large" in said
    assert "Traceback" not in said
    monitor.run()
    assert monitor.figures() == undisturbed.figures()


@pytest.fixture
def stored(monitor):
    monitor.write("reg.csv", cohort("2025-01-15", "male", 12, 3))
    monitor.run()
    return monitor


def with_migration(monkeypatch, tmp_path, sql):
    (tmp_path / "next.sql").write_text(sql)
    monkeypatch.setattr(opening, "MIGRATIONS", [*opening.MIGRATIONS, tmp_path / "next.sql"])


def test_migration_backs_up_first_and_an_older_fairwatch_refuses_the_result(
    stored, monkeypatch, tmp_path
):
    before, current = stored.figures(), len(opening.MIGRATIONS)
    with_migration(monkeypatch, tmp_path, "ALTER TABLE days ADD COLUMN note VARCHAR")
    assert stored.figures() == before
    monkeypatch.undo()
    assert "Upgrade fairwatch" in stored.call("status", status=1).output
    backup = stored.folder / f".fairwatch/backups/format-{current}.duckdb"
    backup.replace(stored.folder / "fairwatch.duckdb")
    assert stored.figures() == before


def test_failed_migration_changes_nothing(stored, monkeypatch, tmp_path):
    before = stored.figures()
    with_migration(monkeypatch, tmp_path, "DELETE FROM counts; SELECT nonsense")
    stored.call("status", status=1)
    monkeypatch.undo()
    assert stored.figures() == before


def test_foreign_or_damaged_file_is_refused_and_left_alone(monitor):
    path = monitor.folder / "fairwatch.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE mine (x INTEGER)")
    assert "was not made by fairwatch" in monitor.run(status=1)
    path.write_bytes(b"not a database" * 1000)
    assert "is damaged" in monitor.run(status=1)
    assert path.read_bytes() == b"not a database" * 1000


@pytest.mark.parametrize("where", ["headers", "blocks", "end"])
def test_damaged_store_says_so_and_its_advice_works(stored, where):
    path, before = stored.folder / "fairwatch.duckdb", stored.figures()
    backup = path.read_bytes()
    content = bytearray(backup[: len(backup) // 2] if where == "end" else backup)
    places = {"headers": range(4200, 12288, 4096), "blocks": range(12400, len(backup), 262_144)}
    for place in places.get(where, ()):
        content[place] ^= 0xFF
    path.write_bytes(content)
    said = stored.run(status=1)
    assert "is damaged" in said
    assert "put back the store from your latest backup" in said
    path.write_bytes(backup)
    stored.run()
    assert stored.figures() == before


def test_runs_say_which_inputs_and_configuration_gave_a_figure(stored):
    stored.run("2025-02-02")
    stored.write("reg2.csv", cohort("2025-01-16", "male", 1, 1))
    stored.run("2025-02-02")
    stored.configure(period="week")
    stored.run("2025-02-02")
    runs = stored.export("runs")
    inputs, configs = ([run[key] for run in runs] for key in ("input_digest", "config_digest"))
    assert [inputs.index(digest) for digest in inputs] == [0, 0, 2, 2]
    assert [configs.index(digest) for digest in configs] == [0, 0, 0, 3]
    assert [(load["name"], load["run"]) for load in stored.export("loads")] == [
        ("inbox/reg.csv", "1"),
        ("inbox/reg2.csv", "3"),
    ]
