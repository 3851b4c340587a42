"""The scores of a model in use have failed."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from fairwatch.alerts.episodes import closed_after, episodes
from fairwatch.alerts.kind import AlertKind, Lines, Situation, pooled, with_facts
from fairwatch.counts.history import History
from fairwatch.counts.measure import count
from fairwatch.counts.outages import outages
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.people import among_days
from fairwatch.domain.periods import DAY, overlap
from fairwatch.support.language import N_, _


def find(situation: Situation) -> Iterator[Alert]:
    """Day by day, since a breach could resolve well within a period."""
    history = situation.history
    days, over = history.days.tolist(), (date.min, history.as_of - DAY)
    for model in history.main_models:
        daily, is_out = history.daily(model, EVERYONE)[:, 0], history.derived(outages, model)
        chosen, scored = count(daily, cells.CHOSEN), count(daily, cells.SCORED)
        for watched in history.workspace.days_watched(model):
            judged = among_days(history.days, filter(None, [overlap(watched, over)]))
            bad, good = judged & is_out, judged & ~is_out
            for first, last, ended_by in episodes(bad=bad, good=good, people=np.ones(len(days))):
                alert = Alert(
                    kind="data",
                    metric="outage",
                    model=model,
                    opened=days[first],
                    breached=days[first],
                    resolved=None if ended_by is None else days[ended_by],
                    first=days[first],
                    last=days[last],
                )
                yield with_facts(
                    closed_after(alert, watched[1], "model_ended", history.as_of),
                    model=model,
                    now=pooled(chosen, scored, slice(first, last + 1)),
                    before=pooled(chosen, scored, slice(first)),
                )


def _chart(history: History, alert: Alert) -> Lines:
    counts = history.counts(alert.model)[:, 0]
    subtitle = _("The share that %(model)s selected", model=alert.model)
    chosen, scored = count(counts, cells.CHOSEN), count(counts, cells.SCORED)
    return Lines(_("Selection rate"), subtitle, {alert.model: chosen}, scored)


KINDS = [
    AlertKind(
        name="outage",
        find=find,
        headlines=[N_("The scores of %(model)s seem to have failed")],
        details=[N_("The share of people who were selected: %(now)s."), N_("Before: %(before)s.")],
        meaning=N_(
            "Many scores are 0 or far off their scale, or nearly everybody gets the same decision. "
            "Gaps vanish on such days, so they resolve no breach. If it is intended, add a dated "
            "change to the model in fairwatch.toml, with only a reason."
        ),
        chart=_chart,
    )
]
