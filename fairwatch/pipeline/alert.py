"""Bring the stored alerts in line with tonight's findings, and record what people do about them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from msgspec import structs

from fairwatch.alerts.fairness import fairness_alerts
from fairwatch.alerts.freshness import freshness
from fairwatch.alerts.gap_facts import gap_facts
from fairwatch.alerts.kind import Situation
from fairwatch.alerts.kinds import KINDS
from fairwatch.alerts.kinds.failed_run import failed_step
from fairwatch.alerts.life import reconcile
from fairwatch.alerts.stories import in_stories
from fairwatch.domain.alert import Alert, Event, EventKind
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.periods import DAY, Block, overlap
from fairwatch.domain.staleness import Staleness
from fairwatch.domain.verdict import count_standings
from fairwatch.limits.in_force import in_force
from fairwatch.limits.judge import judge
from fairwatch.pipeline import publish, status
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import AlertSummary
from fairwatch.storage import alerts, bases, ledger, loads, state
from fairwatch.support.login import login
from fairwatch.support.version import __version__


def check_limits(context: Context, refused: state.Refusals, untrained: Mapping[str, str]) -> None:
    store, history = context.store, context.history()
    loaded = loads.in_force(store)
    spells_reach = context.reader().spells.reach if context.workspace.config.spells else None
    feeds = freshness(history, loaded, spells_reach)
    entries, stored = ledger.entries(store), alerts.all_alerts(store)
    is_restated = any(entry.restates for entry in entries[state.ENTRIES_JUDGED.read(store) :])
    situation = Situation(history, feeds, loaded, refused, untrained, is_restated)
    with (
        store.transaction(),
        bases.doing(store, "screen") as screened,
        bases.doing(store, "facts") as staleness,
    ):
        found = fairness_alerts(history, stored, _changed_from(context, screened))
        for kind in KINDS.values():
            found += kind.find(situation)
        standing, events = reconcile(stored, found, context.as_of, situation)
        standing = list(_with_facts(context, standing, staleness))
        standing = list(in_stories(context.workspace, standing))
        _save(context, stored, standing, events)
        state.STANDINGS.write(
            store, count_standings(judge(history, in_force(context.workspace), standing))
        )
        state.FRESHNESS.write(store, feeds)
        state.REFUSED.write(store, refused)
        state.ENTRIES_JUDGED.write(store, len(entries))


def record_failure(context: Context, reason: str) -> None:
    """Open a data alert for a failed run, and show it on the pages. Others stay as they are."""
    stored, failure = (
        alerts.all_alerts(context.store),
        failed_step(reason.partition("\n")[0], context.as_of),
    )
    standing, events = reconcile(stored, [failure], context.as_of, None)
    _save(context, stored, standing, events)
    if found := state.STANDINGS.read(context.store):
        doubted = found["unknown"] + found["within"]
        state.STANDINGS.write(context.store, found | {"unknown": doubted, "within": 0})
    for alert in standing:
        if alert.subject == failure.subject and not alert.resolved:
            publish.write_plain_alert(context, alert)
    publish.refresh_pages(context.as_counted())


def named_alert(context: Context, id: str) -> Alert:
    """The last 8 characters of an id will do."""
    matches = [
        a for a in alerts.all_alerts(context.store) if id.strip().lower() in (a.id, a.id[-8:])
    ]
    if len(matches) != 1:
        raise ConfigError(f'There is no alert "{id}". `fairwatch alerts` lists the open ones.')
    return matches[0]


def handle(
    context: Context, id: str, *, note: str, actor: str | None, until: date | None
) -> AlertSummary:
    """Acknowledge an alert or, with `until`, silence it."""
    store, today, alert = context.store, status.data_today(context), named_alert(context, id)
    if until and until < today:
        raise ConfigError(f"--until {until} is in the past.")
    kind: EventKind = "silenced" if until else "acknowledged"
    event = Event(alert.id, today, kind, note, actor or login(), until)
    alerts.record(store, [event], context.workspace.now())
    publish.refresh_pages(context)
    return status.summaries(context, [alert])[0]


def _changed_from(context: Context, screened: Staleness) -> date:
    """The first day of the earliest block that has changed, or has had another day completed."""
    workspace, changed = context.workspace, [date.max]
    if any(limit.by for limit in workspace.config.limits):
        for key, basis in bases.read(context.store, "blocks").done.items():
            block = Block.parse(key)
            ends = context.as_of - DAY, context.history().settled
            judged = [overlap(block, (date.min, last)) for last in ends]
            if screened.is_stale(key, __version__, workspace.digest, basis, judged):
                changed.append(block.first)
    return min(changed + [Block.parse(key).first for key in screened.obsolete])


def _with_facts(
    context: Context, standing: Sequence[Alert], staleness: Staleness
) -> Iterator[Alert]:
    """A past fairness alert keeps its facts while the counts of its days stay the same."""
    counted = bases.read(context.store, "blocks").done
    blocks = [(Block.parse(key), basis) for key, basis in sorted(counted.items())]
    for alert in standing:
        if alert.kind != "fairness" or alert.is_void:
            yield alert
            continue
        about = alert.first, max(alert.last, alert.resolved or alert.last)
        days = [basis for block, basis in blocks if overlap(block, about)]
        made_from = (
            __version__,
            context.workspace.digest,
            structs.replace(alert, facts=None, part_of=""),
            days,
        )
        if staleness.is_stale(alert.id, made_from) or not alert.resolved:
            alert = structs.replace(alert, facts=gap_facts(context.history(), alert))
        yield alert


def _save(
    context: Context, stored: Sequence[Alert], standing: Sequence[Alert], events: Sequence[Event]
) -> None:
    before = {alert.id: alert for alert in stored}
    with context.store.transaction():
        alerts.save(context.store, [alert for alert in standing if alert != before.get(alert.id)])
        alerts.record(context.store, events, context.workspace.now())
