"""A change that fairwatch only calculates ends no alert: it may never have been put into use.

It counts once its decisions are issued, or somebody vouches for it with `confirmed_by`.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby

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


def _calculated_changes(history: History, model: str) -> Iterator[tuple[DateRange, str]]:
    """The days whose decisions are calculated with a changed rule, and who vouches for that."""
    rules = [rule for rule in history.rules.get(model, ()) if rule.decisions]
    if not rules or model not in history.whole.models:
        return
    known = rules[0]
    for rule in rules[1:]:
        known = rule if rule.confirmed_by else known
        days = history.days[among_days(history.days, [rule.days]) & calculated_days(history, model)]
        if len(days) and (rule.decisions != known.decisions or known.confirmed_by):
            who = known.confirmed_by if rule.decisions == known.decisions else ""
            yield (days[0].item(), days[-1].item()), who


def unconfirmed_days(history: History, model: str) -> list[DateRange]:
    return [days for days, who in _calculated_changes(history, model) if not who]


def latest_calculated_change(history: History, model: str) -> tuple[date, str] | None:
    """If its latest decisions rest on one: since when, and who vouches for it."""
    changes = list(_calculated_changes(history, model))
    if not changes or changes[-1][0][1] < history.days[-1].item():
        return None
    who, latest = next(groupby(reversed(changes), key=lambda change: change[1]))
    return min(days[0] for days, _who in latest), who
