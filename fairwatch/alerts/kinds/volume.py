"""Far fewer people registered than usual, in all or in one group."""

from collections.abc import Iterator

import numpy as np

from fairwatch.alerts.kind import AlertKind, Lines, Situation, in_periods, with_facts
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Fact, HeadCount
from fairwatch.domain.labels import EVERYONE, MISSING
from fairwatch.domain.people import Floats
from fairwatch.support.language import N_, _

_USUAL_PERIODS = 6


def find(situation: Situation) -> Iterator[Alert]:
    """A period is judged once the feed has passed it. Until then a silence is `overdue`."""
    history = situation.history
    if not history.starts:
        return
    passed = history.complete & (np.array(history.ends, "datetime64[D]") <= history.days[-1])
    for attribute in (EVERYONE, *history.workspace.plain_attributes):
        people, expected = history.people(attribute), _expected(history, attribute)
        enough = expected / (2 if attribute == EVERYONE else 4)
        low = passed[:, None] & (people < enough) & (expected - people > 4 * np.sqrt(expected))
        low &= history.disclosure.allows(expected)
        if history.period == "day":
            low &= np.roll(low, 1, axis=0) & np.roll(low, 2, axis=0)  # Holidays are no fault.
        back = passed[:, None] & (people >= enough) & (people > 0)
        for i, group in enumerate(history.groups[attribute]):
            if group == MISSING:
                continue
            for alert, span in in_periods(
                history, "volume", bad=low[:, i], good=back[:, i], attribute=attribute, group=group
            ):
                facts: dict[str, Fact] = {
                    "people": HeadCount(int(people[span, i].sum())),
                    "expected": HeadCount(float(np.nansum(expected[span, i]))),
                }
                if attribute != EVERYONE:
                    facts |= {"attribute": attribute, "group": alert.group_name}
                yield with_facts(alert, **facts)


def volume_lines(history: History, attribute: str = EVERYONE, group: str = EVERYONE) -> Lines:
    people = history.people(attribute)[:, history.groups[attribute].index(group)]
    subtitle = _("People a %(period)s", period=_(history.period))
    return Lines(_("Registrations"), subtitle, {group: people})


def _expected(history: History, attribute: str) -> Floats:
    """[period, group]. A group's is its usual share of the period's people, so seasons cancel."""
    people, everyone = history.people(attribute), history.people()
    if attribute == EVERYONE:
        return _usual(history, people)
    return _usual(history, share(people, everyone)) * everyone


def _usual(history: History, values: Counts) -> Floats:
    """The median of up to six earlier periods, or same weekdays. NaN until there are three."""
    step = 7 if history.period == "day" else 1
    padded = np.concat([np.full((_USUAL_PERIODS * step, *values.shape[1:]), np.nan), values])
    earlier = np.sort([padded[i * step :][: len(values)] for i in range(_USUAL_PERIODS)], axis=0)
    known = (~np.isnan(earlier)).sum(axis=0)
    median = np.take_along_axis(earlier, np.maximum(known - 1, 0)[None] // 2, axis=0)[0]
    return np.where(known >= 3, median, np.nan)


KINDS = [
    AlertKind(
        name="volume",
        find=find,
        headlines=[
            N_("Far fewer registrations arrived than usual for %(attribute)s “%(group)s”"),
            N_("Far fewer registrations arrived than usual"),
        ],
        details=[
            N_("Over these days there were %(people)s, where %(expected)s were to be expected.")
        ],
        meaning=N_(
            "Part of the feed may be missing, and the people who remain may not be typical."
        ),
        chart=lambda history, alert: volume_lines(history, alert.attribute, alert.group),
    )
]
