"""A quick look at all segments at once, for those in which the evidence could have sufficed.

It is far more lenient than the evidence, which is then worked out for these alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairwatch.counts.betting import HEAD_START
from fairwatch.domain.claim import Claim
from fairwatch.domain.people import Bools, Days, Floats, Ints

_LENIENCE = 0.7
"""A run's length is at most twice a window's, which then shows this much of its distance."""

Totals = tuple[Ints, Ints]
"""Running totals of a rate's hits and people, [day + 1, segment]."""


def may_have_failed(
    claims: Sequence[Claim], rates: Sequence[Totals], days: Days, chances: Floats, first: int
) -> Bools:
    """By segment: whether some window that ends on the day `first`, or later, is far past a claim.

    `rates` are in the order of a claim's weights, and `chances` are each day's share.
    """
    begins, ends = map(np.concat, zip(*_windows(len(days), first), strict=True))
    numbers = days.astype(int)
    waits = numbers[ends - 1] - np.where(begins, numbers[begins - 1], numbers[0] - HEAD_START)
    with np.errstate(divide="ignore"):
        evidence = np.log(
            (365 + HEAD_START) / chances[ends - 1] / np.minimum(waits, 365 + HEAD_START)
        )
    least = (_LENIENCE**2 * 2 * evidence).astype(np.float32)[:, None]
    shares, variances = [], []
    for totals in rates:
        hits, people = ((total[ends] - total[begins]).astype(np.float32) for total in totals)
        shares.append((hits + 0.5) / (people + 1))
        variances.append(shares[-1] * (1 - shares[-1]) / (people + 1e-6))
    found = np.zeros(shares[0].shape[1], bool)
    for claim in claims:
        weights = claim.weights.tolist()
        excess = sum(w * rate for w, rate in zip(weights, shares, strict=True)) - claim.bound
        variance = sum(w * w * each for w, each in zip(weights, variances, strict=True))
        found |= (excess * np.abs(excess) > least * variance).any(axis=0)
    return found


def _windows(days: int, first: int) -> Iterator[tuple[Ints, Ints]]:
    """Of 1, 2, 4, ... days, each half over the next, as positions in the running totals."""
    for power in range(days.bit_length() + 1):
        ends = np.arange(days, first, -max(2**power // 2, 1))
        yield np.maximum(ends - 2**power, 0), ends
