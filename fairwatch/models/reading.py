"""An edit of `[values]` or `[groups]` changes how people are counted, and not how they are decided.

A stored version keeps the group tables and the labels that it was fitted with. Days that are
already decided keep the spellings of their time.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from fairwatch.config.grouping import groups_of
from fairwatch.config.schema import ColumnKind
from fairwatch.config.workspace import Attribute, Workspace
from fairwatch.counts.respelling import labels_today
from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import fold
from fairwatch.domain.people import Categories, Floats, People, Scored, as_written
from fairwatch.models.scorer import ScoreCache, Scorer, Term, assembled

Labels = Mapping[str, Collection[str]]


def fitted_attributes(workspace: Workspace, fitted: Fitted) -> dict[str, Attribute]:
    """Today's group tables, with those that the version has on record in their place."""
    settings = fitted.settings
    stored = fitted.parameters.get("attributes") or settings.get("groups") or {}
    if "attribute" in settings:
        stored = {settings["protect"]: settings["attribute"]} | stored
    return workspace.attributes | msgspec.convert(stored, dict[str, Attribute])


def parts_of(attributes: Mapping[str, Attribute], names: Iterable[str]) -> dict[str, Attribute]:
    """These tables, and those that they cross."""
    return {part: attributes[part] for name in names for part in (name, *attributes[name].of)}


def columns_of(attributes: Mapping[str, Attribute]) -> dict[str, ColumnKind]:
    plain = (attribute for attribute in attributes.values() if attribute.column)
    return {each.column: "number" if each.bands else "category" for each in plain}


class AsFitted:
    """Gives people the groups and labels that one version knows."""

    def __init__(
        self, workspace: Workspace, fitted: Fitted, *, categories: Labels, groups: Labels
    ) -> None:
        """`categories` and `groups` hold the labels that the version knows, by column and table."""
        self._attributes = fitted_attributes(workspace, fitted)
        self._categories = {
            fold(name): _renamed(labels, [workspace.label(name, label) for label in labels])
            for name, labels in categories.items()
        }
        self._groups = {
            name: _renamed(labels, labels_today(workspace, name, list(labels)))
            for name, labels in groups.items()
        }
        known = [*categories.values(), *groups.values()]
        renamed = [*self._categories.values(), *self._groups.values()]
        self.has_merged = any(len(a) > len(b) for a, b in zip(known, renamed, strict=True))
        """Values that it tells apart are now one."""
        self._edited = [
            name
            for name in groups
            if parts_of(self._attributes, [name]) != parts_of(workspace.attributes, [name])
        ]

    def of(self, people: People) -> People:
        groups = people.groups | {n: groups_of(self._attributes, people, n) for n in self._edited}
        return replace(
            people,
            categories=_relabelled(people.categories, self._categories),
            groups=_relabelled(groups, self._groups),
        )


def _renamed(stored: Iterable[str], today: Iterable[str]) -> dict[str, str]:
    """The stored label for each of today's. Of merged ones, the first is taken."""
    pairs = dict(zip(stored, today, strict=True))
    return {new: new if new in pairs else old for old, new in reversed(pairs.items())}


def _relabelled(
    columns: Mapping[str, Categories], renamed: Mapping[str, Mapping[str, str]]
) -> dict[str, Categories]:
    return {
        name: Categories.of([renamed[name].get(x, x) for x in column.labels], column.codes)
        if any(old != new for old, new in renamed.get(name, {}).items())
        else column
        for name, column in columns.items()
    }


class AsSpelledThen(Scorer):
    """A model that reads values as it did when it decided.

    Whoever had no decision then gets today's, since mapping an unknown value is better data.
    """

    def __init__(self, workspace: Workspace, then: Scorer, today: Scorer) -> None:
        """`then` was made with `workspace`, which has the former spellings."""
        self._workspace, self._then, self._today = workspace, then, today
        self.inputs, self.note, self.threshold = then.inputs, then.note, then.threshold
        self.selects_below, self.randomised = then.selects_below, then.randomised
        self.external, self.line_depends_on = then.external, then.line_depends_on

    def score(self, cache: ScoreCache) -> Scored:
        then = ScoreCache(self._respelled(cache.people)).scored(self._then)
        if not len(rows := np.flatnonzero(then.decision == UNSCORED)):
            return then
        today = ScoreCache(cache.people[rows]).scored(self._today)
        return assembled(len(cache.people), [(slice(None), then), (rows, today)])

    def nearness(self, cache: ScoreCache) -> Floats:
        then = self._then.nearness(ScoreCache(self._respelled(cache.people)))
        return np.where(np.isnan(then), self._today.nearness(cache), then)

    def terms(self, person: People) -> list[Term]:
        then = self._respelled(person)
        if ScoreCache(then).scored(self._then).decision[0] == UNSCORED:
            return self._today.terms(person)
        return self._then.terms(then)

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        return self._today.alternatives(person, name)

    def _respelled(self, people: People) -> People:
        categories, attributes = dict(people.categories), self._workspace.attributes
        for name in people.categories:
            if texts := categories.get(as_written(name)):
                labels = self._workspace.labels(name, texts.labels)
                categories[name] = Categories.of(labels, texts.codes)
        people = replace(people, categories=categories)
        return replace(people, groups={n: groups_of(attributes, people, n) for n in people.groups})
