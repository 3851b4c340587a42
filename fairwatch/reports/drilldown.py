"""Evidently's report on the latest complete period, made in a process beside the other work.

That process is given counts with rare labels pooled. It never sees a person.
"""

import html
import os
import subprocess
import sys
from collections.abc import Sequence

import msgspec
import numpy as np

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.drift.columns import Drift
from fairwatch.config import Workspace
from fairwatch.domain.periods import period_name
from fairwatch.reports.figures import Figures
from fairwatch.support.digest import digest

PAGE = "drift.html"
RARE = "(rare values)"
MOST_LABELS, MOST_COLUMNS = 50, 60
LONGEST_WAIT = 300


class DrillDown:
    def __init__(self, workspace: Workspace) -> None:
        self._page = workspace.reports / PAGE
        self._basis = workspace.internal / "drill-down"
        self._process: subprocess.Popen[bytes] | None = None
        self._wanted = ""
        self.notes: list[str] = []

    def start(self, history: History, drifts: Sequence[Drift]) -> None:
        """Begin, unless the page already shows these counts."""
        job = _job(history, drifts)
        self._wanted = digest(job)
        if (
            job
            and self._page.exists()
            and self._basis.exists()
            and self._basis.read_text() == self._wanted
        ):
            return
        self._basis.unlink(missing_ok=True)
        if not job:
            self._page.unlink(missing_ok=True)
            return
        order = self._basis.parent / "tmp" / "drill-down.json"
        order.write_bytes(msgspec.json.encode(job))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fairwatch.reports.evidently_page", order, self._page],
            env=os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if os.environ.get("FAIRWATCH_DEBUG") else subprocess.DEVNULL,
        )

    def finish(self) -> bool:
        """Whether there is a page to link to. Its failure is no reason to hold back the report."""
        if self._process:
            try:
                succeeded = self._process.wait(LONGEST_WAIT) == 0
            except subprocess.TimeoutExpired:
                succeeded = False
            self.stop()
            if succeeded:
                self._basis.write_text(self._wanted)
            else:
                self._page.unlink(missing_ok=True)
                self.notes.append("Evidently's drill-down failed. FAIRWATCH_DEBUG=1 shows why.")
        return self._page.exists()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None


def _job(history: History, drifts: Sequence[Drift]) -> dict[str, object] | None:
    config = history.workspace.config
    if not (drifts and config.drift.drill_down):
        return None
    reference, people = drifts[0].reference, history.people()[:, 0]
    candidates = history.complete & (people >= config.min_group_size)
    candidates[reference] = False
    if not candidates.any() or people[reference].sum() < config.min_group_size:
        return None
    latest = np.flatnonzero(candidates)[-1]
    sizes, columns = [people[reference].sum(), people[latest]], {}
    figures = Figures.of(history)
    for drift in drifts[:MOST_COLUMNS]:
        sides = np.stack([drift.counts[drift.reference].sum(axis=0), drift.counts[latest]])
        # Evidently takes one table a side, so a column with a reference of its own cannot join.
        if drift.reference == reference and sides.sum(axis=1).tolist() == sizes:
            labels, pooled = _pooled(drift.labels, sides, config.min_group_size)
            if figures.rounded:
                pooled = np.stack([_rounded(side, figures.step) for side in pooled])
            columns[_escaped(drift.column)] = dict(zip(labels, pooled.T.tolist(), strict=True))
    title = f"{config.name}: drift in {period_name(history.starts[latest], history.period)}"
    return {
        "title": html.escape(title + " (simulated data)" * config.simulated),
        "threshold": config.drift.min_distance,
        "columns": columns,
    }


def _pooled(labels: Sequence[str], sides: Counts, least: int) -> tuple[list[str], Counts]:
    """Each label's people in the reference and now, with none between 0 and `least`."""

    def is_small(people: Counts) -> bool:
        return bool(((people > 0) & (people < least)).any())

    totals = sides.sum(axis=0)
    kept = [
        i for i in np.argsort(-totals, kind="stable") if totals[i] and not is_small(sides[:, i])
    ]
    kept = kept[:MOST_LABELS]
    while is_small(sides.sum(axis=1) - sides[:, kept].sum(axis=1)):
        kept.pop()
    names, rest = (
        [_escaped(labels[i]) for i in kept],
        sides.sum(axis=1) - sides[:, kept].sum(axis=1),
    )
    if not rest.any():
        return names, sides[:, kept]
    return [*names, RARE], np.column_stack([sides[:, kept], rest])


def _rounded(people: Counts, step: int) -> Counts:
    """Multiples of `step` that add up to the rounded total, as every column must."""
    units = np.round(people.cumsum() / people.sum() * max(round(people.sum() / step), 1))
    return np.diff(units, prepend=0).astype(int) * step


def _escaped(label: str) -> str:
    """Evidently puts labels into a script as they are, and shows entities unresolved."""
    return label.replace("<", "‹").replace(">", "›")
