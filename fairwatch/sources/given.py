"""Cells that a source does not hold: row numbers, a file's date, and its partition's values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import DATE, FILE_NAME, ID, Feed, Field
from fairwatch.domain.errors import SourceError
from fairwatch.sources import names
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.formats.header import loose

Given = Mapping[Field, str | None]
"""The cell that all rows have. For an id that is made, what comes before the row's number."""


def given_by(name: str, feed: Feed) -> dict[Field, str | None]:
    """What a file's name and the configuration say of all its rows. Raises `SourceError`."""
    partitions = {loose(key): value for key, value in names.partitions(name).items()}
    given = {
        field: partitions[key]
        for field in feed.fields
        for key in map(loose, field.headers)
        if key in partitions
    }
    for field in feed.fields:
        if field.name == DATE and field.is_made:
            is_named = field.header == FILE_NAME
            given[field] = (
                names.date_cell(name, feed.source.date_order) if is_named else field.header
            )
            if not given[field]:
                raise SourceError(
                    f'date = "{FILE_NAME}", but its name holds no date with one reading. Name it '
                    "like scores-2025-01-31.csv, or set date_order."
                )
    return given


def row_prefix(feed: Feed, prefix: str) -> dict[Field, str | None]:
    return {field: prefix for field in feed.fields if field.name == ID and field.is_made}


def with_given(chunks: Iterable[Chunk], given: Given) -> Iterator[Chunk]:
    """A file's own column counts before its partition's value."""
    for chunk in chunks:
        columns = dict(chunk.columns)
        for field, cell in given.items():
            if field.name == ID and field.is_made:
                numbers = pa.array(chunk.rows).cast(pa.string())
                columns[field] = pc.binary_join_element_wise(cell, numbers, "-")
            elif field.if_present() in columns:
                columns[field] = columns.pop(field.if_present())
            else:
                columns[field] = pa.repeat(pa.scalar(cell, pa.string()), len(chunk.rows))
        yield replace(chunk, columns=columns)
