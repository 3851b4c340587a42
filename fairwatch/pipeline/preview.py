"""`preview`: judge the stored rows by a configuration, in a transaction that is rolled back."""

from dataclasses import dataclass
from datetime import date

from msgspec import structs

from fairwatch.alerts.detection import Detection, detection_times
from fairwatch.alerts.fairness import fairness_alerts
from fairwatch.alerts.gap_facts import gap_facts
from fairwatch.alerts.kind import Situation
from fairwatch.alerts.kinds import KINDS
from fairwatch.alerts.life import reconcile
from fairwatch.alerts.stories import in_stories
from fairwatch.config import Workspace
from fairwatch.counts.reference_groups import require_reference_groups
from fairwatch.domain.alert import most_pressing_first
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DateRange
from fairwatch.domain.verdict import Standing, count_standings
from fairwatch.limits.in_force import in_force
from fairwatch.limits.judge import judge
from fairwatch.pipeline import count, status, train
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.policy import as_on_record
from fairwatch.pipeline.summary import AlertSummary
from fairwatch.reports.words import Words
from fairwatch.storage import state


@dataclass(frozen=True)
class Preview:
    name: str
    simulated: bool
    days: DateRange
    """Of the registrations that it is about."""
    alerts: list[AlertSummary]
    """Of fairness and drift, open or not."""
    verdicts: dict[Standing, int]
    detection: list[Detection]
    detection_lines: list[str]
    notes: list[str]


def preview(stored: Context, workspace: Workspace) -> Preview:
    store, kept_from = stored.store, state.KEPT_FROM.read(stored.store)
    context = Context(workspace, store, stored.as_of)
    _require_columns(context, stored)
    with store.transaction(is_trial=True):
        trained = train.train_missing(context)
        count.count_blocks(context)
        history = context.history_of((kept_from, date.max))
        if not history.starts:
            raise ConfigError("No registration is stored yet. Start with `fairwatch run`.")
        require_reference_groups(history)
        situation = Situation(history, [], [], {}, {}, is_restated=False)
        found = [*fairness_alerts(history, [], date.min), *KINDS["drift"].find(situation)]
        found = [
            structs.replace(alert, facts=alert.facts or gap_facts(history, alert))
            for alert in reconcile([], found, context.as_of, situation)[0]
        ]
        stories = [alert for alert in in_stories(workspace, found) if not alert.part_of]
        words, detection = context.words(), list(detection_times(history))
        return Preview(
            name=workspace.config.name,
            simulated=workspace.config.simulated,
            days=(history.days[0].item(), history.days[-1].item()),
            alerts=[status.summary(words, alert) for alert in most_pressing_first(stories)],
            verdicts=count_standings(judge(history, in_force(workspace), found)),
            detection=detection,
            detection_lines=detection_lines(words, detection),
            notes=[*trained.notes, *trained.problems.values()],
        )


def detection_lines(words: Words, detection: list[Detection]) -> list[str]:
    """One for each comparison."""
    together: dict[object, list[Detection]] = {}
    for each in detection:
        together.setdefault(each[:5], []).append(each)
    return [
        words.say("verdicts.detection", own, METRICS[own[0].metric]) for own in together.values()
    ]


def _require_columns(context: Context, stored: Context) -> None:
    if not state.ON_RECORD.read(stored.store):
        raise ConfigError("Nothing is counted yet. Start with `fairwatch run`.")
    held = {field.key for feed in as_on_record(stored).feeds() for field in feed.fields}
    for field in (field for feed in context.feeds() for field in feed.fields):
        if field.key not in held:
            raise ConfigError(
                f'The store holds no {field.kind} column "{field.header}", and a preview loads '
                "nothing. Name it in fairwatch.toml, such as under [features], and run first."
            )
