"""A real workspace, driven through the real commands."""

import csv
import io
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from html import unescape

import numpy as np
import pytest
from click.testing import CliRunner

from fairwatch.cli import cli
from fairwatch.config.workspace import Workspace
from fairwatch.demo import write_demo

BASIC = {
    "period": "month",
    "registrations": {"path": "inbox/reg*", "id": "id", "date": "day"},
    "outcomes": {"column": "outcome", "horizon": "0 days"},
    "groups": {"gender": {"reference": "male"}},
    "models": {"m": {"kind": "column", "column": "score", "threshold": 0.5, "live": True}},
    "limits": [{"metric": "spd", "within": 0.1}],
    "drift": {"drill_down": False},
}
HEADER = ("id", "day", "gender", "score", "outcome")


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return str(value) if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


class CommandLine:
    def __init__(self, folder, **settings):
        self.folder, self.config = folder, BASIC
        (folder / "inbox").mkdir(parents=True, exist_ok=True)
        self.configure(**settings)

    def configure(self, **settings):
        """Replace top-level keys. None removes one."""
        self.config = self.config | settings
        lines = [
            f"{key} = {toml(value)}" for key, value in self.config.items() if value is not None
        ]
        (self.folder / "fairwatch.toml").write_text("\n".join(lines), "utf-8")

    def write(self, name, rows, header=HEADER):
        with (self.folder / "inbox" / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    def call(self, *words, status=0):
        result = CliRunner().invoke(cli, ["-w", str(self.folder), *map(str, words)])
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        assert result.exit_code == status, result.output
        return result

    def process(self, *words, **options):
        command = [sys.executable, "-m", "fairwatch", "-w", self.folder, *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, **pipes | options)

    def run(self, as_of="2025-02-01", *words, status=0):
        return self.call("run", "--direct", "--as-of", as_of, *words, status=status).output

    def export(self, what, **where):
        rows = csv.DictReader(io.StringIO(self.call("export", what).stdout))
        return [row for row in rows if all(row[key] == value for key, value in where.items())]

    def row(self, what, **where):
        (found,) = self.export(what, **{"period": "all", "model": "m"} | where)
        return found

    def figures(self):
        return [self.call("export", what).stdout for what in ("counts", "metrics", "drift")]

    def text(self, page="index.html"):
        """What a reader sees."""
        html = (self.folder / "reports" / page).read_text("utf-8")
        return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", html)).split())

    def pages(self):
        return sorted((self.folder / "reports").rglob("*.html"))


def cohort(day, gender, n, selected, outcome="", prefix=""):
    """`n` people, of whom `selected` score above the threshold."""
    return [
        (f"{prefix}{gender}-{day}-{i}", day, gender, 0.9 if i < selected else 0.1, outcome)
        for i in range(n)
    ]


def daily(first, gaps, *, n=100, seed=0):
    """A day for each true gap: `n` women and `n` men, with men selected at 0.3."""
    rng, rows = np.random.default_rng(seed), []
    for i, gap in enumerate(gaps):
        day = date.fromisoformat(first) + timedelta(days=i)
        for gender, rate in (("female", 0.3 + gap), ("male", 0.3)):
            for id, *rest, _ in cohort(day, gender, n, rng.binomial(n, rate)):
                rows.append((id, *rest, int(rng.random() < 0.4)))
    return rows


def set_clock(patch, day):
    moment = datetime.fromisoformat(f"{day}T04:00+00:00")
    patch.setattr(Workspace, "now", lambda _: moment)


@contextmanager
def living_on(day):
    """The demo is drawn anew for each date, so its tests keep to one."""
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch, day)
        patch.setattr("fairwatch.api.monitor.write_demo", lambda folder, _: write_demo(folder, day))
        yield
