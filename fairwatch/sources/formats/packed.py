"""A table that was packed with gzip, or is the only one in a zip archive."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits
from fairwatch.sources.formats import excel

_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/|~\$)")
_ABOUT = re.compile(r"(^|/)(read.?me|licen[cs]e|code.?book)[^/]*$", re.IGNORECASE)
_TABLE = re.compile(
    r"\.([ctp]sv|tab|txt|data?|parquet|xlsx?|jsonl|ndjson|z?sav|dta|sas7bdat|xpt)$", re.IGNORECASE
)


@contextmanager
def unpacked(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The stream itself, unless it is packed. Raises `SourceError`."""
    start = stream.read(4)
    stream.seek(0)
    try:
        if start.startswith(b"\x1f\x8b"):
            yield cast(BinaryIO, _LimitedGzip(fileobj=stream, mode="rb"))
        elif start == excel.ZIPPED:
            with zipfile.ZipFile(stream) as archive:
                yield _table_in(archive, stream)
        else:
            yield stream
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        what = "it is not a whole Excel workbook or zip archive" if start == excel.ZIPPED else None
        raise SourceError(
            f"{what or 'its gzip data is damaged or cut off'}. Deliver it again."
        ) from None


class _LimitedGzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        assert self.fileobj
        content = super().read(size)
        limits.check_unpacked(unpacked=self.tell(), packed=cast(BinaryIO, self.fileobj).tell())
        return content


def _table_in(archive: zipfile.ZipFile, whole: BinaryIO) -> BinaryIO:
    """A workbook is a zip archive too, and is itself the table."""
    if excel.MAIN_PART in map(str.lower, archive.namelist()):
        whole.seek(0)
        return whole
    files = [f for f in archive.infolist() if not (f.is_dir() or _HIDDEN.search(f.filename))]
    if len(files) > 1:
        files = [f for f in files if _TABLE.search(f.filename) and not _ABOUT.search(f.filename)]
    if len(files) != 1:
        raise SourceError(
            f"it is a zip archive with {len(files) or 'no'} tables, and only one can be read. "
            "Unpack it, or save the table as CSV."
        )
    limits.check_unpacked(unpacked=files[0].file_size, packed=files[0].compress_size)
    try:
        return cast(BinaryIO, archive.open(files[0]))
    except RuntimeError:
        raise SourceError(
            "it is a zip archive with a password, or packed by a rare method. Unpack it."
        ) from None
