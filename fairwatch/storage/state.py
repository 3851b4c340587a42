"""Every small value that the store keeps from one run to the next, with its type."""

import secrets
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, TypeVar

import msgspec

from fairwatch.domain.alert import Listening
from fairwatch.domain.findings import Findings
from fairwatch.domain.freshness import Freshness
from fairwatch.domain.ledger import Expiry, FormerSpellings, OnRecord
from fairwatch.domain.periods import ALWAYS, DateRange
from fairwatch.domain.reference import Reference
from fairwatch.domain.verdict import Standing
from fairwatch.storage.store import Store, as_json

T = TypeVar("T")


@dataclass(frozen=True)
class Memo(Generic[T]):
    """A row of the table `memos`."""

    name: str
    kind: Any
    default: T

    def read(self, store: Store) -> T:
        stored = store.value("SELECT json FROM memos WHERE name = ?", [self.name])
        return self.default if stored is None else msgspec.json.decode(stored, type=self.kind)

    def write(self, store: Store, value: T) -> None:
        with store.transaction():
            store.execute("DELETE FROM memos WHERE name = ?", [self.name])
            store.execute("INSERT INTO memos VALUES (?, ?)", [self.name, as_json(value)])


Refusals = dict[str, dict[str, str]]
"""The reason, by feed and file."""
SeenFiles = dict[str, tuple[str, str]]
"""The stamp and the digest, by file."""
Watermark = tuple[str, str | None]
"""A digest of the settings that the last pull was read with, and where it ended."""
Owed = tuple[int, str]
"""How many notices there were before the first that is owed, and the last failure."""
NEVER_PULLED: Watermark = ("", None)

AS_OF: Memo[date | None] = Memo("as_of", date, None)
"""The date for which the counts were made."""
REFERENCES: Memo[dict[str, Reference]] = Memo("references", dict[str, Reference], {})
FINDINGS: Memo[Findings] = Memo("findings", Findings, Findings())
STANDINGS: Memo[dict[Standing, int]] = Memo("standings", dict[Standing, int], {})
"""How many verdicts of each kind the last run came to."""
LISTENING: Memo[dict[str, Listening]] = Memo("listening", dict[str, Listening], {})
"""By channel."""
FRESHNESS: Memo[list[Freshness]] = Memo("freshness", list[Freshness], [])
REFUSED: Memo[Refusals] = Memo("refused", Refusals, {})

NEXT_ROW: Memo[int] = Memo("next_row", int, 0)
KEPT_FROM: Memo[date] = Memo("kept_from", date, date.min)
"""Before this day only counts are left, and they no longer change."""
EXPIRY: Memo[Expiry | None] = Memo("expiry", Expiry | None, None)
ON_RECORD: Memo[OnRecord | None] = Memo("on_record", OnRecord, None)
FORMER_SPELLINGS: Memo[list[FormerSpellings]] = Memo("former_spellings", list[FormerSpellings], [])
"""Oldest first."""
AWAITS_RECORD: Memo[bool] = Memo("awaits_record", bool, False)
"""The store was upgraded from a format without a ledger, and has not been used since."""
ENTRIES_JUDGED: Memo[int] = Memo("entries_judged", int, 0)
"""How many the ledger had when alerts were last looked for."""
FORGOTTEN_BY: Memo[dict[str, str]] = Memo("forgotten_by", dict[str, str], {})
"""The headers of the id and the person when people were last erased."""
KEEPS_IDS: Memo[bool] = Memo("keeps_ids", bool, False)
"""See `Feed.keeps_ids`."""
SPELLS_CAP: Memo[DateRange | None] = Memo("spells_cap", DateRange | None, ALWAYS)
"""While a file of spells cannot be loaded: the days that they covered before."""
COLUMNS: Memo[dict[str, date | None]] = Memo("columns", dict[str, date | None], {})
"""Those that are stored, each with the day since which the configuration has not named it."""
SALT: Memo[str] = Memo("salt", str, "")
HOLDS_DELETED: Memo[bool] = Memo("holds_deleted", bool, False)
"""The file has yet to be rewritten."""


def seen_files(feed: str) -> Memo[SeenFiles]:
    return Memo(f"files:{feed}", SeenFiles, {})


def order(feed: str) -> Memo[list[int | str]]:
    """Its loads, and the files that wait to be loaded, the earliest delivery first."""
    return Memo(f"order:{feed}", list[int | str], [])


def mode(feed: str) -> Memo[str | None]:
    """At its last load. Empty if none was set."""
    return Memo(f"mode:{feed}", str, None)


def former(feed: str) -> Memo[tuple[str, list[int]]]:
    """A digest of its path or query, and the loads that came from another."""
    return Memo(f"former:{feed}", tuple[str, list[int]], ("", []))


def owed(channel: str) -> Memo[dict[str, Owed]]:
    """By a digest of each recipient who lacks what the channel's other recipients have."""
    return Memo(f"owed:{channel}", dict[str, Owed], {})


def watermark(feed: str) -> Memo[Watermark]:
    return Memo(f"watermark:{feed}", Watermark, NEVER_PULLED)


def salt(store: Store) -> str:
    """For hashes that must not give away what they were made of."""
    if not (found := SALT.read(store)):
        found = secrets.token_hex(16)
        SALT.write(store, found)
    return found
