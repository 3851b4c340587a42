"""Store what is new in a feed, and take out what it no longer holds."""

from collections.abc import Iterator

from fairwatch.config.feeds import Feed
from fairwatch.domain.errors import ConfigError, SourceError
from fairwatch.domain.load import Load, Returns
from fairwatch.domain.periods import ALWAYS
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.intake import Intake
from fairwatch.pipeline.origin import listed, require_one_origin, settle_origins
from fairwatch.pipeline.summary import StepResult
from fairwatch.pipeline.withdraw import require_columns
from fairwatch.sources.replacing import Versions
from fairwatch.storage import erasure, loads, records, state, versions
from fairwatch.storage.spells import SpellFeed
from fairwatch.storage.store import Store


def load_feed(context: Context, *, feed: str, run: int) -> StepResult:
    """One transaction: a kill leaves all of the feed's new files loaded, or none.

    Its problems are the refused files. Raises `PassingError` if the source does not answer, and
    `ConfigError` if it is unclear which stored rows count. What was read is stored even then.
    """
    (source,) = (candidate for candidate in context.feeds() if candidate.name == feed)
    erasure.purge(context.store)  # A killed erasure is finished first.
    result = take_in(context, Intake(context, source, run))
    require_clarity(context.store, source, result)
    return result


def take_in(context: Context, intake: Intake) -> StepResult:
    store, feed = context.store, intake.stage.feed
    if feed.name == "registrations":
        erasure.require_same_keys(store, feed)
    seen, watermark = None, None
    try:
        if feed.source.url:
            watermark = intake.pull()
        else:
            seen = intake.read_files()
    except SourceError as error:
        intake.refuse(f"{feed.name}.path" if feed.source.path else f"[{feed.name}]", error)
    result = StepResult(problems=intake.refused)
    result.notes.extend(f"{name} is still being written, and waits." for name in intake.put_off)
    with store.transaction():
        covered = None
        if feed.name == "spells":
            covered = SpellFeed(store, context.workspace, context.as_of).extent
        result.notes.extend(_take_out_replaced(store, intake, _merge(context, intake, result)))
        is_complete = not intake.refused and not intake.put_off
        if seen is not None:
            kept = {name: found for name, found in seen.items() if name not in intake.refused}
            state.seen_files(feed.name).write(store, kept)
        if is_complete:
            result.notes.extend(settle_origins(context, feed, intake.present))
        if watermark and is_complete:
            state.watermark(feed.name).write(store, watermark)
        if feed.name == "spells":  # The missing file may hold anyone's job.
            state.SPELLS_CAP.write(store, ALWAYS if is_complete else covered)
    return result


def require_clarity(store: Store, feed: Feed, result: StepResult) -> None:
    """Stop where it takes the user to say which stored rows count."""
    try:
        require_columns(store, feed)
        require_one_origin(store, feed)
        _require_mode(store, feed)
    except ConfigError as error:
        raise ConfigError(" ".join([str(error), *list(result.problems.values())[:1]])) from None


def _merge(context: Context, intake: Intake, result: StepResult) -> list[Returns]:
    store, stage, feed = context.store, intake.stage, intake.stage.feed
    loads.save(store, [load for load in intake.renamed if load.load not in stage.loads])
    state.order(feed.name).write(store, intake.order.entries)
    if not stage.loads:
        return []
    allowed = context.workspace.config.registrations.allow_redating
    names = {number: load.name for number, load in stage.loads.items()}
    merged = records.merge(stage, reread=intake.reread, allow_redating=allowed)
    for number, reason in merged.refused.items():
        intake.refused[names[number]] = reason
        intake.order.give_back(number)
    state.order(feed.name).write(store, intake.order.entries)
    if stage.loads:
        result.loaded.append(_summary(feed, merged.changed, list(stage.loads.values())))
    return merged.returns


def _take_out_replaced(store: Store, intake: Intake, returns: list[Returns]) -> Iterator[str]:
    """Says how many rows went, or came back."""
    staged, feed = intake.stage.loads, intake.stage.feed
    new, mode = staged.keys() - intake.reread - intake.partial, feed.source.mode
    if (before := state.mode(feed.name).read(store)) != (mode or ""):
        state.mode(feed.name).write(store, mode or "")
        if mode == "snapshot" or before is None:  # The files that are there were not yet judged.
            new |= {load.load for load in loads.in_force(store) if load.digest in intake.present}
    if feed.name == "outcomes" and new:
        loads.date_outcomes(store, returns, of_all=mode == "snapshot")
    found = Versions(feed, loads.delivered(store, feed.name), returns).replacements(
        new, intake.vanished
    )
    completed = [each for each in intake.completed if each.later in staged]
    versions.add_replacements(store, [*completed, *found])
    loads.drop_rejects(store, feed.name, [each.load for each in completed])
    if mode == "additions" and (back := versions.undo_snapshots(store, feed.name)):
        yield f'{back:,} {feed.name} count again, since mode is "additions".'
    # Where no row is at stake, there is nothing to ask.
    at_stake = () if mode else versions.rows_in_doubt(store, feed.name)
    accepted = versions.accept_doubts(store, feed.name, but_for=at_stake)
    if gone := versions.apply_replacements(store, feed.name, {*staged, *new, *accepted}):
        yield f"{gone:,} {feed.name} no longer count, since a later version lacks them."


def _summary(feed: Feed, changed: int, stored: list[Load]) -> str:
    origin = stored[0].name if len(stored) == 1 else f"{len(stored):,} files"
    line = f"{changed:,} new or changed {feed.name} from {origin}"
    if redated := sum(load.redated for load in stored):
        line += f", {redated:,} with another date than before"
    if flawed := sum(load.flawed for load in stored):
        line += f" ({flawed:,} with rejects: `fairwatch export rejects`)"
    return line


def _require_mode(store: Store, feed: Feed) -> None:
    if lacking := versions.rows_in_doubt(store, feed.name):
        chosen = [load for load in loads.in_force(store) if load.load in lacking]
        raise ConfigError(
            f"fairwatch.toml: {listed(chosen)} lacks {max(lacking.values()):,} {feed.name} that "
            f"an earlier version held for the same days. Under [{feed.name}], set mode = "
            '"snapshot" if each delivery holds all rows of its days, so that those go, or mode = '
            '"additions" if deliveries only add and correct. The new rows are kept meanwhile.'
        )
