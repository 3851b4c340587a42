"""What post-processors share: they change a base model's decisions, group by group."""

from abc import abstractmethod

import numpy as np

from fairwatch.domain.fitted import Caution
from fairwatch.domain.people import Categories, Floats, People, Scored
from fairwatch.models.kind import StoredVersion
from fairwatch.models.scorer import ScoreCache, Scorer, Term, by_chance

NO_SOLUTION = Caution("no_solution")


class DerivedScorer(Scorer):
    """It gives decisions only: the base's score would not say who is selected.

    Whoever the base leaves unscored stays unscored.
    """

    def __init__(self, stored: StoredVersion) -> None:
        assert stored.base
        self.base = stored.base
        self.parameters = stored.fitted.parameters
        self.settings = stored.fitted.settings
        self.inputs = self.base.inputs
        self.external, self.line_depends_on = self.base.external, [self.settings["protect"]]
        self._as_fitted = stored.as_fitted(
            groups={self.settings["protect"]: self.parameters["groups"]}
        )
        self.has_merged_values = self._as_fitted.has_merged

    @abstractmethod
    def chances(self, groups: Categories, base: Scored) -> Floats:
        """Of being selected. Between 0 and 1, a lot decides."""

    @abstractmethod
    def line_of(self, group: str) -> tuple[float, float, float]:
        """A threshold on the base's score, and the chances past it and short of it."""

    def score(self, cache: ScoreCache) -> Scored:
        base = cache.scored(self.base)
        groups = self._as_fitted.of(cache.people).groups[self.settings["protect"]]
        lot = cache.people.draw(self.settings["seed"], "equalized-odds") if self.randomised else 0
        without_score = Scored(np.full(len(groups.codes), np.nan), base.decision, base.reason)
        return by_chance(without_score, self.chances(groups, base), lot)

    def nearness(self, cache: ScoreCache) -> Floats:
        return self.base.nearness(cache)

    def terms(self, person: People) -> list[Term]:
        group = person.groups[self.settings["protect"]]
        base = ScoreCache(person).scored(self.base)
        result = ("not selected", "selected", "unscored")[base.decision[0]]
        if not np.isnan(base.score[0]):
            result += f", with a score of {base.score[0]:.4g}"
        return [
            Term(self.settings["base"], result),
            Term(self.settings["protect"], group.labels[group.codes[0]]),
        ]

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        return self.base.alternatives(person, name)
