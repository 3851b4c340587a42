"""A feed is overdue, refused, or full of rejects."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from fairwatch.alerts.kind import AlertKind, Lines, Situation, condition
from fairwatch.alerts.kinds.volume import volume_lines
from fairwatch.counts.chance import NOTABLE, differs
from fairwatch.counts.history import History
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Fact, NamedFacts, Number, OnDay
from fairwatch.domain.load import FEWEST_REJECTS, Load, share_if_unsound
from fairwatch.support.language import N_

_LATEST_ROWS = 50
_MOST_REASONS = 3


def find_overdue(situation: Situation) -> Iterator[Alert]:
    for feed in situation.feeds:
        if feed.overdue_from and feed.is_overdue(situation.history.as_of):
            name = "registered" if feed.feed == "outcomes" else "reaches"
            reach = {name: OnDay(feed.reaches)} if feed.reaches else {}
            yield condition("overdue", feed.feed, feed.overdue_from, feed=feed.feed, **reach)


def _has_delivered(situation: Situation, alert: Alert) -> bool:
    facts = alert.facts.values if isinstance(alert.facts, NamedFacts) else {}
    before = max((fact.day for fact in facts.values() if isinstance(fact, OnDay)), default=date.min)
    reaches = (feed.reaches for feed in situation.feeds if feed.feed == alert.attribute)
    return any(day and day > before for day in reaches)


def find_refused(situation: Situation) -> Iterator[Alert]:
    for feed, by_file in situation.refused.items():
        reasons = list(by_file.values())
        facts: dict[str, Fact] = {"reasons": " ".join(reasons[:_MOST_REASONS])}
        if more := reasons[_MOST_REASONS:]:
            facts["more"] = Number(len(more), ",.0f")
        if reasons:
            yield condition("refused", feed, situation.history.as_of, **facts)


def find_rejects(situation: Situation) -> Iterator[Alert]:
    for feed in dict.fromkeys(load.feed for load in situation.loads):
        own = [load for load in situation.loads if load.feed == feed]
        if facts := _more_rejects(own) or _steady_rejects(own):
            yield condition("rejects", feed, situation.history.as_of, **facts)


def _steady_rejects(loads: Sequence[Load]) -> dict[str, Fact] | None:
    """In the latest load, or in the latest few if they are very small."""
    latest: list[Load] = []
    for load in reversed(loads):
        if sum(each.rows + each.rejected for each in latest) >= _LATEST_ROWS:
            break
        latest.append(load)
    if not (share := share_if_unsound(latest)):
        return None
    return {"share": Number(share, ".0%")} | ({} if latest[1:] else {"file": latest[0].name})


def _more_rejects(loads: Sequence[Load]) -> dict[str, Fact] | None:
    """The latest run's loads, or on a first run the last one, against the others."""
    earlier = [load for load in loads if load.run < loads[-1].run] or list(loads[:-1])
    flawed = np.array(sum(load.flawed for load in earlier))
    rows = np.array(sum(load.rows + load.rejected for load in earlier))
    usual = float(flawed / rows) if rows else 0.0
    for load in loads[len(earlier) :]:
        size = load.rows + load.rejected
        if load.flawed < FEWEST_REJECTS or load.flawed / size < usual + NOTABLE:
            continue
        facts: dict[str, Fact] = {"file": load.name, "share": Number(load.flawed / size, ".0%")}
        if not rows:
            return facts
        if differs(np.array([load.flawed]), np.array([size]), flawed, rows)[0]:
            return facts | {"usual": Number(usual, ".0%")}
    return None


def _overdue_chart(history: History, alert: Alert) -> Lines | None:
    return volume_lines(history) if alert.attribute == "registrations" else None


KINDS = [
    AlertKind(
        name="overdue",
        find=find_overdue,
        headlines=[
            N_("The %(feed)s are overdue. Received: up to %(reaches)s."),
            N_("The %(feed)s are overdue. Received: for registrations up to %(registered)s."),
            N_("The %(feed)s are overdue. Received: none so far."),
        ],
        meaning=N_(
            "Nothing new is being measured, so a quiet report proves nothing. Check the job that "
            "delivers this feed. If it delivers less often, set expect_every in its table."
        ),
        chart=_overdue_chart,
        is_condition=True,
        is_mended=_has_delivered,
    ),
    AlertKind(
        name="refused",
        find=find_refused,
        headlines=[N_("%(reasons)s (%(more)s more were refused.)"), "%(reasons)s"],
        meaning=N_(
            "Nothing from this source was loaded, so the figures lack its people. Correct it or "
            "take it out of the inbox; `fairwatch check` shows the details."
        ),
        is_condition=True,
    ),
    AlertKind(
        name="rejects",
        find=find_rejects,
        headlines=[
            N_("%(share)s of the rows in %(file)s have a reject, against %(usual)s before."),
            N_("%(share)s of the rows in %(file)s have a reject."),
            N_("%(share)s of the latest rows have a reject."),
        ],
        meaning=N_(
            "Rejected rows and cells are missing from the figures. `fairwatch export rejects` "
            "lists each with its reason."
        ),
        is_condition=True,
    ),
]
