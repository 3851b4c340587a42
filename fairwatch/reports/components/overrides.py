"""The caseworkers' final decisions beside the model's."""

import numpy as np

from fairwatch.counts.intervals import Counts
from fairwatch.counts.splits import FINAL
from fairwatch.domain import cells
from fairwatch.limits.verification import unconfirmed_days
from fairwatch.reports.report import Report


def crossed_decisions(report: Report, attribute: str) -> Counts:
    """[period, group, the model's decision, the final one], for people who have both.

    Periods under a change that nobody has confirmed are empty: the caseworkers may never have seen
    the decisions that fairwatch calculates for them.
    """
    labels, counts = report.history.split(FINAL, report.overseen_model, attribute)
    by_decision = cells.by_decision(counts).sum(axis=-1)[..., : cells.UNSCORED]
    crossed = np.zeros((*counts.shape[:2], 2, 2), int)
    for final, name in enumerate(cells.DECISIONS[: cells.UNSCORED]):
        if name in labels:
            crossed[..., final] = by_decision[:, :, labels.index(name)]
    for days in unconfirmed_days(report.history.whole, report.overseen_model):
        crossed[report.history.span(*days)] = 0
    return crossed
