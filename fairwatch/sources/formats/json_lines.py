"""JSON Lines: one object a line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO

from pydantic_core import from_json

from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits
from fairwatch.sources.formats import chunks, lines
from fairwatch.sources.formats.header import ColumnSearch, Layout

_NO_OBJECT = "the line is not a JSON object"


def read(stream: BinaryIO, search: ColumnSearch) -> Iterator[chunks.Chunk]:
    """A key that a line lacks is an empty cell. A column is missing if no line has its key."""
    # Writers leave out nulls, so only the end of the file shows that a column is missing.
    lenient = replace(search, fields=tuple(replace(f, optional=True) for f in search.fields))
    strict = dict(zip(lenient.fields, search.fields, strict=True))
    keys: dict[str, None] = {}
    numbered = enumerate((line for block in lines.blocks(stream) for line in block.splitlines()), 1)
    while part := _next_part(numbered):
        objects = {number: found for number, found in part if found is not None}
        faults = [chunks.RowFault(number, _NO_OBJECT) for number, found in part if found is None]
        for found in objects.values():
            if not found.keys() <= keys.keys():
                keys |= dict.fromkeys(found)
                limits.check_columns(len(keys))
        if not keys:
            raise SourceError("it is not JSON Lines, which has one whole object on each line.")
        names = list(keys)
        positions = lenient.layout(names).positions
        records = [
            [_first(found, names, places) for places in positions.values()]
            for found in objects.values()
        ]
        layout = Layout({strict.get(field, field): [at] for at, field in enumerate(positions)})
        if any(field.required and field not in layout.positions for field in search.fields):
            break
        yield replace(chunks.from_records(list(objects), records, layout), faults=faults)
    search.layout(list(keys), surely_header=True)


def _next_part(numbered: Iterator[tuple[int, bytes]]) -> list[tuple[int, dict[str, Any] | None]]:
    part, size = [], 0
    for number, line in islice(((n, line) for n, line in numbered if line.strip()), chunks.ROWS):
        part.append((number, _parsed(line)))
        size += len(line)
        if size > 2 * lines.BLOCK_BYTES:
            break
    return part


def _first(found: dict[str, Any], names: list[str], places: list[int]) -> Any:
    """The value under whichever spelling of its key this line uses."""
    for at in places:
        if names[at] in found:
            return found[names[at]]
    return None


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        found = from_json(line, allow_inf_nan=True)  # Python writes NaN for a missing number.
    except ValueError:
        return None
    return found if isinstance(found, dict) else None
