"""What to read from each source, as the configuration implies it."""

from dataclasses import dataclass
from typing import Literal

from fairwatch.config.schema import Source

FeedName = Literal["registrations", "outcomes", "spells"]
FieldKind = Literal["key", "date", "number", "category"]

ID, DATE, PERSON, END, REPORTED = "@id", "@day", "@person", "@end", "@reported"
OUTCOME, SPELL_KIND = "@outcome", "@kind"
"""Names of the fields with a fixed role. A spell's `DATE` is its start."""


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
    def has_role(self) -> bool:
        return self.name in (ID, DATE, PERSON, END, REPORTED, OUTCOME, SPELL_KIND)


@dataclass(frozen=True)
class Feed:
    name: FeedName
    """Also the configuration table that holds `source`."""
    source: Source
    fields: tuple[Field, ...]
    timezone: str
