"""Reading what is new in one feed, and what a changed configuration needs again."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow.compute as pc
from msgspec import structs

from fairwatch import sources
from fairwatch.config import Workspace
from fairwatch.config.feeds import DATE, Feed
from fairwatch.config.workspace import MOST_GROUPS
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import fold
from fairwatch.domain.load import Load, Replacement
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.origin import origin_of
from fairwatch.sources import names
from fairwatch.sources.given import given_by
from fairwatch.sources.limits import CATEGORIES
from fairwatch.sources.order import Order, as_written
from fairwatch.storage import loads, state
from fairwatch.storage.staging import Stage
from fairwatch.support.digest import digest
from fairwatch.support.progress import Progress

_MAY_HAVE_LABELS = re.compile(r"\.(z?sav|dta|zip)(\.gz)?$", re.IGNORECASE)
_PUT_OFF_AGAIN = (
    "It could not be loaded in the run before, either. Write it under a name that ends in .part "
    "and rename it when it is whole, or choose another schedule."
)


class Intake:
    """It only stages. What it found is in its public attributes, for `load` to store."""

    def __init__(self, context: Context, feed: Feed, run: int) -> None:
        store, source = context.store, feed.source
        everything = loads.all_loads(store)
        own = [load for load in everything if load.feed == feed.name]
        self.stage = Stage(store, feed, _most_values(context.workspace, feed))
        self.order = Order(
            state.order(feed.name).read(store), {x.load: x.name for x in own}, source.date_order
        )
        self.refused: dict[str, str] = {}
        """The reason, by file name."""
        self.private: dict[str, str] = {}
        """What only `check` may add to such a reason."""
        self.days: dict[int, DateRange] = {}
        """The first and the last date that was read, by load."""
        self.put_off: list[str] = []
        self.present: set[str] = set()
        self.vanished: set[str] = set()
        """The digests of the files that are there now, and of those that were at the last run."""
        self.reread: set[int] = set()
        self.partial: set[int] = set()
        """Pulls from a watermark on."""
        self.renamed: list[Load] = []
        self.completed: list[Replacement] = []
        self._context, self._feed, self._run = context, feed, run
        self._next = max((load.load for load in everything), default=0) + 1
        self._known = {self._identity(load.name, load.digest): load for load in own}
        self._latest = {load.name: load for load in own if not load.withdrawn}
        self._sizes = {load.size for load in own}
        self._copies: list[tuple[sources.InputFile, Load]] = []
        self._origin, self._progress = origin_of(store, feed), Progress()
        self._reading = digest(
            feed.fields,
            feed.timezone,
            [source.sheet, source.date_order, source.decimal],
            [source.url, source.query, source.watermark],
            *filter(None, [source.epoch, source.header]),
        )

    def _reading_of(self, name: str) -> str:
        """Whether a value is read as its label or its code depends on what is configured."""
        if not _MAY_HAVE_LABELS.search(name):
            return self._reading
        return digest(self._reading, self._feed.named_values)

    def read_files(self) -> state.SeenFiles:
        before, seen = state.seen_files(self._feed.name).read(self._context.store), {}
        waited = set(self.order.entries)
        files = as_written(sources.find_files(self._context.workspace.root, self._feed))
        if new := [file.name for file in files if file.name not in before]:
            self.order.expect(new)
        for file in files:
            stamp, content = before.get(file.name, ("", ""))
            known = content if stamp and stamp == file.stamp else None
            try:
                seen[file.name] = file.stamp, self._look_at(file, known, content)
            except SourceError as error:
                self.order.hold(file.name)
                if not isinstance(error, sources.FileChanged):
                    self.refuse(file.name, error)
                elif file.name in waited:
                    self.refused[file.name] = f"{error} {_PUT_OFF_AGAIN}"
                else:
                    self.put_off.append(file.name)
        self.order.keep_holding([*self.refused, *self.put_off])
        self._follow_renames(seen)
        self.present = {content for _, content in seen.values()}
        self.vanished = {content for _, content in before.values()} - self.present
        return seen

    def pull(self) -> state.Watermark:
        reading, since = state.watermark(self._feed.name).read(self._context.store)
        since = since if reading == self._reading else None
        pull = sources.Pull(self._context.workspace.root, self._feed, since)
        load = self._new_load(pull.name, "")
        load.written = self._context.workspace.now().timestamp()
        self._add(load, pull)
        self.order.keep_holding([])
        self.order.fill(load.name, load.load)
        load.digest = digest(self._reading, self._run, since, pull.watermark)
        if since:
            self.partial.add(load.load)
        return self._reading, pull.watermark or since

    def refuse(self, name: str, error: SourceError) -> None:
        self.refused[name], self.private[name] = str(error), error.private

    def _look_at(self, file: sources.InputFile, content: str | None, former: str) -> str:
        """Returns its digest, which is `content` if that is known. `former` is the last run's."""
        old = self._known.get(self._identity(file.name, content or ""))
        if old and (old.withdrawn or old.reading == self._reading_of(old.name)):
            self._copies.append((file, old))
            return old.digest
        with file.fetched(self._context.store.scratch) as file:
            if file.size not in self._sizes:  # Then it is new, and is hashed while it is read.
                return self._read_new(file, None)
            content = content or file.digest()
            old = self._known.get(self._identity(file.name, content))
            if not old or (content != former and self._is_sent_again(file, old)):
                return self._read_new(file, content)
            self._copies.append((file, old))
            if not old.withdrawn and old.reading != self._reading_of(old.name):
                self._read_again(file, old)
            return content

    def _is_sent_again(self, file: sources.InputFile, old: Load) -> bool:
        """Known content that is meant to overrule what came since, unlike a move or a backup."""
        if old.withdrawn:
            return False
        if old.name == file.name:
            return self._latest.get(file.name, old).load != old.load
        if file.name in self._latest and self._latest[file.name].digest != old.digest:
            return True
        is_copy = names.is_copy(file.name, of=old.name)
        is_last = self.order.entries[-1:] == [old.load]
        return file.written > old.written and not is_copy and not is_last

    def _read_new(self, file: sources.InputFile, content: str | None) -> str:
        load, before = self._new_load(file.name, content or "", file), self._latest.get(file.name)
        size = (before and before.size) or 0
        is_completed = before and 0 < size < file.size and file.begins_with(size, before.digest)
        with ThreadPoolExecutor(1) as pool:
            hashing = pool.submit(lambda: content or file.digest())

            def batches() -> Iterator[Batch]:
                yield from sources.read_file(file, self._feed)
                load.digest = hashing.result()

            self._add(load, batches())
        self.order.fill(file.name, load.load)
        self._latest[file.name] = load
        if before and is_completed:
            self.completed.append(Replacement(before.load, load.load, *ALWAYS, "completed"))
        return load.digest

    def _read_again(self, file: sources.InputFile, old: Load) -> None:
        """It keeps its number and its place."""
        load = self._new_load(old.name, old.digest, file)
        kept = {key: getattr(old, key) for key in ("load", "run", "as_of", "written", "redated")}
        self._add(structs.replace(load, **kept), sources.read_file(file, self._feed))
        self.reread.add(old.load)

    def _follow_renames(self, seen: state.SeenFiles) -> None:
        """A load goes by its file's new name, so that the next version of that is known for one."""
        for file, old in self._copies:
            load = self.stage.loads.get(old.load, old)
            if not load.withdrawn and seen.get(load.name, ("", ""))[1] != load.digest:
                load.name = file.name
                self.renamed.append(load)

    def _identity(self, name: str, content: str) -> tuple[str | None, ...]:
        """The same bytes are other rows in another partition, or under another date."""
        with suppress(SourceError):
            return content, *given_by(name, self._feed).values()
        return (content,)

    def _add(self, load: Load, batches: Iterable[Batch]) -> None:
        self.stage.add(load, self._reporting(load, batches))
        self._known[self._identity(load.name, load.digest)] = load
        self._sizes.add(load.size)

    def _new_load(self, name: str, content: str, file: sources.InputFile | None = None) -> Load:
        self._next += 1
        fields = {field.key: field.header for field in self._feed.fields}
        about = (self._feed.name, name, content, self._reading_of(name), fields)
        load = Load(self._next - 1, *about, self._run, self._context.as_of, origin=self._origin)
        return structs.replace(load, size=file.size, written=file.written) if file else load

    def _reporting(self, load: Load, batches: Iterable[Batch]) -> Iterator[Batch]:
        rows = 0
        for batch in batches:
            rows += len(batch.rows)
            if len(batch.rows) and f"{DATE}:date" in batch.rows.column_names:
                ends = [*pc.min_max(batch.rows[f"{DATE}:date"]).as_py().values()]
                ends += self.days.get(load.load, ())
                self.days[load.load] = min(ends), max(ends)
            self._progress.report(f"{load.name}: {rows:,} rows read")
            yield batch


def _most_values(workspace: Workspace, feed: Feed) -> dict[str, int]:
    groups = {fold(attribute.column) for attribute in workspace.attributes.values()}
    return {field.key: MOST_GROUPS if field.name in groups else CATEGORIES for field in feed.fields}
