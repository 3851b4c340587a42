"""A feature, a group table or the score of a model in use has drifted."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from fairwatch.alerts.kind import AlertKind, Lines, Situation, in_periods, with_facts
from fairwatch.analysis.drift.columns import Drift, drifts_of
from fairwatch.counts.history import History
from fairwatch.domain.alert import Alert, Closure
from fairwatch.domain.facts import Fact, Number
from fairwatch.domain.periods import ALWAYS, DateRange, holds, overlap
from fairwatch.support.language import N_, _


def find(situation: Situation) -> Iterator[Alert]:
    """Intersections and the models not in use would only repeat what the other columns say."""
    history = situation.history
    workspace, mark = history.workspace, history.workspace.config.drift.min_distance
    for drift in drifts_of(history):
        if drift.kind == "group" and workspace.attributes[drift.source].of:
            continue
        judged = history.complete & history.disclosure.allows(drift.counts.sum(axis=1))
        judged &= ~np.isnan(drift.distance) & (np.arange(len(judged)) >= drift.reference.stop)
        # A shift that hovers around the mark stays one episode.
        settled = (drift.distance < 0.8 * mark) | (~drift.drifted & (drift.distance >= mark))
        found = (
            in_periods(
                history,
                "drift",
                bad=judged & drift.drifted,
                good=judged & settled,
                kind="drift",
                model=drift.source if drift.kind == "score" else "",
                attribute=drift.column,
                days=days,
                ends_with=cause,
            )
            for days, cause in _watched_days(history, drift)
        )
        for alert, span in chain(*found):
            facts: dict[str, Fact] = {
                "model" if drift.kind == "score" else "column": drift.source,
                "distance": Number(float(np.nanmax(drift.distance[span])), ".2f"),
                "mark": Number(mark, "g"),
            }
            for position, before, now in drift.moves(span, history.disclosure)[:1]:
                facts |= {"label": drift.labels[position], "before": before, "now": now}
            yield with_facts(alert, **facts)


def _watched_days(history: History, drift: Drift) -> Iterator[tuple[DateRange, Closure]]:
    if drift.kind != "score":
        yield ALWAYS, ""
        return
    for in_use in history.workspace.days_watched(drift.source):
        if days := overlap(in_use, drift.days):
            yield days, "model_ended" if days[1] == in_use[1] else "score_changed"


def _chart(history: History, alert: Alert) -> Lines:
    drifts = [drift for drift in drifts_of(history) if drift.column == alert.attribute]
    drift = next(drift for drift in drifts if holds([drift.days], alert.first))
    moves = drift.moves(history.span(alert.first, alert.last), history.disclosure)
    return Lines(
        _("What changed in %(column)s", column=drift.source),
        _("The shares that moved most"),
        {drift.labels[move.position]: drift.counts[:, move.position] for move in moves[:4]},
        drift.counts.sum(axis=1),
    )


KINDS = [
    AlertKind(
        name="drift",
        find=find,
        headlines=[N_("The scores of %(model)s shifted"), N_("The mix of %(column)s shifted")],
        details=[
            N_("“%(label)s” went from %(before)s to %(now)s."),
            N_(
                "The distance from the reference reached %(distance)s, where 0 means no change; "
                "that is beyond chance and beyond the mark of %(mark)s."
            ),
        ],
        meaning=N_(
            "The people, or the way in which they are recorded, have changed. That is not unequal "
            "treatment by itself, but gaps and error rates can move with it. If the change is here "
            "to stay, set a new reference span under [drift]."
        ),
        chart=_chart,
    )
]
