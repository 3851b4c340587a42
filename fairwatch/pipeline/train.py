"""Fit model versions on the training span, and on nothing later."""

import logging
from collections.abc import Callable, Collection
from functools import cache

import numpy as np
from msgspec import structs

from fairwatch.config.decoding import suggestion
from fairwatch.domain.cells import POSITIVE, WAITING
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.ledger import LedgerEntry
from fairwatch.domain.people import People
from fairwatch.domain.periods import day_name
from fairwatch.models.kind import Trained, TrainingSpan
from fairwatch.models.training import fit, span_of, training_order
from fairwatch.pipeline import policy
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.storage import counts, models

log = logging.getLogger(__name__)


def train_missing(context: Context) -> StepResult:
    """A night trains only the models that have no usable version, and only once it may."""
    workspace, read, waiting = context.workspace, _reader(context), context.waiting_models()

    def can_train(name: str) -> bool:
        model, span = workspace.config.models[name], span_of(workspace, name)
        assert isinstance(model, Trained)
        if context.as_of < span.ready or (
            model.rests_on in waiting and not can_train(model.rests_on)
        ):
            return False
        outcomes = _at_its_stage(context, name, read(span)).outcome
        return bool((outcomes <= POSITIVE).any() if model.NEEDS_OUTCOMES else len(outcomes))

    ready = list(filter(can_train, waiting))
    return _train(context, ready, read) if ready else StepResult()


def train_again(context: Context, names: Collection[str]) -> StepResult:
    """New versions of these models, or of all, and of the post-processors that rest on them."""
    workspace, trained = context.workspace, training_order(context.workspace)
    if not trained:
        raise ConfigError("fairwatch.toml has no model that fairwatch trains.")
    for name in names:
        if name not in trained:
            raise ConfigError(f'"{name}" is not a trained model. {suggestion(name, trained)}')
    resting = [name for name in trained if workspace.config.models[name].rests_on in names]
    chosen = [*names, *resting] or trained
    if context.as_of < (ready := max(span_of(workspace, name).ready for name in chosen)):
        raise ConfigError(
            f"The training span is not over, with its outcomes due, before {day_name(ready)}. "
            "Wait until then, or set an earlier training.until."
        )
    return _train(context, chosen, _reader(context))


def _reader(context: Context) -> Callable[[TrainingSpan], People]:
    @cache
    def read(span: TrainingSpan) -> People:
        """With the outcomes that were due when it could first be trained."""
        people = context.reader().read(span.lenders_from, span.last, id_hash=True)
        people.outcome[people.day > np.datetime64(context.workspace.due_through(span.ready))] = (
            WAITING
        )
        return people

    return read


def _at_its_stage(context: Context, name: str, people: People) -> People:
    if not context.workspace.stage_of(name):
        return people
    return people[context.models().on(people).reached(name)]


def _train(
    context: Context, names: Collection[str], read: Callable[[TrainingSpan], People]
) -> StepResult:
    """Its problems are the models that could not be trained."""
    workspace = context.workspace
    stored, result, today = context.versions(), StepResult(), context.as_of
    has_version = set(workspace.config.models) - set(context.waiting_models())
    counted = counts.days_by_model(context.store).get(OBSERVED)
    takes_over = max(today, counted[1] if counted else today)  # --as-of cannot backdate it.
    new: list[Fitted] = []
    for name in (name for name in training_order(workspace) if name in names):
        log.info("  training %s", name)
        # A first version is the same on whichever night it is made.
        first_day = max(span_of(workspace, name).ready, workspace.timelines[name].days[0])
        settings = workspace.as_on(takes_over if name in has_version else first_day)
        span = span_of(settings, name)
        try:
            fitted = fit(
                settings,
                name,
                _at_its_stage(context, name, read(span)),
                stored + new,
                since=span.first,
                until=span.last,
                trained_on=today,
            )
        except FairwatchError as error:
            result.problems[name] = str(error)
            continue
        new.append(
            structs.replace(fitted, takes_over=takes_over) if name in has_version else fitted
        )
    if new:
        result.notes.append(f"Trained {', '.join(fitted.label for fitted in new)}.")
    if successors := [fitted for fitted in new if fitted.takes_over]:
        result.notes.append(
            f"From {day_name(takes_over)} on, the next run scores with the new versions. Earlier "
            "decisions stand."
        )
    before = {fitted.name: str(fitted.version) for fitted in stored}
    entries = [
        LedgerEntry(f"models.{f.name}.version", before[f.name], str(f.version), f.first_day)
        for f in successors
    ]
    words = context.words()
    with context.store.transaction():
        policy.add_entries(context, entries)
        for fitted in new:
            models.add(context.store, fitted)
            result.notes.extend(
                f"{fitted.name}: {words.say('caution', c)}" for c in fitted.cautions
            )
    return result
