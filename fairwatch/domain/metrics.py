"""Every metric, defined once. Intervals, evidence, limits, exports, pages and docs read this."""

from dataclasses import dataclass
from typing import Literal, get_args

from fairwatch.domain.cells import (
    CHOSEN,
    FN,
    FP,
    NOT_CHOSEN,
    SCORED,
    TN,
    TP,
    Cells,
    decisions_in,
    where,
)
from fairwatch.support.language import N_
from fairwatch.support.registry import by_name


@dataclass(frozen=True)
class Rate:
    """The share of the people in `among` who are in `hits`."""

    hits: Cells
    among: Cells
    who: str
    """The people in `among`, to follow "of" or "no"."""
    what: str
    """What was true of the people in `hits`, to follow "12% of them"."""

    def __post_init__(self) -> None:
        if not set(self.hits) < set(self.among):
            raise ValueError(f'The hits of the rate "{self.what}" must be some of its `among`.')

    @property
    def needs_outcomes(self) -> bool:
        """Whether it tells apart people who got the same decision."""
        return any(
            set(which) != set(where(decisions_in(which))) for which in (self.hits, self.among)
        )

    @property
    def is_of_selection(self) -> bool:
        return set(self.hits) == set(self.among) & set(CHOSEN)


_JUDGED = TP + FP + FN + TN
_WITH_OUTCOME = N_("people with a known outcome")
_POSITIVES = N_("people with a positive outcome")
_CHOSEN = N_("selected people with a known outcome")

SELECTION = Rate(CHOSEN, SCORED, N_("scored people"), N_("were selected"))
NON_SELECTION = Rate(NOT_CHOSEN, SCORED, N_("scored people"), N_("were not selected"))
BASE = Rate(TP + FN, _JUDGED, _WITH_OUTCOME, N_("had a positive outcome"))
ACCURACY = Rate(TP + TN, _JUDGED, _WITH_OUTCOME, N_("were judged correctly"))
MISMATCH = Rate(FP + FN, _JUDGED, _WITH_OUTCOME, N_("were judged correctly"))
"""The correct decisions of a model that picks out the people with a negative outcome."""
PRECISION = Rate(TP, TP + FP, _CHOSEN, N_("had a positive outcome"))
RECALL = Rate(TP, TP + FN, _POSITIVES, N_("were selected"))
FPR = Rate(FP, FP + TN, N_("people with a negative outcome"), N_("were selected"))
FNR = Rate(FN, TP + FN, _POSITIVES, N_("were not selected"))
FDR = Rate(FP, TP + FP, _CHOSEN, N_("had a negative outcome"))
FOR = Rate(FN, FN + TN, N_("unselected people with a known outcome"), N_("had a positive outcome"))
OVERLAP = Rate(TP, TP + FP + FN, N_("people selected or with a positive outcome"), N_("were both"))

Selection = Literal["benefit", "burden"]
"""What being selected is for the person."""
SMALLEST_BENCHMARK = 0.02
"""A group with a smaller share of the people is never the one that others are held to."""
Form = Literal["rate", "f1", "auc", "difference", "ratio", "scaled_ratio", "impact", "stratified"]


@dataclass(frozen=True)
class Metric:
    """A `difference` with several rates is the mean of their differences."""

    name: str
    form: Form
    rates: tuple[Rate, ...]
    title: str
    meaning: str

    def __post_init__(self) -> None:
        if self.form not in get_args(Form):
            raise ValueError(f"The form of {self.name} must be one of {get_args(Form)}.")
        if len(self.rates) != 1 and not (self.rates and self.form == "difference"):
            raise ValueError(f"{self.name} needs one rate. Only a difference may have more.")

    @property
    def is_comparison(self) -> bool:
        return self.form not in ("rate", "f1", "auc")

    @property
    def has_reference(self) -> bool:
        """Whether it is against the reference, which then has no value of its own."""
        return self.is_comparison and self.form != "impact"

    @property
    def is_of_selection(self) -> bool:
        """Whether the group is selected more often where it is above parity."""
        return (
            self.has_evidence and self.has_reference and all(r.is_of_selection for r in self.rates)
        )

    @property
    def needs_outcomes(self) -> bool:
        return any(rate.needs_outcomes for rate in self.rates)

    @property
    def has_evidence(self) -> bool:
        """Whether a limit on it can become a breach; on the others it is watch-only."""
        return self.form in ("difference", "ratio", "scaled_ratio", "impact")

    @property
    def among(self) -> Cells:
        """The people who enter it."""
        return tuple({cell for rate in self.rates for cell in rate.among})

    @property
    def is_daily(self) -> bool:
        """Whether the daily counts give it. The others are known only for whole periods."""
        return self.form not in ("auc", "stratified")

    @property
    def compares_selection(self) -> bool:
        """Whether it sets one rate of being selected against another group's."""
        return self.is_comparison and len(self.rates) == 1 and self.rates[0].is_of_selection

    @property
    def counts_false_positives(self) -> bool:
        return any(set(FP) <= set(rate.among) for rate in self.rates)

    @property
    def counts_false_negatives(self) -> bool:
        return any(set(FN) <= set(rate.among) for rate in self.rates)

    @property
    def is_in_points(self) -> bool:
        return self.form in ("difference", "stratified")

    @property
    def bounds(self) -> tuple[float, float]:
        if self.form in ("ratio", "impact"):
            return 0.0, float("inf")
        return (-1.0 if self.is_comparison else 0.0), 1.0

    @property
    def parity(self) -> float | None:
        """The value at which group and reference are alike."""
        return float(self.form in ("ratio", "impact")) if self.is_comparison else None


# fmt: off
METRICS: dict[str, Metric] = by_name(lambda metric: metric.name, [
    Metric("selection_rate", "rate", (SELECTION,), N_("Selection rate"),
           N_("the share of scored people who were selected")),
    Metric("base_rate", "rate", (BASE,), N_("Base rate"),
           N_("the share of people who had a positive outcome")),
    Metric("accuracy", "rate", (ACCURACY,), N_("Accuracy"),
           N_("the share of decisions that matched the outcome")),
    Metric("precision", "rate", (PRECISION,), N_("Precision"),
           N_("the share of selected people who had a positive outcome")),
    Metric("recall", "rate", (RECALL,), N_("Recall"),
           N_("the share of people with a positive outcome who were selected")),
    Metric("fpr", "rate", (FPR,), N_("False positive rate"),
           N_("the share of people with a negative outcome who were selected anyway")),
    Metric("fnr", "rate", (FNR,), N_("False negative rate"),
           N_("the share of people with a positive outcome who were not selected")),
    Metric("fdr", "rate", (FDR,), N_("False discovery rate"),
           N_("the share of selected people who had a negative outcome")),
    Metric("for", "rate", (FOR,), N_("False omission rate"),
           N_("the share of unselected people who had a positive outcome")),
    Metric("f1", "f1", (OVERLAP,), N_("F1"),
           N_("precision and recall in one figure, from 0 to 1")),
    Metric("auc", "auc", (BASE,), N_("AUC"),
           N_("how well scores rank people by outcome: 0.5 is chance, 1 is perfect")),
    Metric("accuracy_reversed", "rate", (MISMATCH,), N_("Accuracy"),
           N_("the share of correct decisions, where it is correct to select the people with a "
              "negative outcome")),
    Metric("auc_reversed", "auc", (MISMATCH,), N_("AUC"),
           N_("how well scores single out the people with a negative outcome: 0.5 is chance, 1 is "
              "perfect")),
    Metric("spd", "difference", (SELECTION,), N_("Selection gap"),
           N_("how much more often the group is selected than the reference")),
    Metric("di", "ratio", (SELECTION,), N_("Selection ratio"),
           N_("the group's selection rate divided by the reference's")),
    Metric("di_unselected", "ratio", (NON_SELECTION,), N_("Ratio of not being selected"),
           N_("the group's share of people who were not selected, divided by the reference's")),
    Metric("dis", "scaled_ratio", (SELECTION,), N_("Scaled selection ratio"),
           N_("how far the lower selection rate falls short of the higher, as a share of it; "
              "positive when the group's is the higher")),
    Metric("impact_ratio", "impact", (SELECTION,), N_("Impact ratio"),
           N_("the group's selection rate set against the best-treated group's; under 1 where it "
              "is worse off")),
    Metric("eod_tpr", "difference", (RECALL,), N_("Recall gap"),
           N_("how much more often the group is selected, among people with a positive outcome")),
    Metric("eod_fpr", "difference", (FPR,), N_("False positive gap"),
           N_("how much more often the group is selected, among people with a negative outcome")),
    Metric("aod", "difference", (RECALL, FPR), N_("Average odds gap"),
           N_("the mean of the recall gap and the false positive gap")),
    Metric("accuracy_diff", "difference", (ACCURACY,), N_("Accuracy gap"),
           N_("how much more often decisions match the outcome in the group than in the "
              "reference")),
    Metric("precision_diff", "difference", (PRECISION,), N_("Precision gap"),
           N_("how much more often a selection proves right in the group than in the "
              "reference")),
    Metric("for_diff", "difference", (FOR,), N_("False omission gap"),
           N_("how much more often an unselected person has a positive outcome in the group than "
              "in the reference")),
    Metric("tpr_ratio", "ratio", (RECALL,), N_("Recall ratio"),
           N_("the group's recall divided by the reference's")),
    Metric("fpr_ratio", "ratio", (FPR,), N_("False positive ratio"),
           N_("the group's false positive rate divided by the reference's")),
    Metric("conditional_spd", "stratified", (SELECTION,), N_("Like-for-like selection gap"),
           N_("the selection gap among people in the same stratum, averaged over strata")),
    Metric("cdd", "stratified", (SELECTION,), N_("Conditional demographic disparity"),
           N_("the group's share of the unselected minus its share of the selected, averaged over "
              "strata; positive when the group is selected less")),
])
# fmt: on

OBSERVED_METRICS = ("spd", "di", "dis")
"""What is measured of the true outcomes, under the model name `observed`."""
