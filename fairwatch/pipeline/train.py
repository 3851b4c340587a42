"""Fit model versions on the training span, and on nothing later."""

import logging
from collections.abc import Collection
from datetime import date

from fairwatch.config.decoding import suggestion
from fairwatch.domain.cells import POSITIVE
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import People
from fairwatch.domain.periods import day_name
from fairwatch.models.training import fit, training_order
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.storage import models

log = logging.getLogger(__name__)


def train_missing(context: Context) -> StepResult:
    """A night trains only the models that have no usable version, and only once it may."""
    missing = context.waiting_models()
    if not missing or context.as_of < context.workspace.trainable_on:
        return StepResult()
    people = _training_span(context)
    return _train(context, missing, people) if (people.outcome <= POSITIVE).any() else StepResult()


def train_again(context: Context, names: Collection[str]) -> StepResult:
    """New versions of these models, or of all, and of the post-processors that rest on them."""
    workspace, trained = context.workspace, training_order(context.workspace)
    if not trained:
        raise ConfigError("fairwatch.toml has no model that fairwatch trains.")
    for name in names:
        if name not in trained:
            raise ConfigError(f'"{name}" is not a trained model. {suggestion(name, trained)}')
    if context.as_of < workspace.trainable_on:
        due = day_name(workspace.trainable_on)
        raise ConfigError(
            f"The training span's outcomes are not all due before {due}. Wait until then, or set "
            "an earlier training.until."
        )
    resting = [name for name in trained if workspace.config.models[name].rests_on in names]
    result = _train(context, [*names, *resting] or trained, _training_span(context))
    result.notes.append("The next run scores with the new versions.")
    return result


def _training_span(context: Context) -> People:
    span = context.workspace.config.training
    assert span
    return context.reader().read(span.since or date.min, span.until, id_hash=True)


def _train(context: Context, names: Collection[str], people: People) -> StepResult:
    """Its problems are the models that could not be trained."""
    workspace, span = context.workspace, context.workspace.config.training
    assert span
    stored, result, until, today = context.versions(), StepResult(), span.until, context.as_of
    new: list[Fitted] = []
    for name in training_order(workspace):
        if name not in names:
            continue
        log.info("  training %s", name)
        try:
            new.append(fit(workspace, name, people, stored + new, until=until, trained_on=today))
        except FairwatchError as error:
            result.problems[name] = str(error)
    if new:
        result.notes.append(f"Trained {', '.join(fitted.label for fitted in new)}.")
    words = context.words()
    with context.store.transaction():
        for fitted in new:
            models.add(context.store, fitted)
            result.notes.extend(
                f"{fitted.name}: {words.say('caution', c)}" for c in fitted.cautions
            )
    return result
