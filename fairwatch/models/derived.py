"""What post-processors share: they change a base model's decisions, group by group."""

from abc import abstractmethod

import numpy as np

from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.fitted import Caution
from fairwatch.domain.people import Bools, Floats, People, Scored
from fairwatch.models.kind import StoredVersion
from fairwatch.models.scorer import ScoreCache, Scorer, Term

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

    @abstractmethod
    def selects(self, people: People, base: Scored) -> Bools: ...

    def score(self, cache: ScoreCache) -> Scored:
        base = cache.scored(self.base)
        decision = self.selects(cache.people, base).view(np.int8)
        decision[base.decision == UNSCORED] = UNSCORED
        return Scored(np.full(len(decision), np.nan), decision, base.reason)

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
