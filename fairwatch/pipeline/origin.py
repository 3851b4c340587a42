"""Rows that came from a path or query which the configuration no longer names."""

from collections.abc import Collection, Sequence

from msgspec import structs

from fairwatch.config.feeds import Feed
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.load import Load
from fairwatch.pipeline.context import Context
from fairwatch.sources.files import would_find
from fairwatch.sources.replacing import Versions
from fairwatch.storage import loads, state, versions
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest

_NAMED = 10


def origin_of(store: Store, feed: Feed) -> str:
    source = feed.source
    return digest(state.salt(store), source.path, source.url, source.query)


def settle_origins(context: Context, feed: Feed, present: Collection[str]) -> list[str]:
    """Let `mode` decide what becomes of them, and say what it did.

    `present` holds the digests of the files that the source has now. Without `mode` such rows are
    noted for `require_one_origin`.
    """
    store, mode, origin = context.store, feed.source.mode, origin_of(context.store, feed)
    delivered = loads.delivered(store, feed.name)
    others = [load for load in delivered if load.origin != origin]
    former = [
        load
        for load in others
        if load.digest not in present and not _still_named(context, feed, load, delivered[-1])
    ]
    left, notes = loads.still_standing(store, former), []
    numbers = {load.load for load in former}
    current = [load for load in delivered if load.load not in numbers and load.covers]
    if left and mode == "snapshot" and current:
        gone = _replace(store, feed, former, current)
        notes.append(
            f"{gone:,} {feed.name} from {listed(left)} no longer count, since the new source lacks "
            "them. Any that lie outside its days stay."
        )
    elif left and mode == "additions":
        notes.append(f"The {feed.name} from {listed(left)} go on counting under the new source.")
    elif left:
        state.former(feed.name).write(store, (origin, sorted(numbers)))
        others = [load for load in others if load.load not in numbers]
    loads.save(store, [structs.replace(load, origin=origin) for load in others])
    return notes


def former_loads(store: Store, feed: Feed) -> list[Load]:
    """As the last run found them, with those that later ones overrule."""
    origin, numbers = state.former(feed.name).read(store)
    if not numbers or origin != origin_of(store, feed):
        return []
    found = set(numbers)
    return [load for load in loads.in_force(store) if load.load in found and load.origin != origin]


def require_one_origin(store: Store, feed: Feed) -> None:
    if left := loads.still_standing(store, former_loads(store, feed)):
        setting = f"{feed.name}.{'path' if feed.source.path else 'query'}"
        raise ConfigError(
            f"fairwatch.toml: {setting} no longer gives some rows that came from {listed(left)}. "
            "Take them out with `fairwatch withdraw --outdated`. Or, under "
            f'[{feed.name}], set mode = "additions" to go on counting them, or mode = "snapshot" '
            "to let the new source replace them for the days that it covers."
        )


def listed(chosen: Sequence[Load]) -> str:
    names = list(dict.fromkeys(load.name for load in chosen))
    more = f" and {len(names[_NAMED:]):,} more" if names[_NAMED:] else ""
    return ", ".join(names[:_NAMED]) + more


def _still_named(context: Context, feed: Feed, load: Load, latest: Load) -> bool:
    if feed.source.path:
        return load.size is not None and would_find(
            context.workspace.root, feed.source.path, load.name
        )
    return not load.origin and load.name == latest.name  # Its query was not recorded.


def _replace(store: Store, feed: Feed, former: Sequence[Load], current: Sequence[Load]) -> int:
    found = list(Versions(feed, [], []).replacing(former, current, "new_source"))
    versions.add_replacements(store, found)
    return versions.apply_replacements(store, feed.name, [load.load for load in former])
