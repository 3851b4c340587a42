"""What happened to people, as their columns record it: decisions, and the support received."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import groupby

import numpy as np

from fairwatch.config.schema import Decisions, Word
from fairwatch.config.workspace import Workspace, folded
from fairwatch.domain.cells import SELECTED, UNSCORED, UNSELECTED
from fairwatch.domain.labels import MISSING, NO, YES, twins
from fairwatch.domain.people import Ints, People, Scored
from fairwatch.domain.periods import ALWAYS, DAY, DateRange
from fairwatch.models.scorer import ScoreCache, Scorer, reasons

NO_SUPPORT = (*NO, "none", "nothing", "no support", "keine", "kein", "ohne")
FEWEST_IN_A_GAP = 100
"""Where fewer people in a row lack an issued decision, theirs is simply missing."""


def read_decisions(workspace: Workspace, source: Decisions, people: People) -> Scored:
    """A missing word is unscored. So is one in neither list, if `negative` is given.

    A usual word for yes among `positive`, or for no among `negative`, brings the other usual
    spellings with it.
    """
    name, column = source.column, people.category(source.column)
    positive, negative = source.positive or YES, source.negative or (() if source.positive else NO)

    def labels(words: Iterable[Word], decision: int) -> dict[str, int]:
        return {twin: decision for word in words for twin in twins(workspace.label(name, word))}

    known = {MISSING: UNSCORED}
    known |= labels(YES if folded(positive) & set(YES) else (), SELECTED)
    known |= labels(NO if folded(negative) & set(NO) else (), UNSELECTED)
    known |= labels(negative, UNSELECTED) | labels(source.positive, SELECTED)
    other = UNSCORED if negative else UNSELECTED
    by_label = np.array([known.get(label, other) for label in column.labels], np.int8)
    why = (by_label == UNSCORED) * np.array([1 if x == MISSING else 2 for x in column.labels], int)
    texts = [f"{name} is missing", f"{name} is neither a positive nor a negative value"]
    return Scored(
        np.full(len(people), np.nan), column.lookup(by_label), reasons(texts, column.lookup(why))
    )


class DecisionReader(Scorer):
    note = "Another system made this result. Its inputs and their weights are not known here."
    external = True

    def __init__(self, workspace: Workspace, source: Decisions) -> None:
        self._workspace, self._source, self.inputs = workspace, source, {source.column: "category"}

    def score(self, cache: ScoreCache) -> Scored:
        return read_decisions(self._workspace, self._source, cache.people)


def read_support(workspace: Workspace, name: str, people: People) -> Ints:
    """As if it were a decision: those who got any support are selected."""
    words = workspace.config.caseworkers.no_support or NO_SUPPORT
    known = {MISSING: UNSCORED}
    known |= {twin: UNSELECTED for word in words for twin in twins(workspace.label(name, word))}
    column = people.group_or_category(name)
    return column.lookup(np.array([known.get(x, SELECTED) for x in column.labels], np.int8))


def days_without(source: Decisions, filled: Sequence[tuple[date, int, int]]) -> list[DateRange]:
    """The days for which a column of issued decisions was not delivered.

    `filled` holds each day with its people, and how many of them have a value. A day was delivered
    if it is at least half as full as usual, so a few corrected rows do not speak for their day.
    The last range has no end if the latest day was not delivered.
    """
    days = [day for day, _people, _known in filled]
    people, known = np.array([each[1:] for each in filled], int).reshape(-1, 2).T
    if not known.any():
        return [ALWAYS]
    shares = known / people
    usual = np.quantile(shares, 0.5, weights=known, method="inverted_cdf")
    is_delivered = shares >= usual / 2
    if MISSING in folded((*source.positive, *source.negative)):  # An empty cell is a decision.
        is_delivered = known.cumsum() > 0
    gaps = []
    for delivered, run in groupby(range(len(days)), lambda at: is_delivered[at]):
        positions = list(run)
        first, last = positions[0], positions[-1]
        is_at_an_end = first == 0 or last == len(days) - 1
        if not delivered and (is_at_an_end or people[positions].sum() >= FEWEST_IN_A_GAP):
            begin = days[first - 1] + DAY if first else date.min
            gaps.append((begin, days[last] if last < len(days) - 1 else date.max))
    return gaps
