from itertools import islice

import pytest

from fairwatch.sources import find_files, read_file
from fairwatch.sources.formats import lines
from tests.sources.feeds import collect, feed


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read(content, *fields, **source):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = feed(*fields, path="input", **source)
        (file,) = find_files(tmp_path, wanted)
        return collect(read_file(file, wanted), wanted)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Put a batch boundary every few rows."""
    blocks = lines.blocks

    def with_a_longer_start(stream):
        """The first block shows the header and what a usual row is like."""
        small = blocks(stream)
        yield b"".join(islice(small, 20))
        yield from small

    monkeypatch.setattr(lines, "BLOCK_BYTES", 97)
    monkeypatch.setattr(lines, "blocks", with_a_longer_start)
    monkeypatch.setattr("fairwatch.sources.formats.chunks.ROWS", 3)
