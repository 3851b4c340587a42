"""Looking at the models: their versions, and what they make of one person."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from fairwatch.config.workspace import Workspace
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import People
from fairwatch.models.explanation import Explanation
from fairwatch.models.training import settings_changed, span_of
from fairwatch.pipeline import count, publish
from fairwatch.pipeline.context import Context


class ModelState(NamedTuple):
    name: str
    kind: str
    fitted: Fitted | None
    state: str
    cautions: list[str]


class Explained(NamedTuple):
    """One person's values: for the terminal, and never for a page or a log."""

    registered: date
    simulated: bool
    explanations: list[Explanation]


def model_states(context: Context) -> Iterator[ModelState]:
    workspace, words, waiting = context.workspace, context.words(), context.waiting_models()
    all_versions, measured = context.versions(), {}
    if all_versions and count.is_current(context):
        report = publish.gather_report(context)
        words, measured = report.words, report.cautions
    for name, model in workspace.config.models.items():
        usual = _use(workspace, name, context.as_of)
        versions = [fitted for fitted in all_versions if fitted.name == name]
        for fitted in versions:
            state, cautions = "earlier version", [words.say("caution", c) for c in fitted.cautions]
            if fitted is versions[-1]:
                state, cautions = usual, measured.get(name, cautions)
                if settings_changed(workspace.as_on(context.as_of), fitted):
                    state = "its settings have changed: `fairwatch train` applies them"
            yield ModelState(name, fitted.kind, fitted, state, cautions)
        if name in waiting:
            ready = span_of(workspace, name).ready
            state = f"waiting for the training span's outcomes, due {ready}"
            if ready <= context.as_of:
                state = "waiting: its training span holds nobody to learn from yet"
            yield ModelState(name, model.kind, None, state, [])
        elif not versions:
            yield ModelState(name, model.kind, None, usual, [])


def _use(workspace: Workspace, name: str, today: date) -> str:
    timeline = workspace.timelines[name]
    (first, last), source = timeline.days, timeline.on(today).source
    if not first <= today <= last:
        return f"begins on {first}" if today < first else f"ended on {last}"
    live = workspace.live_on(today)
    if name in live:
        return "live" if source == name else f"live, with the decisions of {source}"
    users = [other for other in live if workspace.timelines[other].on(today).source == name]
    return f"decides for {', '.join(users)}" if users else "shown beside"


def explain_person(context: Context, id: str) -> Explained:
    person, simulated = registration(context, id), context.workspace.config.simulated
    return Explained(person.day[0].item(), simulated, context.models().explain(person))


def registration(context: Context, id: str) -> People:
    found = [person for _, person in context.reader().by_id(context.stored_id(id)) if len(person)]
    if not found:
        raise ConfigError(f'No registration with the id "{id}" is stored. Ids are exact.')
    return found[0]
