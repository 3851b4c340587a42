"""Drift and faults in the data, period by period."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairwatch.alerts.episodes import episodes
from fairwatch.alerts.feeds import outcome_delay
from fairwatch.alerts.shares import differs
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.intervals import Counts, share
from fairwatch.analysis.counts.measure import count
from fairwatch.analysis.drift.columns import Drift, Reference, score_column
from fairwatch.domain import cells
from fairwatch.domain.alert import COVERAGE, OUTCOME_RATE, OUTCOMES_MISSING, UNSCORED, VOLUME, Alert
from fairwatch.domain.labels import EVERYONE, MISSING, OBSERVED
from fairwatch.domain.people import Bools, Floats

FEWEST_ALIKE = 200
_USUAL_PERIODS = 6
_OF_OUTCOMES = (COVERAGE, OUTCOMES_MISSING, OUTCOME_RATE)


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
    if history.workspace.config.outcomes:
        yield from _outcomes(history)
    for model in history.workspace.main_models:
        if reference := references.get(score_column(model)):
            yield from _unscored(history, model, history.span(reference.first, reference.last))
    for name in history.workspace.plain_attributes:
        yield from _coverage(history, name)


def usual(history: History, values: Counts) -> Floats:
    """The median of up to six earlier periods, or same weekdays. NaN until there are three."""
    step = 7 if history.period == "day" else 1
    padded = np.concat([np.full((_USUAL_PERIODS * step, *values.shape[1:]), np.nan), values])
    earlier = np.sort([padded[i * step :][: len(values)] for i in range(_USUAL_PERIODS)], axis=0)
    known = (~np.isnan(earlier)).sum(axis=0)
    median = np.take_along_axis(earlier, np.maximum(known - 1, 0)[None] // 2, axis=0)[0]
    return np.where(known >= 3, median, np.nan)


def usual_volume(history: History, attribute: str) -> Floats:
    """[period, group]. A group's is its usual share of the period's people, so seasons cancel."""
    people, everyone = history.people(attribute), history.people()
    if attribute == EVERYONE:
        return usual(history, people)
    return usual(history, share(people, everyone)) * everyone


def _volume(history: History) -> Iterator[Alert]:
    """A period is judged once the feed has passed it. Until then a silence is `overdue`."""
    passed = history.complete & (np.array(history.ends, "datetime64[D]") <= history.days[-1])
    for attribute in (EVERYONE, *history.workspace.plain_attributes):
        people, expected = history.people(attribute), usual_volume(history, attribute)
        enough = expected / (2 if attribute == EVERYONE else 4)
        low = passed[:, None] & (people < enough) & (expected - people > 4 * np.sqrt(expected))
        low &= expected >= history.workspace.config.min_group_size
        if history.period == "day":
            low &= np.roll(low, 1, axis=0) & np.roll(low, 2, axis=0)  # Holidays are no fault.
        back = passed[:, None] & (people >= enough) & (people > 0)
        for i, group in enumerate(history.groups[attribute]):
            if group != MISSING:
                about = {"kind": "data", "metric": VOLUME, "attribute": attribute, "group": group}
                yield from _alerts(history, low[:, i], back[:, i], about)


def _outcomes(history: History) -> Iterator[Alert]:
    """Outcomes that thin out or turn all alike, once the late ones have had time to arrive."""
    workspace, counts = history.workspace, history.counts(OBSERVED)[:, 0]
    settled = workspace.due_through(history.as_of - outcome_delay(workspace.config))
    due, known = count(counts, cells.DUE), count(counts, cells.KNOWN)
    judged = np.array(history.ends, "datetime64[D]") <= np.datetime64(settled)
    if not workspace.config.spells:  # Where they stop altogether, their feed is `overdue`.
        judged &= known[::-1].cumsum()[::-1] > 0
    judged &= due >= workspace.config.min_group_size
    thin = judged & (_collapsed(known, due, 2) | (known.sum() == 0))
    yield from _alerts(history, thin, judged & ~thin, {"kind": "data", "metric": OUTCOMES_MISSING})
    positive, judged = (
        count(counts, cells.CHOSEN),
        judged & (known >= workspace.config.min_group_size),
    )
    alike = _collapsed(positive, known, 3) | _collapsed(known - positive, known, 3)
    alike |= known.sum() >= FEWEST_ALIKE and positive.sum() in (0, known.sum())
    about = {"kind": "data", "metric": OUTCOME_RATE}
    yield from _alerts(history, judged & alike, judged & ~alike, about)


def _collapsed(hits: Counts, among: Counts, times: int) -> Bools:
    """Where a share is that many times smaller than in all earlier periods together."""
    before = hits.cumsum() - hits, among.cumsum() - among
    return differs(hits, among, *before) & (share(hits, among) * times < share(*before))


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
    delay = outcomes.horizon if outcomes and about["metric"] in _OF_OUTCOMES else None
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
