"""Chunks to batches: which rows are accepted, and what is listed as a reject."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import DATE, END, PERSON, Feed, Field
from fairwatch.domain.batch import REJECTS, Batch
from fairwatch.domain.errors import SourceError
from fairwatch.domain.labels import NO, YES, plain_id
from fairwatch.domain.people import Bools
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.formats.header import owner_field
from fairwatch.sources.parsing import text
from fairwatch.sources.parsing.cells import Converter
from fairwatch.sources.parsing.date_columns import NO_DATE
from fairwatch.sources.parsing.text import Problems

TRIAL_ROWS = 50_000
"""A source is refused if, up to this row, one cause spoils `_NEARLY_ALL` of its rows."""
_NEARLY_ALL = 0.95
_FEWEST_JUDGED = 10
_COUNT = r"^([2-7]|\d*[0-8]\d+|\d*[.,]\d+)$"
"""A number that is neither yes, no, nor a usual code for "unknown", such as 9, 99 or -1."""
_SOME = 0.01
_QUOTED_CHARACTERS = 40


class _Reject(NamedTuple):
    row: int
    column: str | None
    reason: str
    id: str | None
    person: str | None = None


def to_batches(chunks: Callable[[], Iterator[Chunk]], feed: Feed) -> Iterator[Batch]:
    """`chunks` starts a pass over the source. It is called again if a spelling is in doubt."""
    converter = Converter(feed, chunks)
    trial = _Trial(feed)
    for chunk in chunks():
        if not len(chunk.rows) and not chunk.faults:
            continue
        columns, problems = {}, {}
        for field in feed.fields:
            columns[field], problems[field] = converter.convert(field, chunk)
        _add_row_rules(columns, problems)
        problems = {
            field: {reason: where for reason, where in found.items() if where.any()}
            for field, found in problems.items()
        }
        trial.hear(chunk, problems)
        yield _batch(feed, chunk, columns, problems)
    trial.judge()


def _rejects_row(field: Field) -> bool:
    # A spell without its end would count as still open.
    return field.required or field.name == END


def _add_row_rules(columns: dict[Field, pa.Array], problems: dict[Field, Problems]) -> None:
    for field, values in columns.items():
        if field.required and values.null_count:
            explained = np.logical_or.reduce(list(problems[field].values()))
            problems[field]["the cell is empty"] = text.where(values.is_null()) & ~explained
        if field.name == END:
            start = next(column for other, column in columns.items() if other.name == DATE)
            early = text.where(pc.less(values, start))
            problems[field]["{} is before the spell's start"] = early


def _batch(
    feed: Feed, chunk: Chunk, columns: dict[Field, pa.Array], problems: dict[Field, Problems]
) -> Batch:
    owner = owner_field(list(columns))
    assert owner
    person = next((cells for field, cells in columns.items() if field.name == PERSON), None)
    whose = columns[owner], pa.nulls(len(chunk.rows)) if person is None else person
    accepted = np.ones(len(chunk.rows), np.bool_)
    rejects = []
    # A rejected row is listed once, for its first cause.
    for field in sorted(columns, key=lambda field: not _rejects_row(field)):
        for reason, where in problems[field].items():
            rejects += _listed(chunk, field, reason, where & accepted, *whose)
            if _rejects_row(field):
                accepted &= ~where
    dropped = set(chunk.rows[~accepted].tolist()) if chunk.faults else set()
    spelled = str if feed.keeps_ids else plain_id
    rejects += [
        _Reject(row, None, reason, id and spelled(id))
        for row, reason, id, _ in chunk.faults
        if row not in dropped
    ]
    table = {"row": pa.array(chunk.rows)} | {f.key: cells for f, cells in columns.items()}
    if not accepted.all():
        keep = pa.array(accepted)
        table = {name: _filtered(cells, keep) for name, cells in table.items()}
    listed = [reject._asdict() for reject in sorted(rejects, key=lambda reject: reject.row)]
    return Batch(pa.table(table), pa.Table.from_pylist(listed, REJECTS))


def _filtered(cells: pa.Array, keep: pa.Array) -> pa.Array:
    cells = cells.filter(keep)
    # A footer's words must not stay behind in the dictionary.
    is_category = pa.types.is_dictionary(cells.type)
    return cells.dictionary_decode().dictionary_encode() if is_category else cells


def _listed(
    chunk: Chunk, field: Field, reason: str, where: Bools, owners: pa.Array, persons: pa.Array
) -> list[_Reject]:
    found = zip(
        chunk.rows[where].tolist(),
        _cells(chunk, field, where),
        owners.filter(where).to_pylist(),
        persons.filter(where).to_pylist(),
        strict=True,
    )
    return [
        _Reject(row, field.header, reason.format(_quoted(cell, owner)), owner, person)
        for row, cell, owner, person in found
    ]


def _cells(chunk: Chunk, field: Field, where: Bools) -> list[str | None]:
    return text.trimmed(chunk.columns[field].filter(where)).to_pylist()


def _quoted(cell: str | None, owner: str | None) -> str:
    # A short id turns up by chance in dates and numbers.
    if not cell or (owner and (cell == owner or (len(owner) > 4 and owner in cell))):
        return "the cell"
    return f'"{cell[:_QUOTED_CHARACTERS]}{"…" if len(cell) > _QUOTED_CHARACTERS else ""}"'


def _counts_among_yes_and_no(chunk: Chunk, field: Field, problems: Problems, rows: Bools) -> int:
    """Of a count, the usual words would take 0 for no and 1 for yes, and leave out the rest."""
    words = field.words or frozenset()
    if not problems or not (words >= {*YES, "0"} or words >= {*NO, "1"}):
        return 0
    unlisted = text.trimmed(
        chunk.columns[field].filter(rows & np.any([*problems.values()], axis=0))
    )
    return int(text.where(pc.match_substring_regex(unlisted, _COUNT)).sum())


class _Trial:
    """Tells a wrong column or layout from bad cells, by the first rows."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._rows = 0
        self._counts: Counter[Field] = Counter()
        self._spoiled: Counter[Field | None] = Counter()
        self._examples: dict[Field | None, tuple[str, str | None]] = {}

    def hear(self, chunk: Chunk, problems: dict[Field, Problems]) -> None:
        early = chunk.rows <= TRIAL_ROWS
        faults = [fault for fault in chunk.faults if fault.row <= TRIAL_ROWS and not fault.kept]
        self._rows += int(early.sum()) + len(faults)
        if faults:
            self._spoiled[None] += len(faults)
            self._examples.setdefault(None, (faults[0].reason, None))
        for field, found in problems.items():
            if field.words is not None:  # A young cohort's outcomes may all read "too early".
                self._counts[field] += _counts_among_yes_and_no(chunk, field, found, early)
                continue
            for reason, where in found.items():
                if count := int((where & early).sum()):
                    self._spoiled[field] += count
                    if field not in self._examples:
                        cell = _cells(chunk, field, where)[0]
                        self._examples[field] = reason.format("the cell"), cell
        if not early.all() or any(fault.row > TRIAL_ROWS for fault in chunk.faults[-1:]):
            self.judge()

    def judge(self) -> None:
        for outcome, count in self._counts.items():
            if count > _SOME * self._rows and count >= min(_FEWEST_JUDGED, self._rows / 10):
                raise SourceError(
                    f'column "{outcome.header}" holds numbers other than 0 and 1, so it is no yes '
                    "or no. With above = 0 under [outcomes], the outcome is yes where the number "
                    "is above 0. An outcome within a range cannot be judged as a number. If the "
                    "numbers are codes, list both positive and negative."
                )
        for field, count in self._spoiled.most_common(1):
            if count < max(_FEWEST_JUDGED, _NEARLY_ALL * self._rows):
                return
            reason, cell = self._examples[field]
            message = f"in {count:,} of the first {self._rows:,} rows, {reason}"
            if field:
                setting = "decimal" if field.kind == "number" else None
                setting = "date_order" if reason == NO_DATE.format("the cell") else setting
                also = f", and {setting} under [{self._feed.name}]" if setting else ""
                message = f'column "{field.header}": {message}'
                message += f". Check that this is the right column{also}"
            private = f"The first is {_quoted(cell, None)}." if cell else ""
            raise SourceError(f"{message}.", private=private)
