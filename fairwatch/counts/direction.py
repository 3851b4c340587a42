"""Which way things point: who is worse off, and which decision counts as correct."""

from typing import TypeVar

import numpy as np

from fairwatch.counts.chance import needed, signed_root
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.metrics import NON_SELECTION, Metric, Selection

T = TypeVar("T")

_CHANCE, _NO_DOUBT = 0.01, 4.0


def is_gain(selection: Selection, is_selected_more: bool) -> bool:
    """Whether people are better off for being selected more often, or less often."""
    return is_selected_more == (selection == "benefit")


def is_worse_off(metric: Metric, selection: Selection | None, is_above: bool | None) -> bool | None:
    """Whether a group whose value is above parity, or below it, is the one that is harmed.

    None where that is not known.
    """
    if not selection or is_above is None:
        return None
    if metric.form == "impact":
        return not is_above
    if metric.rates == (NON_SELECTION,):
        return is_gain(selection, is_above)
    return not is_gain(selection, is_above) if metric.is_of_selection else None


def in_ratio_order(selection: Selection | None, ours: T, theirs: T) -> tuple[T, T]:
    """The top and the bottom of an impact ratio, which is under 1 where we are worse off."""
    return (theirs, ours) if selection == "burden" else (ours, theirs)


def aims_at_negatives(counts: Counts) -> bool:
    """Whether a model picks out the people who will have the negative outcome, as to help them.

    Selecting such a person is then the correct decision. No setting tells, since a low score can
    stand for either outcome. So it goes by the model's cells, which may be [period, cell]. The
    first periods that leave no doubt decide, so that a release that is upside down does not.
    """
    so_far = np.atleast_2d(counts).cumsum(axis=0)
    tp, fp, fn, tn = (count(so_far, which) for which in (cells.TP, cells.FP, cells.FN, cells.TN))
    errors = signed_root(tp, tp + fp, fn, fn + tn)
    telling = [*errors[np.abs(errors) > _NO_DOUBT], *errors[-1:], 0]
    return bool(telling[0] < -needed(_CHANCE))


def accuracy_name(job: Counts) -> str:
    """The metric for the share of correct decisions, at the job of the model with these cells."""
    return "accuracy_reversed" if aims_at_negatives(job) else "accuracy"


def auc_name(job: Counts, own: Counts, auc: float) -> str:
    """The same for the scores of a model that has its `own` cells and this AUC.

    An AUC ranks the selected first, except for a trained model that selects low scores.
    """
    selects_low = auc > 0.5 and aims_at_negatives(own)
    return "auc_reversed" if aims_at_negatives(job) != selects_low else "auc"
