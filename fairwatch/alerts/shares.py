"""When two shares differ enough for an alert."""

import numpy as np

from fairwatch.analysis.counts.intervals import Counts, share
from fairwatch.analysis.drift.columns import beyond_chance
from fairwatch.domain.people import Bools

NOTABLE = 0.05
"""The smallest difference that is worth an alert."""
CHANCE = 0.001


def differs(
    hits: Counts, among: Counts, other_hits: Counts, other_among: Counts, tests: int = 1
) -> Bools:
    """Notably, and beyond chance."""
    one, other = (np.stack([k, n - k], -1) for k, n in ((hits, among), (other_hits, other_among)))
    apart = np.abs(share(hits, among) - share(other_hits, other_among)) >= NOTABLE
    return apart & beyond_chance(one, other, CHANCE / tests)
