"""Simulated workspaces of any size, and a stopwatch for whole processes."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fairwatch.demo import population
from fairwatch.domain.periods import DAY, Span

FAIRWATCH = [str(Path(sys.executable).with_name("fairwatch"))]
AS_OF = date(2025, 12, 31)  # A Wednesday, so that the next nights end no week.
HORIZON = Span(7, "month")
FEATURES = [
    *("gender", "age", "citizenship", "education", "care_duties", "health_impairment"),
    *("occupation", "region_type", "prior_cases", "measures"),
]
SCORES = [f"score_{i}" for i in range(1, 8)]
REFERENCES = {"gender": "male", "citizenship": "austria", "occupation": "service"}
"""Four comparisons: female, eu, third_country and production."""
THRESHOLD = 0.66

_COMMON = """
simulated = true
period = "{period}"
[registrations]
path = "inbox/registrations*"
id = "id"
date = "registered_on"
[outcomes]
path = "inbox/outcomes*"
column = "reemployed"
horizon = "7 months"
[[limits]]
metric = "spd"
within = 0.1
[[limits]]
metric = "eod_tpr"
within = 0.1
[[limits]]
metric = "aod"
within = 0.1
[[limits]]
metric = "di"
min = 0.8
max = 1.25
""" + "".join(
    f'[groups.{name}]\nreference = "{reference}"\n' for name, reference in REFERENCES.items()
)

_FITTED = {
    "lr": 'kind = "logistic"',
    "rw": 'kind = "reweighing"\nprotect = "gender"',
    "lfr": 'kind = "lfr"\nprotect = "gender"',
    "flr": 'kind = "fair-logistic"\nprotect = "gender"',
    "amas_eop": 'kind = "equalized-odds"\nbase = "amas"\nprotect = "gender"',
    "lr_eop": 'kind = "equalized-odds"\nbase = "lr"\nprotect = "gender"',
}


def column_config(period: str = "week", kinds: dict[str, str] | None = None) -> str:
    """Seven score columns, all live."""
    features = dict.fromkeys(FEATURES, "category") | (kinds or {})
    return (
        _COMMON.format(period=period)
        + "[features]\n"
        + "".join(f'{name} = "{kind}"\n' for name, kind in features.items())
        + "".join(
            f'[models.{name}]\nkind = "column"\ncolumn = "{name}"\nthreshold = {THRESHOLD}\n'
            "live = true\n"
            for name in SCORES
        )
    )


def fitted_config(until: date) -> str:
    """AMAS and the study's six fitted models, all live."""
    models = {"amas": 'kind = "amas-youth"'} | _FITTED
    return (
        _COMMON.format(period="week")
        + f'[features]\ncitizenship = "category"\n[training]\nuntil = {until}\n'
        + "".join(
            f"[models.{name}]\n{settings}\nlive = true\n" for name, settings in models.items()
        )
    )


def first_day(weeks: int) -> date:
    return AS_OF - timedelta(weeks=weeks, days=AS_OF.weekday())


def people(n: int, since: date, until: date, *, seed: int = 0, digits: int = 4) -> pa.Table:
    """With ids in no order, as a warehouse's hashed keys are, and seven noisy scores."""
    table, rng = population(n, seed, since=since, until=until), np.random.default_rng(seed)
    serial = np.arange(n, dtype=np.uint64) + np.uint64(seed << 24)
    ids = pa.array(serial * np.uint64(0x9E3779B97F) % np.uint64(1 << 40)).cast(pa.string())
    columns = {"id": ids} | {name: table[name] for name in table.column_names[1:]}
    worked = pc.equal(table["reemployed"], "yes").to_numpy()
    female = pc.equal(table["gender"], "female").to_numpy()
    for i, name in enumerate(SCORES):
        log_odds = -0.5 + 0.5 * worked + 0.05 * i * female + rng.standard_normal(n)
        columns[name] = (1 / (1 + np.exp(-log_odds))).round(digits)
    return pa.table(columns)


def deliver(folder: Path, table: pa.Table, name: str, *, due: date, extra: tuple = ()) -> None:
    """Write registrations and the outcomes that are due, or add to the files of that name."""
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    known = table.filter(pc.less_equal(table["registered_on"], due))
    for feed, part in {
        "registrations": table.select(["id", "registered_on", *FEATURES, *SCORES, *extra]),
        "outcomes": known.select(["id", "reemployed"]),
    }.items():
        if len(part):
            write_csv(part, folder / "inbox" / f"{feed}-{name}.csv")


def write_csv(table: pa.Table, path: Path) -> None:
    options = csv.WriteOptions(include_header=not path.exists(), quoting_style="none")
    with path.open("ab") as file:
        csv.write_csv(table, file, options)


def with_offices(table: pa.Table, seed: int = 0) -> pa.Table:
    """A hundred, of which the largest has ten times the people of the smallest."""
    sizes = np.geomspace(1, 10, 100)
    office = np.random.default_rng(seed).choice(100, len(table), p=sizes / sizes.sum())
    return table.drop_columns("office").append_column("office", [office])


def by_office(config: str) -> str:
    return config.replace("[[limits]]\n", '[[limits]]\nby = "office"\n')


def one_live(config: str) -> str:
    return config.replace("live = true", "").replace("0.66\n", "0.66\nlive = true", 1)


def history(
    folder: Path, n: int, weeks: int, *, horizon: Span = HORIZON, offices: bool = False
) -> pa.Table:
    """One file a feed. Returns the people whose outcomes come next."""
    shutil.rmtree(folder, ignore_errors=True)
    due, parts = horizon.last_ended_by(AS_OF), -(-n // 2_500_000)
    edges = [first_day(weeks) + (AS_OF - first_day(weeks)) * i // parts for i in range(parts + 1)]
    following = []
    for i in range(parts):
        table = people(n // parts, edges[i], edges[i + 1] - DAY, seed=i + 1)
        extra = ("office",) if offices else ()
        deliver(
            folder, with_offices(table, i) if offices else table, "history", due=due, extra=extra
        )
        following.append(table.filter(pc.greater(table["registered_on"], due)).slice(0, 3000))
    (folder / "fairwatch.toml").write_text(column_config().replace("7 months", str(horizon)))
    return pa.concat_tables(following).slice(0, 3000)


def wide(folder: Path, *, rows: int, features: int, labels: int, period: str) -> None:
    """Two years, one score and many features. With few labels, every other one is a number."""
    shutil.rmtree(folder, ignore_errors=True)
    table, rng = people(rows, AS_OF - 730 * DAY, AS_OF - DAY), np.random.default_rng(0)
    kinds = {f"f{i}": "number" if i % 2 and labels < 10 else "category" for i in range(features)}
    for name, kind in kinds.items():
        values = rng.random(rows).round(3) if kind == "number" else rng.integers(0, labels, rows)
        table = table.append_column(name, [values])
    deliver(folder, table, "1", due=HORIZON.last_ended_by(AS_OF), extra=tuple(kinds))
    (folder / "fairwatch.toml").write_text(
        _COMMON.format(period=period)
        + f'[models.m]\nkind = "column"\ncolumn = "score_7"\nthreshold = {THRESHOLD}\nlive = true\n'
        + "[features]\n"
        + "".join(f'{name} = "{kind}"\n' for name, kind in kinds.items())
    )


def copy(folder: Path, target: Path) -> None:
    """The inbox is linked, so that its files keep their stamps."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns("inbox"))
    (target / "inbox").symlink_to(folder / "inbox")
    os.sync()


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    """The peak memory of the largest process."""


# A child begins with its parent's peak memory, so a small process starts and measures it.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
sys.exit(status)
"""


def timed(*command: object) -> Timed:
    words = [sys.executable, "-c", _STOPWATCH, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return Timed(*map(float, done.stdout.split()))


def run(folder: Path, as_of: date = AS_OF) -> Timed:
    return timed(*FAIRWATCH, "run", "--direct", "-w", folder, "--as-of", as_of)
