"""The most accurate thresholds on a base model's score that keep its limits."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType, structs

from fairwatch.config.checks import Faults
from fairwatch.config.decoding import as_table
from fairwatch.config.schema import ColumnKind, Limit, Share
from fairwatch.config.workspace import MOST_GROUPS, Workspace
from fairwatch.domain.cells import SELECTED, UNSCORED
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.labels import fold
from fairwatch.domain.people import People
from fairwatch.domain.periods import ALWAYS, DAY
from fairwatch.limits.in_force import held_to
from fairwatch.models.kind import (
    Fit,
    Parameters,
    PostProcessor,
    StoredVersion,
    TrainingData,
    TrainingSpan,
)
from fairwatch.models.observed import read_decisions
from fairwatch.models.rules.choosing import best_rule, metrics_of
from fairwatch.models.rules.demands import FEWEST, large_labels
from fairwatch.models.rules.scoring import RuleScorer, rule_of, rule_table, upwards, with_fixed
from fairwatch.models.rules.search import Task, TrainingPeople
from fairwatch.models.scorer import ParameterTable, ScoreCache, Scorer
from fairwatch.support.language import N_

DEFAULT_AIMS = (0.5, 1.0)
"""Tried in turn. A gap just inside its limit would take long to be shown to be inside."""


class WithinLimits(PostProcessor, frozen=True, kw_only=True, tag="within-limits"):
    METHOD = N_(
        "Thresholds on the base model's score, chosen by a linear programme: the most accurate "
        "ones that keep every limit with a margin for chance, and select a given share of people."
    )
    NEEDS_OUTCOMES = False

    share: Share | None = None
    blind: bool = False
    aim: Annotated[float, msgspec.Meta(gt=0, le=1)] | UnsetType = UNSET
    learn_from: date | None = None
    learn_until: date | None = None

    @property
    def joins_late(self) -> bool:
        return bool(self.learn_until)

    def as_stored(self) -> Self:
        """Up to format 5, an `aim` that was not given was stored as 1."""
        return structs.replace(self, aim=self.aim or 1.0)

    def faults(self, workspace: Workspace, place: str) -> Faults:
        if not (self.learn_until or workspace.config.training):
            yield f"{place} needs learn_until, the last day of the people that it is fitted on."
        yield from self.base_faults(workspace, place)
        if (self.learn_from or date.min) > self.span(workspace).last:
            yield f"{place}: learn_from is after the last day that it learns from."
        if not held_to(workspace, self.base, ALWAYS):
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
        scores = upwards(
            base,
            ScoreCache(with_fixed(workspace, people, fixed)).scored(base) if fixed else data.base,
        )
        rows = ~np.isnan(scores)
        is_recent = people.day[rows] >= np.datetime64(data.since)
        if is_recent.sum() < (fewest := max(2 * FEWEST, workspace.disclosure.min_size)):
            raise FairwatchError(f"its base model scores fewer than {fewest} of them")
        sample = TrainingPeople(
            workspace, people[rows], scores[rows], data.base.decision[rows], is_recent
        )
        share = self.share or self._share_today(sample)
        task = Task(sample, limits := self._limits(workspace))
        for aim in [self.aim] if self.aim else DEFAULT_AIMS:
            rule, cautions = best_rule(task, share, aim, is_blind=self.blind)
            if rule.steps:
                break
        if left_out := [limit for limit in limits if limit not in task.limits]:
            cautions.append(Caution("not_kept", about=metrics_of(left_out)))
        own = {
            "rule": msgspec.to_builtins(rule),
            "fixed": fixed,
            "labels": {
                axis.name: large_labels(
                    workspace,
                    people.groups[axis.name] if axis.is_group else people.category(axis.name),
                    None,
                    MOST_GROUPS,
                )
                for axis in rule.axes
                if axis.labels
            },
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
        return [rule_table(fitted)]

    def _share_today(self, sample: TrainingPeople) -> float:
        """Of the base's issued decisions or, where most people lack one, of its calculated ones."""
        decision = sample.decision[sample.is_recent]
        if source := sample.workspace.config.models[self.base].issued_in:
            issued = read_decisions(sample.workspace, source, sample.people).decision[
                sample.is_recent
            ]
            decision = issued[issued < UNSCORED] if (issued < UNSCORED).mean() > 0.5 else decision
        return float((decision == SELECTED).mean())

    def _limits(self, workspace: Workspace) -> list[Limit]:
        """Those that have not ended when it can first decide."""
        return held_to(workspace, self.base, (self.span(workspace).ready, date.max))


def newest_rules(versions: Iterable[Fitted]) -> dict[str, Fitted]:
    """By model: the newest version, if it is of this kind."""
    newest = {fitted.name: fitted for fitted in versions}
    return {name: f for name, f in newest.items() if f.kind == WithinLimits.__struct_config__.tag}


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


KINDS = [WithinLimits]
