"""Kill runs at random moments, and check that the next run ends where an undisturbed one does.

Run `python -m benchmarks.kills [kills]`. It exits 1 if any does not.
"""

import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from benchmarks import workloads
from benchmarks.workloads import AS_OF, FAIRWATCH

EXPORTS = ("counts", "metrics", "drift", "alerts", "rejects", "slices")


def prepare(folder: Path, people: int) -> list[Path]:
    """Two workspaces with work to do: a new one, and one with corrections and more days waiting."""
    new, used, since = folder / "new", folder / "used", AS_OF - timedelta(weeks=60)
    config = workloads.fitted_config(since + timedelta(weeks=10)) + "[drift]\ndrill_down = false\n"
    table, due = workloads.people(people, since, AS_OF), workloads.HORIZON.last_ended_by(AS_OF)
    workloads.deliver(new, table.slice(0, people * 3 // 4), "1", due=due)
    (new / "fairwatch.toml").write_text(config)
    shutil.copytree(new, used)
    workloads.run(used)
    changed = table.set_column(table.column_names.index("gender"), "gender", table["gender"][::-1])
    workloads.deliver(used, changed.slice(people // 4), "2", due=due)
    return [new, used]


def state(folder: Path) -> list[bytes]:
    from click.testing import CliRunner

    from fairwatch.cli import cli

    results = [CliRunner().invoke(cli, ["export", what, "-w", str(folder)]) for what in EXPORTS]
    assert not any(result.exit_code for result in results)
    return [result.stdout_bytes for result in results] + [
        (folder / "reports" / page).read_bytes() for page in ("index.html", "models.html")
    ]


def recoveries(start: Path, kills: int, seed: int = 0) -> list[bool]:
    """For each run that was really cut short: whether the next one made it good."""
    rng, trial, results = random.Random(seed), start.with_name("trial"), []

    def reset() -> None:
        shutil.rmtree(trial, ignore_errors=True)
        shutil.copytree(start, trial)

    reset()
    seconds, expected = workloads.run(trial).seconds, state(trial)
    while len(results) < kills:
        reset()
        command = [*FAIRWATCH, "run", "--direct", "-w", trial, "--as-of", str(AS_OF)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                run.wait(rng.uniform(0.03, 1) * seconds)
                seconds = time.monotonic() - started  # The machine is less busy than it was.
            run.kill()
        if run.returncode == -signal.SIGKILL:
            workloads.run(trial)
            results.append(state(trial) == expected)
    return results


def main(kills: int = 50) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        starts = prepare(Path(scratch), 200_000)
        results = [result for start in starts for result in recoveries(start, kills // 2)]
    print(f"{sum(results)} of {len(results)} killed runs recovered exactly.")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
