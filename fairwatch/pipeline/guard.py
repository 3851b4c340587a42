"""Stop a run whose configuration would rewrite the past, or whose clock has been set back."""

from collections.abc import Callable, Sequence
from datetime import date, datetime

from fairwatch.config import CONFIG_FILE
from fairwatch.config.columns import named_columns
from fairwatch.domain.alert import Alert
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import fold
from fairwatch.domain.people import among_days
from fairwatch.domain.periods import DAY, Block, day_name
from fairwatch.models.model_set import ModelSet
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.policy import as_on_record, past_of, require_countable, snapshot_text
from fairwatch.policy.advice import explanation
from fairwatch.policy.differences import behind
from fairwatch.policy.rewrites import Past, Rewrite, find_rewrites
from fairwatch.policy.snapshot import recorded_workspace
from fairwatch.storage import alerts, counts, days, ledger, runs, state
from fairwatch.storage.store import Store
from fairwatch.support import toml


def check_policy(context: Context) -> str | None:
    """Why the configuration cannot be used, if it rewrites what is on record."""
    if found := pending_rewrites(context):
        return _explained(context, *found)
    require_countable(context)
    return _overwritten_file(context)


def _overwritten_file(context: Context) -> str | None:
    """A model in use goes on with its kept copy. A new file in its place must be given a date."""
    workspace = context.workspace
    for name in behind(workspace, workspace.live_on(context.as_of)):
        phase = workspace.timelines[name].phases[-1]
        if file := phase.settings.outdated(workspace.root):
            change = {"from": context.as_of, "file": file, "reason": "..."}
            return (
                f"{file} is no longer the file that its sha256 in {CONFIG_FILE} stands for. Put "
                "that one back, or paste this with the day on which the new one took over:\n\n"
                + toml.table(f"[[models.{toml.key(name)}.changes]]", change)
            )
    return None


def pending_rewrites(context: Context) -> tuple[Past, list[Rewrite]] | None:
    store, record = context.store, state.ON_RECORD.read(context.store)
    if not record:
        return None
    today, settled = snapshot_text(context), record.settled_on(context.as_of)
    if settled and settled.settings != today:
        past = past_of(context, settled)
        if rewrites := find_rewrites(past, context.workspace):
            return past, rewrites
    if record.latest.settings != today:
        past, relied_on = past_of(context, record.latest), _relied_on(store, record.latest.as_of)
        if rewrites := list(filter(relied_on, find_rewrites(past, context.workspace))):
            return past, rewrites
    return None


def check_clock(context: Context) -> str | None:
    """Why today's date cannot be right, if it is before the last run's and the rows say so too."""
    store, today = context.store, context.workspace.now().date()
    counted = state.AS_OF.read(store) or today
    if today >= counted or days.reach(store) <= today:
        return None
    if any(
        run.as_of == counted <= datetime.fromisoformat(run.started).date()
        for run in runs.all_runs(store)
    ):
        return (
            f"The clock says {day_name(today)}, but it said {day_name(counted)} at an earlier "
            "run, and later registrations are stored. Nothing was changed. Set the clock or, if it "
            f"is right now, run once with --as-of {today}."
        )
    return None


def _relied_on(store: Store, since: date) -> Callable[[Rewrite], bool]:
    """Whether a message, an acknowledgement or a record now rests on what it would change."""
    has_record = any(record.as_of == since for record in ledger.written_records(store))
    told = {
        notice.alert for notice in alerts.notices(store) if notice.sent and notice.queued == since
    }
    for id, events in alerts.events(store).items():
        if any(event.actor and event.day >= since for event in events):
            told.add(id)
    resting = [a for a in alerts.all_alerts(store) if a.id in told and a.kind == "fairness"]

    def rests(alert: Alert, rewrite: Rewrite) -> bool:
        return (
            alert.model == rewrite.model
            and (not rewrite.limit or rewrite.limit.metric == alert.metric)
            and rewrite.attribute in ("", alert.attribute)
        )

    return lambda rewrite: has_record or any(rests(alert, rewrite) for alert in resting)


def _explained(context: Context, past: Past, rewrites: Sequence[Rewrite]) -> str:
    show, people = context.words().show, counts.people_by_day(context.store)
    concerned = sorted({day for rewrite in rewrites for day in rewrite.days})
    reach = (
        f"That reaches {show.people(sum(people.get(day, 0) for day in concerned))} registrations "
        f"from {day_name(concerned[0])} to {day_name(concerned[-1])}"
    )
    if (changed := _changed_decisions(context, past, rewrites)) is not None:
        reach += f", and would change {show.people(changed)} decisions"
    models = {rewrite.model for rewrite in rewrites}
    if resting := [alert.id for alert in past.breaches if alert.model in models]:
        reach += (
            f". Breaches on record: {', '.join(resting[:3])}{' and more' if resting[3:] else ''}"
        )
    proposed = max(context.as_of, max(people, default=date.min) + DAY)
    edited = recorded_workspace(snapshot_text(context), context.workspace.root)
    return explanation(past, edited, rewrites, proposed, f"{reach}.")


def _changed_decisions(context: Context, past: Past, rewrites: Sequence[Rewrite]) -> int | None:
    """None unless the stored rows are enough to try the edited models on."""
    old, new = past.workspace, context.workspace
    ruled = [rewrite for rewrite in rewrites if rewrite.kind == "rule"]
    recorded = as_on_record(context)
    needed = {(fold(name), kind) for side in (old, new) for name, kind in named_columns(side)}
    stored = {(field.name, field.kind) for field in recorded.feeds()[0].fields}
    reading = recorded.models().reading
    before, after = (ModelSet(side, past.versions, reading=reading) for side in (old, new))
    names = [rewrite.model for rewrite in ruled]
    if not ruled or not needed <= stored or not set(names) <= set(after.names):
        return None
    if not old.attributes.keys() | new.attributes.keys() <= recorded.workspace.attributes.keys():
        return None
    concerned = sorted({day for rewrite in ruled for day in rewrite.days})
    blocks = sorted({Block.holding(day, "month") for day in concerned})
    changed, id_hash = 0, before.needs_id_hash or after.needs_id_hash
    for people in recorded.reader().blocks(blocks, id_hash=id_hash, outcomes=False):
        people = people[among_days(people.day, [(concerned[0], concerned[-1])])]
        try:
            was, now = before.score(people, names), after.score(people, names)
        except ConfigError:  # A model's file was overwritten before a run had kept a copy.
            return None
        changed += sum(int((was[name].decision != now[name].decision).sum()) for name in names)
    return changed
