"""What the one-off audit finds on a held-out split, as counts."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fairwatch.analysis.audit.recompute import CrossCheck
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import Measured, measure, measure_auc, tally
from fairwatch.counts.ranking import as_points, weighted_auc
from fairwatch.domain import cells
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Floats, Ints, People, Scored

PERFORMANCE = ("selection_rate", "accuracy", "precision", "recall", "fpr", "f1", "auc")
REVERSED = ("accuracy_reversed", "auc_reversed")
GAPS = ("spd", "dis", "eod_tpr", "eod_fpr", "aod")

Pairs = dict[tuple[str, str], str]
"""The reference, by attribute and group."""


@dataclass(frozen=True)
class Trial:
    """One model on some held-out people."""

    everyone: Counts
    sides: dict[tuple[str, str], Counts]
    """[group and reference, cell], by attribute and group."""
    auc: float

    @classmethod
    def of(cls, people: People, scored: Scored, pairs: Pairs) -> Self:
        sides = {}
        for (attribute, group), reference in pairs.items():
            column = people.groups[attribute]
            side: Ints = np.select([column.holds(group), column.holds(reference)], [0, 1], 2)
            sides[attribute, group] = tally(scored.decision, people.outcome, (side, 3))[:2]
        positives, negatives = (
            scored.rank_by[(people.outcome == outcome) & ~np.isnan(scored.score)]
            for outcome in (cells.POSITIVE, cells.NEGATIVE)
        )
        auc = weighted_auc(positives=as_points(positives), negatives=as_points(negatives))
        return cls(tally(scored.decision, people.outcome), sides, auc)

    def measure(self, name: str, pair: tuple[str, str] | None = None) -> Measured:
        if METRICS[name].form != "auc":
            return measure(METRICS[name], *(self.sides[pair] if pair else [self.everyone]))
        return measure_auc(np.array(self.auc), self.everyone, name)


@dataclass(frozen=True)
class Sweep:
    """A model at each of some thresholds, and each equalized-odds model fitted anew on top."""

    thresholds: Floats
    before: list[Trial]
    after: dict[str, list[Trial | None]]


@dataclass
class Study:
    seed: int
    available: int
    """People with a known outcome. Where there are very many, `train` and `test` are a sample."""
    train: int
    test: int
    pairs: Pairs
    disclosure: Disclosure
    splits: list[dict[str, Trial]] = field(default_factory=list)
    """By model, `observed` among them. The first is the seeded split that the tables show."""
    filters: dict[str, str] = field(default_factory=dict)
    filtered: dict[str, Trial] = field(default_factory=dict)
    sweeps: dict[str, Sweep] = field(default_factory=dict)
    fitted: list[Fitted] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cross_check: CrossCheck = field(default_factory=CrossCheck)
    """The figures of every trial, beside the same from AIF360 and scikit-learn."""
