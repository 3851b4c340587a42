"""Score the blocks of days whose rows, outcomes or settings changed, and count them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from functools import partial

import pyarrow as pa
from msgspec import structs

from fairwatch.analysis.counts.block import count_block
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.load import StoredDay
from fairwatch.domain.periods import Block, day_name
from fairwatch.domain.reference import POPULATION, Reference, score_column
from fairwatch.domain.staleness import Staleness
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import update_references
from fairwatch.storage import bases, counts, days, state
from fairwatch.storage.bases import WHOLE_WORK
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

METHOD = 1
"""Raise this when the counting changes, so that stores count again."""
_WRITE_BYTES = 32_000_000


def score_and_count(context: Context) -> None:
    _count(context)
    context.history().require_references()
    with bases.doing(context.store, "drill-down") as drill_down:
        context.drill_down.start(context.history(), drill_down)  # It runs beside the next steps.


def recount(context: Context) -> None:
    """After rows were taken out. Counts that await the next run anyway are only cleared."""
    store = context.store
    if is_current(context):
        _count(context)
    else:
        _clear(context, bases.read(store, "blocks").obsolete)
        bases.forget(store, "blocks")
        bases.forget(store, "counts")


def is_current(context: Context) -> bool:
    """Whether the stored counts were made with today's configuration and model versions."""
    return not bases.read(context.store, "counts").is_stale(WHOLE_WORK, *made_with(context))


def require_current(context: Context) -> None:
    if not is_current(context):
        raise FairwatchError(
            "The counts are older than the configuration or the models. Use `fairwatch run` first."
        )


def made_with(context: Context) -> tuple[object, ...]:
    """The settings and the model versions that shape the counts."""
    return _settings(context), [(fitted.name, fitted.version) for fitted in context.versions()]


def _count(context: Context) -> None:
    """Bring the counts in line with the rows, as of the context's date, in one transaction."""
    store, period = context.store, context.workspace.config.period
    kept_from, counted_in = state.KEPT_FROM.read(store), state.PERIOD.read(store) or period
    if kept_from > date.min and counted_in != period:
        raise ConfigError(
            f"fairwatch.toml: period cannot change, because retention has dropped the rows before "
            f'{day_name(kept_from)}. Set period = "{counted_in}" again, or start a new workspace.'
        )
    stored_days, settings = days.through(store, context.as_of), _settings(context)
    with store.transaction(), bases.doing(store, "blocks") as blocks:
        references = update_references(context, stored_days, settings)
        stale = list(_stale_blocks(context, blocks, stored_days, settings, references))
        _clear(context, [*blocks.obsolete, *(b.key for b in stale if b.key in blocks.done)])
        if stale:
            _write(context, _counted(context, stale, references))
        state.PERIOD.write(store, period)
        state.AS_OF.write(store, context.as_of)
        with bases.doing(store, "counts") as whole:
            whole.expect(WHOLE_WORK, *made_with(context))


def _clear(context: Context, keys: Iterable[str]) -> None:
    """The counts of blocks whose rows retention has dropped stay for good."""
    kept_from = state.KEPT_FROM.read(context.store)
    if blocks := [block for block in map(Block.parse, keys) if block.first >= kept_from]:
        counts.clear(context.store, blocks)


def _settings(context: Context) -> str:
    workspace, config = context.workspace, context.workspace.config
    outcomes = config.outcomes and (config.outcomes.horizon, config.outcomes.days_employed)
    return digest(
        METHOD,
        [config.period, config.models, config.conditional, config.tiers, config.caseworkers],
        [workspace.formulas, workspace.spellings, workspace.features],
        [structs.replace(group, reference=None) for group in config.groups.values()],
        list(config.groups),
        [outcomes, config.outcomes and workspace.outcome_words],
        [config.spells and config.spells.exclude, [feed.name for feed in context.feeds()]],
        bool(config.registrations.person),
    )


def _stale_blocks(
    context: Context,
    blocks: Staleness,
    stored_days: Sequence[StoredDay],
    settings: str,
    references: Mapping[str, Reference],
) -> Iterator[Block]:
    config = context.workspace.config
    due, versions = context.workspace.due_through(context.as_of), context.versions()
    reach = context.reader().spells_usable_to if config.spells else None
    by_block = defaultdict(list)
    for day in stored_days:
        by_block[Block.holding(day.day, config.period)].append(day.revisions(due))
    trained = {score_column(fitted.name) for fitted in versions}
    for block, revisions in by_block.items():
        applying = [(v.name, v.version) for v in versions if v.until < block.last]
        idle = trained - {score_column(name) for name, _ in applying}
        edges = {key: reference.edges for key, reference in references.items() if key not in idle}
        window = config.outcomes and reach and min(reach, config.outcomes.horizon.after(block.last))
        if blocks.is_stale(
            block.key, settings, revisions, applying, edges, window, sorted(trained)
        ):
            yield block


def _counted(
    context: Context, blocks: list[Block], references: Mapping[str, Reference]
) -> Iterator[dict[str, pa.Table]]:
    """Two blocks are counted while more are read. NumPy releases the GIL for the heavy parts."""
    models, progress = context.models(), Progress()
    edges = {key: reference.edges for key, reference in references.items()}
    count = partial(count_block, context.workspace, models, edges.pop(POPULATION, {}), edges)
    read = context.reader().blocks(blocks, id_hash=models.needs_id_hash)
    running: deque[Future[dict[str, pa.Table]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for block, people in zip(blocks, read, strict=True):
            running.append(pool.submit(count, block, people))
            if len(running) > 3:
                yield running.popleft().result()
                progress.report(f"counted up to {day_name(block.first)}")
        for future in running:
            yield future.result()


def _write(context: Context, counted: Iterable[dict[str, pa.Table]]) -> None:
    waiting: dict[str, list[pa.Table]] = defaultdict(list)
    size = 0

    def flush() -> None:
        counts.add(
            context.store, {name: pa.concat_tables(parts) for name, parts in waiting.items()}
        )
        waiting.clear()

    for tables in counted:
        for name, table in tables.items():
            if len(table):
                waiting[name].append(table)
                size += table.nbytes
        if size > _WRITE_BYTES:
            flush()
            size = 0
    flush()
