"""How typed words are matched: headers, category values and yes/no answers."""

import re
import unicodedata

MISSING = "(missing)"
EVERYONE = "all"
OBSERVED = "observed"
"""The name under which true outcomes are counted as if they were a model's decisions."""

YES = ("1", "yes", "y", "true", "t", "ja", "j", "wahr")
NO = ("0", "no", "n", "false", "f", "nein", "falsch")

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")


_LONG_FRACTION = re.compile(r"-?\d{1,3}\.\d{13,}")


def fold(text: str) -> str:
    """The key that all spellings of a word share: any letter case, any spacing, 3.0 for 3, and
    0.30000000000000004 for 0.3."""
    key = " ".join(unicodedata.normalize("NFC", text).split()).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    if _LONG_FRACTION.fullmatch(key):
        return f"{float(key):.12g}"
    return whole[1] if whole else key
