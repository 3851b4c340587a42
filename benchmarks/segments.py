"""How soon one office in a hundred is named, and how often one is named wrongly. Simulated counts.

Run `python -m benchmarks.segments [runs]`. It exits 1 if a target is missed. The counts go through
the same code as a night's: the screen, the evidence and the folding of general gaps.
"""

import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.evidence import report
from fairwatch.alerts.fairness import fairness_alerts
from fairwatch.counts.batch import counted
from fairwatch.counts.names import Names
from fairwatch.domain import cells
from fairwatch.domain.people import Categories, People, Scored
from fairwatch.models.loading import load_workspace

OFFICES, PEOPLE_A_DAY, MENS_RATE = 100, 26, 0.3
FIRST, YEAR, STEP_DAY = date(2024, 1, 1), 364, 182
CONFIG = """
period = "week"
registrations = {path = "none", id = "id", date = "day"}
groups.gender.reference = "male"
models.m = {kind = "column", column = "score", threshold = 0.5, live = true}
limits = [{metric = "spd", within = 0.1, by = "office"}]
"""


def alerts_of(workspace, rng, gaps):
    """`gaps` holds the true gap, [day, office]."""
    sizes = rng.poisson(PEOPLE_A_DAY, gaps.shape).ravel()
    day, office = np.divmod(np.arange(gaps.size).repeat(sizes), OFFICES)
    is_male = rng.integers(0, 2, len(day))
    decision = (rng.random(len(day)) < MENS_RATE + gaps[day, office] * (1 - is_male)).view(np.int8)
    people = People(
        np.datetime64(FIRST) + day,
        np.full(len(day), cells.WAITING, np.int8),
        categories={"office": Categories(office, tuple(f"{n:02}" for n in range(OFFICES)))},
        groups={"gender": Categories(is_male, ("female", "male"))},
    )
    history = counted(
        Names(workspace, []),
        workspace,
        people,
        FIRST + timedelta(len(gaps)),
        {"m": Scored(np.full(len(day), np.nan), decision)},
        workspace.config.limits,
    )
    return fairness_alerts(history, [], date.min)


def measurements(workspace, rng, runs):
    step, delays, strays = np.zeros((YEAR, OFFICES)), [], []
    step[STEP_DAY:, 7] = 0.3
    for _ in range(runs):
        breaches = [alert for alert in alerts_of(workspace, rng, step) if alert.breached]
        named = [(alert.breached - FIRST).days for alert in breaches if alert.segment == "07"]
        delays.append(min(named, default=YEAR) - STEP_DAY + 1)
        strays.append(any(alert.segment != "07" for alert in breaches))
    yield "a step from 0 to 0.30 in one office: mean days until it is named", np.mean(delays), 35
    yield "the same: the longest", max(delays), None
    yield "the same: years with a breach anywhere else, %", 100 * np.mean(strays), 5
    for name, gap in {"on the limit": 0.1, "at parity": 0.0}.items():
        years = [alerts_of(workspace, rng, np.full((YEAR, OFFICES), gap)) for _ in range(runs)]
        breached = np.mean([any(alert.breached for alert in year) for year in years])
        yield f"every office {name}: years with any breach, %", 100 * breached, 5
        yield f"every office {name}: alerts a year", np.mean(list(map(len, years))), None
    years = [alerts_of(workspace, rng, np.full((YEAR, OFFICES), 0.25)) for _ in range(runs // 10)]
    yield "a gap of 0.25 everywhere: alerts a year", np.mean(list(map(len, years))), 1.5


def main(runs=200):
    print(
        f"Simulated data, {runs} years a figure, {OFFICES} offices of {PEOPLE_A_DAY} people a day"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fairwatch.toml").write_text(CONFIG)
        return report(measurements(load_workspace(folder), np.random.default_rng(1), runs))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
