"""Small feeds, and a plain view of what reading them gives."""

from dataclasses import dataclass

from fairwatch.config.feeds import DATE, ID, Feed, Field
from fairwatch.config.schema import Source
from fairwatch.domain.batch import REJECTS

KEY = Field(ID, "key", "id", required=True)
DAY = Field(DATE, "date", "day", required=True)
OFFICE = Field("office", "category", "office")
SCORE = Field("score", "number", "score")
HEADER = "id,day,office,score\n"

_TYPES = {
    "key": "string",
    "date": "date32[day]",
    "number": "double",
    "category": "dictionary<values=string, indices=int32, ordered=0>",
}


def feed(*fields, **source):
    fields = fields or (KEY, DAY, OFFICE, SCORE)
    return Feed("registrations", Source(**source), fields, "Europe/Vienna")


@dataclass
class Result:
    rows: list
    """Tuples of the fields' values, with dates as ISO text."""
    numbers: list
    rejects: list
    """Tuples of row, column, reason and id."""

    def column(self, position):
        return [row[position] for row in self.rows]

    @property
    def rejected(self):
        return [reject[:2] for reject in self.rejects]


def collect(batches, feed):
    result = Result([], [], [])
    for batch in batches:
        batch.rows.validate(full=True)
        assert batch.rejects.schema == REJECTS
        assert {column.name: str(column.type) for column in batch.rows.schema} == {
            "row": "int64"
        } | {field.key: _TYPES[field.kind] for field in feed.fields}
        for row in batch.rows.to_pylist():
            result.numbers.append(row.pop("row"))
            result.rows.append(tuple(str(v) if hasattr(v, "year") else v for v in row.values()))
        result.rejects += [tuple(reject.values())[:4] for reject in batch.rejects.to_pylist()]
    return result
