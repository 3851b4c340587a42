"""Which rules may be handed to the system that decides: those in force or next, unless stale."""

import logging
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from fairwatch.config.decoding import suggestion
from fairwatch.counts.outages import FAR
from fairwatch.domain.cells import SELECTED, UNSCORED
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.periods import DateRange, overlap
from fairwatch.domain.rule import Rule
from fairwatch.models.handover import is_exportable
from fairwatch.models.kinds.within_limits import WithinLimits
from fairwatch.models.rules.scoring import rule_of
from fairwatch.models.training import changed_settings
from fairwatch.models.versions import Version
from fairwatch.pipeline.context import Context
from fairwatch.storage import days, state

log = logging.getLogger(__name__)

LATEST_PEOPLE = 300
_TAKEN_FROM_ELSEWHERE = {
    "limits",
    "groups",
    "attribute",
    "selection",
    "min_group_size",
    "base_digest",
}
"""After a change of these a new fit would differ, but the table still says what this one does."""
_NEW_SCORE = "the score that it was fitted on has been replaced or rescaled"


class Handed(NamedTuple):
    version: Version
    days: DateRange
    decides_for: str | None
    """The live model that follows it on those days."""


class _Stale(NamedTuple):
    model: str
    why: str
    is_needed: bool

    def __str__(self) -> str:
        fit_anew = "Use `fairwatch train`."
        if self.why == _NEW_SCORE:
            fit_anew = "Fit a new rule, with learn_from and learn_until on days with the new score."
        return f"The rule {self.model} is stale, since {self.why}. {fit_anew}"


def handed_over(context: Context, model: str | None) -> list[Handed]:
    """Of that model. By default, of live ones that have changed, the remedies and the advice."""
    workspace, versions = context.workspace, context.versions()
    today = max([context.as_of, *(fitted.takes_over or date.min for fitted in versions)])
    if model and model not in workspace.config.models:
        raise ConfigError(
            f'There is no model "{model}". {suggestion(model, workspace.config.models)}'
        )
    if model and not is_exportable(workspace, model):
        raise ConfigError(f"The score of {model} is no sum of weights, so no table can hold it.")
    found = list(_of(context, model, today)) if model else _by_default(context, today)
    handed = [each for each in found if isinstance(each, Handed)]
    for stale in dict.fromkeys(each for each in found if isinstance(each, _Stale)):
        if stale.is_needed or model or not handed:
            raise ConfigError(str(stale))
        log.warning("%s It is left out.", stale)
    if model and not handed:
        raise ConfigError(f"{model} has no rule from {today} on. `fairwatch models` says why.")
    return handed


def _by_default(context: Context, today: date) -> list[Handed | _Stale]:
    workspace, rules = context.workspace, context.models().rules
    found = [
        each
        for name in workspace.live_models
        if name in rules
        for each in _of(context, name, max(today, _first_change(name, rules[name])))
    ]
    advised = {a.best.model for a in state.FINDINGS.read(context.store).advice.values() if a.best}
    listed = {each.version.name if isinstance(each, Handed) else each.model for each in found}
    for name, table in workspace.config.models.items():
        if (isinstance(table, WithinLimits) or name in advised) and name not in listed:
            found += _of(context, name, today)
    return found


def _first_change(model: str, rules: list[Rule]) -> date:
    """The deciding system already has the rule that it began with."""
    changed = (r for r in rules if r.decisions != rules[0].decisions or r.source != model)
    return next((rule.first for rule in changed), date.max)


def _of(context: Context, model: str, first: date) -> Iterator[Handed | _Stale]:
    """From that day on."""
    workspace, models = context.workspace, context.models()
    timeline, is_trained = workspace.timelines[model], model in {v.name for v in context.versions()}
    rules = [
        rule for rule in models.rules.get(model, ()) if rule.last >= first and first < date.max
    ]
    if (
        is_trained
        and not rules
        and first <= timeline.days[1]
        and first < date.max
        and model in models.rules
    ):
        yield _Stale(model, _NEW_SCORE, is_needed=False)
    for rule in rules:
        is_live = any(overlap(rule.days, live) for live in timeline.live_days)
        version = models.version_on(model, rule.first)
        if not version:
            is_fitted = rule.source in {fitted.name for fitted in context.versions()}
            yield from [_Stale(rule.source, _NEW_SCORE, is_live)] * is_fitted
        elif why := _why_stale(context, version, max(rule.first, first)):
            yield _Stale(version.name, why, is_live)
        else:
            yield Handed(version, rule.days, model if is_live else None)


def _why_stale(context: Context, version: Version, day: date) -> str | None:
    if not (fitted := version.fitted):
        return None
    changed = changed_settings(version.workspace, fitted)
    if own := [key for key in changed if key not in _TAKEN_FROM_ELSEWHERE]:
        return f"{own[0]} has changed after it was fitted"
    if any(each and each.scorer.has_merged_values for each in (version, version.base)):
        return "[values] now merges values that it tells apart"
    if isinstance(version.settings, WithinLimits) and _is_rescaled(context, version, day):
        return _NEW_SCORE
    return None


def _is_rescaled(context: Context, version: Version, day: date) -> bool:
    """By the base's threshold, or by how many of the latest people the rule would select."""
    fitted, base, models = version.fitted, version.base, context.models()
    assert fitted and base
    then = getattr(context.workspace.timelines[base.name].on(fitted.until).settings, "threshold", 0)
    if then and base.threshold and not 1 / FAR < base.threshold / then < FAR:
        return True
    stored = days.through(context.store, context.as_of)[::-1]
    latest = stored[
        : np.searchsorted(np.cumsum([each.people for each in stored]), LATEST_PEOPLE) + 1
    ]
    if not latest or latest[0].day <= fitted.until:
        return False
    people = context.reader().read(latest[-1].day, latest[0].day, id_hash=True, outcomes=False)
    decision = models.as_it_stands(people, version.name, day).decision
    scored, selected = (decision < UNSCORED).sum(), (decision == SELECTED).sum()
    expected = scored * rule_of(fitted.parameters).share
    # Half a person is added, so that a handful of people prove nothing.
    return bool(
        FAR * (selected + 0.5) < expected or FAR * (scored - selected + 0.5) < scored - expected
    )
