"""Every model on the same people: performance against disparity, and who gains or loses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairwatch.alerts.kind import Lines
from fairwatch.counts.history import WHOLE
from fairwatch.counts.measure import Measured, count, measure_auc, measure_groups
from fairwatch.counts.splits import AGAINST, COMMON, TIER
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.limits.bounds import is_outside
from fairwatch.limits.scope import Comparison
from fairwatch.reports.components.remedies import frontiers, way_into_use
from fairwatch.reports.numbers import Cell, axis_text, heading
from fairwatch.reports.report import Report
from fairwatch.reports.svg import Chart, Point, scatter
from fairwatch.support.language import _

MOST_COMPARISONS = 4


class Moved(NamedTuple):
    group: str
    people: int
    gain: int
    lose: int


def values(report: Report) -> dict[str, Any]:
    history, compared = report.history, None
    if len(history.compared_models) > 1 and history.starts:
        compared = SamePeople(report)
    return {
        "compared": compared if compared and history.disclosure.allows(compared.people) else None,
        "advice": [
            (found, found.best and way_into_use(report, model, found.best.model))
            for model, found in report.findings.advice.items()
            if found.options
        ],
        "frontiers": frontiers(report),
        "tiers": list(_tiers(report)),
    }


class SamePeople:
    """The people whom every model scores."""

    def __init__(self, report: Report) -> None:
        self._report, self._history = report, report.history
        self._common = self._history.split(AGAINST, self._history.compared_models[0]).counts.sum(
            axis=(1, 2)
        )
        everyone = self._common.sum(axis=0)
        self.people, self.metrics = everyone.sum(), ["selection_rate"]
        in_use = self._in_use = report.main_models[0]
        self.accuracy, self._auc = (
            self._history.accuracy_name(in_use),
            self._history.auc_name(in_use),
        )
        if count(everyone, cells.KNOWN).any():
            self.metrics += [self.accuracy, "precision", "recall", self._auc]
        self.pairs = {
            f"{pair.attribute}: {self._history.group_name(pair.attribute, pair.group)}": pair
            for pair in report.comparisons(report.main_models[:1])[:MOST_COMPARISONS]
        }

    def days(self, metric: str) -> str:
        """Those that its figures are of."""
        return self._report.days_name(self._span(metric))

    def headings(self) -> Iterator[Cell]:
        for name in self.metrics:
            cell = heading(METRICS[name])
            yield replace(cell, sub=f"{cell.sub}; {self.days(name)}")

    def performance(self, model: str) -> Iterator[Cell]:
        for name in self.metrics:
            why = _("no scores") if name == self._auc else ""
            yield self._report.show.cell(METRICS[name], self._measure(model, name), why)

    def gaps(self, model: str) -> Iterator[Cell]:
        for pair in self.pairs.values():
            found = self._measure(model, "spd", pair.attribute, pair.group)
            limit = self._report.limit_on("spd", pair._replace(model=model))
            cell = self._report.show.cell(METRICS["spd"], found)
            is_over = limit and not cell.tone and is_outside(limit, found)
            yield replace(cell, tone="watch") if is_over else cell

    def scatter(self, pair: Comparison) -> Chart | None:
        disclosure, live = (
            self._history.disclosure,
            self._report.workspace.live_on(self._history.as_of),
        )
        points = []
        for model in self._history.compared_models:
            both = (
                self._measure(model, "spd", pair.attribute, pair.group),
                self._measure(model, self.accuracy),
            )
            if all(map(disclosure.shows, both)):
                x, y = (
                    self._report.show.rounded(METRICS[name], found)
                    for name, found in zip(("spd", "accuracy"), both, strict=True)
                )
                points.append(Point(model, x, y, "s1" if model in live else "s0"))
        if not points:
            return None
        limit = self._report.limit_on("spd", pair)
        limits = (limit.low, limit.high) if limit else (None, None)
        shapes = scatter(points, axis_text(METRICS["spd"]), axis_text(METRICS["accuracy"]), limits)
        return Chart(shapes, [("s1", _("in use")), ("s0", _("shown beside it"))] if live else [])

    def moved(self, model: str) -> Iterator[Moved]:
        """Against the model in use."""
        for attribute in self._report.workspace.plain_attributes or [EVERYONE]:
            labels, counts = self._history.split(AGAINST, model, attribute)
            by_baseline = dict(zip(labels, counts.sum(axis=0).swapaxes(0, 1), strict=True))
            nobody = np.zeros((counts.shape[1], len(cells.ALL)), int)
            gain = count(by_baseline.get("unselected", nobody), cells.CHOSEN)
            lose = count(by_baseline.get("selected", nobody), cells.where([cells.UNSELECTED]))
            people = counts.sum(axis=(0, 2, 3))
            for i, name in self._report.shown_groups(attribute):
                if self._history.disclosure.allows(people[i]):
                    yield Moved(f"{attribute}: {name}", people[i], gain[i], lose[i])

    def _measure(
        self, model: str, name: str, attribute: str = EVERYONE, group: int = 0
    ) -> Measured:
        span = self._span(name)
        counts = self._history.split(AGAINST, model, attribute).counts[span].sum(axis=(0, 2))
        if name == self._auc:
            auc = self._history.auc_within_periods(model, COMMON, ["yes"], span)
            return measure_auc(auc, counts, self._history.auc_name(model, self._in_use)).at(group)
        return measure_groups(METRICS[name], counts).at(group)

    def _span(self, name: str) -> slice:
        """The present, or all periods if too few of these people are in it."""
        present, among = self._report.present(METRICS[name]), METRICS[name].rates[0].among
        people = count(self._common[present].sum(axis=0), among)
        return present if self._history.disclosure.allows(people) else WHOLE


def _tiers(report: Report) -> Iterator[Lines]:
    tiers, history = report.workspace.config.tiers, report.history
    if not tiers or tiers.model not in history.models or not history.starts:
        return
    for attribute in report.workspace.plain_attributes[:2] or [EVERYONE]:
        labels, counts = history.split(TIER, tiers.model, attribute)
        by_tier = {t: counts[:, :, labels.index(t)].sum(axis=-1).T for t in "ABC" if t in labels}
        shown = report.shown_groups(attribute)
        for tier, people in by_tier.items():
            yield Lines(
                _("Group %(tier)s by %(attribute)s", tier=tier, attribute=attribute),
                _("The share put in group %(tier)s", tier=tier),
                {name: people[group] for group, name in shown},
                np.sum(list(by_tier.values()), axis=0)[[group for group, _name in shown]],
            )
