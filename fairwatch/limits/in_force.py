"""Which limits apply to which model, on which days."""

from typing import NamedTuple

from msgspec import structs

from fairwatch.config.schema import Limit
from fairwatch.config.workspace import Workspace
from fairwatch.domain.periods import ALWAYS, DateRange, overlap


class InForce(NamedTuple):
    limit: Limit
    model: str
    days: DateRange


def in_force(workspace: Workspace, days: DateRange = ALWAYS) -> tuple[InForce, ...]:
    """Each limit with each of its models, on their share of these days."""
    return tuple(
        InForce(limit, model, part)
        for limit in dict.fromkeys(workspace.config.limits)
        for model in workspace.models_under(limit)
        for under in workspace.days_under(limit, model)
        if (part := overlap(under, days))
    )


def held_to(workspace: Workspace, model: str, days: DateRange) -> list[Limit]:
    """The limits that a model must keep to decide on any of these days, whenever they end.

    One that is not live is held to those that it would come under. If that is none, it is held to
    the limits of the models whose place it would take.
    """
    applying = in_force(workspace, days)
    is_live = any(overlap(live, days) for live in workspace.timelines[model].live_days)
    own = [each.limit for each in applying if each.model == model]
    if not is_live:
        own += [
            each for each in workspace.config.limits if not each.models and overlap(each.days, days)
        ]
        own = own or [each.limit for each in applying]
    return [limit for limit in dict.fromkeys(workspace.config.limits) if limit in own]


def on_trial(limits: list[Limit], model: str) -> tuple[InForce, ...]:
    """These limits on one model, whatever their dates and models."""
    undated = (structs.replace(limit, first=None, until=None) for limit in limits)
    return tuple(InForce(limit, model, ALWAYS) for limit in dict.fromkeys(undated))


def throughout(workspace: Workspace, model: str, days: DateRange) -> list[Limit]:
    """Those that a figure for all of these days is set against."""
    if not (own := overlap(days, workspace.days_of(model))):
        return []
    if model not in workspace.main_models and not workspace.is_caseworkers(model):
        return [
            limit for limit in held_to(workspace, model, own) if overlap(limit.days, own) == own
        ]
    return [each.limit for each in in_force(workspace, own) if each[1:] == (model, own)]
