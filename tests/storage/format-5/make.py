"""Write the workspace beside this file: simulated rows, stored by the release with format 5.

With commit ed99e33 unpacked in RELEASE: `PYTHONPATH=RELEASE python -P make.py`.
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
    "flips proxies changes verdicts segments rules"
)
CONFIG = """
name = "Format 5"
simulated = true
selection = "benefit"
period = "quarter"
retention = "9 months"
[registrations]
path = "inbox/*.csv"
id = "id"
date = "day"
[outcomes]
column = "outcome"
horizon = "1 month"
[features]
education = "category"
[groups.gender]
reference = "male"
[training]
until = 2024-03-31
[models.vendor]
kind = "column"
column = "score"
threshold = 0.5
live = true
[models.reweighed]
kind = "reweighing"
protect = "gender"
threshold = 0.5
[models.remedy]
kind = "within-limits"
base = "vendor"
learn_from = 2024-07-01
learn_until = 2024-08-31
[[limits]]
metric = "spd"
within = 0.1
by = "office"
[[limits]]
metric = "impact_ratio"
min = 0.55
[drift]
drill_down = false
"""
CHANGE = '[[models.vendor.changes]]\nfrom = 2024-10-01\nthreshold = 0.55\nreason = "Fewer places"\n'


def write(path, first, days, gaps, seed):
    """`gaps` are by office: how much lower women's scores are."""
    rng = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "day", "office", "gender", "education", "score", "outcome"])
        for i in range(days * 24):
            gender, office = rng.choice(["Female", "male"]), rng.choice(list(gaps))
            trained = rng.random() < 0.4
            score = round(0.8 * rng.random() + 0.2 * trained - gaps[office] * (gender != "male"), 1)
            day, education = first + timedelta(days=i // 24), "trained" if trained else "basic"
            outcome = int(rng.random() < 0.3 + 0.3 * trained)
            writer.writerow([f"sim-{seed}-{i}", day, office, gender, education, score, outcome])


def main(folder):
    def fairwatch(*words):
        command = [sys.executable, "-P", "-m", "fairwatch", *words]
        return subprocess.run(
            command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    inbox, config = folder / "inbox", folder / "fairwatch.toml"
    inbox.mkdir()
    config.write_text(CONFIG)
    write(inbox / "2024a.csv", date(2024, 1, 1), 91, {"North": 0.3, "South": 0.3, "West": 0.3}, 1)
    write(inbox / "2024b.csv", date(2024, 4, 1), 183, {"North": 0.4, "South": 0, "West": -0.05}, 2)
    fairwatch("run", "--direct", "--as-of", "2024-10-01")
    fairwatch("record", "--segment", "office=North")
    config.write_text(CONFIG + CHANGE)
    write(inbox / "2024c.csv", date(2024, 10, 1), 92, {"North": 0.4, "South": 0, "West": 0}, 3)
    fairwatch("run", "--direct", "--as-of", "2025-01-01")
    fairwatch("forget", "sim-3-100")
    fairwatch("forget", "--expired")
    for alert in csv.DictReader(io.StringIO(fairwatch("export", "alerts"))):
        if alert["state"] == "open":
            fairwatch("alerts", "ack", alert["id"], "--note", "Asked the office", "--by", "audit")
    fairwatch("run", "--direct", "--as-of", "2025-01-02")
    expected = folder / "expected"
    expected.mkdir()
    for table in TABLES.split():
        (expected / f"{table}.csv").write_text(fairwatch("export", table))
    (expected / "models.txt").write_text(fairwatch("models"))
    for made in ("reports", ".fairwatch", "inbox"):
        shutil.rmtree(folder / made)
    with tarfile.open(Path(__file__).with_name("simulated-workspace.tar.xz"), "w:xz") as archive:
        archive.add(folder, ".")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
