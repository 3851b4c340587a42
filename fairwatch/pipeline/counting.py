"""Score the blocks of days whose rows, outcomes or settings changed, and fold them into counts."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from functools import partial

import pyarrow as pa
from msgspec import structs

from fairwatch.analysis.counts.block import count_block
from fairwatch.analysis.drift.columns import POPULATION, Reference, score_column
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.periods import Block, day_name
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import update_references
from fairwatch.storage import counts, days, erasure
from fairwatch.storage.days import Day
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

METHOD = 1
"""Raise this when the folding changes, so that stores count again."""
_WRITE_BYTES = 32_000_000


def count(context: Context) -> None:
    """Bring the counts in line with the rows, as of the context's date, in one transaction."""
    store, period = context.store, context.workspace.config.period
    kept_from = erasure.kept_from(store)
    if kept_from > date.min and (counted_in := store.recall("period", str, period)) != period:
        raise ConfigError(
            f"fairwatch.toml: period cannot change, because retention has dropped the rows before "
            f'{day_name(kept_from)}. Set period = "{counted_in}" again, or start a new workspace.'
        )
    stored_days = days.through(store, context.as_of)
    settings = _settings(context)
    with store.transaction():
        references = update_references(context, stored_days, settings)
        wanted = dict(_bases(context, stored_days, settings, references))
        done = counts.counted_blocks(store, kept_from)
        pending = {block: basis for block, basis in wanted.items() if done.get(block) != basis}
        stale = [block for block, basis in done.items() if wanted.get(block) != basis]
        if stale:
            counts.clear(store, stale)
        if pending:
            _write(context, _folded(context, list(pending), references))
            counts.mark_counted(store, pending)
        store.remember("period", period)
        store.remember("as_of", context.as_of)
        store.remember("counted_with", counting_basis(context))


def recount(context: Context) -> None:
    """After rows were taken out. Counts that await the next run anyway are only cleared."""
    if is_current(context):
        count(context)
    else:
        store = context.store
        counts.clear(store, list(counts.counted_blocks(store, erasure.kept_from(store))))
        store.remember("counted_with", "")
        store.remember("done", "")


def is_current(context: Context) -> bool:
    """Whether the stored counts were made with today's configuration and model versions."""
    return context.store.recall("counted_with", str, "") == counting_basis(context)


def require_current(context: Context) -> None:
    if not is_current(context):
        raise FairwatchError(
            "The counts are older than the configuration or the models. Use `fairwatch run` first."
        )


def counting_basis(context: Context) -> str:
    """A digest of the settings and model versions that shape the counts."""
    versions = [(fitted.name, fitted.version) for fitted in context.versions()]
    return digest(_settings(context), versions)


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


def _bases(
    context: Context, stored_days: Sequence[Day], settings: str, references: Mapping[str, Reference]
) -> Iterator[tuple[Block, str]]:
    """Each block, with a digest of everything that its counts depend on."""
    config = context.workspace.config
    due, versions = context.workspace.due_through(context.as_of), context.versions()
    reach = context.reader().spells_usable_to if config.spells else None
    blocks = defaultdict(list)
    for day in stored_days:
        outcomes = day.outcome_revision if day.day <= due else None
        blocks[Block.holding(day.day, config.period)].append((day.day, day.revision, outcomes))
    trained = {score_column(fitted.name) for fitted in versions}
    for block, revisions in blocks.items():
        applying = [(v.name, v.version) for v in versions if v.until < block.last]
        idle = trained - {score_column(name) for name, _ in applying}
        edges = {key: own.edges for key, own in references.items() if key not in idle}
        window = config.outcomes and reach and min(reach, config.outcomes.horizon.after(block.last))
        yield block, digest(settings, revisions, applying, edges, window, sorted(trained))


def _folded(
    context: Context, blocks: list[Block], references: Mapping[str, Reference]
) -> Iterator[dict[str, pa.Table]]:
    """Two blocks are folded while more are read. NumPy releases the GIL for the heavy parts."""
    panel, progress = context.panel(), Progress()
    edges = {key: reference.edges for key, reference in references.items()}
    fold = partial(count_block, context.workspace, panel, edges.pop(POPULATION, {}), edges)
    read = context.reader().blocks(blocks, id_hash=panel.needs_id_hash)
    running: deque[Future[dict[str, pa.Table]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for block, people in zip(blocks, read, strict=True):
            running.append(pool.submit(fold, block, people))
            if len(running) > 3:
                yield running.popleft().result()
                progress.report(f"counted up to {day_name(block.first)}")
        for future in running:
            yield future.result()


def _write(context: Context, folded: Iterable[dict[str, pa.Table]]) -> None:
    waiting: dict[str, list[pa.Table]] = defaultdict(list)
    size = 0

    def flush() -> None:
        counts.add(context.store, {name: pa.concat_tables(own) for name, own in waiting.items()})
        waiting.clear()

    for tables in folded:
        for name, table in tables.items():
            if len(table):
                waiting[name].append(table)
                size += table.nbytes
        if size > _WRITE_BYTES:
            flush()
            size = 0
    flush()
