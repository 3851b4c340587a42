"""Equalized odds (Hardt, Price and Srebro 2016)."""

import numpy as np

from fairwatch.domain.cells import SELECTED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import Bools, People, Scored
from fairwatch.models import aif
from fairwatch.models.derived import NO_SOLUTION, DerivedScorer
from fairwatch.models.design import NEITHER, Sides
from fairwatch.models.kind import Fit, Parameters, PostProcessor, StoredVersion, TrainingData
from fairwatch.models.scorer import ParameterTable, Scorer
from fairwatch.support.language import N_, _

UNCHANGED = {"unselected": 0.0, "selected": 1.0}


class EqualizedOdds(PostProcessor, frozen=True, tag="equalized-odds"):
    METHOD = N_(
        "Some of the base model's decisions are reversed by lot, at rates that give both groups "
        "the same true and false positive rates in the training data (Hardt, Price and Srebro, "
        "2016)."
    )

    def fit(self, data: TrainingData) -> Fit:
        assert data.base
        sides = Sides.of(data, self)
        rows = sides.side != NEITHER
        with aif.quietly():
            from aif360.algorithms.postprocessing import EqOddsPostprocessing

            truth = aif.dataset(sides.side[rows], data.people.outcome[rows])
            decided = truth.copy()
            decided.labels = data.base.decision[rows][:, None].astype(float)
            solution = EqOddsPostprocessing(**aif.GROUPS).fit(truth, decided).model_params
        parameters: Parameters = {"groups": list(sides.labels), "rates": {}}
        if not solution.success:
            return parameters, [NO_SOLUTION]
        for label, rates in zip(
            sides.labels, np.abs(solution.x).reshape(2, 2).tolist(), strict=True
        ):
            parameters["rates"][label] = {"selected": rates[0], "unselected": rates[1]}
        return parameters, []

    def load(self, stored: StoredVersion) -> Scorer:
        return LotScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        columns = (_("Group"), _("If the base selects"), _("If it does not"))
        rates = fitted.parameters["rates"].items()
        rows = [(group, rate["selected"], rate["unselected"]) for group, rate in rates]
        return [ParameterTable(_("Chance of being selected"), columns, rows)]


class LotScorer(DerivedScorer):
    randomised = True
    note = (
        "The base model's decision and the person's group set a chance of being selected. A lot "
        "that depends only on the id and the seed then decides. There is no score."
    )

    def selects(self, people: People, base: Scored) -> Bools:
        groups = people.groups[self.settings["protect"]]
        rates = [self.parameters["rates"].get(label, UNCHANGED) for label in groups.labels]
        chances = np.array([(rate["unselected"], rate["selected"]) for rate in rates]).ravel()
        chance = chances.take(groups.codes * np.int32(2) + (base.decision == SELECTED))
        return people.draw(self.settings["seed"], "equalized-odds") < chance


KINDS = [EqualizedOdds]
