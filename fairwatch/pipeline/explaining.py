"""The questions that counts cannot answer, asked of a bounded sample of recent rows.

Samples end with a complete period, so most nights find the answers already stored.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Any

import numpy as np

from fairwatch import cells
from fairwatch.alert import Alert, most_pressing_first
from fairwatch.analysis.bands import label_features
from fairwatch.analysis.causes import find_proxies, split_change, split_gap
from fairwatch.analysis.drift import POPULATION, score_column
from fairwatch.analysis.history import History
from fairwatch.analysis.movers import typical_profiles
from fairwatch.analysis.slices import find_slices
from fairwatch.config.workspace import Kind
from fairwatch.digest import digest
from fairwatch.labels import fold
from fairwatch.metrics import FPR, METRICS, RECALL, SELECTION, Rate
from fairwatch.people import Bools, Categories, People, together
from fairwatch.periods import DAY
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.counting import counting_settings
from fairwatch.pipeline.references import DEFAULT_PERIODS, stored_references
from fairwatch.reports.findings import Days, Findings, Movers, Overview, Proxies, Slices, Why
from fairwatch.storage import days
from fairwatch.storage.store import Store

SAMPLE_ROWS = 100_000
SAMPLE_DAYS = 366
MOST_GAPS = 6
MOST_ALERTS = 6


def stored_findings(store: Store) -> Findings:
    return store.recall("findings", Findings, Findings(Overview(), {}, {}))


def update_findings(context: Context, history: History, alerts: Sequence[Alert]) -> None:
    old, explainer = stored_findings(context.store), _Explainer(context, history)
    recent, judged, *spans = explainer.samples_of_overview
    bases = {
        "": explainer.basis(recent, *spans, outcomes=False) + explainer.basis(judged, outcomes=True)
    }
    overview = old.overview if old.bases.get("") == bases[""] else explainer.overview()
    whys = {}
    explainable = [a for a in most_pressing_first(alerts) if _rate(a) and not a.closed]
    for alert in explainable[:MOST_ALERTS]:
        after, before = explainer.samples_of(alert)
        if after:
            bases[alert.id] = explainer.basis(
                after, before, outcomes=METRICS[alert.metric].needs_outcomes
            )
            if old.bases.get(alert.id) == bases[alert.id]:
                whys[alert.id] = old.alerts[alert.id]
            else:
                about = (alert.model, alert.attribute, alert.group, alert.metric)
                whys[alert.id] = explainer.why(*about, after, before, after)
    if bases != old.bases:
        context.store.remember("findings", Findings(overview, whys, bases))


def _rate(alert: Alert) -> Rate | None:
    """The one rate of selection whose gap an alert is about."""
    if alert.kind != "fairness" or alert.estimated or not METRICS[alert.metric].is_comparison:
        return None
    rates = METRICS[alert.metric].rates
    return rates[0] if rates in ((SELECTION,), (RECALL,), (FPR,)) else None


class _Explainer:
    def __init__(self, context: Context, history: History) -> None:
        self._context, self._history, self._workspace = context, history, context.workspace
        self._min_size = context.workspace.config.min_group_size
        self._days = days.through(context.store, context.as_of)
        self._panel = context.panel()
        self._settings = digest(
            counting_settings(context),
            [self._min_size, self._workspace.attributes, self._workspace.main_models],
            [(fitted.name, fitted.version) for fitted in context.versions()],
        )
        self._end = self._last_end(history.complete) or context.as_of
        self._people = cache(self._read)

    def basis(self, *samples: Days | None, outcomes: bool) -> str:
        due = self._workspace.due_through(self._context.as_of)
        return digest(
            self._settings,
            [
                [
                    (
                        day.day,
                        day.revision,
                        outcomes and day.day <= due and day.outcome_revision + 1,
                    )
                    for day in self._days
                    if sample[0] <= day.day <= sample[1]
                ]
                for sample in samples
                if sample
            ],
        )

    @cached_property
    def samples_of_overview(self) -> tuple[Days | None, ...]:
        """The recent people, the recent ones with outcomes, the latest periods and the first."""
        history, references = self._history, stored_references(self._context.store)
        due = self._last_end(history.due) or date.min
        latest = first = None
        keys = [*map(score_column, self._workspace.main_models[:1]), POPULATION]
        if reference := next((references[key] for key in keys if key in references), None):
            periods = history.span(reference.last + DAY, self._end)
            starts = history.starts[periods][-DEFAULT_PERIODS[history.period] :]
            latest = self._sample(starts[0], self._end) if starts else None
            first = self._sample(reference.first, reference.last)
        return self._sample(date.min, self._end), self._sample(date.min, due), latest, first

    def samples_of(self, alert: Alert) -> tuple[Days | None, Days | None]:
        """The alert's own days, and the half year before them."""
        whole = (
            self._history.due if METRICS[alert.metric].needs_outcomes else self._history.complete
        )
        end = self._last_end(whole) or date.min
        own = self._sample(alert.first, min(alert.last, end) if end >= alert.first else alert.last)
        return own, self._sample(alert.first - 183 * DAY, alert.first - DAY)

    def overview(self) -> Overview:
        recent, judged, latest, first = self.samples_of_overview
        if not recent:
            return Overview()
        people, gaps = self._people(recent, False), self._largest_gaps(recent)
        plain = [name for name, attribute in self._workspace.attributes.items() if not attribute.of]
        proxies = [
            Proxies(
                attribute,
                group,
                find_proxies(
                    people, **self._sides(people, attribute, group), **self._on(attribute)
                ),
            )
            for attribute, group in dict.fromkeys(
                (attribute, group) for _, attribute, group in gaps
            )
        ]
        return Overview(
            recent,
            tuple(self.why(*gap, "spd", recent, first, latest) for gap in gaps),
            tuple(proxies),
            tuple(flip for name in plain for flip in self._panel.flips(people, name)),
            tuple(self._slices(recent, judged)),
            tuple(self._movers(recent)),
        )

    def why(
        self,
        model: str,
        attribute: str,
        group: str,
        metric: str,
        sample: Days,
        before: Days | None,
        after: Days | None,
    ) -> Why:
        among = METRICS[metric].rates[0].among

        def entering(days: Days) -> tuple[People, Bools]:
            people = self._people(days, METRICS[metric].needs_outcomes)
            decision = self._panel.score(people, [model])[model].decision
            rows = np.isin(decision * 4 + people.outcome, among)
            rows &= np.any(list(self._sides(people, attribute, group).values()), axis=0)
            return people[rows], decision[rows] == cells.SELECTED

        people, selected = entering(sample)
        on = self._on(attribute)
        gap = split_gap(people, selected, **self._sides(people, attribute, group), **on)
        change = None
        if before and after and on["features"]:
            (early, chosen_early), (late, chosen_late) = entering(before), entering(after)
            both = together(early, late)
            is_late = np.arange(len(both)) >= len(early)
            change = split_change(
                both,
                np.concat([chosen_early, chosen_late]),
                before=~is_late,
                after=is_late,
                **self._sides(both, attribute, group),
                **on,
            )
        return Why(model, attribute, group, metric, sample, gap, change, before, after)

    def _largest_gaps(self, sample: Days) -> list[tuple[str, str, str]]:
        """By how far the selection gap's interval lies from zero."""
        history, ranked = self._history, []
        for model in set(self._workspace.main_models) & set(history.models):
            for name, attribute in self._workspace.attributes.items():
                gap = history.measure(model, name, "spd", history.span(*sample))
                ranked += [
                    (-max(gap.low[i], -gap.high[i]), model, name, group)
                    for i, group in enumerate(history.groups[name])
                    if i and not attribute.of and gap.smallest[i] >= self._min_size
                ]
        return [gap[1:] for gap in sorted(ranked)[:MOST_GAPS]]

    def _slices(self, recent: Days, judged: Days | None) -> Iterator[Slices]:
        for metric, sample in (("spd", recent), ("accuracy_diff", judged)):
            if not sample:
                continue
            rate, people = (
                METRICS[metric].rates[0],
                self._people(sample, METRICS[metric].needs_outcomes),
            )
            columns = self._columns(people)
            models = [name for name in self._workspace.main_models if name in self._panel.names]
            for model, scored in self._panel.score(people, models).items():
                if columns:
                    cell = scored.decision * 4 + people.outcome
                    rows = np.isin(cell, rate.among)
                    found = find_slices(
                        People(people.day, people.outcome, id_hash=people.id_hash)[rows],
                        np.isin(cell[rows], rate.hits),
                        columns={name: column[rows] for name, column in columns.items()},
                        min_size=self._min_size,
                    )
                    yield Slices(model, metric, sample, found)

    def _movers(self, sample: Days) -> Iterator[Movers]:
        names = self._panel.names
        if len(names) < 2:
            return
        people = self._people(sample, False)
        decisions = {name: own.decision for name, own in self._panel.score(people).items()}
        rows = np.max(list(decisions.values()), axis=0) < cells.UNSCORED
        columns = self._columns(people[rows])
        for model in names:
            if (baseline := self._workspace.baseline(model, names)) != model:
                own, other = decisions[model][rows], decisions[baseline][rows]
                profiles = (
                    typical_profiles(moved, columns, self._min_size)
                    for moved in (own > other, own < other)
                )
                yield Movers(model, *profiles)

    def _columns(self, people: People) -> dict[str, Categories]:
        """Features, strata and groups, each once."""
        features = self._features()
        columns = label_features(people, features, min_size=self._min_size)
        categories = {fold(name) for name, kind in features.items() if kind == "category"}
        for name, attribute in self._workspace.attributes.items():
            if not attribute.of and fold(attribute.column) not in categories:
                columns[name] = people.groups[name]
        return columns

    def _features(self) -> dict[str, Kind]:
        workspace, conditional = self._workspace, self._workspace.config.conditional
        named = {fold(name) for name in (*workspace.features, *workspace.attributes)}
        strata = [
            name for name in (conditional.on if conditional else ()) if fold(name) not in named
        ]
        return workspace.features | dict.fromkeys(strata, "category")

    def _on(self, attribute: str) -> dict[str, Any]:
        """An attribute's own columns cannot explain a gap between its groups."""
        attributes = self._workspace.attributes
        own = {fold(attributes[name].column) for name in attributes[attribute].of or [attribute]}
        features = {name: kind for name, kind in self._features().items() if fold(name) not in own}
        return {"features": features, "min_size": self._min_size}

    def _sides(self, people: People, attribute: str, group: str) -> dict[str, Any]:
        column, reference = (
            people.groups[attribute],
            self._workspace.attributes[attribute].reference,
        )
        return {"group": column.holds(group), "reference": column.holds(reference)}

    def _last_end(self, periods: Bools) -> date | None:
        chosen = np.flatnonzero(periods)
        return self._history.ends[chosen[-1]] if len(chosen) else None

    def _sample(self, first: date, last: date) -> Days | None:
        """The latest days within these that hold at most the sample's size, and at least one."""
        within = [day for day in self._days if first <= day.day <= last][::-1]
        within = [day for day in within if (within[0].day - day.day).days < SAMPLE_DAYS]
        if not within:
            return None
        fitting = np.searchsorted(np.cumsum([day.people for day in within]), SAMPLE_ROWS, "right")
        return within[max(int(fitting) - 1, 0)].day, within[0].day

    def _read(self, sample: Days, outcomes: bool) -> People:
        people = self._context.reader().read(*sample, id_hash=True, outcomes=outcomes)
        if len(people) > SAMPLE_ROWS:  # A single day may hold a whole snapshot.
            people = people[people.draw(0, "sample") < SAMPLE_ROWS / len(people)]
        return people
