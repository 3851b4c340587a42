"""Taking people out of the store for good: on request, and after the retention span."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch import sources
from fairwatch.config.feeds import ID, PERSON, Feed
from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.domain.findings import Findings
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.count import is_current, recount
from fairwatch.pipeline.explain import explain
from fairwatch.storage import bases, erasure, state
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
    if by not in (None, "registration", "person"):
        raise ConfigError(f'by="{by}" is unknown. Use "registration" or "person".')
    wanted = set(map(context.stored_id, keys))
    known = erasure.known_as(store, wanted)
    if not workspace.config.registrations.person:
        named = Traces(ids=wanted, persons=wanted)  # Spells then know a person by the id.
    elif by:
        named = Traces(set(), wanted) if by == "person" else Traces(wanted, set())
    elif known.ids.symmetric_difference(known.persons) == wanted:  # Each is one or the other.
        named = known
    else:
        raise ConfigError(
            "One of these is not stored, or is both a registration's id and a person's. Say which "
            "you mean with --by registration or --by person."
        )
    traces, feeds = erasure.widen(store, named), context.feeds()
    with store.transaction():
        erased = erasure.erase(store, feeds[0], traces)
        result = Forgotten(erased, len(wanted - known.ids - known.persons))
        follow_removal(context)
    erasure.purge(store)
    for feed in feeds:
        _find_holders(context, feed, traces, result)
    return result


def follow_removal(context: Context) -> None:
    """Make counts and findings again, since either may name a group that only those rows had."""
    recount(context)
    state.FINDINGS.write(context.store, Findings())
    bases.forget(context.store, "findings")
    if is_current(context):
        explain(context)


def _find_holders(context: Context, feed: Feed, traces: Traces, result: Forgotten) -> None:
    if feed.source.url:
        result.unchecked.append(f"the database of [{feed.name}]")
    owners, columns = traces.persons, {f"{PERSON}:key": traces.persons}
    if feed.name != "spells":
        owners = columns[f"{ID}:key"] = traces.ids

    def holds(table: pa.Table, column: str, keys: set[str]) -> bool:
        return column in table.column_names and bool(
            pc.any(pc.is_in(table[column], pa.array(list(keys), pa.string()))).as_py()
        )

    try:
        files = sources.find_files(context.workspace.root, feed)
    except FairwatchError:
        result.unchecked.append(f"the files of [{feed.name}]")
        return
    for file in files:
        try:
            with file.fetched(context.store.scratch) as local:
                if any(
                    holds(batch.rejects, "id", owners)
                    or holds(batch.rejects, "person", traces.persons)
                    or any(holds(batch.rows, column, keys) for column, keys in columns.items())
                    for batch in sources.read_file(local, feed)
                ):
                    result.holders.append(file.name)
        except FairwatchError:
            result.unchecked.append(file.name)
