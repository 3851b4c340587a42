"""Breaches from daily counts, by a Shiryaev-Roberts e-detector (Shin, Ramdas and Rinaldo).

Each side of a limit is a claim that every day bets against. A breach opens when the winnings pass a
threshold, and resolves when bets against the opposite claim do. No date depends on later data.
"""

import math
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairwatch.counts.betting import HEAD_START, STAKES, Looks, pooled, running_totals, winnings
from fairwatch.counts.intervals import Counts
from fairwatch.domain.breach import Breach, Side
from fairwatch.domain.claim import Claim
from fairwatch.domain.metrics import Metric
from fairwatch.domain.people import Bools, Days, Floats
from fairwatch.domain.periods import DAY

FALSE_RESOLUTIONS = 0.05
"""The yearly chance that a breach resolves while the gap sits on the limit."""
_TO_RESOLVE = math.log(365 / FALSE_RESOLUTIONS)
_PLAUSIBLE = 3.0
"""A day is a plausible start if its log evidence is within this of the likeliest day's."""


class Pair(NamedTuple):
    """The two sides of a comparison, each [day, cell]."""

    top: Counts
    bottom: Counts
    false_alarms: Floats
    """Its share of the yearly chance of a false breach, on each day."""


class Detector:
    """For one comparison: by turns it looks for evidence against its claims, and for them."""

    def __init__(
        self,
        metric: Metric,
        *,
        low: float | None,
        high: float | None,
        days: Days,
        pairs: Sequence[Pair],
        is_sound: Callable[[Breach], Bools] | None = None,
    ) -> None:
        """`days` are sorted and may have gaps. Only those that `is_sound` help to resolve a breach.

        The limit holds for each of the `pairs`. One makes a breach, and resolving takes all.
        """
        assert metric.has_evidence
        self._days = days
        self._tracks: dict[Side, list[_Track]] = {}
        self._is_sound = is_sound or (lambda _breach: np.ones(len(days), bool))
        steps = [pooled(metric, days, pair.top, pair.bottom) for pair in pairs]
        limits: dict[Side, float | None] = {"low": low, "high": high}
        for side, limit in limits.items():
            if limit is not None:
                claim = Claim.at_most(metric, limit)
                claim = claim if side == "high" else claim.opposite()
                self._tracks[side] = [
                    _Track(claim, looks, days, pair.false_alarms)
                    for looks, pair in zip(steps, pairs, strict=True)
                ]
        self.sides = list(self._tracks)

    def breaches(self) -> list[Breach]:
        """All of them, oldest first."""
        found = []
        for side in self.sides:
            after = date.min
            while breach := self.first_breach(side, after):
                found.append(breach)
                after = breach.resolved or date.max
        return sorted(found, key=lambda breach: breach.breached)

    def first_breach(self, side: Side, after: date) -> Breach | None:
        """By the evidence of the days after that one alone."""
        alarms = [alarm for t in self._tracks[side] if (alarm := t.first_breach(side, after))]
        return self.followed(min(alarms, key=lambda alarm: alarm.breached)) if alarms else None

    def followed(self, breach: Breach) -> Breach:
        """With its resolution, or else with how near that is."""
        breach, tracks = (
            structs.replace(breach, progress=0.0, days_left=None),
            self._tracks[breach.side],
        )
        is_sound = self._is_sound(breach)
        shown = [
            np.datetime64(t.shown_inside(breach.breached, is_sound) or date.max) for t in tracks
        ]
        counts = np.array([track.counts for track in tracks], bool).reshape(
            len(tracks), len(self._days)
        )
        is_waiting = counts & (self._days < np.array(shown, self._days.dtype)[:, None])
        if (is_over := counts.any(axis=0) & ~is_waiting.any(axis=0)).any():
            return structs.replace(breach, resolved=self._days[is_over.argmax()].item())
        waiting = compress(tracks, is_waiting[:, -1:].any(axis=1))
        states = (track.progress(breach.breached, is_sound) for track in waiting)
        progress, days_left = min(states, key=lambda state: state[0], default=(0.0, None))
        return structs.replace(breach, progress=progress, days_left=days_left)


class _Track:
    """One claim over the days. It is not looked at on days whose share of false alarms is 0."""

    def __init__(self, claim: Claim, steps: Looks, days: Days, false_alarms: Floats) -> None:
        self._claim, self._steps, self.counts = claim, steps, false_alarms > 0
        self._firsts, self._lasts = days[steps.first], days[steps.last]
        self._outside = winnings(claim, steps)
        with np.errstate(divide="ignore"):
            self._threshold = np.log((365 + HEAD_START) / false_alarms[steps.last])

    def first_breach(self, side: Side, after: date) -> Breach | None:
        start = self._step_after(after)
        alarm = _first_alarm(self._outside, self._steps.waits, self._threshold, start)
        if alarm is None:
            return None
        runs = _runs(self._outside, start, alarm)
        plausible = start + np.flatnonzero(runs >= runs.max() - _PLAUSIBLE)
        earliest = self._lasts[plausible[0] - 1].item() + DAY if plausible[0] else None
        return Breach(
            side,
            since=self._firsts[start + runs.argmax()].item(),
            breached=self._lasts[alarm].item(),
            resolved=None,
            began=(earliest, self._lasts[plausible[-1]].item()),
        )

    def shown_inside(self, after: date, is_sound: Bools) -> date | None:
        threshold = np.full(len(self._lasts), _TO_RESOLVE)
        alarm = _first_alarm(
            self._inside(is_sound), self._steps.waits, threshold, self._step_after(after)
        )
        return None if alarm is None else self._lasts[alarm].item()

    def progress(self, after: date, is_sound: Bools) -> tuple[float, int | None]:
        """The share of the evidence that resolving takes, and the days left at its pace so far."""
        start, last = self._step_after(after), len(self._lasts) - 1
        if start > last:
            return 0.0, None
        runs = _runs(self._inside(is_sound), start, last)
        if runs.max() <= 0:
            return 0.0, None
        gathered = float(np.logaddexp.reduce(runs + np.log(self._steps.waits[start:])))
        days = self._steps.waits[start + runs.argmax() :].sum()
        return gathered / _TO_RESOLVE, math.ceil(days * (_TO_RESOLVE - gathered) / runs.max())

    def _inside(self, is_sound: Bools) -> Floats:
        return running_totals(self._won_inside * is_sound[self._steps.last])

    @cached_property
    def _won_inside(self) -> Floats:
        return np.diff(winnings(self._claim.opposite(), self._steps))

    def _step_after(self, day: date) -> int:
        return int(np.searchsorted(self._lasts, np.datetime64(day), side="right"))


def _first_alarm(totals: Floats, waits: Floats, threshold: Floats, start: int) -> int | None:
    """The first step at which `M = (M + wait) * E`, begun at `start`, passes the threshold."""
    if start >= len(threshold):
        return None
    before, after, waits = totals[:, start:-1], totals[:, start + 1 :], waits[start:]
    # M is a sum of runs, so it is at most their weight times the best. That settles most calls.
    best_run = (after - np.minimum.accumulate(before, axis=1)).max(axis=0)
    possible = np.flatnonzero(best_run + np.log(waits.cumsum()) >= threshold[start:])
    if not len(possible):
        return None
    certain = np.flatnonzero(best_run - np.log(len(STAKES)) > threshold[start:])
    end = (certain[0] if len(certain) else possible[-1]) + 1
    possible, begun = possible[possible < end], np.log(waits[:end]) - before[:, :end]
    logs = after[:, possible] + np.logaddexp.accumulate(begun, axis=1)[:, possible]
    mean = np.logaddexp.reduce(logs, axis=0) - np.log(len(STAKES))
    passed = possible[mean >= threshold[start + possible]]
    return start + int(passed[0]) if len(passed) else None


def _runs(totals: Floats, start: int, last: int) -> Floats:
    """The log evidence of the steps up to `last`, for each step that they might begin with."""
    runs = totals[:, last + 1, None] - totals[:, start : last + 1]
    return np.logaddexp.reduce(runs, axis=0) - np.log(len(STAKES))
