"""A column of dates in any of their spellings: as text, as day numbers, or as whole months."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.feeds import END, Feed, Field
from fairwatch.domain.people import Bools, Floats, Ints
from fairwatch.sources.formats.chunks import Chunk
from fairwatch.sources.parsing import coarse_dates, dates, day_numbers
from fairwatch.sources.parsing.convention import Convention, Evidence
from fairwatch.sources.parsing.text import Problems, distinct_text, narrowed, where, without

NO_DATE = "{} is not a date from 1900 to 2100"


class _Texts:
    """A column's different cells."""

    def __init__(self, cells: pa.Array) -> None:
        distinct, self.places = distinct_text(cells)
        self.distinct = narrowed(distinct)

    def are_usual(self, chosen: Bools) -> bool:
        """Whether these make up at least half of the cells that are filled."""
        filled = where(self.distinct.is_valid())
        ours, everyone = (np.append(each, False)[self.places].sum() for each in (chosen, filled))
        return bool(2 * ours >= everyone)

    def evidence(self, numbers: Floats, header: str) -> Evidence:
        return day_numbers.evidence(numbers, header, are_usual=self.are_usual(~np.isnan(numbers)))


class DateReader:
    """For one source. `chunks` starts another pass over it."""

    def __init__(self, feed: Feed, chunks: Callable[[], Iterator[Chunk]]) -> None:
        self._feed, self._chunks = feed, chunks
        self._orders = Convention(
            feed.source.date_order,
            self._survey_orders,
            f'Set date_order = "dmy" (day first) or date_order = "mdy" under [{feed.name}].',
        )
        self._epochs = Convention(
            feed.source.epoch,
            self._survey_epochs,
            f'Under [{feed.name}], set epoch = "sas" or "stata" for days since 1960, "unix" for '
            'days since 1970, or "excel".',
        )

    def read(self, field: Field, cells: pa.Array) -> tuple[pa.Array, Problems]:
        problems: Problems = {}
        if _is_dated(cells.type):
            days = dates.from_typed(cells, self._feed.timezone)
        else:
            texts = _Texts(cells)
            days, problems = self._from_text(field, texts)
            days = np.append(days, dates.MISSING)[texts.places]
            problems = {why: np.append(at, False)[texts.places] for why, at in problems.items()}
        good = (days >= dates.FIRST) & (days <= dates.LAST)
        bad = ~good & (days != dates.MISSING)
        if field.name == END:
            bad &= days < dates.NEVER
        values = pa.array(days.astype(np.int32), pa.date32(), mask=~good)
        return values, problems | {NO_DATE: bad}

    def _from_text(self, field: Field, texts: _Texts) -> tuple[Ints, Problems]:
        timezone, cells = self._feed.timezone, texts.distinct
        numbers = day_numbers.numbers_in(cells, self._epochs.setting)
        is_number = ~np.isnan(numbers)
        may_be_coarse = ~is_number & where(
            pc.less_equal(pc.utf8_length(cells), coarse_dates.LONGEST)
        )
        coarse = {
            at: found
            for at in np.flatnonzero(may_be_coarse).tolist()
            if (found := coarse_dates.coarse_date(cells[at].as_py()))
        }
        is_coarse = np.isin(np.arange(len(cells)), list(coarse))
        others = without(cells, is_number | is_coarse)
        days = np.array(dates.from_text(others, field.header, self._orders, timezone), np.int64)
        if is_number.any():
            shown = texts.evidence(numbers, field.header)
            days[is_number] = day_numbers.to_days(numbers[is_number], self._epochs, shown, timezone)
        problems: Problems = {}
        # Among exact dates, it is more likely one that was cut short.
        are_meant = self._feed.name == "registrations" and coarse and texts.are_usual(is_coarse)
        fiscal = coarse_dates.fiscal_years(cells.to_pylist()) if coarse else set()
        if len(fiscal) > 1 and fiscal >= coarse.keys():  # No monthly file has only such months.
            return days, {"{} names a fiscal year": np.isin(np.arange(len(cells)), list(fiscal))}
        for at, named in coarse.items():
            if are_meant and named.fits(self._feed.period):
                days[at] = dates.number_of(named.first)
                continue
            remedy = f', which needs period = "{named.unit}"' if are_meant else " and no day"
            reason = f"{{}} names a {named.unit}{remedy}"
            problems.setdefault(reason, np.zeros(len(cells), bool))[at] = True
        return days, problems

    def _columns(self) -> Iterator[tuple[str, _Texts]]:
        for chunk in self._chunks():
            for field, cells in chunk.columns.items():
                if field.kind == "date" and not _is_dated(cells.type):
                    yield field.header, _Texts(cells)

    def _survey_orders(self) -> Iterator[Evidence]:
        for header, texts in self._columns():
            is_number = ~np.isnan(day_numbers.numbers_in(texts.distinct, self._epochs.setting))
            yield dates.evidence(without(texts.distinct, is_number), header, self._feed.timezone)

    def _survey_epochs(self) -> Iterator[Evidence]:
        for header, texts in self._columns():
            yield texts.evidence(day_numbers.numbers_in(texts.distinct, None), header)


def _is_dated(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind)
