"""Bytes to text, for the encodings that editors and spreadsheets save."""

import math

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference, so that valid UTF-8 is always read as such. UTF-16 needs its mark."""


def encoding_of(content: bytes) -> str:
    """The first of `ENCODINGS` in which `content` is valid. Raises `ValueError` if none is."""
    from charset_normalizer import from_bytes

    # The library's own ranking judges how plausible the text looks, which misreads short texts.
    valid = from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    for encoding in ENCODINGS:
        if any(encoding in match.could_be_from_charset for match in valid):
            return encoding
    raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252")


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content)).removeprefix("\ufeff")
