"""Load what is new in each feed, and read again what a changed configuration needs."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from fairwatch import sources
from fairwatch.config import Workspace
from fairwatch.config.feeds import Feed
from fairwatch.config.workspace import MOST_GROUPS
from fairwatch.domain.errors import ConfigError, SourceError
from fairwatch.domain.labels import fold
from fairwatch.domain.load import Load
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.withdrawing import require_columns
from fairwatch.sources.limits import CATEGORIES
from fairwatch.storage import erasure, loads
from fairwatch.storage.columns import add_columns
from fairwatch.storage.store import Store
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

if TYPE_CHECKING:
    from fairwatch.domain.batch import Batch
    from fairwatch.storage.staging import Stage

log = logging.getLogger(__name__)


@dataclass
class Taken:
    """What one feed brought."""

    loads: list[Load] = field(default_factory=list)
    changed: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    """The reason, by file name."""

    def __str__(self) -> str:
        first, flawed = self.loads[0], sum(load.flawed for load in self.loads)
        origin = first.name if len(self.loads) == 1 else f"{len(self.loads):,} files"
        rejects = f" ({flawed:,} with rejects: `fairwatch export rejects`)" if flawed else ""
        return f"{self.changed:,} new or changed {first.feed} from {origin}{rejects}"


def take_in(context: Context, feed: Feed, run: int) -> Taken:
    """One transaction: a kill leaves all of the feed's new files loaded, or none.

    Raises `PassingError` if the source does not answer, and `ConfigError` if stored rows lack a
    column that can no longer be read.
    """
    if feed.name == "registrations":
        erasure.require_same_keys(context.store, feed)
    intake = _Intake(context, feed, run)
    try:
        memos = intake.pull() if feed.source.url else intake.read_files()
    except SourceError as error:
        intake.taken.refused[feed.source.path or f"[{feed.name}]"] = str(error)
        memos = {}
    with context.store.transaction():
        add_columns(context.store, feed)
        intake.merge()
        if not (feed.source.url and intake.taken.refused):
            for name, value in memos.items():
                context.store.remember(name, value)
    try:
        require_columns(context.store, feed)
    except ConfigError as error:
        raise ConfigError(
            " ".join([str(error), *list(intake.taken.refused.values())[:1]])
        ) from None
    return intake.taken


def input_digest(store: Store) -> str:
    """Of everything that is loaded, in its order."""
    return digest([(load.feed, load.digest) for load in loads.in_force(store)])


def most_values(workspace: Workspace, feed: Feed) -> dict[str, int]:
    groups = {fold(attribute.column) for attribute in workspace.attributes.values()}
    return {own.key: MOST_GROUPS if own.name in groups else CATEGORIES for own in feed.fields}


class _Intake:
    def __init__(self, context: Context, feed: Feed, run: int) -> None:
        self.taken = Taken()
        self._context, self._feed, self._run = context, feed, run
        everything = loads.all_loads(context.store)
        self._next = max((load.load for load in everything), default=0) + 1
        self._known = {load.digest: load for load in everything if load.feed == feed.name}
        self._latest = {
            load.name: load for load in everything if load.feed == feed.name and not load.withdrawn
        }
        self._sizes = {load.size for load in self._known.values()}
        self._reread: set[int] = set()
        self._progress = Progress()
        source = feed.source
        self._reading = digest(
            feed.fields,
            feed.timezone,
            [source.sheet, source.date_order, source.decimal],
            [source.url, source.query, source.watermark],
        )

    @cached_property
    def stage(self) -> "Stage":
        from fairwatch.storage.staging import Stage

        context = self._context
        return Stage(context.store, self._feed, most_values(context.workspace, self._feed))

    def read_files(self) -> dict[str, object]:
        memo = f"files:{self._feed.name}"
        before = self._context.store.recall(memo, dict[str, tuple[str, str]], {})
        seen = {}
        for file in sources.find_files(self._context.workspace.root, self._feed):
            stamp, content = before.get(file.name, ("", ""))
            try:
                if stamp != file.stamp and file.size not in self._sizes:
                    content = self._read_new(file)
                else:
                    self._read(file, content := content if stamp == file.stamp else file.digest())
                seen[file.name] = file.stamp, content
            except sources.FileChanged as error:
                log.info("%s", error)
            except SourceError as error:
                self.taken.refused[file.name] = str(error)
        return {} if seen == before else {memo: seen}

    def pull(self) -> dict[str, object]:
        memo = f"watermark:{self._feed.name}"
        reading, since = self._context.store.recall(memo, tuple[str, str | None], ("", None))
        since = since if reading == self._reading else None
        pull = sources.Pull(self._context.workspace.root, self._feed, since)
        load = self._new_load(pull.name, "")
        self._stage(load, pull)
        load.digest = digest(self._reading, self._run, since, pull.watermark)
        return {memo: (self._reading, pull.watermark or since)}

    def merge(self) -> None:
        if "stage" in vars(self) and self.stage.loads:
            from fairwatch.storage import records

            allowed = self._context.workspace.config.registrations.allow_redating
            merged = records.merge(self.stage, reread=self._reread, allow_redating=allowed)
            self.taken.loads, self.taken.changed = list(self.stage.loads.values()), merged.changed
            self.taken.refused |= merged.refused

    def _read_new(self, file: sources.InputFile) -> str:
        """No loaded file has its size, so it is new, and can be hashed while it is read."""
        with ThreadPoolExecutor(1) as pool:
            content, load = pool.submit(file.digest), self._new_load(file.name, "", file.size)

            def batches() -> Iterator["Batch"]:
                yield from sources.read_file(file, self._feed)
                load.digest = content.result()

            self._stage(load, batches())
        return load.digest

    def _read(self, file: sources.InputFile, content: str) -> None:
        old = self._known.get(content)
        if old and old.withdrawn:
            return
        if old and old.name == file.name and self._latest.get(file.name, old) is not old:
            old = None  # An earlier version was put back, to overrule the one that replaced it.
        if old and old.reading == self._reading:
            return
        load = self._new_load(file.name, content, file.size)
        if old:
            load = structs.replace(load, load=old.load, name=old.name, run=old.run, as_of=old.as_of)
        self._stage(load, sources.read_file(file, self._feed))
        self._reread |= {old.load} if old else set()

    def _stage(self, load: Load, batches: Iterable["Batch"]) -> None:
        self.stage.add(load, self._reporting(load, batches))
        self._known[load.digest] = load
        self._latest.pop(load.name, None)
        self._sizes.add(load.size)

    def _new_load(self, name: str, content: str, size: int | None = None) -> Load:
        self._next += 1
        fields = {own.key: own.header for own in self._feed.fields}
        origin = (self._feed.name, name, content, self._reading, fields)
        return Load(self._next - 1, *origin, self._run, self._context.as_of, size)

    def _reporting(self, load: Load, batches: Iterable["Batch"]) -> Iterator["Batch"]:
        rows = 0
        for batch in batches:
            rows += len(batch.rows)
            self._progress.report(f"{load.name}: {rows:,} rows read")
            yield batch
