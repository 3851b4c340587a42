"""A version as plain lines, which the system that decides can apply without fairwatch."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from fairwatch.config.workspace import Workspace
from fairwatch.models.derived import DerivedScorer
from fairwatch.models.kind import Learner
from fairwatch.models.linear import LinearLearner
from fairwatch.models.rules.division import Axis, all_cells
from fairwatch.models.rules.scoring import RuleScorer, rule_of
from fairwatch.models.versions import Version

Condition = Literal["above", "below", "not above", "not below", "always", "never"]


class Line(NamedTuple):
    """Of the people at these places whose score meets the condition, this share is selected."""

    places: tuple[tuple[Axis, int], ...]
    selected_if: Condition
    threshold: float | None
    chance: float


def is_exportable(workspace: Workspace, name: str) -> bool:
    """Not if it needs a score that fairwatch trained, and that is no sum of weights."""
    models = workspace.config.models
    scores = models[name].rests_on or name
    is_a_sum = isinstance(models[scores], LinearLearner) or not isinstance(models[scores], Learner)
    return is_a_sum or scores in workspace.main_models


def lines_of(version: Version) -> Iterator[Line]:
    """Everybody is at the places of at least one. None are given by a rule that was not found."""
    scorer = version.scorer
    if isinstance(scorer, RuleScorer):
        assert version.fitted
        yield from _of_rule(version.fitted.parameters)
    elif isinstance(scorer, DerivedScorer):
        yield from _by_group(scorer)
    else:
        yield Line((), "below" if scorer.selects_below else "above", scorer.threshold or 0.0, 1.0)


def _of_rule(parameters: dict[str, Any]) -> Iterator[Line]:
    rule = rule_of(parameters)
    for cell, steps in zip(all_cells(rule.axes), rule.steps, strict=False):
        places = tuple(zip(rule.axes, cell, strict=True))
        for above, chance in steps or [(None, 0.0)]:
            if above is None:
                yield Line(places, "always" if chance else "never", None, chance)
            elif parameters["selects_below"]:
                yield Line(places, "below", 0 - above, chance)
            else:
                yield Line(places, "above", above, chance)


def _by_group(scorer: DerivedScorer) -> Iterator[Line]:
    axis = Axis(scorer.settings["protect"], tuple(scorer.parameters["groups"]), is_group=True)
    sides: tuple[Condition, Condition] = ("above", "not above")
    if scorer.base.selects_below:
        sides = "below", "not below"
    for place, label in enumerate([*axis.labels, ""]):
        threshold, *chances = scorer.line_of(label)
        for side, chance in zip(sides, chances, strict=True):
            if chance or side == sides[0]:
                yield Line(((axis, place),), side, threshold, chance)
