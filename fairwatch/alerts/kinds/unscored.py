"""A model in use cannot score many more people than it could at first."""

from collections.abc import Iterator
from itertools import chain

from fairwatch.alerts.kind import (
    AlertKind,
    Lines,
    Situation,
    in_periods,
    pooled,
    with_facts,
)
from fairwatch.counts.chance import differs
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import HeadCount
from fairwatch.support.language import N_, _


def find(situation: Situation) -> Iterator[Alert]:
    history = situation.history
    for model in history.workspace.main_models:
        reference = next(iter(history.score_references(model)), None)
        if not reference:
            continue
        unscored, people = _counts(history, model)
        at_first = history.span(reference.first, reference.last)
        usual = unscored[at_first].sum(), people[at_first].sum()
        risen = differs(unscored, people, *usual) & (share(unscored, people) > share(*usual))
        judged = history.disclosure.allows(people)
        bad = judged & (risen | (unscored > people / 2))
        good = judged & ~bad & history.complete
        found = (
            in_periods(history, "unscored", bad=bad, good=good, model=model, days=days)
            for days in history.workspace.days_watched(model)
        )
        for alert, span in chain(*found):
            part = pooled(unscored, people, span)
            yield with_facts(alert, model=model, share=part, people=HeadCount(part.part))


def unscored_lines(history: History, model: str) -> Lines:
    unscored, people = _counts(history, model)
    subtitle = _("The share that %(model)s could not score", model=model)
    return Lines(_("Unscored people"), subtitle, {model: unscored}, people)


def _counts(history: History, model: str) -> tuple[Counts, Counts]:
    counts = history.counts(model)[:, 0]
    return count(counts, cells.NOT_SCORED), counts.sum(axis=-1)


KINDS = [
    AlertKind(
        name="unscored",
        find=find,
        headlines=[N_("%(model)s could not score %(share)s of people")],
        details=[N_("That is %(people)s people.")],
        meaning=N_(
            "People without a score are missing from every fairness figure. The report's data "
            "section gives the reasons."
        ),
        chart=lambda history, alert: unscored_lines(history, alert.model),
    )
]
