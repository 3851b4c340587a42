"""fairwatch against the script that it replaces, and against itself on more data.

Run `python -m benchmarks.speed [PART...]`; the parts are named in `PARTS`. It compares whole
processes, prints a table and exits 1 if a target is missed. All parts take about 25 minutes, and
25 GB of temporary disk space.
"""

import io
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

import pandas as pd

from benchmarks import workloads
from benchmarks.workloads import AS_OF, FAIRWATCH, Timed, run, timed
from fairwatch.domain.periods import DAY, Span

ROWS, WEEKS, REPEATS = 5_000_000, 260, 5
NIGHT_HORIZON = Span(3, "month")
"""Short enough for 26 weeks of history to have outcomes, so that both nights do the same work."""

Result = tuple[str, str, bool | None]
"""The work, what was measured, and whether it meets the target; None where there is no target."""


def at_most(work: str, ours: float, theirs: float, times: float) -> Result:
    measured = f"{ours:.2f} s against {theirs:.2f} s: {ours / theirs:.2f} times, target {times:g}"
    return work, measured, ours <= times * theirs


def median(measure: Callable[[], Timed]) -> float:
    return statistics.median(measure().seconds for _ in range(REPEATS))


def export(folder: Path, what: str) -> pd.DataFrame:
    done = subprocess.run(
        [*FAIRWATCH, "export", what, "-w", folder], capture_output=True, check=True
    )
    return pd.read_csv(io.BytesIO(done.stdout), low_memory=False)


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.main = scratch, scratch / "history"

    @cached_property
    def first_run(self) -> Timed:
        workloads.history(self.main, ROWS, WEEKS)
        return self.fresh(self.main)

    def fresh(self, folder: Path, repeats: int = 3) -> Timed:
        runs = []
        for _ in range(repeats):
            (folder / "fairwatch.duckdb").unlink(missing_ok=True)
            shutil.rmtree(folder / "reports", ignore_errors=True)
            runs.append(run(folder))
        return sorted(runs, key=lambda took: took.seconds)[repeats // 2]

    def history(self) -> Iterator[Result]:
        ours, results = self.first_run.seconds, self.scratch / "baseline.csv"
        theirs = timed(
            sys.executable, "-m", "benchmarks.baseline", self.main, AS_OF, results
        ).seconds
        measured = (
            f"{ours:.1f} s against {theirs:.0f} s: {theirs / ours:.1f} times faster, target 15"
        )
        yield "5M rows, against the baseline", measured, theirs >= 15 * ours
        floor = timed(sys.executable, "-m", "benchmarks.floor", self.main).seconds
        yield "the floor: DuckDB alone loads and counts", f"{floor:.1f} s", None
        drift = export(self.main, "drift").rename(
            columns={"column": "attribute", "distance": "value"}
        )
        found = pd.concat([export(self.main, "metrics"), drift.assign(metric="drift")])
        keys = ["period", "model", "attribute", "group", "metric"]
        both = pd.read_csv(results).merge(found, "left", keys, suffixes=("", "_ours"))
        worst = (both["value"] - both["value_ours"]).abs().max(skipna=False)
        yield (
            "their numbers agree",
            f"{len(both):,} values, at most {worst:.0e} apart",
            worst < 1e-9,
        )
        store, csv, page = (
            (self.main / name).stat().st_size / 1e6
            for name in (
                "fairwatch.duckdb",
                "inbox/registrations-history.csv",
                "reports/index.html",
            )
        )
        yield "the store", f"{store:.0f} MB; the registrations' CSV has {csv:.0f} MB", store < csv
        yield "reports/index.html", f"{page:.2f} MB, target 2", page < 2

    def fitted(self) -> Iterator[Result]:
        columns, folder = self.first_run.seconds, self.scratch / "fitted"
        folder.mkdir()
        (folder / "inbox").symlink_to(self.main / "inbox")
        until = workloads.first_day(WEEKS) + timedelta(weeks=52)
        (folder / "fairwatch.toml").write_text(workloads.fitted_config(until))
        yield at_most("AMAS and six fitted models", self.fresh(folder).seconds, columns, 1.5)
        took = timed(*FAIRWATCH, "train", "--direct", "-w", folder, "--as-of", AS_OF).seconds
        yield "`train` on 1M rows", f"{took:.1f} s, target 60", took < 60
        small, since = self.scratch / "study", workloads.first_day(100)
        workloads.deliver(small, workloads.people(678, since, since + 300 * DAY), "1", due=AS_OF)
        (small / "fairwatch.toml").write_text(workloads.fitted_config(until))
        took = timed(*FAIRWATCH, "audit", "-w", small).seconds
        yield "`audit` on 678 people", f"{took:.1f} s, target 30", took < 30

    def nights(self) -> Iterator[Result]:
        sizes = [(ROWS, WEEKS), (ROWS // 10, WEEKS), (ROWS // 10, WEEKS // 10)]
        full, thin, short = (self.night(rows, weeks) for rows, weeks in sizes)
        yield at_most("a night on 5M rows, against 0.5M", full, thin, 1.3)
        yield at_most("a night on 260 weeks, against 26", full, short, 1.5)

    def offices(self) -> Iterator[Result]:
        folder = self.scratch / "offices"
        workloads.history(folder, ROWS, WEEKS, offices=True)
        all_live = workloads.column_config()
        for live, config in {"one": workloads.one_live(all_live), "all seven": all_live}.items():
            took = []
            for each in (workloads.by_office(config), config):
                (folder / "fairwatch.toml").write_text(each)
                took.append(self.fresh(folder).seconds)
            yield at_most(f"limits by 100 offices, against none; {live} live", *took, 1.5)
        config = workloads.by_office(workloads.one_live(all_live))
        yield at_most("a night with them, 260 weeks against 26", *self.long_and_short(config), 1.5)

    def daily(self) -> Iterator[Result]:
        took = self.long_and_short(workloads.column_config("day"))
        yield at_most("a night with daily periods, 260 weeks against 26", *took, 1.5)

    def wide(self) -> Iterator[Result]:
        folder, took = self.scratch / "wide", []
        for features in (200, 20):
            workloads.wide(folder, rows=10_000, features=features, labels=4, period="month")
            took.append(self.fresh(folder).seconds)
        yield at_most("200 features against 20, on 10,000 rows", *took, 10)
        workloads.wide(folder, rows=30_000, features=5, labels=9_000, period="day")
        seconds, gigabytes = astuple(self.fresh(folder, repeats=1))
        measured = f"{gigabytes:.2f} GB, target 1; {seconds:.1f} s"
        yield "five features of 9,000 labels, 730 days, 30,000 rows", measured, gigabytes <= 1

    def long_and_short(self, config: str) -> tuple[float, float]:
        return self.night(ROWS, WEEKS, config), self.night(ROWS // 10, WEEKS // 10, config)

    def night(self, rows: int, weeks: int, config: str = workloads.column_config()) -> float:
        folder, trial = self.scratch / "night", self.scratch / "trial"
        due_next = workloads.history(folder, rows, weeks, horizon=NIGHT_HORIZON, offices=True)
        (folder / "fairwatch.toml").write_text(config.replace("7 months", str(NIGHT_HORIZON)))
        run(folder)
        shutil.rmtree(folder / "inbox")
        new = workloads.with_offices(workloads.people(3000, AS_OF, AS_OF, seed=99))
        workloads.deliver(folder, new, "1", due=date.min, extra=("office",))
        workloads.write_csv(due_next.select(["id", "reemployed"]), folder / "inbox/outcomes-1.csv")

        def once() -> Timed:
            workloads.copy(folder, trial)
            return run(trial, AS_OF + DAY)

        return median(once)

    def commands(self) -> Iterator[Result]:
        assert self.first_run
        with (self.main / "inbox/registrations-history.csv").open() as file:
            id = file.readlines(1000)[-1].split(",")[0]
        took = median(lambda: timed(*FAIRWATCH, "status", "-w", self.main))
        yield "`status`", f"{took:.2f} s, target 1", took < 1
        for work, words in {
            "`alerts`": ("alerts",),
            "`explain`": ("explain", id),
        }.items():
            took = median(lambda words=words: timed(*FAIRWATCH, *words, "-w", self.main))
            yield work, f"{took:.2f} s", None
        trial = self.scratch / "trial"

        def next_day() -> Timed:
            workloads.copy(self.main, trial)
            return run(trial, AS_OF + DAY)

        yield "no new file, but a day later", f"{median(next_day):.2f} s", None
        bare = median(lambda: timed(sys.executable, "-c", "pass"))
        took = median(lambda: timed(*FAIRWATCH, "--help"))
        yield "`--help`", f"{took:.2f} s, target {5 * bare + 0.2:.2f}", took <= 5 * bare + 0.2

    def flow(self) -> Iterator[Result]:
        folder = self.scratch / "served"
        workloads.history(folder, ROWS // 10, WEEKS // 10, horizon=NIGHT_HORIZON)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]

        def night(*words: str) -> Timed:
            return timed(*FAIRWATCH, "run", "-w", folder, *words)

        night("--direct")
        direct, temporary = median(lambda: night("--direct")), median(night)
        command = [*FAIRWATCH, "serve", folder, "--port", str(port)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            next(line for line in server.stdout if line.startswith(b"Schedule"))
            extra = median(night) - direct
            server.terminate()
        yield (
            "the flow on a running server",
            f"{extra:.1f} s more than --direct, target 4",
            extra <= 4,
        )
        yield "the flow on a temporary server", f"{temporary - direct:.1f} s more", None

    def large(self) -> Iterator[Result]:
        base, folder = self.first_run.seconds, self.scratch / "large"
        workloads.history(folder, 10 * ROWS, WEEKS)
        took = self.fresh(folder, repeats=1)
        shutil.rmtree(folder)
        yield at_most("50M rows, against 5M", took.seconds, base, 12)
        yield "their memory", f"{took.gigabytes:.1f} GB, target 4", took.gigabytes < 4


PARTS = ("history", "fitted", "nights", "offices", "daily", "wide", "commands", "flow", "large")


def main(parts: list[str]) -> int:
    missed = False
    print("| work | measured | |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for part in parts or PARTS:
            for work, measured, met in getattr(bench, part)():
                verdict = "" if met is None else "met" if met else "**missed**"
                print(f"| {work} | {measured} | {verdict} |", flush=True)
                missed |= met is not None and not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
