"""The tables of a draft that say who is compared with whom."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from fairwatch.config.workspace import Attribute
from fairwatch.domain.labels import MISSING, NO, YES, fold
from fairwatch.domain.unknown import is_no_answer
from fairwatch.sources.draft import words
from fairwatch.sources.draft.sample import COMMON, ColumnSample
from fairwatch.support import toml

MOST_CODES = 300
_AGE_BANDS = (25, 50)


def is_group(column: ColumnSample) -> bool:
    return _is_indicator(column) or bool(re.search(words.GROUP, column.words))


def tables(column: ColumnSample, name: str) -> Iterator[str]:
    table, remark = f"\n[groups.{toml.key(name)}]", "# CHECK: others are compared with this"
    if re.search(words.AGE, column.words) and column.numbers and len(column.counts) > 5:
        sizes = Counter(bisect_right(_AGE_BANDS, age) for age in column.numbers)
        if sum(size >= COMMON for size in sizes.values()) > 1:
            band = Attribute("", "", bands=_AGE_BANDS).band_labels[sizes.most_common()[0][0]]
            yield from (table, f"bands = {list(_AGE_BANDS)}")
            yield f"reference = {toml.value(band)}  {remark}"
    elif len(column.counts) <= MOST_CODES and (reference := _reference(column)):
        yield from (table, f"reference = {toml.value(reference)}  {remark}")
        if unknown := list(filter(is_no_answer, column.common)):
            yield f"\n[values.{toml.key(name)}]"
            yield f'"{MISSING}" = {toml.value(unknown)}  # CHECK: these are no group of their own'


def _is_indicator(column: ColumnSample) -> bool:
    return column.is_yes_no and bool(re.search(words.INDICATOR, _spaced(column.words)))


def _reference(column: ColumnSample) -> str | None:
    """The majority, unless the header says who is outside the group that it names."""
    known = [
        value
        for value in column.common
        if not (is_no_answer(value) or re.fullmatch(words.NO_REFERENCE, fold(value)))
    ]
    if _is_indicator(column):
        wanted = YES if _yes_is_reference(_spaced(column.words)) else NO
        known.sort(key=lambda value: fold(value) not in wanted)
    return next(iter(known), None)


def _yes_is_reference(header: str) -> bool:
    """It is for "white" and "non hispanic", but not for "non white" or "non hispanic black"."""
    affirmed, negated = re.sub(words.NEGATED, "", header), re.findall(words.NEGATED, header)
    if re.search(words.INDICATOR, affirmed):
        return not re.search(words.OTHER_GROUP, affirmed)
    return bool(re.search(words.OTHER_GROUP, " ".join(negated)))


def _spaced(header: str) -> str:
    return re.sub(r"\bnon(?=[a-z]{4})", "non ", header)
