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


def fold(text: str) -> str:
    """The key that all spellings of a word share: any letter case, any spacing, 3.0 for 3."""
    key = " ".join(unicodedata.normalize("NFC", text).split()).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key
