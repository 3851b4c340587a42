"""The questions that counts cannot answer, asked of samples of rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from msgspec import structs

from fairwatch.analysis.explain.bands import label_features
from fairwatch.analysis.explain.causes import find_proxies, joint_proxy, split_change, split_gap
from fairwatch.analysis.explain.movers import typical_profiles
from fairwatch.analysis.explain.newcomers import find_newcomers, leading_feature
from fairwatch.analysis.explain.samples import Samples, thinned
from fairwatch.analysis.explain.slices import find_slices
from fairwatch.config.schema import ColumnKind
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import tally
from fairwatch.counts.missing import depends_on_decision, is_exposed
from fairwatch.domain import cells
from fairwatch.domain.findings import Movers, Overview, Proxies, Slices, Why
from fairwatch.domain.labels import fold
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.people import Bools, Categories, People, together
from fairwatch.domain.periods import DateRange, overlap
from fairwatch.models.model_set import ModelSet
from fairwatch.models.whatif import as_reference

MOST_GAPS = 6
MOST_PLACES = 100_000
"""Of a column's values and the groups together."""

Subject = tuple[str, str, str]
"""A model, an attribute and a group."""


class Explainer:
    def __init__(
        self, history: History, models: ModelSet, read: Callable[[DateRange, bool], People]
    ) -> None:
        """`read` gives the people of some days with their id hashes and, if asked, outcomes."""
        self._history, self._all_models = history, models
        self.people = cache(lambda days, outcomes: thinned(read(days, outcomes)))
        self._workspace = workspace = history.workspace
        self._disclosure = history.disclosure
        self._models = [name for name in history.main_models if name in history.current_models]
        named = {fold(name) for name in (*workspace.features, *workspace.attributes)}
        strata = workspace.config.conditional.on if workspace.config.conditional else ()
        self._features: dict[str, ColumnKind] = workspace.features | {
            name: "category" for name in strata if fold(name) not in named
        }

    def inside(self, by: str, segment: str) -> "Explainer":
        """For the people of one segment."""

        def read(sample: DateRange, outcomes: bool) -> People:
            people = self.people(sample, outcomes=outcomes)
            return people[people.group_or_category(by).holds(segment)]

        return Explainer(self._history, self._all_models, read)

    def by_features(
        self, model: str, attribute: str, sample: DateRange, *, outcomes: bool
    ) -> Iterator[tuple[str, list[str], Counts]]:
        """Each other category column, with its values' names and counts, [value, group, cell]."""
        history, people = self._history, self.people(sample, outcomes=outcomes)
        decision = self._all_models.score(people, [model])[model].decision
        groups, position = history.groups[attribute], np.zeros(len(people), int)
        if attribute in people.groups:
            own = people.groups[attribute]
            position = own.lookup(
                np.array([groups.index(g) if g in groups else 0 for g in own.labels])
            )
        features = [name for name, kind in self._features.items() if kind == "category"]
        columns = {fold(name): name for name in [*features, *self._workspace.plain_attributes]}
        for name in self._workspace.attributes_inside(attribute, columns.values()):
            column = people.group_or_category(name)
            if len(column.labels) * len(groups) <= MOST_PLACES:
                keys = (column.codes, len(column.labels)), (position, len(groups))
                names = [history.names.value(name, label) for label in column.labels]
                yield name, names, tally(decision, people.outcome, *keys)

    def overview(self, samples: Samples) -> Overview:
        recent, plain = samples.recent, self._workspace.plain_attributes
        if not recent:
            return Overview()
        people, gaps = self.people(recent, outcomes=False), self._clearest_gaps(recent)
        once, rerunnable = people.once_each(), self._all_models.rerunnable(people)
        pairs = dict.fromkeys(subject[1:] for subject in gaps)
        questions = {pair: self._question(once, *pair) for pair in pairs}
        return Overview(
            days=recent,
            whys=tuple(self.why(gap, "spd", recent, *samples.then_and_now()) for gap in gaps),
            proxies=tuple(
                Proxies(
                    *pair,
                    find_proxies(once, **question),
                    joint_proxy(once, **question),
                    int(min(question["group"].sum(), question["reference"].sum())),
                )
                for pair, question in questions.items()
            ),
            flips=tuple(flip for name in plain for flip in self._all_models.flips(people, name)),
            not_rerun=tuple(
                name for name in self._history.current_models if name not in rerunnable
            ),
            slices=tuple(self._old_and_new_slices(recent, samples.latest)),
            movers=tuple(self._movers(people)),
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
        history, labels = self._history, self._history.groups[attribute]
        other = history.counterpart(model, attribute, METRICS[metric], labels.index(group), sample)
        question = partial(self._question, attribute=attribute, group=group, against=labels[other])
        sizes: list[int] = []

        def entering(days: DateRange) -> tuple[People, Bools]:
            people = self.people(days, outcomes=METRICS[metric].needs_outcomes)
            decision = self._all_models.score(people, [model])[model].decision
            sides = question(people)
            rows = np.isin(cells.cell_of(decision, people.outcome), METRICS[metric].rates[0].among)
            rows &= sides["group"] | sides["reference"]
            sizes.extend(int((rows & sides[side]).sum()) for side in ("group", "reference"))
            return people[rows], decision[rows] == cells.SELECTED

        people, selected = entering(sample)
        if gap := split_gap(people, selected, **question(people)):
            rows = question(people)["group"]
            direct = self._direct(model, attribute, labels[other], people[rows])
            gap = structs.replace(gap, direct=direct)
        change = newcomers = None
        if before and after and gap and gap.parts:
            (early, chosen_early), (late, chosen_late) = entering(before), entering(after)
            both = together(early, late)
            is_late = np.arange(len(both)) >= len(early)
            rules = [
                r for r in history.rules[model] if overlap(r.days, before) or overlap(r.days, after)
            ]
            change = split_change(
                both,
                np.concat([chosen_early, chosen_late]),
                before=~is_late,
                after=is_late,
                is_same_rule=len(rules) == 1
                and model in self._all_models.rerunnable(both)
                and model not in self._workspace.issued_columns,
                **question(both),
            )
            if change and (feature := leading_feature(change)):
                kinds = {feature: self._features[feature]}
                newcomers = find_newcomers(
                    feature,
                    label_features(both, kinds, disclosure=self._disclosure)[feature],
                    selected=np.concat([chosen_early, chosen_late]),
                    is_group=question(both)["group"],
                    is_late=is_late,
                    direction=np.sign(change.change),
                    disclosure=self._disclosure,
                )
        sample = (people.day.min().item(), sample[1]) if len(people) else sample
        smallest = min(sizes if change else sizes[:2])
        return Why(
            *subject,
            metric,
            sample,
            smallest,
            gap,
            change,
            before,
            after,
            labels[other] if other and gap else None,
            newcomers,
        )

    def _direct(self, model: str, attribute: str, label: str, people: People) -> float | None:
        """How much less often the rule would select these people if their group were `label`."""
        attributes = self._workspace.attributes
        parts = attributes[attribute].of or [attribute]
        labels = label.split(" & ") if attributes[attribute].of else [label]
        if model not in self._all_models.rerunnable(people) or len(parts) != len(labels):
            return None
        before = self._all_models.by_rule(people, model).decision
        for part, value in zip(parts, labels, strict=True):
            people = as_reference(
                self._workspace, people, replace(attributes[part], reference=value)
            )
        after = self._all_models.by_rule(people, model).decision
        scored = np.maximum(before, after) < cells.UNSCORED
        return float((before - after)[scored].mean()) if scored.any() else None

    def slices(self, metric: str, sample: DateRange | None) -> Iterator[Slices]:
        if not sample:
            return
        people = self.people(sample, outcomes=METRICS[metric].needs_outcomes).once_each()
        rate, columns = METRICS[metric].rates[0], self._columns(people)
        for model, scored in self._all_models.score(
            people, self._models if columns else []
        ).items():
            cell = cells.cell_of(scored.decision, people.outcome)
            if rate.needs_outcomes:
                rate = METRICS[self._history.accuracy_name(model)].rates[0]
            if is_exposed(rate) and depends_on_decision(tally(scored.decision, people.outcome)):
                continue
            rows = np.flatnonzero(np.isin(cell, rate.among))
            found = find_slices(
                People(people.day, people.outcome, id_hash=people.id_hash)[rows],
                np.isin(cell[rows], rate.hits),
                columns={name: column[rows] for name, column in columns.items()},
                disclosure=self._disclosure,
            )
            yield Slices(model, metric, sample, found)

    def _old_and_new_slices(self, recent: DateRange, latest: DateRange | None) -> Iterator[Slices]:
        """Those of the latest periods alone are listed where the longer search lacks them."""
        found = list(self.slices("spd", recent))
        known = {(search.model, each.conditions) for search in found for each in search.slices}
        for search in self.slices("spd", latest):
            if new := [s for s in search.slices if (search.model, s.conditions) not in known]:
                yield structs.replace(search, slices=new)
        yield from found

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
        names = self._history.compared_models
        if len(names) < 2:
            return
        decisions = {
            name: scored.decision for name, scored in self._all_models.score(people, names).items()
        }
        rows = np.max(list(decisions.values()), axis=0) < cells.UNSCORED
        columns = self._columns(people[rows])
        for model in names:
            if (baseline := self._history.baseline) != model:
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

    def _question(
        self, people: People, attribute: str, group: str, against: str | None = None
    ) -> dict[str, Any]:
        """The arguments that `causes` takes. An attribute's own columns cannot explain its gap."""
        attributes = self._workspace.attributes
        itself = {fold(attributes[name].column) for name in attributes[attribute].of or [attribute]}
        return {
            "group": people.groups[attribute].holds(group),
            "reference": people.groups[attribute].holds(against or attributes[attribute].reference),
            "features": {n: kind for n, kind in self._features.items() if fold(n) not in itself},
            "disclosure": self._disclosure,
        }
