"""How a file ends, which its first rows do not show."""

from collections import Counter
from datetime import date
from typing import NamedTuple

import pyarrow as pa

from fairwatch.config.feeds import DATE, ID, OUTCOME, ROW_NUMBER, Feed, Field
from fairwatch.config.schema import Source
from fairwatch.domain.errors import SourceError
from fairwatch.domain.periods import Period
from fairwatch.domain.unknown import says_none
from fairwatch.sources.draft.sample import Sample
from fairwatch.sources.reading import read_file

_LATEST, _NEARLY_ALL = 0.05, 0.9


class Ending(NamedTuple):
    last_day: date
    has_outcomes: bool
    """The latest people have theirs about as often as all do."""


def ending_of(sample: Sample, day: str, outcome: str | None, period: Period) -> Ending | None:
    """By the columns with these headers. None if the dates cannot be read without a setting."""
    fields = [Field(ID, "key", ROW_NUMBER, True), Field(DATE, "date", day, True)]
    fields += [Field(OUTCOME, "category", outcome, optional=True)] if outcome else []
    source = Source(sheet=next(iter(sample.sheets), None), header=tuple(sample.header))
    feed = Feed("registrations", source, tuple(fields), "UTC", period)
    people, known = Counter[date](), Counter[date]()
    try:
        for batch in (batch for file in sample.files for batch in read_file(file, feed)):
            days = batch.rows[fields[1].key]
            cells = batch.rows[fields[2].key] if outcome else pa.nulls(len(days), pa.string())
            pairs = pa.table({"day": days, "cell": cells}).group_by(["day", "cell"])
            for row in pairs.aggregate([([], "count_all")]).to_pylist():
                people[row["day"]] += row["count_all"]
                known[row["day"]] += row["count_all"] * (not says_none(row["cell"] or "-"))
    except SourceError:
        return None
    latest = latest_known = 0
    for each in sorted(people, reverse=True):
        latest, latest_known = latest + people[each], latest_known + known[each]
        if latest >= _LATEST * people.total():
            usual = known.total() / people.total()
            return Ending(max(people), latest_known > _NEARLY_ALL * usual * latest)
    return None
