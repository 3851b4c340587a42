"""A text file in blocks of whole lines, as UTF-8."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits
from fairwatch.support.text import encoding_of

BLOCK_BYTES = 8 * limits.MB
_STRAY_NULS = 8
_DOS_END_OF_FILE = b"\x1a"
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\xbf]")
"""In Windows-1252 these bytes would read "Ã¶" and the like, which nobody writes."""


def blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Each block ends in a line feed."""
    rest = b""
    for number, piece in enumerate(_as_utf8(stream)):
        if number == 0:
            _require_text(piece)
            piece = piece.removeprefix(codecs.BOM_UTF8)
            ends_lines_with_returns = b"\n" not in piece
        text = rest + (piece.replace(b"\r", b"\n") if ends_lines_with_returns else piece)
        _require_short_lines(text)
        end = text.rfind(b"\n") + 1
        if end:
            yield text[:end]
        rest = text[end:]
    if rest := rest.rstrip(_DOS_END_OF_FILE):
        yield rest + b"\n"


def _as_utf8(stream: BinaryIO) -> Iterator[bytes]:
    """The first piece that is not plain ASCII tells the file's encoding."""
    encoding, decoder = "ascii", None
    try:
        while piece := stream.read(BLOCK_BYTES) + stream.readline(limits.LINE_BYTES):
            if decoder is None and not piece.isascii():
                encoding = encoding_of(piece)
                decoder = codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252" and _UTF8_LETTER.search(piece):
                raise ValueError
            yield decoder.decode(piece).encode() if decoder else piece
        if decoder:
            decoder.decode(b"", final=True)
    except ValueError:
        raise SourceError(
            "it is not text in one encoding (UTF-8, UTF-16 or Windows-1252): it mixes several, is "
            "cut off, or is no table. Save it as CSV in UTF-8, or narrow the path."
        ) from None


def _require_text(start: bytes) -> None:
    if start.count(b"\0", 0, 256) > _STRAY_NULS:
        raise SourceError(
            "it is not CSV, Parquet, Excel, JSON Lines, SPSS, Stata or SAS. Save it as "
            "CSV in UTF-8, or narrow the path so that it is not matched."
        )


def _require_short_lines(text: bytes) -> None:
    start = 0
    while len(text) - start > limits.LINE_BYTES:
        start = text.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            raise SourceError(
                f"a line is longer than {limits.LINE_BYTES // limits.MB} MB, which is the limit. "
                "Each row needs a line of its own."
            )
