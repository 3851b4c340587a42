"""The questions that counts cannot answer, asked of samples of rows."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from fairwatch.analysis.counts.history import History
from fairwatch.analysis.explain.bands import label_features
from fairwatch.analysis.explain.causes import find_proxies, split_change, split_gap
from fairwatch.analysis.explain.movers import typical_profiles
from fairwatch.analysis.explain.samples import Samples, thinned
from fairwatch.analysis.explain.slices import find_slices
from fairwatch.config.schema import ColumnKind
from fairwatch.domain import cells
from fairwatch.domain.findings import Movers, Overview, Proxies, Slices, Why
from fairwatch.domain.labels import fold
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Categories, People, together
from fairwatch.domain.periods import DateRange
from fairwatch.models.model_set import ModelSet

MOST_GAPS = 6

Subject = tuple[str, str, str]
"""A model, an attribute and a group."""


class Explainer:
    def __init__(
        self, history: History, models: ModelSet, read: Callable[[DateRange, bool], People]
    ) -> None:
        """`read` gives the people of some days with their id hashes and, if asked, outcomes."""
        self._history, self._all_models = history, models
        self._people = cache(lambda days, outcomes: thinned(read(days, outcomes)))
        self._workspace = workspace = history.workspace
        self._disclosure = history.disclosure
        self._models = [name for name in history.main_models if name in history.current_models]
        named = {fold(name) for name in (*workspace.features, *workspace.attributes)}
        strata = workspace.config.conditional.on if workspace.config.conditional else ()
        self._features: dict[str, ColumnKind] = workspace.features | {
            name: "category" for name in strata if fold(name) not in named
        }

    def overview(self, samples: Samples) -> Overview:
        recent, plain = samples.recent, self._workspace.plain_attributes
        if not recent:
            return Overview()
        people, gaps = self._people(recent, outcomes=False), self._clearest_gaps(recent)
        proxies = (
            Proxies(*pair, find_proxies(people, **self._question(people, *pair)))
            for pair in dict.fromkeys(subject[1:] for subject in gaps)
        )
        return Overview(
            recent,
            tuple(self.why(gap, "spd", recent, *samples.then_and_now()) for gap in gaps),
            tuple(proxies),
            tuple(flip for name in plain for flip in self._all_models.flips(people, name)),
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
        model, attribute, group = subject
        sizes: list[int] = []

        def entering(days: DateRange) -> tuple[People, Bools]:
            people = self._people(days, outcomes=METRICS[metric].needs_outcomes)
            decision = self._all_models.score(people, [model])[model].decision
            sides = self._question(people, attribute, group)
            rows = np.isin(decision * 4 + people.outcome, METRICS[metric].rates[0].among)
            rows &= sides["group"] | sides["reference"]
            sizes.extend(int((rows & sides[side]).sum()) for side in ("group", "reference"))
            return people[rows], decision[rows] == cells.SELECTED

        people, selected = entering(sample)
        gap = split_gap(people, selected, **self._question(people, attribute, group))
        change = None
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
        people = self._people(sample, outcomes=METRICS[metric].needs_outcomes)
        rate, columns = METRICS[metric].rates[0], self._columns(people)
        for model, scored in self._all_models.score(
            people, self._models if columns else []
        ).items():
            cell = scored.decision * 4 + people.outcome
            rows = np.flatnonzero(np.isin(cell, rate.among))
            found = find_slices(
                People(people.day, people.outcome, id_hash=people.id_hash)[rows],
                np.isin(cell[rows], rate.hits),
                columns={name: column[rows] for name, column in columns.items()},
                disclosure=self._disclosure,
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
                    if i and self._disclosure.allows(gap.smallest[i])
                ]
        return [gap[1:] for gap in sorted(ranked)[:MOST_GAPS]]

    def _movers(self, people: People) -> Iterator[Movers]:
        names = self._history.current_models
        if len(names) < 2:
            return
        decisions = {
            name: scored.decision for name, scored in self._all_models.score(people, names).items()
        }
        rows = np.max(list(decisions.values()), axis=0) < cells.UNSCORED
        columns = self._columns(people[rows])
        for model in names:
            if (baseline := self._history.baseline(model)) != model:
                ours, theirs = decisions[model][rows], decisions[baseline][rows]
                gain, lose = (
                    typical_profiles(moved, columns, self._disclosure)
                    for moved in (ours > theirs, ours < theirs)
                )
                yield Movers(model, gain, lose)

    def _columns(self, people: People) -> dict[str, Categories]:
        """Features, strata and groups, each once."""
        columns = label_features(people, self._features, disclosure=self._disclosure)
        categories = {fold(name) for name, kind in self._features.items() if kind == "category"}
        for name in self._workspace.plain_attributes:
            if fold(self._workspace.attributes[name].column) not in categories:
                columns[name] = people.groups[name]
        return columns

    def _question(self, people: People, attribute: str, group: str) -> dict[str, Any]:
        """The arguments that `causes` takes. An attribute's own columns cannot explain its gap."""
        attributes = self._workspace.attributes
        itself = {fold(attributes[name].column) for name in attributes[attribute].of or [attribute]}
        return {
            "group": people.groups[attribute].holds(group),
            "reference": people.groups[attribute].holds(attributes[attribute].reference),
            "features": {n: kind for n, kind in self._features.items() if fold(n) not in itself},
            "disclosure": self._disclosure,
        }
