"""Judging one batch of people against the limits, by its intervals alone."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from fairwatch.alerts.verdicts import verdicts_of
from fairwatch.counts.history import History
from fairwatch.domain.verdict import Verdict

Answer = Literal["pass", "fail", "unknown"]
MOST_TIMES = 1_000
"""A value that would take so many times the people is as good as on its limit."""


def answers_of(history: History) -> list[tuple[Answer, Verdict]]:
    """Failures first. In a segment, a failure must also be beyond what chance does among many."""
    found = [(_answer(history, verdict), verdict) for verdict in verdicts_of(history, [])]
    return sorted(found, key=lambda pair: ("fail", "unknown", "pass").index(pair[0]))


def people_needed(people: int, unknown: Sequence[Verdict]) -> int | None:
    """About how many would settle it, if the values stay. None if more people would not do."""
    outside = [_times(v) for v in unknown if _distance(v) < 0 and v.grounds == "imprecise"]
    curable = all(verdict.grounds == "imprecise" for verdict in unknown)
    times = min(outside) if outside else max(map(_times, unknown)) if curable else math.inf
    if not times <= MOST_TIMES:
        return None
    return int(float(f"{people * max(times, 1.1):.2g}"))


def _answer(history: History, verdict: Verdict) -> Answer:
    low, high = _ends(verdict)
    is_outside = verdict.high < low or verdict.low > high
    if is_outside and not verdict.by and history.disclosure.allows(verdict.smallest):
        return "fail"
    if verdict.standing == "within":
        return "pass"
    return "unknown" if verdict.standing == "unknown" else "fail"


def _ends(verdict: Verdict) -> tuple[float, float]:
    low, high = verdict.limit_low, verdict.limit_high
    return -math.inf if low is None else low, math.inf if high is None else high


def _distance(verdict: Verdict) -> float:
    """From the nearer end of the limit. Negative outside it."""
    low, high = _ends(verdict)
    return min(verdict.value - low, high - verdict.value)


def _times(verdict: Verdict) -> float:
    """An interval narrows with the square root of its people."""
    arm = (verdict.high - verdict.low) / 2
    if not np.isfinite(arm) or not (distance := _distance(verdict)) or np.isnan(distance):
        return math.inf
    return (arm / distance) ** 2
