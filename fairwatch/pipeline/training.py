"""Fit model versions on the training span, and on nothing later."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from fairwatch.config import Workspace
from fairwatch.config.decoding import suggestion
from fairwatch.config.schema import PostProcessor, Trained
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.periods import DAY, day_name
from fairwatch.pipeline.context import Context
from fairwatch.storage import models

log = logging.getLogger(__name__)


@dataclass
class Training:
    fitted: list[Fitted] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """The reason, by model."""

    def notes(self) -> list[str]:
        trained = ", ".join(f"{fitted.name} v{fitted.version}" for fitted in self.fitted)
        warnings = [f"{own.name}: {warning}" for own in self.fitted for warning in own.warnings]
        return [f"Trained {trained}.", *warnings] if trained else []


class ModelState(NamedTuple):
    name: str
    kind: str
    fitted: Fitted | None
    state: str
    cautions: Sequence[str] = ()


def trainable_on(workspace: Workspace) -> date:
    """The first date on which the whole training span is complete and its outcomes are due."""
    training, outcomes = workspace.config.training, workspace.config.outcomes
    assert training and outcomes
    return max(outcomes.horizon.after(training.until), training.until + DAY)


def waiting_models(context: Context) -> list[str]:
    configured = context.workspace.config.models
    if not any(isinstance(model, Trained) for model in configured.values()):
        return []
    ready = context.panel().names
    return [name for name in configured if name not in ready]


def model_states(context: Context) -> list[ModelState]:
    from fairwatch.models import is_stale
    from fairwatch.pipeline import counting

    workspace, versions, waiting = context.workspace, context.versions(), waiting_models(context)
    measured = context.store.recall("cautions", dict[str, list[str]], {})
    states = []
    for name, model in workspace.config.models.items():
        own = [fitted for fitted in versions if fitted.name == name]
        for fitted in own:
            if fitted is not own[-1]:
                state = "earlier version"
            elif is_stale(workspace, fitted):
                state = "its settings have changed: `fairwatch train` applies them"
            else:
                state = "live" if model.live else "shown beside"
            current = fitted is own[-1] and counting.is_current(context)
            cautions = measured.get(name, fitted.warnings) if current else fitted.warnings
            states.append(ModelState(name, fitted.kind, fitted, state, cautions))
        if name in waiting:
            state = f"waiting for the training span's outcomes, due {trainable_on(workspace)}"
            states.append(ModelState(name, model.kind, None, state))
        elif not own:
            states.append(
                ModelState(name, model.kind, None, "live" if model.live else "shown beside")
            )
    return states


def train_missing(context: Context) -> Training:
    """A night trains only the models that have no usable version, and only once it may."""
    missing = waiting_models(context)
    if not missing or context.as_of < trainable_on(context.workspace):
        return Training()
    return _train(context, missing, wait_for_outcomes=True)


def train_again(context: Context, names: Collection[str]) -> Training:
    """New versions of these models, or of all, and of the post-processors that rest on them."""
    configured = context.workspace.config.models
    trained = [name for name, model in configured.items() if isinstance(model, Trained)]
    if not trained:
        raise ConfigError("fairwatch.toml has no model that fairwatch trains.")
    for name in set(names) - set(trained):
        raise ConfigError(f'"{name}" is not a trained model. {suggestion(name, trained)}')
    if context.as_of < (first := trainable_on(context.workspace)):
        raise ConfigError(
            f"The training span's outcomes are not all due before {day_name(first)}. Wait until "
            "then, or set an earlier training.until."
        )
    resting = [
        name
        for name, model in configured.items()
        if isinstance(model, PostProcessor) and model.base in names
    ]
    return _train(context, [*names, *resting] or trained, wait_for_outcomes=False)


def _train(context: Context, names: Collection[str], *, wait_for_outcomes: bool) -> Training:
    from fairwatch.domain.cells import POSITIVE
    from fairwatch.models import fit, training_order

    workspace, result = context.workspace, Training()
    span = workspace.config.training
    assert span
    people = context.reader().read(span.since or date.min, span.until, id_hash=True)
    if wait_for_outcomes and not (people.outcome <= POSITIVE).any():
        return result
    versions = context.versions()
    for name in training_order(workspace):
        if name in names:
            log.info("  training %s", name)
            try:
                known = versions + result.fitted
                result.fitted.append(
                    fit(workspace, name, people, known, until=span.until, trained_on=context.as_of)
                )
            except FairwatchError as error:
                result.failed[name] = str(error)
    with context.store.transaction():
        for fitted in result.fitted:
            models.add(context.store, fitted)
    return result
