"""Finding a source's header row, and the fields' columns in it."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Self

from fairwatch.config.feeds import DATE, FILE_NAME, ID, PERSON, ROW_NUMBER, Feed, Field
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import fold
from fairwatch.sources import limits

_WITHOUT = {
    ID: f' Registrations without an id are numbered by id = "{ROW_NUMBER}".',
    DATE: f' Registrations without a date take date = "{FILE_NAME}", or date = 2025-01-31.',
}


@dataclass(frozen=True)
class Layout:
    """Where the fields stand. A header that is repeated has several positions."""

    positions: dict[Field, list[int]]

    @property
    def used(self) -> list[int]:
        return sorted({position for found in self.positions.values() for position in found})

    def columns(self, column_at: Callable[[int, Field], Any]) -> dict[Field, Any]:
        """Each field's Arrow array. Columns that share a header must agree."""
        columns = {}
        for field, positions in self.positions.items():
            columns[field], *twins = (column_at(position, field) for position in positions)
            if not all(twin.equals(columns[field]) for twin in twins):
                raise SourceError(
                    f'{len(positions)} columns are headed "{field.header}", and they differ. '
                    "Rename those that are not meant."
                )
        return columns

    @property
    def owner_position(self) -> int | None:
        """Of the cell that says whose row this is."""
        owner = owner_field(list(self.positions))
        return self.positions[owner][0] if owner else None


def owner_field(fields: Sequence[Field]) -> Field | None:
    """The field by which `forget` finds a reject: the id, or a spell's person."""
    required = {field.name: field for field in fields if field.required}
    return required.get(PERSON) or required.get(ID)


@dataclass(frozen=True)
class ColumnSearch:
    """The columns to read. Without fields: every named column, as categories."""

    fields: tuple[Field, ...] = ()
    sheet: str | None = None
    header: tuple[str, ...] | None = None
    """For a file without a header row. Without any names, its columns are numbered."""
    named_values: Mapping[str, frozenset[str]] | None = None

    @classmethod
    def by(cls, feed: Feed, given: Container[Field] = ()) -> Self:
        """For the feed's fields that are columns. Those whose cells are `given` may be absent."""
        fields = (
            field.if_present() if field in given else field
            for field in feed.fields
            if not field.is_made
        )
        return cls(tuple(fields), feed.source.sheet, feed.source.header or None, feed.named_values)

    def header_above(self, rows: Sequence[Sequence[str]]) -> list[str]:
        """The header that these rows lack. Raises `SourceError` if its names do not fit."""
        width = max(map(len, rows), default=0)
        filled = max((at for row in rows for at, cell in enumerate(row, 1) if cell), default=0)
        if not self.header:
            return [f"column{number}" for number in range(1, filled + 1)]
        if rows and not filled <= len(self.header) <= width:
            raise SourceError(
                f"its rows have {filled} cells, but header names {len(self.header)} columns. Name "
                "every column, in order."
            )
        return list(self.header)

    def likeness(self, row: Sequence[str]) -> int:
        """How much a row looks like the header. The first of the likeliest rows is taken."""
        if self.fields:
            cells = {loose(cell) for cell in row}
            return len({loose(header) for f in self.fields for header in f.headers} & cells)
        # Titles are narrower than the header; rows of data hold numbers and dates.
        words = {cell for cell in row if re.search(r"[^\W\d_]", cell)}
        return 0 if any(re.fullmatch(r"[\s\d.,/:+-]{6,}", cell) for cell in row) else len(words)

    def is_header(self, row: Sequence[str]) -> bool:
        """Whether the search can stop at this row."""
        needed, cells = [f for f in self.fields if not f.optional], {loose(cell) for cell in row}
        return bool(needed) and all(cells & set(map(loose, field.headers)) for field in needed)

    def layout(self, row: Sequence[str], *, surely_header: bool = False) -> Layout:
        """Raises `SourceError` if a column is missing."""
        limits.check_columns(len(row))
        positions: dict[Field, list[int]] = {}
        places: dict[str, list[int]] = {}
        for position, cell in enumerate(row):
            places.setdefault(loose(cell), []).append(position)
        if not self.fields:
            named = {row[found[0]].strip(): found[:1] for key, found in places.items() if key}
            return Layout({Field(name, "category", name): at for name, at in named.items()})
        for field in self.fields:
            for header in reversed(field.headers):
                if alike := places.get(loose(header)):
                    exact = [at for at in alike if fold(row[at]) == fold(header)]
                    positions[field] = exact or alike
        if missing := [f for f in self.fields if f not in positions and not f.optional]:
            raise self._missing(missing, row, surely_header or bool(positions))
        return Layout(positions)

    def _missing(self, missing: list[Field], row: Sequence[str], is_header: bool) -> SourceError:
        names = ", ".join(dict.fromkeys(f'"{field.header}"' for field in missing))
        taken = {loose(field.header) for field in self.fields}
        others = {loose(cell): cell.strip()[:60] for cell in row if loose(cell) not in taken}
        others.pop("", None)
        first = missing[0]
        # Any column is some way like "id", and a wrong one would merge people.
        cutoff = 0.6 if first.required else 0
        near = get_close_matches(loose(first.header), others, 1, cutoff) if is_header else []
        header = others[near[0]] if near else "the header in the file"
        hint = f' The nearest header is "{header}".' if near else ""
        if not is_header:
            hint = (
                f" None of the first {limits.HEADER_ROWS} rows holds a header that is known. If "
                "the file has no header row, name its columns in order with header = [...]."
            )
        key = first.column or (first.header if first.has_role else first.name)
        return SourceError(
            f"it has no column {names}.{hint} If a column has another name here, say so under "
            f'[columns], as in "{key}" = "{header}".{_WITHOUT.get(first.name, "")}',
            private=f"The likeliest header row: {', '.join(row)[:500]}",
        )


@lru_cache(maxsize=4096)
def loose(header: str) -> str:
    return re.sub(r"[\s_\ufeff\u200b-]", "", fold(header))
