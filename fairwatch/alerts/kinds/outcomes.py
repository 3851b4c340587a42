"""Outcomes that thin out, turn all alike, or are missing more often in one group."""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.kind import (
    AlertKind,
    Lines,
    Situation,
    in_periods,
    pooled,
    with_facts,
)
from fairwatch.counts.chance import NOTABLE, differs
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.counts.settling import outcome_delay
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.people import Bools
from fairwatch.support.language import N_, _

FEWEST_ALIKE = 200


def find_missing(situation: Situation) -> Iterator[Alert]:
    history = situation.history
    known, due = _outcomes(history)[1:]
    thin = _collapsed(known, due, 2) | (known.sum() == 0)
    return _alerts(history, "outcomes_missing", known, due, _judged(history), thin)


def find_alike(situation: Situation) -> Iterator[Alert]:
    history = situation.history
    positive, known = _outcomes(history)[:2]
    alike = _collapsed(positive, known, 3) | _collapsed(known - positive, known, 3)
    alike |= known.sum() >= FEWEST_ALIKE and positive.sum() in (0, known.sum())
    judged = _judged(history) & history.disclosure.allows(known)
    return _alerts(history, "outcome_rate", positive, known, judged, alike)


def find_uneven(situation: Situation) -> Iterator[Alert]:
    history = situation.history
    for attribute in history.workspace.plain_attributes:
        groups = history.groups[attribute]
        known, due = _coverage(history, attribute)
        uneven = differs(known, due, known[0], due[0], len(groups))
        uneven &= ~_follows_decisions(history, attribute)
        judged = history.disclosure.allows(np.minimum(due, due[0])) & (known + known[0] > 0)
        judged[:, history.arriving] &= _judged(history)[history.arriving]
        for i in range(1, len(groups)):
            for alert, span in in_periods(
                history,
                "outcome_coverage",
                bad=judged[i] & uneven[i],
                good=judged[i] & ~uneven[i] & history.due,
                attribute=attribute,
                group=groups[i],
                needs_outcomes=True,
            ):
                yield with_facts(
                    alert,
                    attribute=attribute,
                    group=alert.group_name,
                    reference=history.group_name(attribute, 0),
                    ours=pooled(known[i], due[i], span),
                    theirs=pooled(known[0], due[0], span),
                )


def _outcomes(history: History) -> list[Counts]:
    """Positive, known and due, by period."""
    counts = history.counts(OBSERVED)[:, 0]
    return [count(counts, which) for which in (cells.CHOSEN, cells.KNOWN, cells.DUE)]


def _coverage(history: History, attribute: str) -> tuple[Counts, Counts]:
    """Known and due, each as [group, period]."""
    counts = history.counts(OBSERVED, attribute)
    return count(counts, cells.KNOWN).T, count(counts, cells.DUE).T


def _follows_decisions(history: History, attribute: str) -> Bools:
    """[group, period]: outcomes are as well known as the reference's with the same decision.

    Where only the selected are checked, a selection gap alone makes the shares differ.
    """
    follows = np.zeros(history.people(attribute).shape, bool)
    for model in set(history.workspace.main_models) & set(history.models):
        known, due = cells.known_and_due(history.counts(model, attribute))
        expected = np.where(due > 0, due * share(known, due)[:, :1], 0)
        follows |= np.abs(share((known - expected).sum(axis=-1), due.sum(axis=-1))) < NOTABLE / 2
    return follows.T


def _judged(history: History) -> Bools:
    """The periods whose late outcomes have had time to arrive."""
    workspace = history.workspace
    known, due = _outcomes(history)[1:]
    settled = workspace.due_through(history.as_of - outcome_delay(workspace.config))
    judged = np.array(history.ends, "datetime64[D]") <= np.datetime64(settled)
    if not workspace.config.spells:  # Where they stop altogether, their feed is `overdue`.
        judged &= known[::-1].cumsum()[::-1] > 0
    return judged & history.disclosure.allows(due)


def _collapsed(hits: Counts, among: Counts, times: int) -> Bools:
    """Where a share is that many times smaller than in all earlier periods together."""
    before = hits.cumsum() - hits, among.cumsum() - among
    return differs(hits, among, *before) & (share(hits, among) * times < share(*before))


def _alerts(
    history: History, name: str, part: Counts, whole: Counts, judged: Bools, bad: Bools
) -> Iterator[Alert]:
    found = in_periods(history, name, bad=judged & bad, good=judged & ~bad, needs_outcomes=True)
    for alert, span in found:
        before = {"before": pooled(part, whole, slice(span.start))} if span.start else {}
        yield with_facts(alert, now=pooled(part, whole, span), **before)


def _known_chart(history: History, alert: Alert) -> Lines:
    known, due = _outcomes(history)[1:]
    return Lines(_("Outcomes"), _("Known, of those due"), {EVERYONE: known}, due)


def _positive_chart(history: History, alert: Alert) -> Lines:
    positive, known = _outcomes(history)[:2]
    return Lines(_("Outcomes"), _("Positive, of those known"), {EVERYONE: positive}, known)


def _coverage_chart(history: History, alert: Alert) -> Lines:
    known, due = _coverage(history, alert.attribute)
    sides = [0, history.groups[alert.attribute].index(alert.group)]
    parts = {history.group_name(alert.attribute, i): known[i] for i in sides}
    subtitle = _("The share of due outcomes that are known")
    return Lines(_("Known outcomes"), subtitle, parts, due[sides])


_BEFORE = N_("Before: %(before)s.")
KINDS = [
    AlertKind(
        name="outcomes_missing",
        find=find_missing,
        headlines=[N_("Most outcomes are missing")],
        details=[N_("The share of due outcomes that are known: %(now)s."), _BEFORE],
        meaning=N_(
            "Error rates rest on the few outcomes that are known. Check the feed, and that its ids "
            "are written exactly as in the registrations."
        ),
        chart=_known_chart,
    ),
    AlertKind(
        name="outcome_rate",
        find=find_alike,
        headlines=[N_("The outcomes are implausibly alike")],
        details=[N_("The share of known outcomes that are positive: %(now)s."), _BEFORE],
        meaning=N_(
            "A change so large is more often a changed code or a broken join than a real one. "
            "Error rates and training rest on these outcomes."
        ),
        chart=_positive_chart,
    ),
    AlertKind(
        name="outcome_coverage",
        find=find_uneven,
        headlines=[N_("Outcomes are missing unevenly for %(attribute)s “%(group)s”")],
        details=[
            N_("%(ours)s of its due outcomes are known, against %(theirs)s for “%(reference)s”.")
        ],
        meaning=N_(
            "Error rates rest on known outcomes. When more are missing in one group, its error "
            "rates cannot be compared like for like."
        ),
        chart=_coverage_chart,
    ),
]
