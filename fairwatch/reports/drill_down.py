"""Evidently's report on the latest complete period, made in a process beside the other work.

That process is given counts with rare labels pooled. It never sees a person.
"""

import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from fairwatch.analysis.drift.columns import drifts_of
from fairwatch.config import Workspace
from fairwatch.counts.history import History
from fairwatch.domain.disclosure import parts_of
from fairwatch.domain.staleness import Staleness
from fairwatch.reports.templating import templates
from fairwatch.reports.words import Words
from fairwatch.support.language import _, label

MOST_LABELS, MOST_COLUMNS = 50, 60
LONGEST_WAIT = 300
ROWS = 1_000
"""On each side, so that Evidently's counts are shares."""


class DrillDown:
    def __init__(self, workspace: Workspace) -> None:
        self._page = workspace.reports / "drift.html"
        self._order = workspace.internal / "tmp" / "drill-down.json"
        self._process: subprocess.Popen[bytes] | None = None
        self.has_failed = False

    def start(self, history: History, staleness: Staleness) -> None:
        """Begin, unless the page already shows these counts. An outdated one goes at once."""
        with Words(history.workspace).speaking():
            job = _job(history)
        if staleness.is_stale(self._page.name, job):
            self._page.unlink(missing_ok=True)
        if not job or self._page.exists():
            return
        self._order.write_bytes(msgspec.json.encode(job))
        program = [sys.executable, "-P", "-m", "fairwatch.reports.evidently_page"]
        self._process = subprocess.Popen(
            [*program, self._order, self._page],
            env=os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if os.environ.get("FAIRWATCH_DEBUG") else subprocess.DEVNULL,
        )

    def finish(self) -> bool:
        """Whether there is a page to link to. Its failure is no reason to hold back the report."""
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(LONGEST_WAIT)
            self.stop()
            self.has_failed = not self._page.exists()
        return self._page.exists()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None


def _job(history: History) -> dict[str, Any] | None:
    config, disclosure, drifts = history.workspace.config, history.disclosure, drifts_of(history)
    if not (drifts and config.drift.drill_down):
        return None
    reference, people = drifts[0].reference, history.people()[:, 0]
    candidates = history.complete & disclosure.allows(people)
    candidates[reference] = False
    if not candidates.any() or not disclosure.allows(people[reference].sum()):
        return None
    latest = np.flatnonzero(candidates)[-1]
    columns = {}
    for drift in drifts[:MOST_COLUMNS]:
        sides = np.stack([drift.usual, drift.counts[latest]])
        # Evidently takes one table a side, so a column with a reference of its own cannot join.
        if drift.reference != reference or not disclosure.allows(sides.sum(axis=1)).all():
            continue
        kept = disclosure.kept_apart(sides, MOST_LABELS)
        labels, shown = [_escaped(label(drift.labels[i])) for i in kept], sides[:, kept]
        if (rest := sides.sum(axis=1) - shown.sum(axis=1)).any():
            labels, shown = [*labels, _("(rare values)")], np.column_stack([shown, rest])
        shown = np.stack([parts_of(ROWS, disclosure.head_counts_of_parts(side)) for side in shown])
        if len(set(labels)) < len(labels):  # [labels] may give two values one name.
            labels = [f"{text} ({at})" for at, text in enumerate(labels, 1)]
        name = drift.column if label(drift.column) in columns else label(drift.column)
        columns[_escaped(name)] = dict(zip(labels, shown.T.tolist(), strict=True))
    template = templates().get_template("pages/drift.html")
    top = template.render(
        config=config, start=history.starts[latest], reference=history.days_of(reference)
    )
    return {"top": top, "threshold": config.drift.min_distance, "columns": columns}


def _escaped(text: str) -> str:
    """Evidently puts labels into a script as they are, and shows entities unresolved."""
    return text.replace("<", "‹").replace(">", "›")
