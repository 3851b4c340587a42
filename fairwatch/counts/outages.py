"""Days on which a model gave nearly everybody the same decision, as it did not use to."""

from itertools import pairwise

import numpy as np

from fairwatch.counts.betting import trailing_people
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools

COLLAPSED, BACK = 1 / 5, 1 / 2
"""An outage begins when a decision falls to this part of its usual share, and ends at the other."""
_FEWEST_FOR_USUAL = 100
_EXPECTED = 40
"""The latest days are pooled until so many people should have got the decision."""


def outages(history: History, model: str) -> Bools:
    """For each of the history's days. A dated change of the model begins a new usual share."""
    daily = history.daily(model, EVERYONE)[:, 0]
    chosen, scored = count(daily, cells.CHOSEN), count(daily, cells.SCORED)
    phases = history.workspace.timelines[model].phases
    firsts = {rule.first for rule in history.rules[model]} | {phase.days[0] for phase in phases}
    edges = sorted({0, len(daily), *(history.day_span(day, day).start for day in firsts)})
    found = np.zeros(len(daily), bool)
    for begin, end in pairwise(edges):
        for hits in (chosen[begin:end], (scored - chosen)[begin:end]):
            found[begin:end] |= _collapsed(hits, scored[begin:end])
    return found


def _collapsed(hits: Counts, people: Counts) -> Bools:
    # The highest share so far is the usual one, so that a long outage does not become usual.
    so_far = np.where(hits.cumsum() >= _FEWEST_FOR_USUAL, share(hits.cumsum(), people.cumsum()), 0)
    usual = np.minimum(np.maximum.accumulate(so_far), 0.5)
    lately = trailing_people(people, np.stack([hits, people], -1), share(_EXPECTED, usual))
    part = share(share(*lately.T), usual)
    position = np.arange(len(hits))
    last_bad, last_good = (
        np.maximum.accumulate(np.where(where, position, -1))
        for where in (part < COLLAPSED, part >= BACK)
    )
    return last_bad > last_good
