"""The record of runs: how one ended, what it left, and whether the monitor itself is alive."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from fairwatch import notify
from fairwatch.config import Workspace
from fairwatch.config.schedule import next_runs
from fairwatch.domain.alert import Alert, Event, Handling, most_pressing_first
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.verdict import Standing
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.retention import retention_notes
from fairwatch.pipeline.summary import AlertSummary, StepResult, Summary
from fairwatch.reports.words import Words
from fairwatch.storage import alerts, loads, runs, state
from fairwatch.storage.runs import Run

SHORTEST_GRACE, LONGEST_GRACE = timedelta(minutes=5), timedelta(hours=6)


class FeedStatus(NamedTuple):
    name: str
    received: str
    overdue: bool


@dataclass(frozen=True)
class Status:
    name: str
    simulated: bool
    last: Run | None
    last_good: Run | None
    overdue: bool
    """The last good run is older than the schedule allows."""
    feeds: list[FeedStatus]
    open_alerts: list[AlertSummary]
    verdicts: dict[Standing, int]
    """As in the last run's summary."""
    unsent: dict[str, str | None]
    """The last failure, by the channels that have yet to hear of something."""
    waiting: list[str]
    """The models that are not trained yet."""
    retention: list[str]
    """What is going to be dropped, and when."""


def finish_run(
    context: Context, run: int, summary: Summary
) -> tuple[list[AlertSummary], StepResult]:
    """Record how it ended and, if it went well, call the heartbeat. Returns the open alerts too."""
    store, heartbeat, result = context.store, context.workspace.config.heartbeat, StepResult()
    runs.finish(
        store,
        run,
        context.workspace.now(),
        input_digest=loads.input_digest(store),
        model_versions=", ".join(fitted.label for fitted in context.versions()),
        loaded="; ".join(summary.loaded),
        problems=" ".join(summary.problems),
    )
    if heartbeat and not summary.problems:
        try:
            notify.heartbeat(heartbeat)
        except FairwatchError as error:
            result.problems["heartbeat"] = str(error)
    return listed_alerts(context, resolved=False), result


def status(context: Context) -> Status:
    workspace, store, words = context.workspace, context.store, context.words()
    every, today = runs.all_runs(store), data_today(context)
    good = [run for run in every if run.result == "ok"]
    channels = {notify.channel_key(channel) for channel in workspace.config.notify}
    return Status(
        name=workspace.config.name,
        simulated=workspace.config.simulated,
        last=every[-1] if every else None,
        last_good=good[-1] if good else None,
        overdue=not good or workspace.now() > _deadline(workspace, good[-1]),
        feeds=[
            FeedStatus(feed.feed, words.say("freshness", feed), feed.is_overdue(today))
            for feed in state.FRESHNESS.read(store)
        ],
        open_alerts=listed_alerts(context, resolved=False),
        verdicts=state.STANDINGS.read(store),
        unsent={
            n.channel: n.error
            for n in alerts.notices(store)
            if n.channel in channels and not n.sent
        }
        | {key: why for key in channels for _, why in state.owed(key).read(store).values()},
        waiting=context.waiting_models(),
        retention=retention_notes(context),
    )


def data_today(context: Context) -> date:
    """In the data's time: the last run's date, moved on by the days since that run."""
    today, every = context.workspace.now().date(), runs.all_runs(context.store)
    if not every:
        return today
    return every[-1].as_of + (today - datetime.fromisoformat(every[-1].started).date())


def listed_alerts(context: Context, *, resolved: bool) -> list[AlertSummary]:
    stored = most_pressing_first(a for a in alerts.all_alerts(context.store) if not a.part_of)
    return summaries(context, (alert for alert in stored if resolved or not alert.resolved))


def summaries(context: Context, chosen: Iterable[Alert]) -> list[AlertSummary]:
    words, events, today = context.words(), alerts.events(context.store), data_today(context)
    return [summary(words, alert, *Handling.of(events[alert.id], today)) for alert in chosen]


def summary(
    words: Words, alert: Alert, acknowledged: Event | None = None, silenced: Event | None = None
) -> AlertSummary:
    return AlertSummary(
        id=alert.id,
        level=alert.level,
        headline=words.headline(alert),
        opened=alert.opened,
        resolved=alert.resolved,
        closed=bool(alert.closed),
        acknowledged=acknowledged is not None,
        silenced_until=silenced.until if silenced else None,
    )


def _deadline(workspace: Workspace, last_good: Run) -> datetime:
    """The next scheduled run, and time for it to finish."""
    due, following = next_runs(workspace.config, datetime.fromisoformat(last_good.started), 2)
    return due + min(max(following - due, SHORTEST_GRACE), LONGEST_GRACE)
