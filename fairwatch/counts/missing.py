"""Outcomes that are missing more often after one decision than after the other.

The known ones are then no sample of everybody's: where only the selected are ever checked, recall
looks perfect in every group. All that is certain is the range that the missing ones allow.
"""

import numpy as np

from fairwatch.counts.intervals import Counts, share
from fairwatch.domain import cells
from fairwatch.domain.cells import NEGATIVE, POSITIVE, SELECTED, UNKNOWN, UNSCORED, UNSELECTED
from fairwatch.domain.metrics import Rate
from fairwatch.domain.people import Bools, Floats

NOTABLE = 0.05
BEYOND_CHANCE = 4.0
"""The two shares of known outcomes must differ by this part of the larger, and by so many
standard errors. It is their ratio that biases a rate, however small both are."""


def is_exposed(rate: Rate) -> bool:
    """Whether it mixes the outcomes of selected and unselected people, as precision does not."""
    return rate.needs_outcomes and len(cells.decisions_in(rate.among)) > 1


def depends_on_decision(counts: Counts) -> Bools:
    """Whether the share of due outcomes that are known does."""
    known, due = (part[..., :UNSCORED] for part in cells.known_and_due(counts))
    shares, overall = share(known, due), share(known.sum(axis=-1), due.sum(axis=-1))
    apart = np.abs(shares[..., 0] - shares[..., 1])
    error = np.sqrt(overall * (1 - overall) * share(1, due).sum(axis=-1))
    has_none = (np.minimum(shares[..., 0], shares[..., 1]) == 0) & (apart >= 0.5)
    is_notable = apart >= NOTABLE * shares.max(axis=-1)
    return is_notable & (has_none | (apart > BEYOND_CHANCE * error))


def completed(rate: Rate, counts: Counts, *, highest: bool) -> Counts:
    """With each missing outcome set to whatever makes the rate highest, or lowest."""

    def effect(cell: int) -> int:
        return 1 if cell in rate.hits else -1 if cell in rate.among else 0

    filled = counts.copy()
    for decision in (UNSELECTED, SELECTED):
        *known, unknown = cells.where([decision], [NEGATIVE, POSITIVE, UNKNOWN])
        filled[..., (max if highest else min)(known, key=effect)] += counts[..., unknown]
    return filled


def reweighted(counts: Counts) -> Floats:
    """As if missing outcomes fell like the known ones with the same decision. NaN if none is."""
    filled = counts.astype(float)
    for decision in (UNSELECTED, SELECTED):
        *known, missing = cells.where([decision], [NEGATIVE, POSITIVE, UNKNOWN])
        unknown = counts[..., [missing]]
        shares = share(counts[..., known], counts[..., known].sum(axis=-1, keepdims=True))
        filled[..., known] += np.where(unknown > 0, unknown * shares, 0)
    return filled
