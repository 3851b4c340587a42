"""Bytes to text, for the encodings that editors and spreadsheets save."""

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(content: bytes) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252")
    return str(best)
