"""Finding a feed's input files, here or behind an fsspec URL."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from fairwatch.config.feeds import Feed
from fairwatch.domain.errors import PassingError, SourceError

_NOT_DATA = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini|_success"
    r"|.*(~|\.(part|partial|filepart|crdownload|download|tmp|temp|swp|lock))",
    re.IGNORECASE,
)
_REMOTE_STAMPS = ("size", "etag", "ETag", "generation", "mtime", "LastModified", "Last-Modified",
                  "last_modified", "modify", "created", "CRC")  # fmt: skip


class FileChanged(SourceError):
    """The file was being written while it was read. The next run will find it again."""


@dataclass(frozen=True)
class InputFile:
    name: str
    """Relative to the workspace where possible. It holds no credentials."""
    size: int
    stamp: str
    """Changes whenever the content may have."""
    location: str = field(repr=False)
    filesystem: Any = field(default=None, repr=False, compare=False)
    """An fsspec file system, or None for a local file."""

    @classmethod
    def local(cls, path: Path, root: Path) -> "InputFile":
        status = path.stat()
        name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        printable = os.fsencode(name).decode(errors="backslashreplace")
        return cls(printable, status.st_size, _local_stamp(status), str(path))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        remote = self.filesystem
        with remote.open(self.location) if remote else Path(self.location).open("rb") as stream:
            yield stream

    def digest(self) -> str:
        """The SHA-256 of the content. Raises `SourceError`."""
        with self.reading(), self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Put the file's name on faults, and raise `FileChanged` if it is no longer as found."""
        try:
            yield
        except SourceError as error:
            self._check_unchanged()
            raise SourceError(f"{self.name}: {error}", private=error.private) from None
        except Exception as error:
            # Each remote file system has errors of its own.
            if not (self.filesystem or isinstance(error, OSError)):
                raise
            self._check_unchanged()
            raise SourceError(f"{self.name}: it cannot be read ({_cause(error)}).") from None
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        try:
            if self.filesystem:
                self.filesystem.invalidate_cache()
                stamp = _remote_stamp(self.filesystem.info(self.location))
            else:
                stamp = _local_stamp(Path(self.location).stat())
        except Exception:
            stamp = None
        if stamp != self.stamp:
            raise FileChanged(
                f"{self.name}: it changed while it was read, and is left for the next run."
            ) from None


def find_files(root: Path, feed: Feed) -> list[InputFile]:
    """The files that the feed's `path` names, sorted by name.

    Raises `SourceError`, or `PassingError` if a remote server does not answer.
    """
    pattern = feed.source.path
    if not pattern:
        return []
    try:
        files = _remote_files(pattern) if "://" in pattern else _local_files(root, pattern)
        return sorted(files, key=lambda file: file.name)
    except Exception as error:
        kind = PassingError if isinstance(error, ConnectionError | TimeoutError) else SourceError
        raise kind(f"{feed.name}.path cannot be listed ({_cause(error)}).") from None


def _local_files(root: Path, pattern: str) -> Iterator[InputFile]:
    path = root / Path(pattern).expanduser()
    if path.is_file():
        paths = [path]
    elif path.is_dir():
        paths = list(path.iterdir())
    else:
        parts = Path(pattern).expanduser().parts
        # Folders that exist are taken literally, brackets and all.
        fixed = max(n for n in range(len(parts)) if not n or root.joinpath(*parts[:n]).is_dir())
        folder = root.joinpath(*parts[:fixed])
        os.scandir(folder).close()  # A glob takes a forbidden folder for an empty one.
        any_case = re.sub(r"\[[^]]+]|[^\W\d_]", _either_case, "/".join(parts[fixed:]))
        # Unlike Path.glob, this one stays out of hidden folders.
        names = glob.glob(any_case, root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in set(names)]
    for path in paths:
        if not _NOT_DATA.fullmatch(path.name) and path.is_file():
            try:
                yield InputFile.local(path, root)
            except FileNotFoundError:
                continue


def _either_case(found: re.Match[str]) -> str:
    text = found[0]
    return f"[{text}{text.swapcase()}]" if len(text) == len(text.swapcase()) == 1 else text


def _remote_files(url: str) -> Iterator[InputFile]:
    import fsspec

    filesystem, path = fsspec.core.url_to_fs(url)
    filesystem.invalidate_cache()
    if "*" in path or (glob.has_magic(path) and "://" not in path):
        paths = filesystem.glob(path)
    elif filesystem.isfile(path):
        paths = [path]
    else:
        paths = filesystem.glob(f"{path.rstrip('/')}/*")
    first, link, outer = url.partition("::")
    scheme, _, address = first.partition("://")
    server = address.partition("/")[0]
    for found in paths:
        details = filesystem.info(found)
        if details["type"] == "file" and not _NOT_DATA.fullmatch(found.rpartition("/")[2]):
            # Some file systems, such as S3, have the server in their paths; others do not.
            place = found.lstrip("/")
            if not (server and path.lstrip("/").startswith(server)):
                place = f"{server}/{place}"
            name = found if "://" in found else f"{scheme}://{place}"
            size, stamp = details.get("size") or 0, _remote_stamp(details)
            yield InputFile(_public(name + link + outer), size, stamp, found, filesystem)


def _public(url: str) -> str:
    """The URL without its user, password and signed query."""
    return re.sub(r"\?[^/]*=.*", "", re.sub(r"://[^/]*@", "://", url))


def _cause(error: Exception) -> str:
    # A remote library's own text may quote the URL with its credentials.
    if isinstance(error, ImportError):
        return str(error)
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__


def _local_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _remote_stamp(details: dict[str, Any]) -> str:
    return ":".join(str(details[key]) for key in _REMOTE_STAMPS if key in details)
