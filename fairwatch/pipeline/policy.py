"""Keep the configuration on record, with a ledger of its changes."""

from collections.abc import Sequence
from datetime import date
from operator import attrgetter

from msgspec import structs

from fairwatch.domain.errors import ConfigError
from fairwatch.domain.ledger import LedgerEntry, OnRecord, Snapshot
from fairwatch.domain.periods import day_name
from fairwatch.pipeline.context import Context
from fairwatch.policy.entries import ledger_entries
from fairwatch.policy.rewrites import Past, redecided
from fairwatch.policy.snapshot import recorded_workspace, settings_text, with_addresses
from fairwatch.storage import alerts, bases, counts, days, ledger, models, runs, state
from fairwatch.storage.store import Store
from fairwatch.support.login import login

MOST_NOTES = 5


def as_on_record(context: Context) -> Context:
    """With the configuration that the last counts were made with."""
    record = state.ON_RECORD.read(context.store)
    assert record
    recorded = recorded_workspace(record.latest.settings, context.workspace.root)
    return Context(with_addresses(recorded, context.workspace), context.store, context.as_of)


def is_judged_by(context: Context) -> bool:
    """Whether the stored alerts were found with today's limits, groups and `selection`."""
    if not state.ON_RECORD.read(context.store):
        return False
    recorded, config = as_on_record(context).workspace.config, context.workspace.config
    judged_by = attrgetter("limits", "groups", "selection")
    return judged_by(recorded) == judged_by(config)


def restate(context: Context, reason: str, actor: str | None) -> list[LedgerEntry]:
    """Accept that the edited settings were true all along."""
    if not reason.strip():
        raise ConfigError("Say why the record was wrong, with --reason.")
    if not state.ON_RECORD.read(context.store):
        return []
    require_countable(context)
    with context.store.transaction():
        is_respelled = context.former_spellings != state.FORMER_SPELLINGS.read(context.store)
        entries = put_on_record(context, is_settled=True, reason=reason.strip(), actor=actor)
        if context.former_spellings and (is_respelled or not entries):
            entries += _respell_the_past(context, reason.strip(), actor)
        if entries:
            bases.forget(context.store, "counts")
    return entries


def _respell_the_past(context: Context, reason: str, actor: str | None) -> list[LedgerEntry]:
    """From now on, the decisions of all days are calculated with today's `[values]`."""
    state.FORMER_SPELLINGS.write(context.store, [])
    first = min(counts.people_by_day(context.store), default=context.as_of)
    entry = LedgerEntry("values", "as on each day", "as today", first, reason, restates=True)
    return add_entries(context, [entry], actor=actor)


def put_on_record(
    context: Context,
    *,
    run: int | None = None,
    is_settled: bool = False,
    reason: str = "",
    actor: str | None = None,
) -> list[LedgerEntry]:
    """Write what has changed into the ledger. `is_settled` ends the freedom of the first day."""
    store, root = context.store, context.workspace.root
    record, text, entries = state.ON_RECORD.read(store), snapshot_text(context), []
    if not record or record.latest.settings != text:
        past = past_of(context, record.latest) if record else None
        found = ledger_entries(past, recorded_workspace(text, root), context.as_of)
        entries = [entry._replace(reason=reason or entry.reason) for entry in found]
    latest = Snapshot(
        text, context.as_of, record.latest.decided if record else counts.days_by_model(store)
    )
    settled = record.settled_on(context.as_of) if record else None
    for timeline in context.workspace.timelines.values():
        for phase in timeline.phases:
            phase.settings.keep_files(root)
    with store.transaction():
        state.FORMER_SPELLINGS.write(store, context.former_spellings)
        state.ON_RECORD.write(store, OnRecord(latest, latest if is_settled else settled))
        return add_entries(context, entries, run=run, actor=actor)


def add_entries(
    context: Context,
    entries: Sequence[LedgerEntry],
    *,
    run: int | None = None,
    actor: str | None = None,
) -> list[LedgerEntry]:
    recorded = context.workspace.now().isoformat(timespec="seconds")
    run, actor = run or runs.next_number(context.store), actor or login()
    stamped = [entry._replace(run=run, recorded=recorded, actor=actor) for entry in entries]
    ledger.add(context.store, stamped)
    return stamped


def note_decided(store: Store) -> None:
    """The days that are now counted rest on the latest configuration. A look back frees none."""
    record = state.ON_RECORD.read(store)
    assert record
    decided = counts.days_by_model(store)
    for model, (first, last) in record.latest.decided.items():
        also = decided.get(model, (first, last))
        decided[model] = min(first, also[0]), max(last, also[1])
    latest = structs.replace(record.latest, decided=decided)
    state.ON_RECORD.write(store, OnRecord(latest, record.settled))


def snapshot_text(context: Context) -> str:
    return settings_text(context.workspace, state.salt(context.store))


def past_of(context: Context, snapshot: Snapshot) -> Past:
    store = context.store
    stored_days = {day.day for day in days.through(store, date.max)}
    return Past(
        recorded_workspace(snapshot.settings, context.workspace.root),
        models.versions(store),
        sorted(stored_days | set(counts.people_by_day(store))),
        snapshot.decided,
        [
            a
            for a in alerts.all_alerts(store)
            if a.kind == "fairness" and a.breached and not a.is_void
        ],
    )


def require_countable(context: Context) -> None:
    """Counts whose rows are gone can be neither decided again, nor divided in another way."""
    record, kept_from = state.ON_RECORD.read(context.store), state.KEPT_FROM.read(context.store)
    if not record or kept_from == date.min or record.latest.settings == snapshot_text(context):
        return
    past, workspace = past_of(context, record.latest), context.workspace
    recorded = past.workspace
    because = f"because retention has dropped the rows before {day_name(kept_from)}"
    for model, changed in redecided(past, workspace).items():
        if changed[0] < kept_from:
            raise ConfigError(
                f"fairwatch.toml: the decisions of {model} cannot change from "
                f"{day_name(changed[0])} on, {because}. Date the change, with from = {kept_from} "
                "at the earliest."
            )
    if (period := recorded.config.period) != workspace.config.period:
        raise ConfigError(
            f'fairwatch.toml: period cannot change, {because}. Set period = "{period}" again, or '
            "start a new workspace."
        )
    for name in recorded.attributes.keys() & workspace.attributes.keys():
        old, new = recorded.attributes[name], workspace.attributes[name]
        if (old.bands, old.of) != (new.bands, new.of):
            raise ConfigError(
                f"fairwatch.toml: [groups.{name}] cannot divide people in another way, {because}. "
                "Undo the edit, and add a table with another name."
            )


def notes_on(entries: Sequence[LedgerEntry]) -> list[str]:
    notes = [
        f"Recorded {entry.setting}: {entry.old or 'nothing'} to {entry.new or 'nothing'}, from "
        f"{day_name(entry.effective)}."
        + (" That restates days already counted." if entry.restates else "")
        for entry in sorted(entries, key=lambda entry: not entry.restates)
    ]
    if more := notes[MOST_NOTES:]:
        return [*notes[:MOST_NOTES], f"`fairwatch export changes` lists {len(more):,} more."]
    return notes
