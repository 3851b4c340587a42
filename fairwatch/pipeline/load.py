"""Load what is new in each feed, and read again what a changed configuration needs."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from msgspec import structs

from fairwatch import sources
from fairwatch.config import Workspace
from fairwatch.config.feeds import Feed
from fairwatch.config.workspace import MOST_GROUPS
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import ConfigError, SourceError
from fairwatch.domain.labels import fold
from fairwatch.domain.load import Load
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.summary import StepResult
from fairwatch.pipeline.withdraw import require_columns
from fairwatch.sources.limits import CATEGORIES
from fairwatch.storage import erasure, loads, records, state
from fairwatch.storage.staging import Stage
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

log = logging.getLogger(__name__)


def load_feed(context: Context, *, feed: str, run: int) -> StepResult:
    """One transaction: a kill leaves all of the feed's new files loaded, or none.

    Its problems are the refused files. Raises `PassingError` if the source does not answer, and
    `ConfigError` if stored rows lack a column that can no longer be read.
    """
    store = context.store
    (source,) = (candidate for candidate in context.feeds() if candidate.name == feed)
    erasure.purge(store)  # A killed erasure is finished first.
    if feed == "registrations":
        erasure.require_same_keys(store, source)
    intake, seen, watermark = _Intake(context, source, run), None, None
    try:
        if source.source.url:
            watermark = intake.pull()
        else:
            seen = intake.read_files()
    except SourceError as error:
        intake.refused[source.source.path or f"[{feed}]"] = str(error)
    with store.transaction():
        loaded = intake.merge()
        if seen is not None:
            state.seen_files(feed).write(store, seen)
        if watermark and not intake.refused:
            state.watermark(feed).write(store, watermark)
    try:
        require_columns(store, source)
    except ConfigError as error:
        raise ConfigError(" ".join([str(error), *list(intake.refused.values())[:1]])) from None
    return StepResult(loaded=loaded, problems=intake.refused)


def most_values(workspace: Workspace, feed: Feed) -> dict[str, int]:
    groups = {fold(attribute.column) for attribute in workspace.attributes.values()}
    return {field.key: MOST_GROUPS if field.name in groups else CATEGORIES for field in feed.fields}


class _Intake:
    def __init__(self, context: Context, feed: Feed, run: int) -> None:
        self.refused: dict[str, str] = {}
        """The reason, by file name."""
        self._stage = Stage(context.store, feed, most_values(context.workspace, feed))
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

    def read_files(self) -> state.SeenFiles:
        before = state.seen_files(self._feed.name).read(self._context.store)
        seen = {}
        for file in sources.find_files(self._context.workspace.root, self._feed):
            stamp, content = before.get(file.name, ("", ""))
            try:
                if stamp != file.stamp and file.size not in self._sizes:
                    content = self._read_new(file)
                else:
                    content = content if stamp == file.stamp else file.digest()
                    self._read(file, content)
                seen[file.name] = file.stamp, content
            except sources.FileChanged as error:
                log.info("%s", error)
            except SourceError as error:
                self.refused[file.name] = str(error)
        return seen

    def pull(self) -> state.Watermark:
        reading, since = state.watermark(self._feed.name).read(self._context.store)
        since = since if reading == self._reading else None
        pull = sources.Pull(self._context.workspace.root, self._feed, since)
        load = self._new_load(pull.name, "")
        self._add(load, pull)
        load.digest = digest(self._reading, self._run, since, pull.watermark)
        return self._reading, pull.watermark or since

    def merge(self) -> list[str]:
        """Store what was read, and say what that is."""
        if not self._stage.loads:
            return []
        allowed = self._context.workspace.config.registrations.allow_redating
        merged = records.merge(self._stage, reread=self._reread, allow_redating=allowed)
        self.refused |= merged.refused
        stored = list(self._stage.loads.values())
        if not stored:
            return []
        origin = stored[0].name if len(stored) == 1 else f"{len(stored):,} files"
        line = f"{merged.changed:,} new or changed {self._feed.name} from {origin}"
        if flawed := sum(load.flawed for load in stored):
            line += f" ({flawed:,} with rejects: `fairwatch export rejects`)"
        return [line]

    def _read_new(self, file: sources.InputFile) -> str:
        """No loaded file has its size, so it is new, and can be hashed while it is read."""
        with ThreadPoolExecutor(1) as pool:
            content, load = pool.submit(file.digest), self._new_load(file.name, "", file.size)

            def batches() -> Iterator[Batch]:
                yield from sources.read_file(file, self._feed)
                load.digest = content.result()

            self._add(load, batches())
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
        self._add(load, sources.read_file(file, self._feed))
        if old:
            self._reread.add(old.load)

    def _add(self, load: Load, batches: Iterable[Batch]) -> None:
        self._stage.add(load, self._reporting(load, batches))
        self._known[load.digest] = load
        self._latest.pop(load.name, None)
        self._sizes.add(load.size)

    def _new_load(self, name: str, content: str, size: int | None = None) -> Load:
        self._next += 1
        fields = {field.key: field.header for field in self._feed.fields}
        origin = (self._feed.name, name, content, self._reading, fields)
        return Load(self._next - 1, *origin, self._run, self._context.as_of, size)

    def _reporting(self, load: Load, batches: Iterable[Batch]) -> Iterator[Batch]:
        rows = 0
        for batch in batches:
            rows += len(batch.rows)
            self._progress.report(f"{load.name}: {rows:,} rows read")
            yield batch
