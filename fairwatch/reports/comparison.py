"""Every model on the same people: performance against disparity, and who gains or loses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from fairwatch.alerts.fairness import outside
from fairwatch.analysis.counts.counter import AGAINST, COMMON, TIER
from fairwatch.analysis.counts.history import WHOLE
from fairwatch.analysis.counts.intervals import Counts
from fairwatch.analysis.counts.measure import Measured, count, measure, measure_auc
from fairwatch.analysis.explain.movers import Profile
from fairwatch.config.schema import Limit
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE
from fairwatch.domain.metrics import METRICS
from fairwatch.reports.briefing import Briefing
from fairwatch.reports.causes import days_name
from fairwatch.reports.charts import Point, scatter
from fairwatch.reports.figures import NO_VALUE, heading, limit_text, pick
from fairwatch.reports.parts import Cell, Figure, Grid
from fairwatch.reports.trends import Trends, axis_text
from fairwatch.reports.wording import plural

MOST_COMPARISONS = 4


def models_page(briefing: Briefing) -> dict[str, Any]:
    page = {
        "notes": briefing.model_notes(),
        "cautions": {name: texts for name, texts in briefing.cautions.items() if texts},
        "tiers": list(_tier_charts(briefing)),
    }
    if len(briefing.history.models) < 2 or not briefing.history.starts:
        return page
    comparison = _Comparison(briefing)
    if comparison.people < briefing.figures.min_size:
        return page
    sample = briefing.findings.overview.days
    return page | {
        "people": briefing.figures.people(comparison.people),
        "scatters": list(comparison.scatters()),
        "performance": comparison.performance(),
        "limits": comparison.limits(),
        "gaps": comparison.gaps(),
        "trends": list(comparison.trends()),
        "movers": list(comparison.movers()),
        "sample": days_name(sample) if sample else "",
    }


class _Comparison:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self._history, self._figures = briefing, briefing.history, briefing.figures
        self._models = list(self._history.models)
        self._counts = cache(self._common)
        self.people = self._counts(self._models[0], EVERYONE).sum()
        self._has_outcomes = count(self._counts(self._models[0], EVERYONE), cells.KNOWN).any()
        self._plain = briefing.workspace.plain_attributes
        self._pairs = [
            (attribute, group, f"{attribute}: {name}")
            for attribute in self._plain
            for group, name in briefing.shown_groups(attribute)
            if group
        ][:MOST_COMPARISONS]

    def performance(self) -> Grid:
        names = [
            "selection_rate",
            *(["accuracy", "precision", "recall", "auc"] * bool(self._has_outcomes)),
        ]
        rows = [
            [self._name(model)]
            + [
                self._figures.cell(
                    METRICS[n], self._measure(model, EVERYONE, n, 0), "no scores" * (n == "auc")
                )
                for n in names
            ]
            for model in self._models
        ]
        note = f"The AUC compares people of the same {self._history.period}." * ("auc" in names)
        return Grid(
            "Performance", ["Model", *(heading(METRICS[name]) for name in names)], rows, note
        )

    def gaps(self) -> Grid:
        rows = [
            [
                self._name(model),
                *(self._gap(model, attribute, group) for attribute, group, _ in self._pairs),
            ]
            for model in self._models
        ]
        spd = heading(METRICS["spd"])
        return Grid(
            f"{spd.text}: {spd.sub}",
            ["Model", *(name for *_, name in self._pairs)],
            rows * bool(self._pairs),
        )

    def limits(self) -> Grid:
        limits = [
            own
            for own in self._briefing.workspace.config.limits
            if METRICS[own.metric].form not in ("auc", "stratified")
        ]
        columns = [
            Cell(f"{metric.title}, {limit_text(metric, own)}", metric.meaning)
            for own in limits
            for metric in [METRICS[own.metric]]
        ]
        rows = [[self._name(m), *(self._kept(m, own) for own in limits)] for m in self._models]
        return Grid("Which models stay within the limits", ["Model", *columns], rows * bool(limits))

    def _kept(self, model: str, limit: Limit) -> Cell:
        """Period by period, since a long average would hide an episode."""
        history, metric = self._history, METRICS[limit.metric]
        whole = history.due if metric.needs_outcomes else history.complete
        judged, beyond, groups = np.zeros_like(whole), np.zeros_like(whole), list[str]()
        for attribute in history.workspace.attributes_under(limit) or [EVERYONE]:
            counts = history.split(AGAINST, model, attribute).counts.sum(axis=2)
            found = measure(metric, counts, counts[:, :1] if metric.is_comparison else None)
            shown = self._figures.is_shown(found) & whole[:, None]
            shown[:, 0] &= not metric.is_comparison
            crossed = shown & outside(limit, found.value, found.value)
            judged, beyond = judged | shown.any(axis=1), beyond | crossed.any(axis=1)
            labels = compress(history.groups[attribute], crossed.any(axis=0))
            groups += [history.names.group(attribute, label) for label in labels]
        periods = plural(int(judged.sum()), history.period)
        if groups:
            named = ", ".join(groups[:4]) + " and more" * (len(groups) > 4)
            return Cell(f"outside in {beyond.sum()} of {periods}", f"for {named}", "watch")
        return Cell("within", f"in all of {periods}", "ok") if judged.any() else NO_VALUE

    def scatters(self) -> Iterator[Figure]:
        live = self._briefing.workspace.live_models
        for attribute, group, name in self._pairs[:2] if self._has_outcomes else ():
            points = []
            for model in self._models:
                gap, accuracy = (
                    self._measure(model, attribute, "spd", group),
                    self._measure(model, EVERYONE, "accuracy", 0),
                )
                if self._figures.is_shown(gap) and self._figures.is_shown(accuracy):
                    x, y = (
                        self._figures.blurred(np.array(own[:3]), own.smallest).tolist()
                        for own in (gap, accuracy)
                    )
                    points.append(Point(model, tuple(x), tuple(y), "s1" if model in live else "s0"))
            if points:
                limit = self._briefing.limit_on("spd", attribute, self._briefing.main_models[0])
                sub = (
                    "Accuracy (up) against the selection gap in points (across), with 95% intervals"
                )
                picture = scatter(
                    f"{name}. {sub}. The tables below give the figures.",
                    points,
                    axis_text(METRICS["spd"]),
                    axis_text(METRICS["accuracy"]),
                    (limit.low, limit.high) if limit else (None, None),
                )
                yield Figure(
                    name, sub, picture, [("s1", "in use"), ("s0", "shown beside it")] * bool(live)
                )

    def trends(self) -> Iterator[Figure | None]:
        trends = Trends(self._briefing)
        for attribute, group, _ in self._pairs[:1]:
            for model in self._models:
                yield trends.metric(
                    model, attribute, group, "spd", self._briefing.limit_on("spd", attribute, model)
                )

    def movers(self) -> Iterator[dict[str, Any]]:
        profiles = {own.model: own for own in self._briefing.findings.overview.movers}
        for model in self._models:
            baseline = self._briefing.workspace.baseline(model, self._models)
            if baseline == model:
                continue
            rows = []
            for attribute in self._plain or [EVERYONE]:
                labels, counts = self._history.split(AGAINST, model, attribute)
                was = dict(zip(labels, counts.sum(axis=0).swapaxes(0, 1), strict=True))
                none = np.zeros((counts.shape[1], len(cells.ALL)), int)
                gain = count(was.get("unselected", none), cells.CHOSEN)
                lose = count(was.get("selected", none), cells.where([cells.UNSELECTED]))
                people = counts.sum(axis=(0, 2, 3))
                rows += [
                    [
                        f"{attribute}: {name}",
                        *(
                            self._figures.people(own[i], roughly=True)
                            for own in (people, gain, lose)
                        ),
                    ]
                    for i, name in self._briefing.shown_groups(attribute)
                    if people[i] >= self._figures.min_size
                ]
            own = profiles.get(model)
            yield {
                "title": f"{model} in place of {baseline}",
                "groups": Grid(
                    "By group", ["Group", "People", "Gain selection", "Lose selection"], rows
                ),
                "profiles": own and self._profile_grid(own.gain, own.lose),
            }

    def _profile_grid(self, gain: list[Profile], lose: list[Profile]) -> Grid:
        rows = [
            [
                self._history.names.conditions(own.conditions),
                verb,
                f"{own.share_of_movers:.0%}",
                f"{own.share_of_everyone:.0%}",
            ]
            for verb, profiles in (("gain", gain), ("lose", lose))
            for own in profiles
        ]
        return Grid(
            "Their commonest profiles",
            ["Profile", "They", "Share of those who do", "Share of everyone"],
            rows,
        )

    def _name(self, model: str) -> Cell:
        spec = self._briefing.workspace.config.models[model]
        remarks = [
            spec.kind,
            *["in use"] * spec.live,
            *["see the cautions"] * bool(self._briefing.cautions.get(model)),
        ]
        return Cell(model, ", ".join(remarks))

    def _gap(self, model: str, attribute: str, group: int) -> Cell:
        found, limit = (
            self._measure(model, attribute, "spd", group),
            self._briefing.limit_on("spd", attribute, model),
        )
        cell = self._figures.cell(METRICS["spd"], found)
        is_outside = limit and not cell.tone and outside(limit, found.value, found.value)
        return replace(cell, tone="watch") if is_outside else cell

    def _common(self, model: str, attribute: str) -> Counts:
        return self._history.split(AGAINST, model, attribute).counts.sum(axis=(0, 2))

    def _measure(self, model: str, attribute: str, name: str, group: int) -> Measured:
        metric, counts = METRICS[name], self._counts(model, attribute)
        if name == "auc":
            auc = self._history.auc_within_periods(model, COMMON, ["yes"], WHOLE)
            return pick(measure_auc(auc, counts), group)
        return pick(measure(metric, counts, counts[:1] if metric.is_comparison else None), group)


def _tier_charts(briefing: Briefing) -> Iterator[Figure | None]:
    tiers, history = briefing.workspace.config.tiers, briefing.history
    if not tiers or tiers.model not in history.models or not history.starts:
        return
    trends = Trends(briefing)
    plain = briefing.workspace.plain_attributes
    for attribute in plain[:2] or [EVERYONE]:
        labels, counts = history.split(TIER, tiers.model, attribute)
        people = {
            tier: counts[:, :, labels.index(tier)].sum(axis=-1) for tier in "ABC" if tier in labels
        }
        for tier, own in people.items():
            whole = np.sum(list(people.values()), axis=0)
            parts = {name: (own[:, i], whole[:, i]) for i, name in briefing.shown_groups(attribute)}
            yield trends.shares(
                f"Group {tier} by {attribute}", f"The share put in group {tier}", parts
            )
