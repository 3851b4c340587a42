"""Other shapes of data, each at a usual size and at ten times that.

Run `python -m benchmarks.shapes [SHAPE...]`; the shapes are named in `SHAPES`. It prints a table of
whole processes' times, and exits 1 if one grows faster than its input.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
import openpyxl
import psycopg
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import workloads
from benchmarks.workloads import AS_OF, FAIRWATCH, FEATURES, SCORES, column_config, run, timed
from fairwatch.cli.data import TABLES
from fairwatch.domain.periods import DAY
from tests.sources.postgres import running_postgres

ROWS, WEEKS = 200_000, 104
DUE = workloads.HORIZON.last_ended_by(AS_OF)
FILES = 'path = "inbox/registrations*"'

Times = Iterator[tuple[str, float]]


def people(rows: int, weeks: int = WEEKS, **options: int) -> pa.Table:
    return workloads.people(rows, workloads.first_day(weeks), AS_OF - DAY, **options)


def nights(work: str, folder: Path, config: str) -> Times:
    (folder / "fairwatch.toml").write_text(config)
    yield work, run(folder).seconds
    yield f"{work}: the next night", run(folder, AS_OF + DAY).seconds


def daily(folder: Path, times: int) -> Times:
    workloads.deliver(folder, people(ROWS * times, 26 * times), "1", due=DUE)
    return nights("daily periods, 200,000 rows in 26 weeks", folder, column_config("day"))


def offices(folder: Path, times: int) -> Times:
    table = people(ROWS * times, 26 * times).drop_columns("office")
    office = np.random.default_rng(0).integers(0, 100, len(table))
    workloads.deliver(
        folder, table.append_column("office", [office]), "1", due=DUE, extra=["office"]
    )
    config = column_config().replace("live = true", "").replace("0.66\n", "0.66\nlive = true", 1)
    config += '[groups.office]\nreference = 0\n[groups.both]\nof = ["office", "gender"]\n'
    return nights("100 offices by gender, 200,000 rows in 26 weeks", folder, config)


def numeric(folder: Path, times: int) -> Times:
    workloads.deliver(folder, people(ROWS * times, digits=15), "1", due=DUE)
    config = workloads.fitted_config(workloads.first_day(WEEKS) + timedelta(weeks=26))
    numbers = "".join(f'{name} = "number"\n' for name in SCORES)
    config = config.replace("[features]\n", f"[features]\n{numbers}")
    return nights("seven numeric features and fitted models, 200,000 rows", folder, config)


def distinct(folder: Path, times: int) -> Times:
    workloads.deliver(folder, people(ROWS * times, digits=15), "1", due=DUE)
    return nights("scores that all differ, 200,000 rows", folder, column_config())


def files(folder: Path, times: int) -> Times:
    table = people(100_000 * times)
    for i in range(200 * times):
        workloads.deliver(folder, table.slice(500 * i, 500), f"{i:04}", due=DUE)
    return nights("200 files of 500 rows, and their outcomes", folder, column_config())


def german(folder: Path, times: int) -> Times:
    workloads.deliver(folder, table := people(ROWS * times), "1", due=DUE)
    rows = table.drop_columns("reemployed").to_pandas().replace({"training": "Schulungsmaßnahme"})
    rows["registered_on"] = pc.strftime(table["registered_on"], "%d.%m.%Y")
    options = {"sep": ";", "decimal": ",", "encoding": "cp1252", "index": False}
    rows.to_csv(folder / "inbox/registrations-1.csv", **options)
    return nights("cp1252 with decimal commas, 200,000 rows", folder, column_config())


def excel(folder: Path, times: int) -> Times:
    workloads.deliver(folder, table := people(20_000 * times), "1", due=DUE)
    (folder / "inbox/registrations-1.csv").unlink()
    table, book = table.select(["id", "registered_on", *FEATURES, *SCORES]), openpyxl.Workbook(True)
    sheet = book.create_sheet()
    for row in [table.column_names, *zip(*table.to_pydict().values(), strict=True)]:
        sheet.append(row)
    book.save(folder / "inbox/registrations.xlsx")
    return nights("xlsx, 20,000 rows", folder, column_config())


def postgres(folder: Path, times: int) -> Times:
    workloads.deliver(folder, people(ROWS * times), "1", due=DUE)
    columns = [f"{name} text" for name in FEATURES] + [f"{name} float" for name in SCORES]
    with running_postgres() as server:
        server.execute(f"CREATE TABLE r (id bigint, registered_on date, {', '.join(columns)})")
        with (
            psycopg.connect(server.url, password=server.password) as connection,
            connection.cursor().copy("COPY r FROM STDIN (FORMAT csv, HEADER)") as copy,
        ):
            copy.write((folder / "inbox/registrations-1.csv").read_bytes())
        server.execute("CREATE INDEX ON r (registered_on); ANALYZE r")
        os.environ["WAREHOUSE"] = server.password
        source = f'url = "{server.url}"\nquery = "SELECT * FROM r"\npassword_env = "WAREHOUSE"\n'
        config = column_config().replace(FILES, f'{source}watermark = "registered_on"')
        yield from nights("PostgreSQL, 200,000 rows", folder, config)


def spells(folder: Path, times: int) -> Times:
    workloads.deliver(folder, table := people(ROWS * times), "1", due=DUE)
    rng, twice = np.random.default_rng(0), pa.concat_tables([table, table])
    start = twice["registered_on"].to_numpy() + rng.integers(0, 300, len(twice))
    found = pa.table({"id": twice["id"], "a": start, "b": start + rng.integers(0, 120, len(twice))})
    workloads.write_csv(found.filter(pc.field("a") < AS_OF), folder / "inbox/spells.csv")
    config = column_config().replace('path = "inbox/outcomes*"\ncolumn = "reemployed"\n', "")
    config += '[spells]\npath = "inbox/spells*"\nperson = "id"\nstart = "a"\nend = "b"\n'
    return nights("two spells a person, 200,000 rows", folder, config)


def commands(folder: Path, times: int) -> Times:
    workloads.deliver(folder, people(100_000 * times), "1", due=DUE)
    until = workloads.first_day(WEEKS) + timedelta(weeks=52)
    (folder / "fairwatch.toml").write_text(workloads.fitted_config(until))
    run(folder)
    dated = ("--direct", "--as-of", AS_OF)
    for words in [*(("export", what) for what in TABLES), ("audit", *dated), ("train", *dated)]:
        name = " ".join(words[: 1 + (words[0] == "export")])
        yield f"`{name}`, 100,000 rows", timed(*FAIRWATCH, *words, "-w", folder).seconds


SHAPES: dict[str, Callable[[Path, int], Times]] = {
    shape.__name__: shape
    for shape in (
        daily,
        offices,
        numeric,
        distinct,
        files,
        german,
        excel,
        postgres,
        spells,
        commands,
    )
}


def main(shapes: list[str]) -> int:
    missed = False
    print("| work | usual | ten times that |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in shapes or SHAPES:
            found = []
            for times in (1, 10):
                found.append(dict(SHAPES[name](folder := Path(scratch, name), times)))
                shutil.rmtree(folder)
            for work, usual in found[0].items():
                print(f"| {work} | {usual:.1f} s | {found[1][work]:.1f} s |", flush=True)
                missed |= found[1][work] > 10 * usual
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
