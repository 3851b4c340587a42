"""The decisions that were issued are not those of the rule in force.

Each group and each segment has a running sum of evidence (Page's CUSUM), so one office in a hundred
is found as soon as it would be on its own.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from math import log
from typing import NamedTuple

import numpy as np

from fairwatch.alerts.episodes import closed_after, episodes
from fairwatch.alerts.kind import AlertKind, Lines, Situation, with_facts
from fairwatch.counts import steps
from fairwatch.counts.chance import CHANCE, needed, signed_root
from fairwatch.counts.grid import by_periods
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Fact, HeadCount, Shares
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import Bools, Floats, among_days
from fairwatch.domain.periods import DAY, overlap
from fairwatch.support.language import N_, _

STRAY, SYSTEMATIC = 0.0025, 0.03
"""The shares of departures that are told apart. The evidence grows from about 1% on."""
LOPSIDED = 0.75
"""Where two lots differ, the share that goes one way if the system draws with other chances."""
ENOUGH = 15.0
"""The log evidence that opens the alert. It takes at least seven departures."""
FORGETS_IN = 90
"""The days in which all evidence fades, so that a small or closed office holds no alert open."""
MOST_NAMED = 4
_DEPARTED = steps.PUT_IN + steps.TAKEN_OUT


class _Trace(NamedTuple):
    """Each is [day, segment]. A segment counts if it, or any group in it, does."""

    is_gathering: Bools
    is_departing: Bools
    has_risen: Bools
    by_lot: Bools


def find(situation: Situation) -> Iterator[Alert]:
    history = situation.history
    for model in history.main_models:
        if model in history.workspace.issued_columns and len(history.days):
            yield from _alerts(history, model)


def _alerts(history: History, model: str) -> Iterator[Alert]:
    workspace, days = history.workspace, history.days.tolist()
    columns = ["", *(by for by in workspace.segmentations if model in history.grid(by).models)]
    traces = {by: _trace(history, model, by) for by in columns}
    whole = _Trace(*(np.hstack(parts) for parts in zip(*traces.values(), strict=True)))
    is_departing = whole.is_departing.any(axis=1)
    for watched in workspace.days_watched(model):
        judged = among_days(
            history.days, filter(None, [overlap(watched, (date.min, history.as_of - DAY))])
        )
        bad, good = judged & is_departing, judged & ~is_departing
        for opened, until, ended_by in episodes(bad=bad, good=good, people=np.ones(len(days))):
            is_gathering = whole.is_gathering[:opened, whole.is_departing[opened]]
            first = max([0, *np.flatnonzero(~is_gathering.any(axis=1) | ~judged[:opened]) + 1])
            risen = np.flatnonzero(whole.has_risen[: until + 1].any(axis=1))
            last = max(opened, risen[-1])
            alert = Alert(
                kind="data",
                metric="departures",
                model=model,
                opened=days[opened],
                breached=days[opened],
                resolved=None if ended_by is None else days[ended_by],
                first=days[first],
                last=days[last],
            )
            facts = _facts(history, model, traces, slice(first, last + 1))
            yield with_facts(closed_after(alert, watched[1], "model_ended", history.as_of), **facts)


def _trace(history: History, model: str, by: str) -> _Trace:
    grid, plain = history.grid(by), history.workspace.plain_attributes
    attributes = [EVERYONE, *(name for name in plain if name in grid.attributes)]
    daily = [grid.daily(steps.compared(model), name) for name in attributes]
    departed, fixed, drawn_in, drawn_out = (
        np.concat([count(each, which) for each in daily], axis=2)
        for which in (_DEPARTED, steps.FIXED, steps.DRAWN_IN, steps.DRAWN_OUT)
    )
    is_delivered = history.daily(steps.compared(model), EVERYONE).sum(axis=(1, 2)) > 0
    passed = np.diff(history.days, prepend=history.days[0]).astype(int)
    fading = (is_delivered * passed * ENOUGH / FORGETS_IN)[:, None, None]
    evidence = np.stack(
        [
            _log_odds(departed, fixed - departed, STRAY, SYSTEMATIC),
            _log_odds(drawn_in, drawn_out, 0.5, LOPSIDED),
            _log_odds(drawn_out, drawn_in, 0.5, LOPSIDED),
        ],
        axis=-1,
    )
    is_gathering, is_on = _gathered(evidence - fading[..., None])
    alarmed = is_on.any(axis=0)
    marks = is_gathering & alarmed, is_on, is_on & (evidence > 0), is_on[..., 1:]
    return _Trace(*(np.asarray(each.any(axis=(2, 3))) for each in marks))


def _log_odds(hits: Counts, misses: Counts, usual: float, unusual: float) -> Floats:
    return hits * log(unusual / usual) + misses * log((1 - unusual) / (1 - usual))


def _gathered(evidence: Floats) -> tuple[Bools, Bools]:
    """Where the running sum is above 0, and where it has reached `ENOUGH` since it last was 0.

    It never rises further, so that it falls back as fast after a long episode as after a short one.
    """
    is_gathering, is_on = np.zeros((2, *evidence.shape), bool)
    possible = np.maximum(evidence, 0).sum(axis=0) >= ENOUGH
    total, on = np.zeros(possible.sum()), np.zeros(possible.sum(), bool)
    for day, gained in enumerate(evidence[:, possible] if possible.any() else ()):
        total = np.clip(total + gained, 0, ENOUGH)
        on = (total == ENOUGH) | (on & (total > 0))
        is_gathering[day, possible], is_on[day, possible] = total > 0, on
    return is_gathering, is_on


def _facts(history: History, model: str, traces: dict[str, _Trace], span: slice) -> dict[str, Fact]:
    days, name = (
        (history.days[span][0].item(), history.days[span][-1].item()),
        steps.compared(model),
    )
    everyone = history.counts_on(name, EVERYONE, days)[0]
    facts: dict[str, Fact] = {"model": model}
    if any(trace.by_lot[span].any() for trace in traces.values()):
        facts["drawn_in"] = HeadCount(int(count(everyone, steps.DRAWN_IN)))
        facts["drawn_out"] = HeadCount(int(count(everyone, steps.DRAWN_OUT)))
    if count(everyone, _DEPARTED):
        groups = [
            (f"{attribute}: {history.group_name(attribute, at)}", counts)
            for attribute in history.workspace.plain_attributes
            for at, counts in enumerate(history.counts_on(name, attribute, days))
        ]
        worse = [pair for pair in groups if _is_more_affected(pair[1], everyone, len(groups))]
        facts |= {
            "share": _departed(everyone),
            "put_in": HeadCount(int(count(everyone, steps.PUT_IN))),
            "taken_out": HeadCount(int(count(everyone, steps.TAKEN_OUT))),
        }
        if (shares := _worst(history, worse)).named:
            facts["groups"] = shares
        elif groups and not worse:
            facts["evenly"] = ""
    for by, trace in list(traces.items())[1:2]:
        grid, is_departing = history.grid(by), trace.is_departing[span].any(axis=0)
        counts = grid.counts_on(name, EVERYONE, days)[:, 0]
        places = _worst(
            history, [(grid.names[at], counts[at]) for at in np.flatnonzero(is_departing)]
        )
        if places.named:
            facts |= {"column": by, "places": places}
        if len(places.named) == is_departing.sum() == 1 and (counts.any(axis=1)).sum() > 1:
            facts["segment"] = places.named[0][0]
    return facts


def _departed(counts: Counts) -> Fraction:
    return Fraction(int(count(counts, _DEPARTED)), int(count(counts, steps.FIXED)))


def _is_more_affected(counts: Counts, everyone: Counts, tests: int) -> bool:
    ours, others = (
        (count(c, _DEPARTED), count(c, steps.FIXED)) for c in (counts, everyone - counts)
    )
    return bool(signed_root(*ours, *others) > needed(CHANCE / tests))


def _worst(history: History, parts: Sequence[tuple[str, Counts]]) -> Shares:
    """Those with the highest share of departures, among those that are large enough to name."""
    shares = [(name, _departed(c)) for name, c in parts if history.disclosure.allows(c.sum())]
    shares.sort(key=lambda pair: -np.nan_to_num(share(pair[1].part, pair[1].whole)))
    return Shares(tuple(shares[:MOST_NAMED]), len(shares[MOST_NAMED:]))


def _chart(history: History, alert: Alert) -> Lines:
    edges = np.searchsorted(history.days, np.array([*history.starts, date.max], history.days.dtype))
    counts = by_periods(history.daily(steps.compared(alert.model), EVERYONE), edges)[:, 0]
    subtitle = _("The share of issued decisions that are not the rule's")
    departed = {alert.model: count(counts, _DEPARTED)}
    return Lines(_("Departures from the rule"), subtitle, departed, count(counts, steps.FIXED))


KINDS = [
    AlertKind(
        name="departures",
        find=find,
        headlines=[
            N_(
                "In %(column)s “%(segment)s”, the issued decisions do not follow the rule of "
                "%(model)s"
            ),
            N_("The issued decisions do not follow the rule of %(model)s"),
        ],
        details=[
            N_("In all, %(share)s of people got another decision than the rule gives."),
            N_(
                "Selected although the rule says no: %(put_in)s. Not selected although it "
                "says yes: %(taken_out)s."
            ),
            N_("It is most common for %(groups)s."),
            N_("No group is clearly more affected than the others.%(evenly)s"),
            N_("It was found in %(column)s %(places)s."),
            N_(
                "Where a lot should decide, people were not selected with the rule's chances. "
                "Against fairwatch's own lot, %(drawn_in)s were put in and %(drawn_out)s were "
                "taken out."
            ),
        ],
        meaning=N_(
            "Either the deciding system does not apply the rule in fairwatch.toml, or it was "
            "changed and fairwatch.toml does not say so. Limits judge the issued decisions either "
            "way. Correct the system, or add its change with a date."
        ),
        chart=_chart,
    )
]
