"""Taking things out of the store: people, old rows, and files that were loaded by mistake."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch import sources
from fairwatch.config.decoding import suggestion
from fairwatch.config.feeds import ID, PERSON, Feed
from fairwatch.errors import ConfigError, FairwatchError
from fairwatch.load import Load
from fairwatch.periods import DAY, Block
from fairwatch.pipeline import counting, training
from fairwatch.pipeline.context import Context
from fairwatch.storage import days, erasure, loads, records
from fairwatch.storage.erasure import Traces


@dataclass
class Forgotten:
    registrations: int
    unknown: int
    """Ids that the store did not hold. They are barred all the same."""
    holders: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def forget(
    context: Context, keys: Collection[str], by: Literal["registration", "person"] | None
) -> Forgotten:
    """Erase the people behind these ids, with all their registrations, outcomes and spells."""
    workspace, store = context.workspace, context.store
    wanted = {key.strip() for key in keys}
    known = erasure.known_as(store, wanted)
    if by is None and workspace.config.registrations.person and known.ids & known.persons:
        raise ConfigError(
            "One of these is both a registration's id and a person's. Say which you mean with "
            "--by registration or --by person."
        )
    persons = wanted if by == "person" else set() if by else wanted - known.ids
    ids = wanted if by == "registration" else set() if by else wanted - (known.persons - known.ids)
    if not workspace.config.registrations.person:
        ids = persons = wanted
    traces = erasure.widen(store, Traces(ids, persons))
    with store.transaction():
        result = Forgotten(erasure.erase(store, traces), len(wanted - known.ids - known.persons))
        counting.recount(context)
    erasure.purge(store)
    for feed in workspace.feeds():
        _find_holders(workspace.root, feed, traces, result)
    return result


def _find_holders(root: Path, feed: Feed, traces: Traces, result: Forgotten) -> None:
    if feed.source.url:
        result.unchecked.append(f"the database of [{feed.name}]")
    own = traces.persons if feed.name == "spells" else traces.ids
    columns = {f"{PERSON}:key": traces.persons} | (
        {} if feed.name == "spells" else {f"{ID}:key": own}
    )

    def holds(table: pa.Table, column: str, keys: set[str]) -> bool:
        return column in table.column_names and bool(
            pc.any(pc.is_in(table[column], pa.array(list(keys), pa.string()))).as_py()
        )

    try:
        files = sources.find_files(root, feed)
    except FairwatchError:
        result.unchecked.append(f"the files of [{feed.name}]")
        return
    for file in files:
        try:
            if any(
                holds(batch.rejects, "id", own)
                or any(holds(batch.rows, column, keys) for column, keys in columns.items())
                for batch in sources.read_file(file, feed)
            ):
                result.holders.append(file.name)
        except FairwatchError:
            result.unchecked.append(file.name)


def apply_retention(context: Context) -> None:
    """Drop whole blocks once they are past the span. Their counts stay as they are."""
    config, store = context.workspace.config, context.store
    assert config.retention
    today = min(context.as_of, context.workspace.now().date())  # A trial date must erase nothing.
    first = Block.holding(config.retention.last_ended_by(today) + DAY, config.period).first
    if days.through(store, first - DAY) and not training.waiting_models(context):
        erasure.drop_before(store, first)
        erasure.purge(store)


def withdraw(context: Context, file: str, *, undo: bool) -> Load:
    """Take out the latest load of this file. With `undo`, let the next run load it again."""
    workspace, store = context.workspace, context.store
    candidates = [load for load in loads.all_loads(store) if load.withdrawn == undo]
    paths = {(folder / file).resolve() for folder in (workspace.root, Path.cwd())}
    named = [
        load
        for load in candidates
        if file in (load.name, str(load.load)) or (workspace.root / load.name).resolve() in paths
    ]
    if not named:
        raise ConfigError(
            f'"{file}" is not {"withdrawn" if undo else "loaded"}. '
            f"{suggestion(file, [load.name for load in candidates[-20:]])} "
            "`fairwatch export loads` lists every load."
        )
    with store.transaction():
        for load in named:
            if load.digest != named[-1].digest:
                continue
            if undo:
                loads.delete(store, load)
            else:
                records.retract(store, load.feed, [load.load])
                load.withdrawn = True
                loads.save(store, [load])
        counting.recount(context)
    return named[-1]
