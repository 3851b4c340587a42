"""Fit model versions on the training span, and on nothing later."""

import logging
from collections.abc import Collection
from datetime import date

from msgspec import structs

from fairwatch.config.decoding import suggestion
from fairwatch.domain.cells import POSITIVE
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.ledger import LedgerEntry
from fairwatch.domain.people import People
from fairwatch.domain.periods import day_name
from fairwatch.models.training import fit, training_order
from fairwatch.pipeline import policy
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.storage import counts, models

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
    return _train(context, [*names, *resting] or trained, _training_span(context))


def _training_span(context: Context) -> People:
    span = context.workspace.config.training
    assert span
    return context.reader().read(span.since or date.min, span.until, id_hash=True)


def _train(context: Context, names: Collection[str], people: People) -> StepResult:
    """Its problems are the models that could not be trained."""
    workspace, span = context.workspace, context.workspace.config.training
    assert span
    stored, result, today = context.versions(), StepResult(), context.as_of
    has_version = set(workspace.config.models) - set(context.waiting_models())
    counted = counts.days_by_model(context.store).get(OBSERVED)
    takes_over = max(today, counted[1] if counted else today)  # --as-of cannot backdate it.
    new: list[Fitted] = []
    for name in (name for name in training_order(workspace) if name in names):
        log.info("  training %s", name)
        # A first version is the same on whichever night it is made.
        first_day = max(workspace.trainable_on, workspace.timelines[name].days[0])
        settings = workspace.as_on(takes_over if name in has_version else first_day)
        try:
            fitted = fit(settings, name, people, stored + new, until=span.until, trained_on=today)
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
