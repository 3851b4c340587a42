"""The most accurate thresholds on a base model's score that keep its limits."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Any

import msgspec
import numpy as np

from fairwatch.config.checks import Faults
from fairwatch.config.decoding import as_table
from fairwatch.config.schema import ColumnKind, Limit, Share
from fairwatch.config.workspace import Workspace
from fairwatch.domain.cells import UNSCORED
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.labels import MISSING, fold
from fairwatch.domain.people import Categories, Floats, People, Scored
from fairwatch.domain.periods import DAY
from fairwatch.models.kind import (
    Fit,
    Parameters,
    PostProcessor,
    StoredVersion,
    TrainingData,
    TrainingSpan,
)
from fairwatch.models.rules.demands import FEWEST, limits_of, widened
from fairwatch.models.rules.division import Axis, all_cells, cells_of
from fairwatch.models.rules.search import Search, Steps, Thresholds
from fairwatch.models.scorer import ParameterTable, ScoreCache, Scorer, Term
from fairwatch.models.whatif import with_column
from fairwatch.support.language import N_, _, label, number

MANY_BY_LOT = 0.1


class WithinLimits(PostProcessor, frozen=True, kw_only=True, tag="within-limits"):
    METHOD = N_(
        "Thresholds on the base model's score, chosen by a linear programme: the most accurate "
        "ones that keep every limit with a margin for chance, and select a given share of people."
    )
    NEEDS_OUTCOMES = False

    share: Share | None = None
    blind: bool = False
    aim: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    learn_from: date | None = None
    learn_until: date | None = None

    @property
    def joins_late(self) -> bool:
        return bool(self.learn_until)

    def faults(self, workspace: Workspace, place: str) -> Faults:
        if not (self.learn_until or workspace.config.training):
            yield f"{place} needs learn_until, the last day of the people that it is fitted on."
        yield from self.base_faults(workspace, place)
        if (self.learn_from or date.min) > self.span(workspace).last:
            yield f"{place}: learn_from is after the last day that it learns from."
        if not self._limits(workspace):
            yield f'{place} has no limit to keep. Add [[limits]] that cover "{self.base}".'

    def span(self, workspace: Workspace) -> TrainingSpan:
        """With `learn_until` it waits for no outcome, and borrows those of the year before."""
        if self.learn_until:
            first, last, ready = date.min, self.learn_until, self.learn_until + DAY
        else:
            first, last, ready, _lenders = super().span(workspace)
        first = self.learn_from or first
        due = workspace.due_through(ready)
        borrows = self.learn_until and workspace.config.outcomes
        return TrainingSpan(first, last, ready, min(first, due - 365 * DAY) if borrows else first)

    def shaped_by(self, workspace: Workspace) -> dict[str, Any]:
        limits = [as_table(limit) | {"reason": ""} for limit in self._limits(workspace)]
        return {"limits": limits, "selection": workspace.selection, "groups": workspace.attributes}

    def fit(self, data: TrainingData) -> Fit:
        workspace, people, base = data.workspace, data.people, data.base_scorer
        assert data.base and base
        fixed = _as_if(workspace, base, people) if self.blind else {}
        scores = _upwards(
            base,
            ScoreCache(_with_fixed(workspace, people, fixed)).scored(base) if fixed else data.base,
        )
        rows = ~np.isnan(scores)
        is_recent = people.day[rows] >= np.datetime64(data.since)
        if is_recent.sum() < (fewest := max(2 * FEWEST, workspace.disclosure.min_size)):
            raise FairwatchError(f"its base model scores fewer than {fewest} of them")
        limits = [widened(limit, self.aim) for limit in self._limits(workspace)]
        search = Search(
            workspace,
            limits,
            people[rows],
            scores=scores[rows],
            decision=data.base.decision[rows],
            is_recent=is_recent,
            is_blind=self.blind,
        )
        rule, cautions = search.best(self.share, self.aim), []
        if not rule.steps:
            conflict, with_share = search.conflict(rule.share)
            cautions.append(Caution("conflict", rule.share * with_share, _names(conflict)))
        if left_out := [limit for limit in limits if limit not in search.limits]:
            cautions.append(Caution("not_kept", about=_names(left_out)))
        if rule.by_lot >= MANY_BY_LOT:
            cautions.append(Caution("by_lot", rule.by_lot))
        own = {
            "rule": msgspec.to_builtins(rule),
            "fixed": fixed,
            "selects_below": base.selects_below,
        }
        return own, cautions

    def features_of(self, workspace: Workspace, parameters: Parameters) -> dict[str, ColumnKind]:
        axes = rule_of(parameters).axes
        return {
            axis.name: "number" if axis.edges else "category" for axis in axes if not axis.is_group
        }

    @staticmethod
    def attributes_of(fitted: Fitted) -> list[str]:
        return [axis.name for axis in rule_of(fitted.parameters).axes if axis.is_group]

    def load(self, stored: StoredVersion) -> Scorer:
        return RuleScorer(stored)

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        rule, is_below = rule_of(fitted.parameters), fitted.parameters["selects_below"]
        rows = [
            (
                ", ".join(map(_condition, rule.axes, places)) or _("everyone"),
                "; ".join(_step_texts(steps, is_below=is_below)) or _("never"),
            )
            for places, steps in zip(all_cells(rule.axes), rule.steps, strict=False)
        ]
        return [ParameterTable(_("The rule"), (_("Who"), _("Is selected")), rows)]

    def _limits(self, workspace: Workspace) -> list[Limit]:
        return limits_of(workspace, [self.base])


def newest_rules(versions: Iterable[Fitted]) -> dict[str, Fitted]:
    """By model: the newest version, if it is of this kind."""
    newest = {fitted.name: fitted for fitted in versions}
    return {name: f for name, f in newest.items() if f.kind == WithinLimits.__struct_config__.tag}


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
        self.selects_below = self._base.selects_below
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
        decision = np.where(base.decision == UNSCORED, UNSCORED, lot < chance).astype(np.int8)
        return Scored(base.score, decision, base.reason, base.ranking)

    def terms(self, person: People) -> list[Term]:
        rule, cache = self._rule, ScoreCache(person)
        terms = self._base.terms(_with_fixed(self._workspace, person, self._fixed))
        if not rule.steps:
            return terms
        places = [int(axis.places(person)[0]) for axis in rule.axes]
        steps = _step_texts(
            rule.steps[cells_of(rule.axes, person)[0]], is_below=self._base.selects_below
        )
        line = ", ".join(map(_condition, rule.axes, places)) or _("everyone")
        terms.append(Term(_("(rule)"), f"{line}: {'; '.join(steps) or _('never')}"))
        if 0 < (chance := self._chances(person, self._base_result(cache))[0]) < 1:
            terms.append(Term(_("(lot)"), f"{chance:.0%}"))
        return terms

    def alternatives(self, person: People, name: str) -> list[str] | list[float]:
        return self._base.alternatives(person, name) if name in self._base.inputs else []

    def _base_result(self, cache: ScoreCache) -> Scored:
        if self._fixed:
            cache = ScoreCache(_with_fixed(self._workspace, cache.people, self._fixed))
        return cache.scored(self._base)

    def _chances(self, people: People, base: Scored) -> Floats:
        cell, scores = cells_of(self._rule.axes, people), _upwards(self._base, base)
        found = np.zeros(len(people))
        for above, chance in self._steps:
            found = np.where(scores > above.take(cell), chance.take(cell), found)
        return found


def _upwards(scorer: Scorer, scored: Scored) -> Floats:
    """Higher is nearer to selection. Decisions stand in for the scores that a base may lack."""
    if scorer.threshold is None:
        return np.where(scored.decision == UNSCORED, np.nan, scored.decision)
    return -scored.score if scorer.selects_below else scored.score


def _as_if(workspace: Workspace, base: Scorer, people: People) -> dict[str, Any]:
    """The value that everyone is given in each protected column that the base reads."""
    fixed: dict[str, Any] = {}
    inputs = {fold(name) for name in base.inputs}
    for name in workspace.plain_attributes:
        attribute = workspace.attributes[name]
        if fold(attribute.column) in inputs and attribute.bands:
            numbers = people.number(attribute.column)[
                people.groups[name].holds(attribute.reference)
            ]
            fixed[attribute.column] = (
                float(f"{np.median(numbers):.2g}") if len(numbers) else attribute.bands[0]
            )
        elif fold(attribute.column) in inputs:
            fixed[attribute.column] = attribute.reference
    return fixed


def _with_fixed(workspace: Workspace, people: People, fixed: dict[str, Any]) -> People:
    for name, value in fixed.items():
        same = np.zeros(len(people), np.int32)
        column = Categories(same, (value,)) if isinstance(value, str) else same + value
        people = with_column(workspace, people, name, column)
    return people


def _names(limits: list[Limit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(limit.metric for limit in limits))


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


KINDS = [WithinLimits]
