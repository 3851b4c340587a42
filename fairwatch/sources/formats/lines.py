"""A text stream in blocks of whole lines."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from fairwatch.domain.errors import SourceError
from fairwatch.sources import limits

BLOCK_BYTES = 16 * limits.MB
HEAD_BYTES = limits.LINE_BYTES
"""Read first, to see what kind of text this is."""
_STRAY_NULS = 8


def blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Blocks that end in a line feed, in an encoding that extends ASCII, without a leading mark."""
    rest = b""
    for piece in _pieces(stream):
        end = piece.rfind(b"\n") + 1
        block = b"".join((rest, memoryview(piece)[:end])) if end else b""
        rest = piece[end:] if end else rest + piece
        _check_lines(block)
        _check_lines(rest)
        if block:
            yield block
    # Old exports end with a DOS end-of-file mark.
    if rest := rest.rstrip(b"\x1a"):
        yield rest + b"\n"


def split(block: bytes, size: int) -> Iterator[bytes]:
    """A block in parts of whole lines, each a little over `size`."""
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + size) + 1 or len(block)
        yield block[start:end]
        start = end


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    piece = stream.read(HEAD_BYTES)
    wide = piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16")()
    only_returns = b"\r" in piece and b"\n" not in piece
    if not wide and piece.count(b"\0", 0, 256) > _STRAY_NULS:
        raise SourceError(
            "it is not CSV, Parquet, Excel (.xlsx) or JSON Lines. Save it as CSV in UTF-8, or "
            "narrow the path so that it is not matched."
        )
    piece = piece.removeprefix(codecs.BOM_UTF8) + stream.read(BLOCK_BYTES)
    try:
        while piece:
            piece = decoder.decode(piece).encode() if wide else piece
            yield piece.replace(b"\r", b"\n") if only_returns else piece
            piece = stream.read(BLOCK_BYTES)
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise SourceError("its UTF-16 text is damaged or cut off. Deliver it again.") from None


def _check_lines(block: bytes) -> None:
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        start = block.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            raise SourceError(
                f"a line is longer than {limits.LINE_BYTES // limits.MB} MB, which is the limit. "
                "Each row needs a line of its own."
            )
