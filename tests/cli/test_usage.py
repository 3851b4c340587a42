"""Configuration errors, setting up, export formats and the docs' lists."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from fairwatch.cli import cli
from fairwatch.cli.data import TABLES
from fairwatch.exports import TABLES as EXPORTS
from tests.monitor import BASIC, cohort, daily

DOCS = Path(__file__).parents[2] / "docs"
MODEL = BASIC["models"]["m"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"perod": "month"}, 'unknown key "perod" in the top level. Did you mean "period"?'),
        ({"period": "monthly"}, 'period: "monthly" is not valid. Did you mean "month"?'),
        ({"models": {"m": MODEL | {"treshold": 1}}}, '[models.m]. Did you mean "threshold"?'),
        ({"models": {"m": {"kind": "amas"}}}, 'kind "amas" is unknown'),
        ({"models": {"m": MODEL | {"threshold": None}}}, "needs either threshold"),
        ({"models": {"m": MODEL | {"threshold": "0,5"}}}, "Expected a number, not '0,5'"),
        ({"models": {"m": MODEL | {"live": False}}}, "limit no. 1: it covers no model"),
        ({"models": {"m": {"kind": "logistic"}}}, "needs [training]"),
        ({"outcomes": {"column": "outcome"}}, '[outcomes] needs the key "horizon"'),
        ({"outcomes": {"column": "x", "horizon": "soon"}}, '"soon" is not a span'),
        ({"limits": [{"metric": "di", "within": 0.2}]}, "Give min and max"),
        ({"limits": [{"metric": "spd", "within": 10}]}, "Write 10 points as 0.10"),
        ({"limits": [{"metric": "eod_fp", "within": 0.1}]}, 'Did you mean "eod_fpr"?'),
        ({"groups": {"x": {"of": ["gender", "age"]}}}, '"gender" is unknown'),
        ({"timezone": "Vienna"}, 'timezone "Vienna" is unknown'),
        ({"schedule": "nightly"}, 'schedule "nightly"'),
    ],
)
def test_wrong_configuration_names_the_place_and_the_remedy(monitor, settings, message):
    monitor.configure(**settings)
    assert message in monitor.run(status=2)
    assert not (monitor.folder / "fairwatch.duckdb").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_configuration_is_read_as_any_editor_saves_it(monitor, encoding):
    monitor.configure(groups={"gender": {"reference": "Mödling"}})
    path = monitor.folder / "fairwatch.toml"
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    monitor.write("reg.csv", cohort("2025-01-15", " MÖDLING", 2, 1))
    monitor.call("check")


def test_misspelt_reference_is_an_error_that_lists_the_values(monitor):
    monitor.write("reg.csv", cohort("2025-01-15", "F", 12, 1) + cohort("2025-01-15", "M", 11, 1))
    message = 'reference "male" is not in column "gender" (found: F, M).'
    assert message in monitor.call("check", status=2).output
    assert not (monitor.folder / "fairwatch.duckdb").exists()
    assert message in monitor.run(status=2)
    monitor.configure(values={"gender": {"male": ["M"], "female": ["F"]}})
    monitor.run()
    assert monitor.row("counts", group="female")["n"] == "12"


def test_only_check_and_rejects_quote_a_cell(monitor):
    monitor.write("reg.csv", [("a", "2025-01-15", "male", "Secret", "")])
    assert "Secret" in monitor.call("check", status=1).output
    assert "Secret" not in monitor.run()
    assert "Secret" in monitor.export("rejects")[0]["reason"]


def test_init_writes_a_configuration_that_runs_and_never_overwrites(monitor, tmp_path):
    monitor.write("reg.csv", daily("2025-01-01", [0.2] * 10, n=20))
    for name, words in (("amas", ()), ("own", ("--from", monitor.folder / "inbox/reg.csv"))):
        monitor.call("init", tmp_path / name, *words)
        monitor.call("init", tmp_path / name, status=2)
        done = CliRunner().invoke(cli, ["run", "--direct", "-w", str(tmp_path / name)])
        assert done.exit_code == 0, done.output
    assert "400 new or changed registrations" in done.output


@pytest.mark.parametrize("rows", [[], daily("2025-01-01", [0.2] * 40, n=10)], ids=["empty", "full"])
def test_every_export_has_the_same_table_in_every_format(monitor, tmp_path, rows):
    monitor.configure(outcomes={"column": "outcome", "horizon": "10 days"})
    monitor.write("reg.csv", rows)
    monitor.run("2025-02-10")
    assert set(TABLES) == set(EXPORTS)
    for what in set(TABLES) - {"review"}:
        lines = monitor.call("export", what).stdout.splitlines()
        monitor.call("export", what, "-o", tmp_path / "out.parquet")
        table = parquet.read_table(tmp_path / "out.parquet")
        records = json.loads(monitor.call("export", what, "--format", "json").stdout)
        assert lines[0].split(",") == table.column_names
        assert len(lines) - 1 == len(table) == len(records)
        assert records == json.loads(msgspec.json.encode(table.to_pylist()))


@pytest.mark.parametrize(
    ("command", "slow"),
    [
        ("--help", "numpy|duckdb|pyarrow|jinja2"),
        ("status", "scipy|sklearn|prefect|evidently"),
        ("alerts", "scipy|sklearn|prefect|evidently"),
    ],
)
def test_quick_commands_do_not_import_the_slow_libraries(monitor, command, slow):
    monitor.write("reg.csv", cohort("2025-01-31", "male", 12, 3, "no"))
    monitor.run()
    words = [sys.executable, "-X", "importtime", "-m", "fairwatch", command]
    done = subprocess.run(words, cwd=monitor.folder, capture_output=True, text=True, check=True)
    assert re.findall(r"\| +(click)\n", done.stderr)
    assert re.findall(rf"\| +({slow})\n", done.stderr) == []


def test_export_puts_no_csv_into_a_workbook(monitor, tmp_path):
    monitor.write("reg.csv", [("1", "2025-01-15", "male", 0.9, "")])
    monitor.run()
    (book := tmp_path / "out.xlsx").write_bytes(b"kept")
    assert "out.csv" in monitor.call("export", "counts", "-o", book, status=2).output
    assert book.read_bytes() == b"kept"
