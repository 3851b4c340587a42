"""Score the blocks of days whose rows, outcomes or settings changed, and count them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain

import pyarrow as pa
from msgspec import structs

from fairwatch.analysis.block import count_block
from fairwatch.config.workspace import Workspace
from fairwatch.counts.reference_groups import require_reference_groups
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.load import StoredDay
from fairwatch.domain.periods import Block, day_name, overlap, ranges_from
from fairwatch.domain.reference import POPULATION, Reference, score_references
from fairwatch.domain.rule import Rule
from fairwatch.domain.staleness import Staleness
from fairwatch.pipeline import policy
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.references import update_references
from fairwatch.pipeline.summary import StepResult
from fairwatch.storage import bases, counts, days, state
from fairwatch.storage.bases import WHOLE_WORK
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

METHOD = 1
"""Raise this when the counting changes, so that stores count again."""
BANDING = 3
"""The same, where the counts that are there may be read until the next run."""
NOT_CURRENT = (
    "The counts are older than the configuration or the models. Use `fairwatch run` first."
)
_WRITE_BYTES = 32_000_000


def score_and_count(context: Context, run: int) -> StepResult:
    """The configuration goes on record together with the first counts that rest on it."""
    with context.store.transaction():
        is_respelled = context.former_spellings != state.FORMER_SPELLINGS.read(context.store)
        entries = policy.put_on_record(context, run=run)
        count_blocks(context)
        policy.note_decided(context.store)
    require_reference_groups(context.history())
    with bases.doing(context.store, "drill-down") as drill_down:
        context.drill_down.start(context.history(), drill_down)  # It runs beside the next steps.
    notes = policy.notes_on(entries)
    if is_respelled and not all(
        rule.is_observed for rule in chain(*context.models().rules.values())
    ):
        notes.append(
            f"Decisions up to {day_name(context.former_spellings[-1].last)} stay as they were "
            "calculated with the former spellings. If those were wrong, use `fairwatch restate`."
        )
    return StepResult(notes=notes)


def recount(context: Context) -> None:
    """After rows were taken out. Counts that await the next run anyway are only cleared."""
    store = context.store
    if is_current(context):
        count_blocks(context)
    else:
        _clear(context, bases.read(store, "blocks").obsolete)
        bases.forget(store, "blocks")
        bases.forget(store, "counts")


def is_current(context: Context) -> bool:
    """Whether the stored counts were made with today's configuration and model versions."""
    return not bases.read(context.store, "counts").is_stale(WHOLE_WORK, *made_with(context))


def require_current(context: Context) -> None:
    if not is_current(context):
        raise FairwatchError(NOT_CURRENT)


def made_with(context: Context) -> tuple[object, ...]:
    """The settings and the model versions that shape the counts."""
    tables, timelines = context.workspace.config.models, context.workspace.timelines
    dated = [
        table.as_stored()
        for name, table in tables.items()
        if table != timelines[name].phases[0].settings
    ]
    return (
        _settings(context),
        [(fitted.name, fitted.version) for fitted in context.versions()],
        *dated,
        *sorted({limit.by for limit in context.workspace.config.limits if limit.by}),
    )


def count_blocks(context: Context) -> None:
    """Bring the counts in line with the rows, as of the context's date, in one transaction."""
    store = context.store
    stored_days, settings = days.through(store, context.as_of), _settings(context)
    with store.transaction(), bases.doing(store, "blocks") as blocks:
        references = update_references(context, stored_days, settings)
        stale = list(_stale_blocks(context, blocks, stored_days, settings, references))
        _clear(context, [*blocks.obsolete, *(b.key for b in stale if b.key in blocks.done)])
        if stale:
            _write(context, _counted(context, stale, references))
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
    first_settings = {
        name: line.phases[0].settings.as_stored() for name, line in workspace.timelines.items()
    }
    return digest(
        METHOD,
        [config.period, first_settings, config.conditional, config.tiers, config.caseworkers],
        [workspace.formulas, workspace.spellings, workspace.features],
        [structs.replace(group, reference=None) for group in config.groups.values()],
        list(config.groups),
        [outcomes, config.outcomes and workspace.outcome_words],
        [config.spells and config.spells.exclude, [feed.name for feed in context.feeds()]],
        bool(config.registrations.person),
        *context.former_spellings,
        *([config.outcomes.above] if config.outcomes and config.outcomes.above is not None else []),
    )


def _stale_blocks(
    context: Context,
    blocks: Staleness,
    stored_days: Sequence[StoredDay],
    settings: str,
    references: Mapping[str, Reference],
) -> Iterator[Block]:
    workspace, config = context.workspace, context.workspace.config
    due, reader = workspace.due_through(context.as_of), context.reader()
    covered, booleans = config.spells and reader.spells.covered, reader.boolean_spellings()
    by_block = defaultdict(list)
    for day in stored_days:
        by_block[Block.holding(day.day, config.period)].append(day.revisions(due))
    model_set = context.models()
    for block, revisions in by_block.items():
        window = []
        if config.outcomes and covered:
            needed = block.first, config.outcomes.horizon.after(block.last)
            window = [both for part in covered if (both := overlap(part, needed))]
        edges = references[POPULATION].edges
        models = [
            (
                _in_force(workspace, name, model_set.rules[name], block, references),
                model_set.undelivered(name, block),
            )
            for name in model_set.names
        ]
        if blocks.is_stale(
            block.key,
            BANDING,
            settings,
            revisions,
            window,
            edges,
            models,
            booleans,
            workspace.segmentations,
        ):
            yield block


def _in_force(
    workspace: Workspace,
    model: str,
    rules: Sequence[Rule],
    block: Block,
    references: Mapping[str, Reference],
) -> object:
    """All about a model that bears on a block, so that a dated change leaves earlier ones alone."""
    decided = [(days, rule.decisions) for rule in rules if (days := overlap(rule.days, block))]
    found = score_references(references, model)
    eras = zip(ranges_from([reference.since for reference in found]), found, strict=True)
    edges = [(ref.since, ref.edges) for days, ref in eras if decided and overlap(days, block)]
    line = workspace.timelines[model]
    live = [days for each in line.live_days if (days := overlap(each, block))]
    is_overseen = model in workspace.overseen_models
    return (
        model,
        decided,
        edges,
        live,
        min(line.days[1], block.last),
        is_overseen,
        workspace.stage_of(model),
    )


def _counted(
    context: Context, blocks: list[Block], references: Mapping[str, Reference]
) -> Iterator[dict[str, pa.Table]]:
    """Two blocks are counted while more are read. NumPy releases the GIL for the heavy parts."""
    models, progress = context.models(), Progress()
    count = partial(count_block, context.workspace, models, references)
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
