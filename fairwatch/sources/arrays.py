"""Arrow arrays to and from NumPy and lists.

Arrow's own `array`, `scalar` and `to_numpy` import pandas, which costs more than a night's reading.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairwatch.domain.errors import SourceError
from fairwatch.support.text import encoding_of

Mask = NDArray[np.bool_]
Vector = NDArray[Any]

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_BLANKS = " \t\r\n\v\f\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def from_numpy(values: Vector, valid: Mask | None = None) -> pa.Array:
    is_mask = values.dtype == np.bool_
    content = _bits(values) if is_mask else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None if valid is None else _bits(valid), content]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: pa.Array, dtype: type) -> Vector:
    """A view of the values. Those under a null are arbitrary."""
    values: Vector = np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))
    return values[array.offset :]


def mask(array: pa.Array) -> Mask:
    """Where a boolean array is true."""
    bits = np.frombuffer(pc.and_kleene(array, array.is_valid()).buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, count=len(array), bitorder="little").view(np.bool_)


def present(array: pa.Array) -> Mask:
    return mask(array.is_valid()) if array.null_count else np.ones(len(array), np.bool_)


def only(array: pa.Array, keep: Mask) -> pa.Array:
    """The array with nulls wherever `keep` is false."""
    return array if keep.all() else array.take(from_numpy(np.arange(len(array)), keep))


def binaries(cells: Sequence[bytes]) -> pa.Array:
    """An empty cell becomes null."""
    sizes = np.fromiter(map(len, cells), np.int32, len(cells))
    offsets = np.zeros(len(cells) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    buffers = [_bits(sizes > 0), pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.binary(), len(cells), buffers)


def strings(cells: Sequence[str | None]) -> pa.Array:
    """An empty cell becomes null."""
    encoded = [cell.encode(errors="replace") if cell else b"" for cell in cells]
    return binaries(encoded).view(pa.string())


def lengths(text: pa.Array) -> Vector:
    """In bytes."""
    return np.diff(_offsets(text))


def content(text: pa.Array) -> bytes:
    """All cells joined, for a quick search."""
    offsets = _offsets(text)
    return bytes(memoryview(text.buffers()[2] or b"")[offsets[0] : offsets[-1]])


def trimmed(cells: pa.Array) -> pa.Array:
    """Text or bytes as text without surrounding blanks, and null where nothing is left."""
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid:
        text = strings([cell and decode_cell(cell) for cell in cells.to_pylist()])
    text = pc.utf8_trim(text, _BLANKS)
    return only(text, lengths(text) > 0)


def decode_cell(cell: bytes) -> str:
    """Cells are decoded one by one, so that a file joined from two encodings reads right."""
    if cell.isascii():
        return cell.decode()
    try:
        # Cells that differ only in their digits, as ids do, share one answer.
        return cell.decode(_cached_encoding(cell.translate(_ZEROS)))
    except ValueError as error:
        raise SourceError(f"{error}. Save it as CSV in UTF-8.") from None


_cached_encoding = lru_cache(maxsize=16_384)(encoding_of)


def _offsets(text: pa.Array) -> Vector:
    return np.frombuffer(text.buffers()[1], np.int32, text.offset + len(text) + 1)[text.offset :]


def _bits(values: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
