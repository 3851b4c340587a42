"""A stored rule at work: scoring with it, and putting it in words."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from fairwatch.config.workspace import Workspace
from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Categories, Floats, Ints, People, Scored
from fairwatch.models.kind import (
    Parameters,
    StoredVersion,
)
from fairwatch.models.rules.division import Axis, all_cells, cells_of
from fairwatch.models.rules.search import Steps, Thresholds
from fairwatch.models.scorer import ParameterTable, ScoreCache, Scorer, Term, by_chance
from fairwatch.models.whatif import with_column
from fairwatch.support.language import _, label, number


def rule_of(parameters: Parameters) -> Thresholds:
    return msgspec.convert(parameters["rule"], Thresholds)


class RuleScorer(Scorer):
    note = (
        "The base model's score is held to the threshold of the person's line in the rule. Where "
        "that line gives a chance, a lot that depends only on the id and the seed decides."
    )

    def __init__(self, stored: StoredVersion) -> None:
        assert stored.base
        self._base, self._workspace, self._settings = (
            stored.base,
            stored.workspace,
            stored.fitted.settings,
        )
        self._rule, self._fixed = (
            rule_of(stored.fitted.parameters),
            stored.fitted.parameters["fixed"],
        )
        reading = stored.as_fitted(
            *(_known(stored.fitted, is_group=each) for each in (False, True))
        )
        self._as_fitted, self.has_merged_values = reading.of, reading.has_merged
        self.line_depends_on = [axis.name for axis in self._rule.axes]
        self.external, self.inputs = self._base.external, self._base.inputs | stored.fitted.features
        steps = self._rule.steps
        self.randomised = any(chance < 1 for cell in steps for _above, chance in cell)
        self._steps = np.full((max(map(len, steps), default=0), 2, len(steps)), [[np.inf], [0]])
        for cell, own in enumerate(steps):
            for step, (above, chance) in enumerate(own):
                self._steps[step, :, cell] = -np.inf if above is None else above, chance

    def score(self, cache: ScoreCache) -> Scored:
        people, base = cache.people, self._base_result(cache)
        if not self._rule.steps:
            return cache.scored(self._base)
        chance = self._chances(people, base)
        lot = people.draw(self._settings["seed"], "within-limits") if self.randomised else 0
        return by_chance(base, chance, lot)

    def nearness(self, cache: ScoreCache) -> Floats:
        """From the cell's lowest threshold. A cell that is always or never selected counts as 1."""
        scores = upwards(self._base, self._base_result(cache))
        if not len(self._steps):
            return scores
        return (scores - self._steps[0, 0].take(self._cells(cache.people))).clip(-1, 1)

    def terms(self, person: People) -> list[Term]:
        rule, cache = self._rule, ScoreCache(person)
        terms = self._base.terms(with_fixed(self._workspace, person, self._fixed))
        if not rule.steps:
            return terms
        places = [int(axis.places(self._as_fitted(person))[0]) for axis in rule.axes]
        steps = _step_texts(rule.steps[self._cells(person)[0]], is_below=self._base.selects_below)
        line = ", ".join(map(_condition, rule.axes, places)) or _("everyone")
        terms.append(Term(_("(rule)"), f"{line}: {'; '.join(steps) or _('never')}"))
        if 0 < (chance := self._chances(person, self._base_result(cache))[0]) < 1:
            terms.append(Term(_("(lot)"), f"{chance:.0%}"))
        return terms

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        return self._base.alternatives(person, name) if name in self._base.inputs else []

    def _base_result(self, cache: ScoreCache) -> Scored:
        if self._fixed:
            cache = ScoreCache(with_fixed(self._workspace, cache.people, self._fixed))
        return cache.scored(self._base)

    def _cells(self, people: People) -> Ints:
        return cells_of(self._rule.axes, self._as_fitted(people))

    def _chances(self, people: People, base: Scored) -> Floats:
        cell, scores = self._cells(people), upwards(self._base, base)
        found = np.zeros(len(people))
        for above, chance in self._steps:
            found = np.where(scores > above.take(cell), chance.take(cell), found)
        return found


def _known(fitted: Fitted, *, is_group: bool) -> dict[str, list[str]]:
    """By column: the labels that the rule names, and the common ones among the others."""
    seen, groups = fitted.parameters.get("labels", {}), fitted.settings["groups"]
    return {
        axis.name: list(
            dict.fromkeys(
                [
                    *seen.get(axis.name, ()),
                    *axis.labels,
                    *([groups[axis.name]["reference"]] if is_group else ()),
                ]
            )
        )
        for axis in rule_of(fitted.parameters).axes
        if axis.labels and axis.is_group == is_group
    }


def rule_table(fitted: Fitted) -> ParameterTable:
    rule, is_below = rule_of(fitted.parameters), fitted.parameters["selects_below"]
    rows = [
        (
            ", ".join(map(_condition, rule.axes, places)) or _("everyone"),
            "; ".join(_step_texts(steps, is_below=is_below)) or _("never"),
        )
        for places, steps in zip(all_cells(rule.axes), rule.steps, strict=False)
    ]
    return ParameterTable(_("The rule"), (_("Who"), _("Is selected")), rows)


def upwards(scorer: Scorer, scored: Scored) -> Floats:
    """Higher is nearer to selection. Decisions stand in for the scores that a base may lack."""
    if scorer.threshold is None:
        return np.where(scored.decision == UNSCORED, np.nan, scored.decision)
    return -scored.score if scorer.selects_below else scored.score


def with_fixed(workspace: Workspace, people: People, fixed: dict[str, Any]) -> People:
    for name, value in fixed.items():
        same = np.zeros(len(people), np.int32)
        is_label = isinstance(value, str)
        column = Categories(same, (workspace.label(name, value),)) if is_label else same + value
        people = with_column(workspace, people, name, column)
    return people


def _condition(axis: Axis, place: int) -> str:
    if place == axis.size - 1:
        return f"{label(axis.name)}: {label(MISSING) if axis.edges else _('any other')}"
    if not axis.edges:
        return label(f"{axis.name}: {axis.labels[place]}")
    low, high = axis.ends(place)
    ends = [
        _("from %(number)s", number=number(low)) if low is not None else "",
        _("under %(number)s", number=number(high)) if high is not None else "",
    ]
    return f"{label(axis.name)}: {' '.join(filter(None, ends))}"


def _step_texts(steps: Steps, *, is_below: bool) -> Iterator[str]:
    for above, chance in steps:
        if above is None:
            text = _("at any score")
        elif is_below:
            text = _("below %(threshold)s", threshold=number(0 - above, ".12g"))
        else:
            text = _("above %(threshold)s", threshold=number(above, ".12g"))
        yield (
            text
            if chance == 1
            else _(
                "%(scores)s by lot, with a chance of %(chance)s",
                scores=text,
                chance=number(chance, ".1%"),
            )
        )
