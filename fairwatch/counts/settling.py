"""Outcomes arrive after they fall due, and one kind often later than the other.

The early ones are then no sample of everybody's, so a cohort is judged only once it has settled.
"""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from fairwatch.config.schema import Config
from fairwatch.counts.chance import signed_root
from fairwatch.counts.grid import day_span
from fairwatch.counts.intervals import Counts, share
from fairwatch.domain import cells
from fairwatch.domain.people import Days
from fairwatch.domain.periods import DAY

GRACE_DAYS, OUTCOME_RHYTHM_DAYS = 2, 31
LONGEST_WAIT = timedelta(days=120)
"""What is still missing so long after it fell due is taken to be missing for good."""
NOTABLE, BEYOND_CHANCE = 0.02, 4.5
"""The share of known outcomes must fall by so much, and by so many standard errors."""
_MANY = 1_000_000


def patience(rhythm: int) -> int:
    """The days to wait for a feed that delivers every so many days."""
    return math.ceil(1.5 * rhythm) + GRACE_DAYS


def outcome_delay(config: Config) -> timedelta:
    """How long after they fall due outcomes may still be on their way."""
    source = config.spells or config.outcomes
    rhythm = source.expect_every if source else None
    return DAY * patience(rhythm.days if rhythm else OUTCOME_RHYTHM_DAYS)


def settled_through(config: Config, days: Days, daily: Sequence[Counts], last_due: date) -> date:
    """The last day of registrations that has settled. Each of `daily` is [day, group, cell].

    The latest days have not, while fewer of their outcomes are known than of the days before, in
    some group and after some decision.
    """
    assert config.outcomes
    span = day_span(days, last_due - 2 * LONGEST_WAIT, last_due)
    if span.start == span.stop:
        return last_due
    counts = np.concat([part[span] for part in daily], axis=1)
    known, due = (part.reshape(len(counts), -1) for part in cells.known_and_due(counts))
    # At first no earlier days say what is usual, so a feed of outcomes is expected to have all.
    is_young = days[0].item() > last_due - outcome_delay(config)
    usual = _MANY * known.any(axis=0) * (is_young and config.outcomes.has_location)
    past_waiting = day_span(days[span], date.min, last_due - LONGEST_WAIT).stop
    known, due = (np.vstack([usual, part]).cumsum(axis=0) for part in (known, due))
    end = len(counts)
    while end > past_waiting:
        before = known[past_waiting:end], due[past_waiting:end]
        since = known[end] - before[0], due[end] - before[1]
        is_notable = share(*before) - share(*since) >= NOTABLE
        falls = (signed_root(*before, *since) * is_notable).max(axis=1, initial=0)
        if falls.max() < BEYOND_CHANCE:
            break
        end = past_waiting + int(falls.argmax())
    return days[span][end].item() - DAY if end < len(counts) else last_due
