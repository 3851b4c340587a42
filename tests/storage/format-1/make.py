"""Write the workspace beside this file: simulated rows, stored by the release with format 1.

With commit 4be208e unpacked in RELEASE: `PYTHONPATH=RELEASE python -P make.py`.
"""

import csv
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np

TABLES = (
    "counts metrics estimates scores drift alerts slices rejects runs loads events splits causes "
    "flips proxies"
)
CONFIG = """
name = "Format 1"
simulated = true
period = "quarter"
retention = "{retention}"
[registrations]
path = "inbox/*.csv"
id = "id"
date = "day"
person = "person"
[outcomes]
column = "outcome"
horizon = "2 months"
[features]
education = "category"
age = "number"
[groups.gender]
reference = "male"
[training]
until = 2024-03-31
[models.vendor]
kind = "column"
column = "score"
threshold = 0.5
live = true
[models.logistic]
kind = "logistic"
[models.equalized]
kind = "equalized-odds"
base = "vendor"
protect = "gender"
[[limits]]
metric = "spd"
within = 0.1
[drift]
drill_down = false
[[notify]]
name = "nobody listens"
url = "json://127.0.0.1:1/"
"""
SECOND_LIMIT = '[[limits]]\nmetric = "di"\nmin = 0.8\nmax = 1.25\n'


def write(path, first, days, gap, seed):
    rng = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "person", "day", "gender", "education", "age", "score", "outcome"])
        for i in range(days * 8):
            gender, trained = rng.choice(["Female", "male"]), rng.random() < 0.3 + gap
            chance = 0.2 + 0.2 * trained + gap * (gender == "Female")
            writer.writerow(
                [
                    f"sim-{seed}-{i}",
                    f"person-{seed}-{i}",
                    first + timedelta(days=i // 8),
                    gender,
                    "trained" if trained else "basic",
                    "unknown" if i == 5 else rng.integers(18, 60),
                    0.9 if rng.random() < chance else 0.1,
                    int(rng.random() < 0.4),
                ]
            )


def main(folder):
    def fairwatch(*words):
        command = [sys.executable, "-P", "-m", "fairwatch", *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout

    def run(as_of):
        fairwatch("run", "--direct", "--as-of", as_of)

    inbox, config = folder / "inbox", folder / "fairwatch.toml"
    inbox.mkdir()
    config.write_text(CONFIG.format(retention="10 years") + SECOND_LIMIT)
    write(inbox / "2024a.csv", date(2024, 1, 1), 182, 0.0, seed=1)
    run("2024-07-01")
    write(inbox / "2024b.csv", date(2024, 7, 1), 184, 0.35, seed=2)
    write(inbox / "mistake.csv", date(2024, 7, 1), 30, -0.2, seed=3)
    run("2025-01-01")
    fairwatch("withdraw", "inbox/mistake.csv")
    fairwatch("train", "logistic", "--direct", "--as-of", "2025-01-02")
    fairwatch("forget", "person-2-100")
    config.write_text(CONFIG.format(retention="9 months"))
    run("2025-01-02")
    for alert in csv.DictReader(io.StringIO(fairwatch("export", "alerts"))):
        if (alert["metric"], alert["state"]) == ("spd", "open"):
            fairwatch("alerts", "ack", alert["id"], "--note", "Asked the vendor", "--by", "audit")
        elif alert["state"] == "open":
            words = ("--until", "2025-03-01", "--reason", "Known", "--by", "audit")
            fairwatch("alerts", "silence", alert["id"], *words)
    run("2025-01-03")
    expected = folder / "expected"
    expected.mkdir()
    for table in TABLES.split():
        (expected / f"{table}.csv").write_text(fairwatch("export", table))
    (expected / "models.txt").write_text(fairwatch("models"))
    for made in ("reports", ".fairwatch"):
        shutil.rmtree(folder / made)
    with tarfile.open(Path(__file__).with_name("simulated-workspace.tar.xz"), "w:xz") as archive:
        archive.add(folder, ".")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
