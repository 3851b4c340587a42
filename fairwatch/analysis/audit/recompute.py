"""Figures worked out a second time, from rows and with AIF360 and scikit-learn.

Nothing here may use the arithmetic in `counts`, which it checks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fairwatch.counts.measure import Measured
from fairwatch.domain.cells import POSITIVE, SELECTED
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.people import Bools, Floats, Ints, People, Scored
from fairwatch.models import aif

ROUNDING, SKETCHED_AUC = 1e-9, 0.001
"""By how much two values may differ: any two, and an AUC that comes from sketches."""
RECOMPUTED = (
    *("selection_rate", "base_rate", "accuracy", "precision", "recall", "fpr", "fnr", "fdr"),
    *("for", "f1", "auc", "spd", "di", "dis", "eod_tpr", "eod_fpr", "aod", "accuracy_diff"),
    *("precision_diff", "for_diff", "tpr_ratio", "fpr_ratio", "accuracy_reversed", "auc_reversed"),
    "di_unselected",
)
_HEAD_COUNTS = {"selection_rate": "n", "base_rate": "n_with_outcome"}
"""The metrics whose people are compared too, since twice the people give the same rates."""


@dataclass(frozen=True)
class Rows:
    """Some people as one model saw them."""

    decision: Ints
    outcome: Ints
    score: Floats
    stratum: Ints
    """The AUC compares only people of the same one, and leaves out those with a negative one."""

    @classmethod
    def of(cls, people: People, scored: Scored) -> Self:
        return cls(scored.decision, people.outcome, scored.rank_by, np.zeros(len(people), np.int8))

    def __getitem__(self, rows: Ints | Bools) -> "Rows":
        return Rows(self.decision[rows], self.outcome[rows], self.score[rows], self.stratum[rows])

    @cached_property
    def people(self) -> Ints:
        """The scored ones, as [decision, outcome]: negative, positive, or not known."""
        keys = self.decision * 3 + np.minimum(self.outcome, POSITIVE + 1)
        return np.bincount(keys, minlength=6)[: (SELECTED + 1) * 3].reshape(2, 3)

    def auc(self) -> float:
        from sklearn.metrics import roc_auc_score

        known = np.flatnonzero((self.outcome <= POSITIVE) & ~np.isnan(self.score))
        right = pairs = 0.0
        for stratum, rows in rows_by(self.stratum[known]).items():
            score, outcome = self.score[known[rows]], self.outcome[known[rows]]
            (low, negatives), (high, positives) = (
                np.unique(score[outcome == value], return_counts=True) for value in (0, 1)
            )
            if stratum >= 0 and (size := negatives.sum() * positives.sum()):
                truth, people = np.repeat([0, 1], [len(low), len(high)]), [negatives, positives]
                auc = roc_auc_score(truth, np.concat([low, high]), sample_weight=np.concat(people))
                right, pairs = right + size * auc, pairs + size
        return right / pairs if pairs else np.nan


class CheckedFigure(NamedTuple):
    period: str
    model: str
    attribute: str
    group: str
    metric: str
    fairwatch: float
    recomputed: float
    tolerance: float

    @property
    def difference(self) -> float:
        """NaN if only one of the two has a value."""
        return abs(self.fairwatch - self.recomputed)


@dataclass
class CrossCheck:
    figures: list[CheckedFigure] = field(default_factory=list)
    reweighted: int = 0
    """How many were left out because outcomes are missing by decision."""
    kept_from: date | None = None
    """Set if earlier periods were left out, because retention has dropped their rows."""

    def add(
        self,
        place: tuple[str, str, str, str],
        stated: Mapping[str, Measured],
        group: Rows,
        reference: Rows,
        auc_tolerance: float = ROUNDING,
    ) -> None:
        """`stated` are fairwatch's figures for the group, by metric. `place` is their key."""
        values = _by_aif360(group.people, reference.people)
        values["auc"] = group.auc() if "auc" in stated else np.nan
        values["auc_reversed"], values["accuracy_reversed"] = (
            1 - values["auc"],
            1 - values["accuracy"],
        )
        ours = {name: float(it.value) for name, it in stated.items() if not it.is_bounded}
        self.reweighted += len(stated) - len(ours)
        for metric in _HEAD_COUNTS.keys() & stated.keys():
            ours[_HEAD_COUNTS[metric]] = float(stated[metric].n) or np.nan
        for name, value in sorted(ours.items()):
            again = float(values[name]) if np.isfinite(values[name]) else np.nan
            if not (np.isnan(value) and np.isnan(again)):
                tolerance = auc_tolerance if name.startswith("auc") else ROUNDING
                self.figures.append(CheckedFigure(*place, name, value, again, tolerance))

    def require_agreement(self, remedy: str) -> None:
        """The error gives no group and no value, because the group may be a small one."""
        if wrong := [it for it in self.figures if not it.difference <= it.tolerance]:
            period, model, attribute, _, metric, *_values = wrong[0]
            raise FairwatchError(
                f"{len(wrong):,} of {len(self.figures):,} figures differ from what AIF360 and "
                f"scikit-learn make of the rows. The first is {metric} of {model} (groups: "
                f"{attribute}; period: {period}). {remedy}"
            )


def rows_by(codes: Ints) -> dict[int, Ints]:
    """The positions of each code that occurs."""
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {int(codes[rows[0]]): rows for rows in parts if len(rows)}


def _by_aif360(group: Ints, reference: Ints) -> dict[str, float]:
    """Of two `Rows.people`. A value that is undefined is NaN or infinite."""
    people = np.array([reference, group])
    with aif.quietly(), aif.classified(people[..., :2]) as known:
        # Selection needs no outcome, so here everybody's stands as negative.
        with aif.classified(people.sum(axis=-1, keepdims=True) * [1, 0]) as scored:
            rate, their_rate = scored.selection_rate(False), scored.selection_rate(True)
            values = {
                "n": scored.num_instances(False) or np.nan,
                "selection_rate": rate,
                "spd": scored.statistical_parity_difference(),
                "di": scored.disparate_impact(),
                "di_unselected": (1 - rate) / np.float64(1 - their_rate),
                "dis": scored.statistical_parity_difference() / np.maximum(rate, their_rate),
            }
        # Of nobody, AIF360 gives these rates as 0.
        anyone, chosen, unchosen = (
            np.where([size(False), size(True)], 1, np.nan)
            for size in (known.num_instances, known.num_pred_positives, known.num_pred_negatives)
        )
        accuracy = anyone * [known.accuracy(False), known.accuracy(True)]
        precision = chosen * [known.precision(False), known.precision(True)]
        omitted = unchosen * [known.false_omission_rate(False), known.false_omission_rate(True)]
        either = known.num_positives(False) + known.num_pred_positives(False)
        return values | {
            "n_with_outcome": anyone[0] * known.num_instances(False),
            "base_rate": known.base_rate(False),
            "accuracy": accuracy[0],
            "precision": precision[0],
            "recall": known.recall(False),
            "fpr": known.false_positive_rate(False),
            "fnr": known.false_negative_rate(False),
            "fdr": chosen[0] * known.false_discovery_rate(False),
            "for": omitted[0],
            "f1": 2 * known.num_true_positives(False) / either,
            "eod_tpr": known.equal_opportunity_difference(),
            "eod_fpr": known.false_positive_rate_difference(),
            "aod": known.average_odds_difference(),
            "accuracy_diff": accuracy[0] - accuracy[1],
            "precision_diff": precision[0] - precision[1],
            "for_diff": omitted[0] - omitted[1],
            "tpr_ratio": known.ratio(known.recall),
            "fpr_ratio": known.false_positive_rate_ratio(),
        }
