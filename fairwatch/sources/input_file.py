"""One input file, here or behind an fsspec URL."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

from dateutil import parser

from fairwatch.domain.errors import SourceError
from fairwatch.sources.limits import MB

_VERSION_KEYS = ("ETag", "etag", "generation", "CRC")
_TIME_KEYS = ("mtime", "LastModified", "Last-Modified", "last_modified", "modify", "created")


class FileChanged(SourceError):
    """The file was being written while it was read. The next run will find it again."""


@dataclass(frozen=True)
class InputFile:
    name: str
    """Relative to the workspace where possible. It holds no credentials."""
    size: int
    written: float
    """A Unix time, or 0 if it is not known."""
    stamp: str
    """Changes whenever the content may have. Empty if a server gives nothing to tell by."""
    location: str = field(repr=False)
    filesystem: Any = field(default=None, repr=False, compare=False)
    """An fsspec file system, or None for a local file."""

    @classmethod
    def local(cls, path: Path, root: Path) -> "InputFile":
        status = path.stat()
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return cls(local_name(path, root), status.st_size, status.st_mtime, stamp, str(path))

    @classmethod
    def remote(cls, name: str, path: str, filesystem: Any, details: dict[str, Any]) -> "InputFile":
        # A listing and a single look-up may give the time with different precision.
        size, written = details.get("size") or 0, _written(details)
        version = next(filter(None, map(details.get, _VERSION_KEYS)), written)
        stamp = f"{size}:{version}".replace('"', "") if version else ""
        return cls(name, size, written, stamp, path, filesystem)

    @contextmanager
    def fetched(self, scratch: Path) -> Iterator["InputFile"]:
        """The file itself, or a private copy of a remote one. Raises `SourceError`.

        Readers seek, make several passes and use threads, which few remote file systems allow.
        """
        if not self.filesystem:
            yield self
            return
        with NamedTemporaryFile(dir=scratch) as copy:
            with self.reading(), self.filesystem.open(self.location) as stream:
                shutil.copyfileobj(stream, copy, 8 * MB)
                copy.flush()
            found = InputFile.local(Path(copy.name), scratch)
            yield replace(found, name=self.name, written=self.written)

    def open(self) -> BinaryIO:
        assert not self.filesystem, "It must be fetched first."
        return Path(self.location).open("rb")

    def digest(self) -> str:
        """The SHA-256 of the content. Raises `SourceError`."""
        with self.reading(), self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    def begins_with(self, size: int, digest: str) -> bool:
        """Whether its first bytes are those of a file with that size and SHA-256."""
        found = hashlib.sha256()
        with self.reading(), self.open() as stream:
            while block := stream.read(min(size - stream.tell(), 8 * MB)):
                found.update(block)
        return found.hexdigest() == digest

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
            raise self._unreadable(error) from None
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        try:
            if remote := self.filesystem:
                remote.invalidate_cache()
                stamp = InputFile.remote("", "", remote, remote.info(self.location)).stamp
            else:
                stamp = InputFile.local(Path(self.location), Path()).stamp
        except FileNotFoundError:
            stamp = None
        except Exception as error:
            raise self._unreadable(error) from None
        if stamp != self.stamp:
            raise FileChanged(f"{self.name}: it changed while it was read.") from None

    def _unreadable(self, error: Exception) -> SourceError:
        return SourceError(f"{self.name}: it cannot be read ({safe_cause(error)}).")


def local_name(path: Path, root: Path) -> str:
    name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    return os.fsencode(name).decode(errors="backslashreplace")


def safe_cause(error: Exception) -> str:
    """A remote library's own text may quote the URL with its credentials."""
    if isinstance(error, ImportError):
        return str(error)
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__


def _written(details: dict[str, Any]) -> float:
    moment = next(filter(None, map(details.get, _TIME_KEYS)), 0)
    if isinstance(moment, str):
        moment = parser.parse(moment)
    return moment.timestamp() if isinstance(moment, datetime) else float(moment)
