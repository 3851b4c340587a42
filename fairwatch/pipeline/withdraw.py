"""Taking loads out again, and finding those that today's configuration cannot use."""

import logging
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from msgspec import structs

from fairwatch import sources
from fairwatch.config.decoding import suggestion
from fairwatch.config.feeds import SPELL_KIND, Feed, Field
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import fold
from fairwatch.domain.load import Load
from fairwatch.domain.periods import day_name
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.erase import follow_removal
from fairwatch.pipeline.origin import former_loads, listed
from fairwatch.storage import erasure, loads, state, versions
from fairwatch.storage.store import Store

log = logging.getLogger(__name__)


def require_columns(store: Store, feed: Feed) -> None:
    """Stop if stored rows lack a column, or hold another column's values under its name."""
    outdated = loads.still_standing(store, _unfit(store, feed))
    if not outdated:
        return
    files, load = listed(outdated), outdated[0]
    field = next(field for field in feed.fields if not _serves(load, field))
    remedy = "Deliver those rows again, or take them out with `fairwatch withdraw --outdated`."
    if before := load.fields.get(field.key):
        raise ConfigError(
            f'fairwatch.toml now reads "{field.header}" where {files} gave "{before}". {remedy} '
            f'If the column was only renamed, list both under [columns]: "{field.column}" = '
            f'["{field.header}", "{before}"].'
        )
    if not field.required and field.name != SPELL_KIND:
        remedy += f' To count it as missing, add optional = ["{field.header}"] to [{feed.name}].'
    raise ConfigError(
        f'fairwatch.toml now needs "{field.header}", which was not kept from {files}, and cannot '
        f"be read from there now. {remedy}"
    )


def withdraw(context: Context, files: Sequence[str], *, outdated: bool) -> list[Load]:
    """Take out the latest load of each file and, if asked, those that a run stopped for."""
    store = context.store
    chosen = {load.load: load for file in files for load in _named(context, file, withdrawn=False)}
    for feed in context.feeds() if outdated else ():
        chosen |= {load.load: load for load in _outdated(store, feed)}
    _mind_dropped_rows(store, chosen.values())
    with store.transaction():
        loads.save(store, [structs.replace(load, withdrawn=True) for load in chosen.values()])
        for name in {load.feed for load in chosen.values()}:
            versions.withdraw(store, name, [n for n, load in chosen.items() if load.feed == name])
            state.watermark(name).write(store, state.NEVER_PULLED)
        follow_removal(context)
    erasure.purge(store)
    for key in {(load.feed, load.name) for load in chosen.values()}:
        earlier = [load for load in loads.in_force(store) if (load.feed, load.name) == key]
        if left := loads.still_standing(store, earlier):
            log.warning("Rows of an earlier version of %s still count.", listed(left))
    return list(chosen.values())


def reinstate(context: Context, files: Sequence[str]) -> list[Load]:
    """Let the next run read these again, in their old place among the loads."""
    chosen = [_named(context, file, withdrawn=True)[-1] for file in files]
    for load in chosen:
        found = (
            file
            for feed in context.feeds()
            for file in sources.find_files(context.workspace.root, feed)
            if feed.name == load.feed and file.size == load.size
        )
        if not any(_digest(context, file) == load.digest for file in found):
            raise ConfigError(f"No file holds what {load.name} held. Put it back first.")
    # A load that was read with other settings is read again.
    loads.save(context.store, [structs.replace(old, withdrawn=False, reading="") for old in chosen])
    return chosen


def _digest(context: Context, file: sources.InputFile) -> str:
    with file.fetched(context.store.scratch) as local:
        return local.digest()


def _mind_dropped_rows(store: Store, chosen: Iterable[Load]) -> None:
    kept_from = state.KEPT_FROM.read(store)
    if kept_from == date.min:
        return
    for load in chosen:
        if load.feed == "registrations" and load.rows and (load.last_day or date.max) < kept_from:
            raise ConfigError(
                f"{load.name} cannot be withdrawn: retention has dropped its rows, and only their "
                "counts are left. Restore a backup from before then."
            )
    log.warning("The counts before %s stay as they are: their rows are gone.", day_name(kept_from))


def _outdated(store: Store, feed: Feed) -> list[Load]:
    """With the overruled ones, whose rows would come back in place of the others'."""
    unfit = {load.load: load for load in [*_unfit(store, feed), *former_loads(store, feed)]}
    standing, kept_from = (
        loads.still_standing(store, [*unfit.values()]),
        state.KEPT_FROM.read(store),
    )
    with_rows = [load for load in unfit.values() if (load.last_day or date.max) >= kept_from]
    return [*standing, *with_rows] if standing else []


def _unfit(store: Store, feed: Feed) -> list[Load]:
    return [
        load
        for load in loads.in_force(store)
        if load.feed == feed.name and not all(_serves(load, field) for field in feed.fields)
    ]


def _serves(load: Load, field: Field) -> bool:
    if field.key in load.fields:
        return fold(load.fields[field.key]) in map(fold, field.headers)
    return field.optional and field.name != SPELL_KIND  # A spell is known by its kind.


def _named(context: Context, file: str, *, withdrawn: bool) -> list[Load]:
    """The latest load with this name or number, and any others of the same content."""
    root = context.workspace.root
    candidates = [load for load in loads.all_loads(context.store) if load.withdrawn == withdrawn]
    paths = {(folder / file).resolve() for folder in (root, Path.cwd())}
    named = [
        load
        for load in candidates
        if file in (load.name, str(load.load)) or (root / load.name).resolve() in paths
    ]
    if not named:
        raise ConfigError(
            f'"{file}" is not {"withdrawn" if withdrawn else "loaded"}. '
            f"{suggestion(file, [load.name for load in candidates[-20:]])} "
            "`fairwatch export loads` lists every load."
        )
    latest = named[-1]
    twins = (x for x in candidates if (x.feed, x.digest) == (latest.feed, latest.digest))
    return [*(load for load in twins if load is not latest), latest]
