"""Why a gap is there, who else is treated unlike the rest, and whether caseworkers correct it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count, measure, measure_groups
from fairwatch.counts.splits import OFFICE, SUPPORT
from fairwatch.domain import cells
from fairwatch.domain.findings import Proxy, Why
from fairwatch.domain.metrics import BASE, METRICS
from fairwatch.limits.verification import unconfirmed_days
from fairwatch.reports.components.groups import Row
from fairwatch.reports.components.overrides import crossed_decisions
from fairwatch.reports.components.strata import all_like_for_like
from fairwatch.reports.numbers import Cell, reference_cell
from fairwatch.reports.report import MOST_GROUPS, Report
from fairwatch.reports.svg import bar

WEAKEST_PROXY = 0.53


def values(report: Report) -> dict[str, Any]:
    found, workspace = report.findings.overview, report.workspace
    caseworkers = workspace.config.caseworkers
    is_ready = report.overseen_model in report.history.models
    has_final = is_ready and caseworkers.decision
    office = caseworkers.office if has_final else None
    support = caseworkers.support if is_ready else None
    split = [why for why in _whys(report) if why.gap and why.gap.parts]
    return {
        "sample": found.days,
        "whys": [why for why in split if why.is_notable],
        "has_parts": bool(split),
        "strata": all_like_for_like(report),
        "flips": [flip for flip in found.flips if flip.gain or flip.lose],
        "proxies": [
            (pair, proxy, bar(proxy.auc - 0.5, (0, 0.5)))
            for pair in found.proxies
            for proxy in [Proxy("", pair.together or 0, None, None, None), *pair.proxies[:3]]
            if proxy.auc >= WEAKEST_PROXY
        ],
        "overrides": {
            attribute: list(_by_group(report, attribute))
            for attribute in (workspace.plain_attributes if has_final else ())
        },
        "has_unconfirmed": bool(
            has_final and unconfirmed_days(report.history, report.overseen_model)
        ),
        "offices": _by_office(report, office) if office else [],
        "support": list(_support(report, support)) if support else [],
    }


def _whys(report: Report) -> list[Why]:
    """Where an alert is open, its own explanation stands for the gap, so that both pages agree."""
    of_alerts = (report.findings.alerts.get(a.id) for a in report.open_alerts if not a.by)
    found: dict[tuple[str, str, str], Why] = {}
    for why in [*filter(None, of_alerts), *report.findings.overview.whys]:
        if why.against is None and not METRICS[why.metric].needs_outcomes:
            found.setdefault((why.model, why.attribute, why.group), why)
    return list(found.values())


def _by_group(report: Report, attribute: str) -> Iterator[Row]:
    crossed, spd = crossed_decisions(report, attribute).sum(axis=0), METRICS["spd"]
    gaps = [measure_groups(spd, _as_cells(crossed.sum(axis=axis))) for axis in (2, 1)]
    for group, name in report.shown_groups(attribute):
        before, after = (
            report.show.cell(spd, gap.at(group)) if group else reference_cell() for gap in gaps
        )
        yield [name, *_overrides(report, crossed[group]), before, after]


def _by_office(report: Report, column: str) -> list[Row]:
    history, crossed = report.history, crossed_decisions(report, OFFICE).sum(axis=0)
    return [
        [history.names.value(column, history.groups[OFFICE][i]), *_overrides(report, crossed[i])]
        for i in sorted(history.disclosure.largest(crossed.sum(axis=(1, 2)), 3 * MOST_GROUPS))
    ]


def _support(report: Report, column: str) -> Iterator[Row]:
    history, show = report.history, report.show
    labels, by_period = history.split(SUPPORT, report.overseen_model)
    counts = by_period.sum(axis=(0, 1))
    rates = measure(METRICS["base_rate"], counts)
    for i in sorted(history.disclosure.largest(rates.n, MOST_GROUPS)):
        rate = rates.at(i)
        value, *ends = show.rounded(METRICS["base_rate"], rate)
        picture = show.bar(rate.n, value, (0, 1), ends)
        yield [
            history.names.value(column, labels[i]),
            show.people(rate.n),
            show.share(count(counts[i], cells.TP + cells.FP), count(counts[i], BASE.among)),
            Cell(show.percent(rate.value, rate.n), picture=picture),
        ]


def _as_cells(decisions: Counts) -> Counts:
    counts = np.zeros((len(decisions), len(cells.ALL)), int)
    counts[:, cells.where([cells.UNSELECTED, cells.SELECTED], [cells.UNKNOWN])] = decisions
    return counts


def _overrides(report: Report, crossed: Counts) -> Row:
    """The people, and the shares that were taken out and put in."""
    return [
        report.show.people(crossed.sum()),
        report.show.share(crossed[cells.SELECTED, cells.UNSELECTED], crossed[cells.SELECTED].sum()),
        report.show.share(
            crossed[cells.UNSELECTED, cells.SELECTED], crossed[cells.UNSELECTED].sum()
        ),
    ]
