"""What a file's columns look like, for drafting a configuration."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import NO, YES, fold
from fairwatch.sources.files import InputFile
from fairwatch.sources.formats.header import ColumnSearch
from fairwatch.sources.parsing import dates
from fairwatch.sources.parsing.text import NO_VALUE, distinct_text
from fairwatch.sources.reading import read_chunks

SAMPLE_ROWS = 20_000
_MOST = 0.8


@dataclass(frozen=True)
class ColumnSample:
    header: str
    counts: Counter[str]
    """Of the cells that are not empty."""

    @cached_property
    def _values(self) -> Counter[str]:
        return Counter({v: n for v, n in self.counts.items() if v.lower() not in NO_VALUE})

    @property
    def is_unique(self) -> bool:
        return len(self.counts) > 0.98 * self.counts.total()

    @cached_property
    def is_date(self) -> bool:
        sample = self._values.most_common(200)
        return sum(n for v, n in sample if dates.is_date(v)) > _MOST * sum(n for _, n in sample)

    @property
    def is_yes_no(self) -> bool:
        known = sum(n for value, n in self._values.items() if fold(value) in (*YES, *NO))
        return known > 0.98 * self._values.total()

    @cached_property
    def numbers(self) -> list[float]:
        """Sorted, and roughly read; empty unless most cells are numbers."""
        found = []
        for value, count in self._values.items():
            digits = value.replace(",", ".")
            if len(digits) < 30 and digits.removeprefix("-").replace(".", "").isdecimal():
                found += [float(digits.replace(".", "", digits.count(".") - 1))] * count
        return sorted(found) if len(found) > _MOST * self._values.total() else []


def sample_columns(path: Path, root: Path) -> list[ColumnSample]:
    """The columns of a file, judged by its first rows. Raises `SourceError`."""
    if not path.is_file():
        raise SourceError(f"There is no file {path}.")
    file = InputFile.local(path, root)
    columns: dict[str, Counter[str]] = {}
    rows = 0
    with file.reading():
        for chunk in read_chunks(file, ColumnSearch()):
            for field, cells in chunk.columns.items():
                distinct, places = distinct_text(cells[: SAMPLE_ROWS - rows])
                labels = [*distinct.to_pylist(), None]
                found = filter(None, (labels[place] for place in places.tolist()))
                columns.setdefault(field.header, Counter()).update(found)
            rows += len(chunk.rows)
            if rows >= SAMPLE_ROWS:
                break
        if not rows or len(columns) < 2:
            raise SourceError("it holds no table with a header and rows to draft from.")
    return [ColumnSample(header, counts) for header, counts in columns.items()]
