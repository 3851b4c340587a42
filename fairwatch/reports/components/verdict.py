"""The verdicts, arranged for the top of the index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairwatch.counts.measure import Measured
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS, Metric
from fairwatch.domain.verdict import Ends, Grounds, Standing, Verdict
from fairwatch.reports.components.groups import Row
from fairwatch.reports.numbers import Cell, CellTone, limit_text
from fairwatch.reports.report import Report
from fairwatch.support.language import _, label

MOST_ROWS, MOST_NAMES = 20, 5
_TONES: dict[Standing, CellTone] = {
    "breach": "breach",
    "watch": "watch",
    "unknown": "muted",
    "within": "ok",
}


class Remark(NamedTuple):
    """The verdicts on one metric that no alert speaks of, and that have the same grounds."""

    metric: Metric
    standing: Standing
    grounds: Grounds
    groups: list[str]
    others: int
    """Groups that are too small, or too many, to be named."""
    by: str
    segments: int
    instead: Ends | None


def remarks(verdicts: Sequence[Verdict]) -> Iterator[Remark]:
    alike = defaultdict(list)
    for verdict in verdicts:
        if verdict.grounds and not verdict.alert:
            alike[verdict.metric, verdict.standing, verdict.grounds, verdict.by].append(verdict)
    for (metric, standing, grounds, by), found in alike.items():
        groups = {
            (v.attribute, v.group): v.may_be_named
            for v in sorted(found, key=lambda verdict: verdict.may_be_named)
            if v.group and v.attribute != EVERYONE
        }
        shown = [group for (_, group), may_be_named in groups.items() if may_be_named][:MOST_NAMES]
        yield Remark(
            METRICS[metric],
            standing,
            grounds,
            list(dict.fromkeys(shown)),
            len(groups) - len(shown),
            by,
            len({v.segment for v in found}),
            min((v.instead for v in found if v.instead), key=_width, default=None),
        )


def _width(limit: Ends) -> float:
    return (limit.high or 0) - (limit.low or 0)


def verdict_rows(
    report: Report, verdicts: Sequence[Verdict], *, is_record: bool = False
) -> Iterator[Row]:
    """A segment has a row only if it is outside the limit on its own."""
    words = report.words
    pages = {alert.id: alert.page for alert in report.alerts}
    own = (
        v
        for v in verdicts
        if v.by == report.history.by
        or (v.standing in ("breach", "watch") and v.grounds != "general")
    )
    for verdict in [verdict for verdict in own if verdict.may_be_named][:MOST_ROWS]:
        metric, standing = METRICS[verdict.metric], verdict.standing
        value, low, high = np.array([verdict.value, verdict.low, verdict.high])
        people = np.array(verdict.smallest)
        found = Measured(value, low, high, people, people, verdict.is_bounded)
        who = f"{verdict.attribute}: {verdict.group}" if verdict.group else verdict.attribute
        model = label(verdict.model)
        if verdict.basis == "calculated":
            model = f"{model} {_('(calculated)')}"
        yield [
            Cell(
                _("everyone") if verdict.attribute == EVERYONE else who,
                f"{model}, {label(verdict.by)}: {label(verdict.segment)}" if verdict.by else model,
            ),
            Cell(_(metric.title), limit_text(metric, verdict.limit)),
            Cell(
                words.say("verdict_name", standing),
                words.say("verdict_note", verdict.grounds, metric.name, verdict.instead)
                if is_record
                else "",
                tone=_TONES[standing],
                href="" if is_record else pages.get(verdict.alert, ""),
            ),
            words.show.cell(metric, found) if verdict.days else "–",
            words.say("days", verdict.days) if verdict.days else "–",
        ]
