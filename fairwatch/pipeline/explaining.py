"""The questions that counts cannot answer, asked of samples of rows and stored with their basis."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.explain.bands import label_features
from fairwatch.analysis.explain.causes import find_proxies, split_change, split_gap
from fairwatch.analysis.explain.movers import typical_profiles
from fairwatch.analysis.explain.slices import find_slices
from fairwatch.config.workspace import ColumnKind
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert, most_pressing_first
from fairwatch.domain.findings import DateRange, Findings, Movers, Overview, Proxies, Slices, Why
from fairwatch.domain.labels import fold
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Categories, People, together
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.counting import counting_basis
from fairwatch.pipeline.samples import Samples
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest

MOST_GAPS = 6
MOST_ALERTS = 6

Subject = tuple[str, str, str]
"""A model, an attribute and a group."""


def stored_findings(store: Store) -> Findings:
    return store.recall("findings", Findings, Findings(Overview(), [], {}, {}))


def update_findings(context: Context, history: History, alerts: Sequence[Alert]) -> None:
    workspace, old, bases = context.workspace, stored_findings(context.store), dict[str, str]()
    samples = Samples(context, history)
    explainer = _Explainer(context, history, samples)
    shown = (workspace.config.min_group_size, workspace.attributes, workspace.main_models)
    settings = digest(counting_basis(context), shown)

    def is_stale(name: str, *used: DateRange | None, outcomes: bool) -> bool:
        bases[name] = digest(settings, used, samples.revision(*used, outcomes=outcomes))
        return old.bases.get(name) != bases[name]

    overview, misjudged, whys = old.overview, old.misjudged, {}
    if is_stale("overview", samples.recent, *samples.then_and_now(), outcomes=False):
        overview = explainer.overview()
    if is_stale("misjudged", samples.judged, outcomes=True):
        misjudged = list(explainer.slices("accuracy_diff", samples.judged))
    for alert in list(filter(_is_explainable, most_pressing_first(alerts)))[:MOST_ALERTS]:
        before, during = samples.before_and_during(alert)
        if not during:
            continue
        if is_stale(alert.id, before, during, outcomes=METRICS[alert.metric].needs_outcomes):
            subject = (alert.model, alert.attribute, alert.group)
            whys[alert.id] = explainer.why(subject, alert.metric, during, before, during)
        else:
            whys[alert.id] = old.alerts[alert.id]
    if bases != old.bases:
        context.store.remember("findings", Findings(overview, misjudged, whys, bases))


def _is_explainable(alert: Alert) -> bool:
    is_measured = alert.kind == "fairness" and not alert.estimated and not alert.closed
    return is_measured and METRICS[alert.metric].compares_selection


class _Explainer:
    def __init__(self, context: Context, history: History, samples: Samples) -> None:
        self._history, self._samples, self._panel = history, samples, context.panel()
        self._workspace = workspace = context.workspace
        self._min_size = workspace.config.min_group_size
        self._models = [name for name in workspace.main_models if name in self._panel.names]
        named = {fold(name) for name in (*workspace.features, *workspace.attributes)}
        strata = workspace.config.conditional.on if workspace.config.conditional else ()
        self._features: dict[str, ColumnKind] = workspace.features | {
            name: "category" for name in strata if fold(name) not in named
        }

    def overview(self) -> Overview:
        recent, plain = self._samples.recent, self._workspace.plain_attributes
        if not recent:
            return Overview()
        people, gaps = self._samples.people(recent, outcomes=False), self._clearest_gaps(recent)
        proxies = (
            Proxies(*pair, find_proxies(people, **self._question(people, *pair)))
            for pair in dict.fromkeys(subject[1:] for subject in gaps)
        )
        return Overview(
            recent,
            tuple(self.why(gap, "spd", recent, *self._samples.then_and_now()) for gap in gaps),
            tuple(proxies),
            tuple(flip for name in plain for flip in self._panel.flips(people, name)),
            tuple(self.slices("spd", recent)),
            tuple(self._movers(people)),
        )

    def why(
        self,
        subject: Subject,
        metric: str,
        sample: DateRange,
        before: DateRange | None,
        after: DateRange | None,
    ) -> Why:
        (model, attribute, group), sizes = subject, list[int]()

        def entering(days: DateRange) -> tuple[People, Bools]:
            people = self._samples.people(days, outcomes=METRICS[metric].needs_outcomes)
            decision = self._panel.score(people, [model])[model].decision
            sides = self._question(people, attribute, group)
            rows = np.isin(decision * 4 + people.outcome, METRICS[metric].rates[0].among)
            rows &= sides["group"] | sides["reference"]
            sizes.extend(int((rows & sides[side]).sum()) for side in ("group", "reference"))
            return people[rows], decision[rows] == cells.SELECTED

        people, selected = entering(sample)
        gap, change = split_gap(people, selected, **self._question(people, attribute, group)), None
        if before and after and gap and gap.parts:
            (early, chosen_early), (late, chosen_late) = entering(before), entering(after)
            both = together(early, late)
            is_late = np.arange(len(both)) >= len(early)
            change = split_change(
                both,
                np.concat([chosen_early, chosen_late]),
                before=~is_late,
                after=is_late,
                **self._question(both, attribute, group),
            )
        sample = (people.day.min().item(), sample[1]) if len(people) else sample
        smallest = min(sizes if change else sizes[:2])
        return Why(*subject, metric, sample, smallest, gap, change, before, after)

    def slices(self, metric: str, sample: DateRange | None) -> Iterator[Slices]:
        if not sample:
            return
        people = self._samples.people(sample, outcomes=METRICS[metric].needs_outcomes)
        rate, columns = METRICS[metric].rates[0], self._columns(people)
        for model, scored in self._panel.score(people, self._models if columns else []).items():
            cell = scored.decision * 4 + people.outcome
            rows = np.flatnonzero(np.isin(cell, rate.among))
            found = find_slices(
                People(people.day, people.outcome, id_hash=people.id_hash)[rows],
                np.isin(cell[rows], rate.hits),
                columns={name: column[rows] for name, column in columns.items()},
                min_size=self._min_size,
            )
            yield Slices(model, metric, sample, found)

    def _clearest_gaps(self, sample: DateRange) -> list[Subject]:
        """By how far the selection gap's interval lies from zero."""
        history, ranked = self._history, []
        for model in self._models:
            for attribute in self._workspace.plain_attributes:
                gap = history.measure(model, attribute, "spd", history.span(*sample))
                ranked += [
                    (-max(gap.low[i], -gap.high[i]), model, attribute, group)
                    for i, group in enumerate(history.groups[attribute])
                    if i and gap.smallest[i] >= self._min_size
                ]
        return [gap[1:] for gap in sorted(ranked)[:MOST_GAPS]]

    def _movers(self, people: People) -> Iterator[Movers]:
        names = self._panel.names
        if len(names) < 2:
            return
        decisions = {name: own.decision for name, own in self._panel.score(people).items()}
        rows = np.max(list(decisions.values()), axis=0) < cells.UNSCORED
        columns = self._columns(people[rows])
        for model in names:
            if (baseline := self._workspace.baseline(model, names)) != model:
                own, other = decisions[model][rows], decisions[baseline][rows]
                gain, lose = (
                    typical_profiles(moved, columns, self._min_size)
                    for moved in (own > other, own < other)
                )
                yield Movers(model, gain, lose)

    def _columns(self, people: People) -> dict[str, Categories]:
        """Features, strata and groups, each once."""
        columns = label_features(people, self._features, min_size=self._min_size)
        categories = {fold(name) for name, kind in self._features.items() if kind == "category"}
        for name in self._workspace.plain_attributes:
            if fold(self._workspace.attributes[name].column) not in categories:
                columns[name] = people.groups[name]
        return columns

    def _question(self, people: People, attribute: str, group: str) -> dict[str, Any]:
        """The arguments that `causes` takes. An attribute's own columns cannot explain its gap."""
        attributes = self._workspace.attributes
        own = {fold(attributes[name].column) for name in attributes[attribute].of or [attribute]}
        return {
            "group": people.groups[attribute].holds(group),
            "reference": people.groups[attribute].holds(attributes[attribute].reference),
            "features": {n: kind for n, kind in self._features.items() if fold(n) not in own},
            "min_size": self._min_size,
        }
