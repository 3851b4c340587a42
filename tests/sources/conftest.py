import pytest

from fairwatch.sources import find_files, read_file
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
    monkeypatch.setattr("fairwatch.sources.formats.lines.BLOCK_BYTES", 97)
    monkeypatch.setattr("fairwatch.sources.formats.lines.HEAD_BYTES", 2048)
    monkeypatch.setattr("fairwatch.sources.formats.delimited._PART_BYTES", 40)
    monkeypatch.setattr("fairwatch.sources.formats.chunks.ROWS", 3)
