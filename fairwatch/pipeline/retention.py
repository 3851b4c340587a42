"""Dropping the rows past the retention span: after notice, and by a date that is borne out.

Whole blocks go. Their counts stay as they are. Columns that are no longer named go in the same way.
"""

from datetime import date, datetime, timedelta
from itertools import pairwise

from fairwatch.config.feeds import ID
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.ledger import Expiry
from fairwatch.domain.periods import DAY, Block, day_name
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.count import require_current
from fairwatch.pipeline.summary import StepResult
from fairwatch.storage import days, erasure, runs, state, unused

GRACE = timedelta(days=14)
LONGEST_STEP = timedelta(days=400)
"""A run may be so long after the one before it, or after the latest registrations."""


def apply_retention(context: Context) -> StepResult:
    store, span = context.store, context.workspace.config.retention
    notice, notes = state.EXPIRY.read(store), _drop_unused(context)
    if not span:
        if notice:
            state.EXPIRY.write(store, None)
        return StepResult(notes=notes + retention_notes(context))
    today = _trusted_date(context)
    if notice and not _still_holds(context, notice, today):
        notice = None
    if notice and notice.goes_on <= today and not _obstacle(context):
        notes.append(context.words().say("dropped", _drop(context, notice.before), notice.before))
        notice = None
    before = _first_kept(context, today + GRACE)
    if not notice and (people := days.people_before(store, before)):
        notice = Expiry(before, people, today + GRACE, str(span))
    state.EXPIRY.write(store, notice)
    return StepResult(notes=notes + retention_notes(context))


def drop_expired(context: Context) -> int:
    """At once, and by the last run's date whatever bears it out. Returns the registrations."""
    if not context.workspace.config.retention:
        raise ConfigError("fairwatch.toml sets no retention, so no row has expired.")
    require_current(context)
    dropped = _drop(
        context, _first_kept(context, min(context.as_of, context.workspace.now().date()))
    )
    state.EXPIRY.write(context.store, None)
    return dropped


def retention_notes(context: Context) -> list[str]:
    """What will go and when, and what holds it up."""
    span, words, notes = context.workspace.config.retention, context.words(), []
    waiting = {name: day for name, day in state.COLUMNS.read(context.store).items() if day}
    for day in sorted(set(waiting.values())):
        names = _column_names([name for name, since in waiting.items() if since == day])
        notes.append(
            f"fairwatch.toml no longer names {names}. What is stored of that goes on "
            f"{day_name(day + GRACE)}."
        )
    if not span:
        return notes
    notice, today = (
        state.EXPIRY.read(context.store),
        min(context.as_of, context.workspace.now().date()),
    )
    if notice and notice.retention == str(span):
        notes.append(words.say("expiry", notice, _obstacle(context)))
    trusted = _trusted_date(context)
    overdue = (days.people_before(context.store, _first_kept(context, d)) for d in (trusted, today))
    if len(set(overdue)) > 1:
        notes.append(words.say("doubted_date", today, trusted))
    return notes


def _drop_unused(context: Context) -> list[str]:
    store, feeds, before = context.store, context.feeds(), state.COLUMNS.read(context.store)
    used = unused.in_use(feeds)
    since: dict[str, date | None] = dict.fromkeys(unused.stored(store) | before.keys())
    today = _trusted_date(context) if since.keys() - used else date.min
    since |= {name: min(before.get(name) or today, today) for name in since.keys() - used}
    due = [name for name, day in since.items() if day and day + GRACE <= today]
    if due:
        unused.drop(store, due, feeds)
        erasure.purge(store)
    if (left := {name: day for name, day in since.items() if name not in due}) != before:
        state.COLUMNS.write(store, left)
    return [f"Dropped what was stored of {_column_names(due)}."] if due else []


def _column_names(columns: list[str]) -> str:
    feeds = {name.partition("/")[0] for name in columns if name.endswith(f"/{ID}:key")}
    named = {
        f"the {feed}" if feed in feeds else f'"{key.rpartition(":")[0].removeprefix("@")}"'
        for feed, _, key in (name.partition("/") for name in columns)
    }
    return ", ".join(sorted(named))


def _still_holds(context: Context, notice: Expiry, today: date) -> bool:
    """More rows, another span or an earlier date need a notice of their own."""
    return (
        notice.retention == str(context.workspace.config.retention)
        and notice.goes_on - GRACE <= today
        and 0 < days.people_before(context.store, notice.before) <= notice.people
        and notice.before <= _first_kept(context, notice.goes_on)
    )


def _obstacle(context: Context) -> tuple[str, list[str]] | None:
    """A refused file may correct old rows, and an untrained model may need them."""
    if refused := [file for files in state.REFUSED.read(context.store).values() for file in files]:
        return "refused", refused
    return ("untrained", waiting) if (waiting := context.waiting_models()) else None


def _first_kept(context: Context, today: date) -> date:
    config = context.workspace.config
    assert config.retention
    return Block.holding(config.retention.last_ended_by(today) + DAY, config.period).first


def _drop(context: Context, before: date) -> int:
    if people := days.people_before(context.store, before):
        erasure.drop_before(context.store, before)
        erasure.purge(context.store)
    return people


def _trusted_date(context: Context) -> date:
    """The run's date, less any jump of the clock that the registrations do not bear out."""
    borne_out = days.reach(context.store) + LONGEST_STEP
    dates = [
        min(run.as_of, datetime.fromisoformat(run.started).date())
        for run in runs.all_runs(context.store)
    ]
    dates.append(min(context.as_of, context.workspace.now().date()))
    trusted = dates[0]
    for before, day in pairwise(dates):
        step = day - before if day - before <= LONGEST_STEP else timedelta()
        trusted = max(trusted, min(day, max(trusted + step, borne_out)))
    return min(trusted, dates[-1])
