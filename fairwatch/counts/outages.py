"""Days on which a model's scores failed. Gaps vanish on such days, and nothing is mended."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from fairwatch.counts.betting import trailing_people
from fairwatch.counts.chance import differs
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.counts.splits import ODD_KINDS
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools, Categories, Days, Floats, among_days
from fairwatch.domain.reference import Reference
from fairwatch.domain.rule import Rule

FAR = 10
"""A score above 1 is off the scale at so many times its threshold and a typical low score."""
COLLAPSED, BACK = 1 / 10, 1 / 2
"""A decision has collapsed at this part of its usual share, and is back at the other."""
SURGED, MANY_ODD = 5, 0.1
"""Odd scores have surged at so many times their usual share, if that reaches the other."""
_FEWEST_FOR_USUAL, _ENOUGH, _MANY = 100, 400, 1_000
_EXPECTED = 50
"""The latest days are pooled until so many people should have got a decision."""
_LOOKS = 1_000


def odd_scores(
    model: str, days: Days, scores: Floats, rules: Sequence[Rule], references: Sequence[Reference]
) -> Categories:
    """For each person: whether the score is 0, off the scale, or neither. See `ODD_KINDS`."""
    scale = np.zeros(len(scores))
    for rule in rules:
        known = [each.edges[model] for each in references if each.since <= rule.first][-1:]
        sizes = np.abs(np.ravel(known))
        # The reference's high scores may come from an outage themselves.
        low = np.quantile(sizes[sizes > 0], 0.25) if sizes.any() else 0
        scale[among_days(days, [rule.days])] = max(abs(rule.threshold or 0), low) or np.inf
    is_far = np.abs(scores) > np.maximum(FAR * scale, 1)
    return Categories((scores == 0) + 2 * is_far, ("", *ODD_KINDS))


def outages(history: History, model: str) -> Bools:
    """For each of the history's days. Odd scores in the whole are an outage in every segment."""
    daily = history.daily(model, EVERYONE)[:, 0]
    chosen, scored = count(daily, cells.CHOSEN), count(daily, cells.SCORED)
    found = history.whole.derived(_days_with_odd_scores, model).copy()
    for days in _stretches(history, _changes(history, model)):
        for hits in (chosen, scored - chosen):
            found[days] |= _collapsed(hits[days], scored[days])
    return found


def _days_with_odd_scores(history: History, model: str) -> Bools:
    scored = count(history.daily(model, EVERYONE)[:, 0], cells.SCORED)
    odd, found = count(history.odd_scores(model), cells.SCORED), np.zeros(len(scored), bool)
    new_thresholds = {
        rule.first
        for before, rule in pairwise(history.rules[model])
        if rule.scores == before.scores and rule.threshold != before.threshold
    }
    # A new threshold explains other decisions, but not other scores.
    for days in _stretches(history, _changes(history, model) - new_thresholds):
        (zeros, far), people = odd[days].T, scored[days]
        found[days] = _surged(zeros, people) | _surged(far, people)
        # These two are wrong from the first day, when nothing is usual yet.
        so_far = people.cumsum()
        only_zeros = zeros.cumsum() == so_far
        found[days] |= only_zeros & (so_far[only_zeros] >= _MANY).any()
        lately = trailing_people(people, np.stack([far, people], -1), _ENOUGH)
        found[days] |= (share(*lately.T) > 1 / 3) & (so_far >= _FEWEST_FOR_USUAL)
    return found


def _changes(history: History, model: str) -> set[date]:
    return {rule.first for rule in history.rules[model]}


def _stretches(history: History, changes: set[date]) -> list[slice]:
    """The days between these changes. With each, what is usual begins anew."""
    firsts = {date.min, *changes}
    edges = sorted({len(history.days), *(history.day_span(day, day).start for day in firsts)})
    return [slice(*ends) for ends in pairwise(edges)]


def _collapsed(hits: Counts, people: Counts) -> Bools:
    # The highest share so far is the usual one, so that a long outage does not become usual.
    so_far = np.where(hits.cumsum() >= _FEWEST_FOR_USUAL, share(hits.cumsum(), people.cumsum()), 0)
    usual = np.minimum(np.maximum.accumulate(so_far), 0.5)
    lately = trailing_people(people, np.stack([hits, people], -1), share(_EXPECTED, usual))
    seen, expected = lately[:, 0], usual * lately[:, 1]
    at_most = (np.sqrt(seen) + 1.5) ** 2  # Three standard errors above the count.
    return _from_until(at_most < COLLAPSED * expected, seen >= BACK * expected)


def _surged(hits: Counts, people: Counts) -> Bools:
    if not hits.any():
        return np.zeros(len(hits), bool)
    lately = trailing_people(people, np.stack([hits, people], -1), _ENOUGH).T
    earlier = people.cumsum() - lately[1]
    # Likewise the lowest share so far, with a few more than were seen.
    so_far = np.where(earlier >= _ENOUGH, share(hits.cumsum() - lately[0] + 3, earlier), 1)
    usual = np.minimum.accumulate(so_far)
    part = share(*lately) / np.maximum(SURGED * usual, MANY_ODD)
    is_up = differs(lately[0], lately[1], usual * earlier, earlier, _LOOKS) & (part >= 1)
    return _from_until(is_up, part < BACK)


def _from_until(begins: Bools, ends: Bools) -> Bools:
    position = np.arange(len(begins))
    began, ended = (np.maximum.accumulate(np.where(at, position, -1)) for at in (begins, ends))
    return began > ended
