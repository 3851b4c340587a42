"""A file to batches: telling its format, and handing it to that format's reader."""

import re
from collections.abc import Iterator

from fairwatch.config.feeds import Feed
from fairwatch.domain.batch import Batch
from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits
from fairwatch.sources.formats import delimited, excel, json_lines, parquet, statistical
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.formats.header import ColumnSearch
from fairwatch.sources.formats.packed import unpacked
from fairwatch.sources.given import given_by, row_prefix, with_given
from fairwatch.sources.input_file import InputFile
from fairwatch.sources.parsing.batches import to_batches
from fairwatch.support.ahead import ahead
from fairwatch.support.digest import digest

LARGE = 16 * limits.MB
"""From this size on, parsing, converting and the caller's work overlap."""


def read_file(file: InputFile, feed: Feed) -> Iterator[Batch]:
    """Read a file in batches, with bounded memory. A file without rows gives none.

    May raise `SourceError` at any point, `FileChanged` among them. The batches that came before
    it are then void.
    """
    with file.reading():
        given = given_by(file.name, feed)
        if feed.is_numbered:
            given |= row_prefix(feed, digest(file.digest(), list(given.values()))[:12])
        search, pace = ColumnSearch.by(feed, given), ahead if file.size > LARGE else iter
        yield from pace(
            to_batches(lambda: pace(with_given(read_chunks(file, search), given)), feed)
        )


def read_chunks(file: InputFile, search: ColumnSearch) -> Iterator[Chunk]:
    """The file's cells as they were saved. Its content decides the format, whatever its name."""
    with file.open() as packed, unpacked(packed) as stream:
        start = stream.read(64)
        stream.seek(0)
        if start.startswith(b"PAR1"):
            yield from parquet.read(stream, search)
        elif start.startswith(excel.STARTS):
            yield from excel.read(stream, search)
        elif kind := statistical.kind_of(start):
            yield from statistical.read(stream, search, kind)
        elif re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", start):
            raise SourceError("it is one JSON list. Save it as JSON Lines: one object a line.")
        elif start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
            yield from json_lines.read(stream, search)
        else:
            yield from delimited.read(stream, search)
