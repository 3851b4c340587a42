"""A change that fairwatch only calculates ends no alert: it may never have been put into use.

It counts once its decisions are issued, or somebody vouches for it with `confirmed_by`.
"""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np

from fairwatch.counts.history import History
from fairwatch.counts.steps import calculated_days
from fairwatch.domain.people import Bools, among_days
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.domain.rule import rule_on

NEAR_A_CHANGE = timedelta(days=7)
"""A gap that seems to have begun or ended so near to a change did so with the change."""


def unverified_days(
    history: History, model: str, found: DateRange, resolved: Iterable[DateRange] = ()
) -> Bools:
    """For each of the history's days: whether it can say nothing of a gap that was found earlier.

    `found` runs from the gap's first day to that of its alert. `resolved` holds the same for alerts
    on record, up to their resolution: the rule under which one ended is not doubted again.
    """
    ends = (last for first, last in resolved if first <= found[1] and found[0] <= last)
    since = max([min(found[0] + NEAR_A_CHANGE, found[1]), *ends])
    days, is_calculated = history.days, calculated_days(history, model)
    is_later = days > np.datetime64(since)
    # A gap in issued decisions need not come from the rule, so not even the same rule can end it.
    was_observed = np.logical_or.accumulate(~is_calculated & (days >= np.datetime64(found[0])))
    is_doubted, rules = was_observed.copy(), history.rules[model]
    known, is_vouched = rule_on(rules, since), False
    for rule in (rule for rule in rules if rule.first > since):
        if rule.confirmed_by:
            known, is_vouched = rule, True
        if not known or rule.decisions != known.decisions:
            is_doubted[among_days(days, [rule.days])] = True
        elif is_vouched:
            is_doubted[among_days(days, [rule.days])] = False
    return is_doubted & is_calculated & is_later


def unverified_from(history: History, model: str, found: DateRange) -> date | None:
    """The first of the latest days, if those cannot end a gap that was found earlier."""
    is_doubted = unverified_days(history, model, found)
    if not is_doubted[-1:].any():
        return None
    after = history.days[~is_doubted][-1].item() if not is_doubted.all() else found[1]
    changes = (rule.first for rule in history.rules[model] if rule.first > after)
    return min(
        next(changes, date.max), history.days[history.day_span(after + DAY, date.max)][0].item()
    )
