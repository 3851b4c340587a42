"""`fairwatch.Monitor`: what it returns, and what it leaves alone."""

import io
import stat
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

import fairwatch
from fairwatch.exports import TABLES
from tests.monitor import cohort, daily
from tests.notify.servers import free_port

JAN = "2025-01-15"


@pytest.fixture
def api(monitor):
    monitor.write("reg.csv", cohort(JAN, "male", 400, 200, 1) + cohort(JAN, "female", 400, 40, 0))
    return fairwatch.Monitor(monitor.folder)


@pytest.mark.parametrize(
    "as_of",
    [date(2025, 2, 1), datetime(2025, 2, 1, 9), pd.Timestamp("2025-02-01"), "2025-02-01"],
    ids=repr,
)
def test_run_takes_any_kind_of_date_and_returns_the_summary(api, as_of):
    summary = api.run(as_of=as_of)
    assert (summary.as_of, summary.problems, summary.exit_status) == (date(2025, 2, 1), [], 0)
    assert summary.loaded == ["800 new or changed registrations from inbox/reg.csv"]
    assert summary.report == api.folder / "reports/index.html"
    assert "“female” 40 points less often" in summary.breaches[0].headline
    assert api.alerts() == api.status().open_alerts == summary.open_alerts


def test_a_refused_file_is_among_the_problems_and_the_rest_is_measured(api, monitor):
    monitor.write("reg2.csv", [("x", JAN)], ("id", "day"))
    summary = api.run("2025-02-01")
    assert summary.exit_status == 1
    assert "inbox/reg2.csv: it has no column" in summary.problems[0]
    assert api.export("counts").query("period == 'all' and group == 'all'").n.item() == 800


def test_every_export_is_a_frame_with_the_commands_rows(api, monitor):
    api.run("2025-02-01")
    for table in set(TABLES) - {"review"}:
        frame = api.export(table)
        printed = pd.read_csv(io.StringIO(monitor.call("export", table).stdout))
        assert (list(frame), len(frame)) == (list(printed), len(printed)), table
    gap = api.export("metrics").query("period == 'all' and model == 'm' and metric == 'spd'")
    assert gap.value.item() == pytest.approx(40 / 400 - 200 / 400)
    assert api.export("scores").decision.sum() == 240
    assert api.export("alerts").opened.dt.year.unique().tolist() == [2025]


def test_dates_in_an_export_are_dates_even_where_there_are_none(api):
    api.run("2025-02-01")
    assert api.export("alerts").resolved.dt.year.isna().all()
    assert api.export("events").until.dt.year.isna().all()


def test_alerts_can_be_acknowledged_and_silenced(api):
    id = api.run("2025-02-01").breaches[0].id
    assert api.acknowledge(id, note="Seen", by="audit").acknowledged
    assert api.silence(id, until="2025-03-01", reason="Known").silenced_until == date(2025, 3, 1)
    assert api.export("events").query("event == 'acknowledged'").actor.item() == "audit"


def test_ids_may_be_numbers_and_files_may_be_paths(api, monitor):
    monitor.write("reg2.csv", [(7, JAN, "male", 0.9, 1), (8, JAN, "male", 0.1, 1)])
    api.run("2025-02-01")
    assert api.explain(7).explanations[0].score == 0.9
    assert api.forget(*pd.Series([7]).to_numpy()).registrations == 1
    assert [load.name for load in api.withdraw(Path("inbox/reg.csv"))] == ["inbox/reg.csv"]
    assert api.export("scores").id.tolist() == ["8"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda api: api.run("01.02.2025"), '"01.02.2025" is not a date such as 2025-01-31.'),
        (lambda api: api.forget(["male-2025-01-15-0"]), "not list. To pass the items"),
        (lambda api: api.forget(7.0), "not float"),
        (lambda api: api.acknowledge(api.alerts()[0]), "not AlertSummary"),
        (lambda api: api.forget("7", by="people"), 'Use "registration" or "person".'),
        (lambda api: api.export_to(api.folder / "x", "counts", "xlsx"), '"xlsx" is unknown'),
        (lambda api: fairwatch.Monitor(api.folder / "inbox").run(), "There is no fairwatch.toml"),
    ],
)
def test_a_wrong_argument_is_named_and_changes_nothing(api, call, message):
    api.run("2025-02-01")
    with pytest.raises(fairwatch.ConfigError) as raised:
        call(api)
    assert message in str(raised.value)
    assert (len(api.export("scores")), len(api.export("runs"))) == (800, 1)


CALLER = """
import gc, logging, os, signal, sys
import apprise  # It sets up its own logger when it is imported.

def settings():
    loggers = map(logging.getLogger, ("", "fairwatch", "apprise", "urllib3.connectionpool"))
    return [
        os.umask(0),
        dict(os.environ),
        os.getcwd(),
        gc.get_threshold(),
        signal.getsignal(signal.SIGINT),
        [
            (log.level, log.propagate, log.filters[:], [
                handler for handler in log.handlers if type(handler) is not logging.NullHandler
            ])
            for log in loggers
        ],
        logging.getLogger().handlers[:],
    ]

os.umask(0)
before = settings()
import fairwatch
monitor = fairwatch.Monitor(sys.argv[1])
summary = monitor.run("2025-03-01")
assert "Trained reweighed v1." in summary.notes, summary
assert ["not delivered" in problem for problem in summary.problems] == [True], summary
monitor.export_to(monitor.folder / "out/scores.csv", "scores")
monitor.forget("male-2025-01-01-0")
monitor.record()
for was, now in zip(before, settings()):
    assert was == now, now.items() ^ was.items() if isinstance(now, dict) else (was, now)
assert "prefect" not in sys.modules
"""


@pytest.mark.long
def test_the_callers_process_is_left_alone_and_files_are_private_whatever_its_umask(monitor):
    trained = {"reweighed": {"kind": "reweighing", "protect": "gender"}}
    monitor.configure(
        models=monitor.config["models"] | trained,
        features={"gender": "category"},
        training={"until": date(2025, 1, 20)},
        notify=[{"url": f"json://127.0.0.1:{free_port()}/"}],
        drift={"reference_periods": 1},
    )
    monitor.write("reg.csv", daily("2025-01-01", [0.3] * 59, n=20))
    ours = set(monitor.folder.rglob("*"))
    done = subprocess.run([sys.executable, "-c", CALLER, monitor.folder], capture_output=True)
    assert (done.stdout + done.stderr).decode() == ""
    assert done.returncode == 0
    made = set(monitor.folder.rglob("*")) - ours
    assert monitor.folder / "reports/drift.html" in made
    assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
