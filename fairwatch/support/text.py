"""Bytes to text, for the encodings that editors and spreadsheets save."""

import codecs
import math

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "cp1252"]
"""In order of preference, so that valid UTF-8 is always read as such."""


def encoding_of(start: bytes) -> str:
    """The encoding of a text that begins with these whole lines. Raises `ValueError`."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # The library's own ranking judges how plausible the text looks, which misreads short texts.
    matches = from_bytes(
        start, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    for encoding in ENCODINGS:
        if any(encoding in match.could_be_from_charset for match in matches):
            return encoding
    raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252")


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content)).removeprefix("\ufeff")
