"""Choosing the reference span, and fixing each number's bands on it."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from fairwatch.config import Workspace
from fairwatch.counts.counter import band_labels, noise
from fairwatch.domain.labels import MISSING
from fairwatch.domain.load import StoredDay
from fairwatch.domain.people import Floats
from fairwatch.domain.periods import DateRange, first_day, last_day

BANDS = 10
DEFAULT_PERIODS = {"day": 7, "week": 4, "month": 3, "quarter": 1, "year": 1}


def choose_span(workspace: Workspace, days: Sequence[StoredDay]) -> DateRange | None:
    """The configured span if it holds anyone, or else the first periods of a showable size."""
    drift, period = workspace.config.drift, workspace.config.period
    since = first_day(drift.reference_from, period) if drift.reference_from else date.min
    sizes = Counter[date]()
    for day in days:
        sizes[first_day(day.day, period)] += day.people
    starts = [start for start in sizes if start >= since] or list(sizes)
    chosen = [start for start in starts if since <= start <= (drift.reference_until or date.min)]
    if not chosen:
        starts = [start for start in starts if workspace.disclosure.allows(sizes[start])] or starts
        chosen = starts[: drift.reference_periods or DEFAULT_PERIODS[period]]
    return (chosen[0], last_day(chosen[-1], period)) if chosen else None


def choose_edges(numbers: Floats) -> list[float]:
    """Deciles or, for few distinct values, one band for each and one on either side."""
    numbers = _without_noise(np.sort(numbers[~np.isnan(numbers)]))
    values = np.unique(numbers)
    if len(values) > BANDS + 2:
        deciles = numbers[np.arange(1, BANDS) * len(numbers) // BANDS]
        # A value that fills several deciles, such as an income of 0, gets a band to itself.
        heavy = deciles[1:][np.diff(deciles) == 0]
        return np.unique([*deciles, *np.nextafter(heavy, np.inf)]).tolist()
    return [*values.tolist(), *np.nextafter(values[-1:], np.inf).tolist()]


def _without_noise(numbers: Floats) -> Floats:
    """Of sorted numbers, so that 0.1 + 0.2 is 0.3, in single precision too."""
    scale = np.rint(10.0 ** (6 - np.floor(np.log10(np.clip(np.abs(numbers), 1e-6, 1e6)))))
    numbers = np.rint(numbers * scale) / scale + 0.0
    firsts = np.flatnonzero(np.diff(numbers, prepend=-np.inf) > noise(numbers))
    if len(firsts) > BANDS + 2:
        return numbers
    sizes = np.diff(firsts, append=len(numbers))
    return numbers[firsts + sizes // 2].repeat(sizes)


def band_names(edges: Sequence[float], top: float = math.inf) -> dict[str, str]:
    """What each label of `counter.banded` stands for. No edge from `top` on ends a band."""
    # An edge just above another one only closes the band of a single value.
    plain = [edge for edge in edges if np.nextafter(edge, -np.inf) not in edges]
    digits = next(n for n in range(4, 18) if len({f"{edge:.{n}g}" for edge in plain}) == len(plain))

    def name(low: float | None, high: float | None) -> str:
        high = None if high is None or (high >= top and high in plain) else high
        if low is None:
            return "any value" if high is None else f"under {high:.{digits}g}"
        start = f"{low:.{digits}g}"
        if low not in plain:
            start = f"over {np.nextafter(low, -np.inf):.{digits}g}"
        if high is None:
            return f"{start} and over" if low in plain else start
        if high == low + 1 and low.is_integer():
            return start
        return f"{start} to under {high:.{digits}g}" if high in plain else start

    names = [name(low, high) for low, high in pairwise([None, *edges, None])]
    return dict(zip(band_labels(edges), [MISSING, *names], strict=True))
