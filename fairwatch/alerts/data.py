"""Drift and faults in the data, period by period."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairwatch import cells
from fairwatch.alert import COVERAGE, UNSCORED, VOLUME, Alert
from fairwatch.alerts.episodes import episodes
from fairwatch.analysis.drift import Drift, Reference, beyond_chance, score_column
from fairwatch.analysis.history import History
from fairwatch.analysis.intervals import Counts, share
from fairwatch.analysis.measure import count
from fairwatch.labels import OBSERVED
from fairwatch.people import Bools, Floats

NOTABLE = 0.05
"""The smallest difference between two shares that is worth an alert."""
CHANCE = 0.001
_USUAL_PERIODS = 6


def drift_alerts(history: History, drifts: Sequence[Drift]) -> Iterator[Alert]:
    """Intersections and the models not in use would only repeat what the other columns say."""
    workspace = history.workspace
    for drift in drifts:
        if drift.kind == "score" and drift.source not in workspace.main_models:
            continue
        if drift.kind == "group" and workspace.attributes[drift.source].of:
            continue
        judged = history.complete & (drift.counts.sum(axis=1) >= workspace.config.min_group_size)
        judged &= ~np.isnan(drift.distance) & (np.arange(len(judged)) >= drift.reference.stop)
        # A shift that hovers around the mark stays one episode.
        settled = drift.distance < 0.8 * workspace.config.drift.min_distance
        settled |= ~drift.drifted & (drift.distance >= workspace.config.drift.min_distance)
        model = drift.source if drift.kind == "score" else ""
        about = {"kind": "drift", "metric": "drift", "model": model, "attribute": drift.column}
        yield from _alerts(history, judged & drift.drifted, judged & settled, about)


def data_alerts(history: History, references: Mapping[str, Reference]) -> Iterator[Alert]:
    if not history.starts:
        return
    yield from _volume(history)
    for model in history.workspace.main_models:
        if reference := references.get(score_column(model)):
            yield from _unscored(history, model, history.span(reference.first, reference.last))
    for name in history.workspace.plain_attributes:
        yield from _coverage(history, name)


def usual_volume(history: History) -> Floats:
    """The median of up to six earlier periods, or same weekdays. NaN until there are three."""
    step = 7 if history.period == "day" else 1
    people = np.concat([np.full(_USUAL_PERIODS * step, np.nan), history.people()[:, 0]])
    earlier = np.sort(
        [people[i * step :][: len(history.starts)] for i in range(_USUAL_PERIODS)], axis=0
    )
    known = (~np.isnan(earlier)).sum(axis=0)
    median = np.take_along_axis(earlier, np.maximum(known - 1, 0)[None] // 2, axis=0)[0]
    return np.where(known >= 3, median, np.nan)


def differs(
    hits: Counts, among: Counts, other_hits: Counts, other_among: Counts, tests: int = 1
) -> Bools:
    """Whether two shares differ notably and beyond chance."""
    one, other = (np.stack([k, n - k], -1) for k, n in ((hits, among), (other_hits, other_among)))
    apart = np.abs(share(hits, among) - share(other_hits, other_among)) >= NOTABLE
    return apart & beyond_chance(one, other, CHANCE / tests)


def _volume(history: History) -> Iterator[Alert]:
    """A period is judged once the feed has passed it. Until then a silence is `overdue`."""
    people, usual = history.people()[:, 0], usual_volume(history)
    passed = history.complete & (np.array(history.ends, "datetime64[D]") <= history.days[-1])
    low = passed & (people < usual / 2) & (usual - people > 4 * np.sqrt(usual))
    if history.period == "day":
        low &= np.roll(low, 1) & np.roll(low, 2)  # Holidays are no fault.
    about = {"kind": "data", "metric": VOLUME, "attribute": "registrations"}
    yield from _alerts(history, low, passed & (people >= usual / 2) & (people > 0), about)


def _unscored(history: History, model: str, reference: slice) -> Iterator[Alert]:
    counts = history.counts(model)[:, 0]
    unscored, people = count(counts, cells.NOT_SCORED), counts.sum(axis=-1)
    usual = unscored[reference].sum(), people[reference].sum()
    risen = differs(unscored, people, *usual) & (share(unscored, people) > share(*usual))
    judged = people >= history.workspace.config.min_group_size
    bad = judged & (risen | (unscored > people / 2))
    about = {"kind": "data", "metric": UNSCORED, "model": model}
    yield from _alerts(history, bad, judged & ~bad & history.complete, about)


def _coverage(history: History, attribute: str) -> Iterator[Alert]:
    counts, groups = history.counts(OBSERVED, attribute), history.groups[attribute]
    known, due = count(counts, cells.KNOWN), count(counts, cells.DUE)
    uneven = differs(known, due, known[:, :1], due[:, :1], len(groups))
    judged = np.minimum(due, due[:, :1]) >= history.workspace.config.min_group_size
    judged &= known + known[:, :1] > 0
    for i, group in list(enumerate(groups))[1:]:
        about = {"kind": "data", "metric": COVERAGE, "attribute": attribute, "group": group}
        good = judged[:, i] & ~uneven[:, i] & history.due
        yield from _alerts(history, judged[:, i] & uneven[:, i], good, about)


def _alerts(history: History, bad: Bools, good: Bools, about: dict[str, Any]) -> Iterator[Alert]:
    outcomes = history.workspace.config.outcomes
    delay = outcomes.horizon if outcomes and about["metric"] == COVERAGE else None
    for first, last, ended_by in episodes(bad=bad, good=good):
        opened, resolved = (
            min(delay.after(end) if delay else end, history.as_of)
            for end in (history.ends[first], history.ends[ended_by or 0])
        )
        yield Alert(
            **about,
            opened=opened,
            breached=opened if about["kind"] == "data" else None,
            resolved=None if ended_by is None else resolved,
            first=history.starts[first],
            last=min(history.ends[last], history.as_of),
        )
