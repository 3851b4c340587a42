"""What a file's columns look like, for drafting a configuration."""

import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import NO, YES, fold
from fairwatch.domain.periods import Period
from fairwatch.domain.unknown import NO_VALUE, says_none
from fairwatch.sources import names
from fairwatch.sources.draft import words
from fairwatch.sources.files import local_files
from fairwatch.sources.formats import excel
from fairwatch.sources.formats.header import ColumnSearch
from fairwatch.sources.formats.packed import unpacked
from fairwatch.sources.input_file import InputFile
from fairwatch.sources.parsing import dates, day_numbers
from fairwatch.sources.parsing.coarse_dates import coarse_date
from fairwatch.sources.parsing.text import narrowed, trimmed
from fairwatch.sources.reading import read_chunks

SAMPLE_ROWS, SAMPLE_FILES = 20_000, 100
COMMON = 10
"""A value that fewer rows share is never written into the draft."""
_MOST = 0.8


@dataclass(frozen=True, eq=False)
class ColumnSample:
    header: str
    cells: list[str | None]

    @cached_property
    def counts(self) -> Counter[str]:
        """Of the cells that are not empty."""
        return Counter(filter(None, self.cells))

    @cached_property
    def words(self) -> str:
        """Those of the header."""
        return fold(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", self.header))

    @property
    def common(self) -> list[str]:
        return [value for value, count in self.counts.most_common() if count >= COMMON]

    @property
    def known(self) -> list[str]:
        """The common values, without those that say that there is none."""
        return [value for value in self.common if not says_none(value)]

    @cached_property
    def as_numbers(self) -> list[float | None]:
        """Cell by cell, and roughly read."""
        return [_number(cell or "") for cell in self.cells]

    @property
    def is_unique(self) -> bool:
        return len(self.counts) > 0.98 * self.counts.total()

    @cached_property
    def is_date(self) -> bool:
        return self._mostly(map(dates.is_date, self._commonest))

    @cached_property
    def is_day_number(self) -> bool:
        numbers = day_numbers.numbers_in(pa.array(self._commonest, pa.string()), None)
        return self._mostly(~np.isnan(numbers))

    @cached_property
    def unit(self) -> Period | None:
        """What its cells name, if that is a whole month or the like."""
        found = list(map(coarse_date, self._commonest))
        return next(named.unit for named in found if named) if self._mostly(found) else None

    @property
    def is_yes_no(self) -> bool:
        known = sum(n for value, n in self._values.items() if fold(value) in (*YES, *NO))
        return known > 0.98 * self._values.total()

    @cached_property
    def numbers(self) -> list[float]:
        """Sorted, and roughly read; empty unless most cells are numbers."""
        found = [
            number for cell in self._values.elements() if (number := _number(cell)) is not None
        ]
        return sorted(found) if len(found) > _MOST * self._values.total() else []

    @property
    def is_whole(self) -> bool:
        return bool(self.numbers) and all(number % 1 == 0 for number in self.numbers)

    def follows_from(self, other: "ColumnSample") -> bool:
        """Whether people who are alike in the other column are all but always alike in this one."""
        pairs = [pair for pair in zip(other._ranks, self._ranks, strict=True) if None not in pair]
        if len(pairs) < 3 * COMMON:
            return False
        random.Random(0).shuffle(pairs)  # The file may be sorted by this column.
        ours = [rank for _, rank in sorted(pairs, key=lambda pair: pair[0])]
        by_chance = len(ours) - sum(n * n for n in Counter(ours).values()) / len(ours)
        changes = sum(one != following for one, following in pairwise(ours))
        if by_chance < COMMON or changes < by_chance / 10:
            return by_chance >= COMMON
        is_ordered = self.numbers and len(set(ours)) > COMMON and np.ptp(pairs, axis=0).all()
        return bool(is_ordered and abs(np.corrcoef(np.transpose(pairs))[0, 1]) > 0.99)

    @cached_property
    def _ranks(self) -> list[Any]:
        def place(cell: str) -> tuple[float, str]:
            day = dates.only_day(cell[:10], None) if self.is_date else None
            return day.toordinal() if day else _number(cell) or 0, cell

        ranks = {cell: rank for rank, cell in enumerate(sorted(self._values, key=place))}
        return [ranks.get(cell or "") for cell in self.cells]

    @cached_property
    def _values(self) -> Counter[str]:
        return Counter({v: n for v, n in self.counts.items() if v.lower() not in NO_VALUE})

    @cached_property
    def _commonest(self) -> list[str]:
        return [value for value, _ in self._values.most_common(200)]

    def _mostly(self, fits: Any) -> bool:
        sizes = [self._values[value] for value in self._commonest]
        return sum(size for size, fit in zip(sizes, fits, strict=True) if fit) > _MOST * sum(sizes)


class Sample(NamedTuple):
    columns: list[ColumnSample]
    sheets: list[str]
    """Those of a workbook. The columns are the first one's."""
    header: list[str]
    """The names that were made up, if the file has no header row."""
    files: list[InputFile]


def sample_of(path: Path, root: Path) -> Sample:
    """The columns of a file or a dataset's folder, by their first rows. Raises `SourceError`."""
    files = (
        sorted(local_files(root, str(path)), key=lambda file: file.name) if path.exists() else []
    )
    if not files:
        raise SourceError(f"There is no file {path}.")
    sheets, header = _sheets(files[0]), list[str]()
    search = ColumnSearch(sheet=next(iter(sheets), None))
    columns = _columns(files, search)
    if columns and _headers_are_cells(columns):
        again = _columns(files, replace(search, header=()))
        made_up = _names_for([c for c in again if re.fullmatch(r"column\d+", c.header)])
        header = list(made_up.values())
        columns = [ColumnSample(made_up.get(c.header, c.header), c.cells) for c in again]
    if len(columns) < 2 or not columns[0].cells:
        raise SourceError(
            f"{files[0].name}: it holds no table with a header and rows to draft from."
        )
    return Sample(columns, sheets, header, files)


def _headers_are_cells(columns: list[ColumnSample]) -> bool:
    """Whether the row that was taken for the header is much like the rows below it."""
    if [column.header for column in columns] == [str(at) for at in range(len(columns))]:
        return False  # pandas heads unnamed columns so.
    alike = [
        column.header in column.counts
        or (column.numbers and _number(column.header) is not None)
        or (column.is_date and dates.is_date(column.header))
        for column in columns
    ]
    return sum(map(bool, alike)) >= len(columns) / 2


def _names_for(columns: list[ColumnSample]) -> dict[str, str]:
    """By their numbered headers. Only the commonest values tell, and a name is given once."""
    found: dict[str, str] = {}
    for column in columns:
        commonest = [fold(value) for value in column.known[:2]]
        fitting = [
            name
            for name, pattern in words.NAMES_BY_VALUES.items()
            if any(re.fullmatch(pattern, value) for value in commonest)
        ]
        fitting += ["date"] * (column.is_date and bool(column.counts))
        found[column.header] = next((n for n in fitting if n not in found.values()), column.header)
    return found


def _columns(files: list[InputFile], search: ColumnSearch) -> list[ColumnSample]:
    files = files[:: len(files) // SAMPLE_FILES + 1]
    columns, rows = dict[str, list[str | None]](), 0
    for number, file in enumerate(files, 1):
        end = SAMPLE_ROWS * number // len(files)
        with file.reading():
            for chunk in read_chunks(file, search):
                size = min(len(chunk.rows), end - rows)
                found = {key: [value] * size for key, value in names.partitions(file.name).items()}
                for field, cells in chunk.columns.items():
                    found[field.header] = narrowed(trimmed(cells[:size])).to_pylist()
                for header in dict.fromkeys([*found, *columns]):
                    columns.setdefault(header, [None] * rows).extend(
                        found.get(header, [None] * size)
                    )
                if (rows := rows + size) >= end:
                    break
    return [ColumnSample(header, cells) for header, cells in columns.items()]


def _sheets(file: InputFile) -> list[str]:
    with file.reading(), file.open() as packed, unpacked(packed) as stream:
        return excel.sheets_by_size(stream) if stream.read(4) in excel.STARTS else []


def _number(cell: str) -> float | None:
    digits = cell.replace(",", ".")
    if len(digits) < 30 and digits.removeprefix("-").replace(".", "").isdecimal():
        return float(digits.replace(".", "", digits.count(".") - 1))
    return None
