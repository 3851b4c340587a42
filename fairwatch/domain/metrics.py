"""Every metric, defined once. Intervals, evidence, limits, exports, pages and docs read this."""

from dataclasses import dataclass
from typing import Literal

from fairwatch.domain.cells import CHOSEN, FN, FP, SCORED, TN, TP, Cells


@dataclass(frozen=True)
class Rate:
    """The share of the people in `among` who are in `hits`."""

    hits: Cells
    among: Cells
    who: str
    """The people in `among`, to follow "of" or "no"."""
    what: str
    """What is true of the people in `hits`."""


_JUDGED = TP + FP + FN + TN
_WITH_OUTCOME = "people with a known outcome"
_POSITIVES = "people with a positive outcome"
_CHOSEN = "selected people with a known outcome"

SELECTION = Rate(CHOSEN, SCORED, "scored people", "were selected")
BASE = Rate(TP + FN, _JUDGED, _WITH_OUTCOME, "had a positive outcome")
ACCURACY = Rate(TP + TN, _JUDGED, _WITH_OUTCOME, "were judged correctly")
PRECISION = Rate(TP, TP + FP, _CHOSEN, "had a positive outcome")
RECALL = Rate(TP, TP + FN, _POSITIVES, "were selected")
FPR = Rate(FP, FP + TN, "people with a negative outcome", "were selected")
FNR = Rate(FN, TP + FN, _POSITIVES, "were not selected")
FDR = Rate(FP, TP + FP, _CHOSEN, "had a negative outcome")
OVERLAP = Rate(TP, TP + FP + FN, "people selected or with a positive outcome", "were both")

Form = Literal["rate", "f1", "auc", "difference", "ratio", "scaled_ratio", "stratified"]


@dataclass(frozen=True)
class Metric:
    """A `difference` with several rates is the mean of their differences."""

    name: str
    form: Form
    rates: tuple[Rate, ...]
    title: str
    meaning: str

    @property
    def is_comparison(self) -> bool:
        return self.form not in ("rate", "f1", "auc")

    @property
    def needs_outcomes(self) -> bool:
        return self.rates != (SELECTION,)

    @property
    def has_evidence(self) -> bool:
        """Whether a limit on it can become a breach; on the others it is watch-only."""
        return self.form in ("difference", "ratio", "scaled_ratio")

    @property
    def compares_selection(self) -> bool:
        """Whether it sets one rate of being selected against the reference's."""
        return self.is_comparison and len(self.rates) == 1 and self.rates[0].what == SELECTION.what

    @property
    def bounds(self) -> tuple[float, float]:
        if self.form == "ratio":
            return 0.0, float("inf")
        return (-1.0 if self.is_comparison else 0.0), 1.0

    @property
    def parity(self) -> float | None:
        """The value at which group and reference are alike."""
        return float(self.form == "ratio") if self.is_comparison else None


# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("selection_rate", "rate", (SELECTION,), "Selection rate",
           "the share of scored people who were selected"),
    Metric("base_rate", "rate", (BASE,), "Base rate",
           "the share of people who had a positive outcome"),
    Metric("accuracy", "rate", (ACCURACY,), "Accuracy",
           "the share of decisions that matched the outcome"),
    Metric("precision", "rate", (PRECISION,), "Precision",
           "the share of selected people who had a positive outcome"),
    Metric("recall", "rate", (RECALL,), "Recall",
           "the share of people with a positive outcome who were selected"),
    Metric("fpr", "rate", (FPR,), "False positive rate",
           "the share of people with a negative outcome who were selected anyway"),
    Metric("fnr", "rate", (FNR,), "False negative rate",
           "the share of people with a positive outcome who were not selected"),
    Metric("fdr", "rate", (FDR,), "False discovery rate",
           "the share of selected people who had a negative outcome"),
    Metric("f1", "f1", (OVERLAP,), "F1",
           "precision and recall in one figure, from 0 to 1"),
    Metric("auc", "auc", (BASE,), "AUC",
           "how well scores rank people by outcome: 0.5 is chance, 1 is perfect"),
    Metric("spd", "difference", (SELECTION,), "Selection gap",
           "how much more often the group is selected than the reference"),
    Metric("di", "ratio", (SELECTION,), "Selection ratio",
           "the group's selection rate divided by the reference's"),
    Metric("dis", "scaled_ratio", (SELECTION,), "Scaled selection ratio",
           "how far the lower selection rate falls short of the higher, as a share of it; "
           "positive when the group's is the higher"),
    Metric("eod_tpr", "difference", (RECALL,), "Recall gap",
           "how much more often the group is selected, among people with a positive outcome"),
    Metric("eod_fpr", "difference", (FPR,), "False positive gap",
           "how much more often the group is selected, among people with a negative outcome"),
    Metric("aod", "difference", (RECALL, FPR), "Average odds gap",
           "the mean of the recall gap and the false positive gap"),
    Metric("accuracy_diff", "difference", (ACCURACY,), "Accuracy gap",
           "how much more often decisions match the outcome in the group than in the reference"),
    Metric("precision_diff", "difference", (PRECISION,), "Precision gap",
           "how much more often a selection proves right in the group than in the reference"),
    Metric("conditional_spd", "stratified", (SELECTION,), "Like-for-like selection gap",
           "the selection gap among people in the same stratum, averaged over strata"),
    Metric("cdd", "stratified", (SELECTION,), "Conditional demographic disparity",
           "the group's share of the unselected minus its share of the selected, averaged over "
           "strata; positive when the group is selected less"),
)}
# fmt: on

OBSERVED_METRICS = ("spd", "di", "dis")
"""What is measured of the true outcomes, under the model name `observed`."""
