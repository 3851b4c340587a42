"""Category cells are stored as codes for their text as it was written.

What a text means is decided when it is read, so a changed mapping needs no file to be read again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fairwatch.config.feeds import OUTCOME, SPELL_KIND
from fairwatch.storage.store import Store, quote

_ROLES = {OUTCOME: (["registrations", "outcomes"], "outcome"), SPELL_KIND: (["spells"], "kind")}


class Vocabulary:
    """By field key. Code 0 is the empty cell."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.codes: dict[str, dict[str, int]] = defaultdict(dict)
        self.uses: Counter[tuple[str, int]] = Counter()
        self._last: Counter[str] = Counter()
        for field, code, text, uses in store.rows("FROM vocabulary ORDER BY code"):
            self.codes[field][text] = self._last[field] = code
            self.uses[field, code] = uses

    def encode(self, field: str, texts: Iterable[str | None]) -> list[int]:
        known = self.codes[field]
        codes = []
        for text in texts:
            if text and text not in known:
                self._last[field] += 1
                known[text] = self._last[field]
            codes.append(known[text] if text else 0)
        return codes

    def texts(self, field: str) -> list[str]:
        """Indexed by code."""
        texts = [""] * (self._last[field] + 1)
        for text, code in self.codes[field].items():
            texts[code] = text
        return texts

    def drop_unused(self, also_used: Iterable[tuple[str, int]] = ()) -> None:
        used = {*(+self.uses), *also_used}
        for field, known in self.codes.items():
            self.codes[field] = {t: code for t, code in known.items() if (field, code) in used}

    def save(self, *, only_stored: bool = False) -> None:
        """`only_stored` drops the texts that no row has now: a rare one may identify someone."""
        for field in self.codes if only_stored else ():
            default = (["registrations"], quote(field))
            tables, column = _ROLES.get(field.removesuffix(":category"), default)
            query = " UNION ".join(f"SELECT DISTINCT {column} FROM {table}" for table in tables)
            for code in set(self.codes[field].values()) - {c for (c,) in self._store.rows(query)}:
                del self.uses[field, code]
        self.drop_unused()
        self._store.execute("DELETE FROM vocabulary")
        self._store.append(
            "vocabulary",
            [
                {"field": field, "code": code, "text": text, "uses": self.uses[field, code]}
                for field, known in self.codes.items()
                for text, code in known.items()
            ],
        )


def spellings(store: Store) -> list[tuple[str, str, int]]:
    """(folded column, text, uses) for every stored text."""
    rows = store.rows("SELECT field, text, uses FROM vocabulary")
    return [(field.removesuffix(":category"), text, uses) for field, text, uses in rows]
