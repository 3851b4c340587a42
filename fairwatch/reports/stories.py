"""Each alert in plain words: who, how much, since when, how sure, and what it means."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
from msgspec import structs

from fairwatch.alerts.data import usual_volume
from fairwatch.analysis.counts.history import History
from fairwatch.analysis.counts.measure import count
from fairwatch.analysis.drift.columns import Drift
from fairwatch.domain import cells
from fairwatch.domain.alert import (
    COVERAGE,
    FAILED,
    OUTCOME_RATE,
    OUTCOMES_MISSING,
    OVERDUE,
    REFUSED,
    REJECTS,
    UNSCORED,
    VOLUME,
    Alert,
)
from fairwatch.domain.labels import EVERYONE, OBSERVED
from fairwatch.domain.periods import day_name
from fairwatch.reports.fairness_story import Fact, FairnessStory
from fairwatch.reports.figures import Figures

OUTCOME_SHARES = {
    OUTCOMES_MISSING: (cells.KNOWN, cells.DUE),
    OUTCOME_RATE: (cells.CHOSEN, cells.KNOWN),
}
"""The part and the whole that each of these alerts is about, in the counts of `observed`."""
_WHY_IT_MATTERS = {
    OVERDUE: "Nothing new is being measured, so a quiet report proves nothing. Check the job that "
    "delivers this feed. If it delivers less often, set expect_every in its table.",
    REFUSED: "Nothing from this source was loaded, so the figures lack its people. Correct it or "
    "take it out of the inbox; `fairwatch check` shows the details.",
    REJECTS: "Rejected rows and cells are missing from the figures. `fairwatch export rejects` "
    "lists each with its reason.",
    FAILED: "The figures may be out of date. The next run tries again.",
    VOLUME: "Part of the feed may be missing, and the people who remain may not be typical.",
    UNSCORED: "People without a score are missing from every fairness figure. The report's data "
    "section gives the reasons.",
    COVERAGE: "Error rates rest on known outcomes. When more are missing in one group, its error "
    "rates cannot be compared like for like.",
    OUTCOMES_MISSING: "Error rates rest on the few outcomes that are known. Check the feed, and "
    "that its ids are written exactly as in the registrations.",
    OUTCOME_RATE: "A change so large is more often a changed code or a broken join than a real "
    "one. Error rates and training rest on these outcomes.",
    "drift": "The people, or the way in which they are recorded, have changed. That is not unequal "
    "treatment by itself, but gaps and error rates can move with it. If the change is here to "
    "stay, set a new reference span under [drift].",
}


class Storyteller:
    def __init__(self, history: History, drifts: Sequence[Drift]) -> None:
        self._history, self._figures = history, Figures.of(history)
        self.is_coarse = self._figures.rounded
        self._drifts = {drift.column: drift for drift in drifts}

    def retold(self, alert: Alert) -> Alert:
        """With its words brought up to date. A closed alert keeps those that it last had."""
        if alert.closed:
            return alert
        if alert.kind == "fairness":
            story = FairnessStory(self._history, self._figures, alert)
            headline, facts = story.headline(), list(story.facts())
        else:
            headline, *rest = self._about_data(alert)
            facts = [("How much", text) for text in rest]
            if not alert.detail:
                facts.append(("Since when", _registrations(alert.first, alert.last)))
            facts.append(("What it means", _WHY_IT_MATTERS[alert.metric]))
        name = self._history.names.group(alert.attribute, alert.group)
        return structs.replace(
            alert, headline=headline, facts=tuple[Fact, ...](facts), group_name=name
        )

    def _about_data(self, alert: Alert) -> Iterator[str]:
        history, figures = self._history, self._figures
        span = history.span(alert.first, alert.last)
        if alert.detail:
            yield alert.detail
        elif alert.metric == VOLUME:
            i = history.groups[alert.attribute].index(alert.group)
            usual = np.nansum(usual_volume(history, alert.attribute)[span, i])
            name = history.names.group(alert.attribute, alert.group)
            whose = f" for {alert.attribute} “{name}”" * (alert.attribute != EVERYONE)
            yield f"Far fewer registrations arrived than usual{whose}"
            got = figures.people(history.people(alert.attribute, span)[i])
            expected = figures.people(usual, roughly=True)
            yield f"Over these days there were {got}, where {expected} were to be expected."
        elif alert.metric in (OUTCOMES_MISSING, OUTCOME_RATE):
            hits, among = OUTCOME_SHARES[alert.metric]
            now, before = (
                figures.share(count(own, hits), count(own, among)).text
                for periods in (span, slice(span.start))
                for own in history.counts(OBSERVED, span=periods)
            )
            is_rate = alert.metric == OUTCOME_RATE
            yield "The outcomes are implausibly alike" if is_rate else "Most outcomes are missing"
            what = "known outcomes that are positive" if is_rate else "due outcomes that are known"
            yield f"The share of {what}: {now}." + f" Before: {before}." * bool(span.start)
        elif alert.metric == UNSCORED:
            counts = history.counts(alert.model, span=span)[0]
            part = figures.share(count(counts, cells.NOT_SCORED), counts.sum()).text
            yield f"{alert.model} could not score {part} of people"
            yield f"That is {figures.people(count(counts, cells.NOT_SCORED))} people."
        elif alert.metric == COVERAGE:
            groups = history.groups[alert.attribute]
            counts = history.counts(OBSERVED, alert.attribute, span)[[groups.index(alert.group), 0]]
            due = count(counts, cells.DUE)
            own, other = map(figures.percent, count(counts, cells.KNOWN) / due, due)
            group, reference = (
                history.names.group(alert.attribute, g) for g in (alert.group, groups[0])
            )
            yield f"Outcomes are missing unevenly for {alert.attribute} “{group}”"
            yield f"{own} of its due outcomes are known, against {other} for “{reference}”."
        else:
            drift = self._drifts[alert.attribute]
            yield f"The {'scores' if drift.kind == 'score' else 'mix'} of {drift.source} shifted"
            yield (
                f"{largest_move(drift, span, figures)} The distance from the reference reached "
                f"{np.nanmax(drift.distance[span]):.2f}, where 0 means no change; that is beyond "
                f"chance and beyond the mark of {history.workspace.config.drift.min_distance:g}."
            ).strip()


def largest_move(drift: Drift, span: slice, figures: Figures) -> str:
    """The label whose share changed most, among those that may be named."""
    before, now = (drift.counts[periods].sum(axis=0) for periods in (drift.reference, span))
    nameable = np.maximum(before, now) >= figures.min_size
    if not nameable.any() or min(before.sum(), now.sum()) < figures.min_size:
        return ""
    i = int((np.abs(now / now.sum() - before / before.sum()) * nameable).argmax())
    was, became = (figures.share(side[i], side.sum()).text for side in (before, now))
    return f"“{drift.labels[i]}” went from {was} to {became}."


def _registrations(first: date, last: date) -> str:
    return f"Registrations from {day_name(first)} to {day_name(last)}."
