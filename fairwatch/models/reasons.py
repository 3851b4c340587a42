"""Which of one person's inputs weigh most, against those of the people around them."""

from typing import NamedTuple

import numpy as np

from fairwatch.config import Workspace
from fairwatch.domain.people import Floats, People
from fairwatch.models.scorer import ScoreCache, Scorer, shown
from fairwatch.models.whatif import with_column

_LEAST_SHARE = 0.15
"""An input that weighs less than this share of the heaviest is no main reason."""


class Reason(NamedTuple):
    input: str
    value: str
    weight: float
    """Positive if it speaks for selection."""


def main_reasons(
    workspace: Workspace, scorer: Scorer, person: People, others: People
) -> list[Reason]:
    """Each input in turn takes the others' values. The heaviest come first."""
    copies, own = person[np.zeros(len(others), np.intp)], _nearness(scorer, person)
    found = []
    for name, kind in scorer.inputs.items() if len(own) and not scorer.external else ():
        values = others.number(name) if kind == "number" else others.category(name)
        if len(changed := _nearness(scorer, with_column(workspace, copies, name, values))):
            found.append(Reason(name, shown(person, name, kind), float(own[0] - changed.mean())))
    heaviest = max((abs(reason.weight) for reason in found), default=0)
    found = [reason for reason in found if abs(reason.weight) > max(_LEAST_SHARE * heaviest, 1e-9)]
    return sorted(found, key=lambda reason: -abs(reason.weight))


def _nearness(scorer: Scorer, people: People) -> Floats:
    """Of those who are scored."""
    found = scorer.nearness(ScoreCache(people))
    return found[~np.isnan(found)]
