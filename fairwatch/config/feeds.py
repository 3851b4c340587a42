"""What to read from each source, as the configuration implies it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from fairwatch.config.schema import ColumnOrDay, Source
from fairwatch.domain.errors import SourceError
from fairwatch.domain.periods import Period

FeedName = Literal["registrations", "outcomes", "spells"]
FieldKind = Literal["key", "date", "number", "category"]

ID, DATE, PERSON, END, REPORTED = "@id", "@day", "@person", "@end", "@reported"
OUTCOME, AMOUNT, SPELL_KIND = "@outcome", "@amount", "@kind"
"""Names of the fields with a fixed role. `AMOUNT` is an outcome that is a number, and a spell's
`DATE` is its start."""
ROW_NUMBER, FILE_NAME = "@row", "@name"
"""In place of the header of an id and of a date."""


@dataclass(frozen=True)
class Field:
    """One column to read. The same header may be read as two kinds."""

    name: str
    """A role above, or the folded name under which the configuration knows the column."""
    kind: FieldKind
    header: str
    required: bool = False
    """An empty or bad cell rejects its row. Otherwise it becomes missing."""
    optional: bool = False
    """A source may lack the column; its cells are then missing."""
    words: frozenset[str] | None = None
    """The folded values that are understood. Any other is kept, and listed as a reject."""
    former: tuple[str, ...] = ()
    """Headers that the same column has in other files."""
    column: str = ""
    """Its name in the configuration."""

    @property
    def headers(self) -> tuple[str, ...]:
        return (self.header, *self.former)

    @property
    def key(self) -> str:
        return f"{self.name}:{self.kind}"

    @property
    def is_made(self) -> bool:
        """It is no column: rows are numbered, or dated all alike."""
        if self.name == DATE:
            return self.header == FILE_NAME or ColumnOrDay(self.header).is_day
        return self.name == ID and self.header == ROW_NUMBER

    def if_present(self) -> "Field":
        return replace(self, required=False, optional=True)

    @property
    def has_role(self) -> bool:
        return self.name in (ID, DATE, PERSON, END, REPORTED, OUTCOME, AMOUNT, SPELL_KIND)


@dataclass(frozen=True)
class Feed:
    name: FeedName
    """Also the configuration table that holds `source`."""
    source: Source
    fields: tuple[Field, ...]
    timezone: str
    period: Period = "day"
    """A date may name a whole month or year, if that lies within one such period."""
    missing_codes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The folded cells that stand for a missing number or outcome, by field name."""
    named_values: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The folded values that the configuration names, by field name."""
    keeps_ids: bool = False
    """Ids are taken exactly as they are written, since the store holds some such as 7.0."""

    def password(self) -> str:
        """Raises `SourceError`."""
        if (self.source.password_env or "") not in os.environ:
            # Its text stays out of the message: people put the password itself there.
            raise SourceError(f"the variable that {self.name}.password_env names is not set.")
        return os.environ[self.source.password_env or ""]

    @property
    def is_numbered(self) -> bool:
        return any(field.name == ID and field.is_made for field in self.fields)
