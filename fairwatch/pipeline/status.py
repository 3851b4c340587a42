"""What the last run left, and whether the monitor itself is alive."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from cronsim import CronSim

from fairwatch.config import Workspace
from fairwatch.config.schema import Trained
from fairwatch.domain.alert import Alert, Handling, Notice, most_pressing_first
from fairwatch.domain.freshness import Freshness
from fairwatch.pipeline.delivery import undelivered
from fairwatch.storage import alerts, models, runs
from fairwatch.storage.runs import Run
from fairwatch.storage.store import Store

SHORTEST_GRACE, LONGEST_GRACE = timedelta(minutes=5), timedelta(hours=6)


@dataclass(frozen=True)
class Status:
    last: Run | None
    last_good: Run | None
    overdue: bool
    today: date
    """In the data's time: the last run's date, moved on by the days since that run."""
    feeds: list[Freshness]
    alerts: list[tuple[Alert, Handling]]
    undelivered: list[Notice]
    waiting: list[str]


def status(workspace: Workspace, store: Store, now: datetime) -> Status:
    every = runs.all_runs(store)
    good = [run for run in every if run.result == "ok"]
    today = data_today(store, now)
    trained = {fitted.name for fitted in models.versions(store)}
    configured = workspace.config.models.items()
    return Status(
        last=every[-1] if every else None,
        last_good=good[-1] if good else None,
        overdue=not good or now > _deadline(workspace, datetime.fromisoformat(good[-1].started)),
        today=today,
        feeds=store.recall("freshness", list[Freshness], []),
        alerts=listed_alerts(store, today, resolved=False),
        undelivered=undelivered(workspace, store),
        waiting=[n for n, model in configured if isinstance(model, Trained) and n not in trained],
    )


def data_today(store: Store, now: datetime) -> date:
    every = runs.all_runs(store)
    if not every:
        return now.date()
    return every[-1].as_of + (now.date() - datetime.fromisoformat(every[-1].started).date())


def listed_alerts(store: Store, today: date, *, resolved: bool) -> list[tuple[Alert, Handling]]:
    events = alerts.events(store)
    return [
        (alert, Handling.of(events[alert.id], today))
        for alert in most_pressing_first(alerts.all_alerts(store))
        if resolved or not alert.resolved
    ]


def _deadline(workspace: Workspace, last_good: datetime) -> datetime:
    """The next scheduled run, and time for it to finish."""
    schedule = CronSim(workspace.config.schedule, last_good.astimezone(workspace.now().tzinfo))
    due, following = next(schedule), next(schedule)
    return due + min(max(following - due, SHORTEST_GRACE), LONGEST_GRACE)
