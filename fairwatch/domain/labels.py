"""How typed words are matched: headers, category values and yes/no answers."""

import re
import unicodedata

MISSING = "(missing)"
OTHER = "(other)"
EVERYONE = "all"
OBSERVED = "observed"
"""The name under which true outcomes are counted as if they were a model's decisions."""
CASEWORKERS = "caseworkers"
"""The name under which their final decisions are judged, as a model's are."""

YES = ("1", "yes", "y", "true", "t", "ja", "j", "wahr")
NO = ("0", "no", "n", "false", "f", "nein", "falsch")

BOOLEANS = (("0", "1"), ("false", "true"), ("falsch", "wahr"))
"""How programs write the same two values."""
WIDE = "[\uff01-\uffef]+"
"""The full-width and half-width forms of letters, digits and signs."""
WHOLE_ID = r"^(\d+)\.0$"

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_LONG_FRACTION = re.compile(r"-?\d{1,3}\.\d{13,}")


def fold(text: str) -> str:
    """The key that all spellings of a word share: any letter case, width or spacing, 3.0 for 3, and
    0.30000000000000004 for 0.3."""
    key = " ".join(unicodedata.normalize("NFC", narrow(text)).split()).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    if _LONG_FRACTION.fullmatch(key):
        return f"{float(key):.12g}"
    return whole[1] if whole else key


def in_order(labels: set[str]) -> tuple[str, ...]:
    """Sorted, with those that hold a missing value last."""
    return tuple(sorted(labels, key=lambda label: (MISSING in label, label)))


def narrow(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(WIDE, lambda found: unicodedata.normalize("NFKC", found[0]), text)


def plain_id(text: str) -> str:
    """Ids are text, but a program that took them for numbers writes 7 as 7.0."""
    return re.sub(WHOLE_ID, r"\1", narrow(text.strip()))


def twins(key: str) -> tuple[str, ...]:
    """A folded word and, if it is a boolean, its other spellings."""
    for spellings in zip(*BOOLEANS, strict=True):
        if key in spellings:
            return key, *(other for other in spellings if other != key)
    return (key,)
