"""Files that are private, and appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def _make_open_folder(folder: Path) -> None:
    if not folder.exists():
        _make_open_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)


def make_private_folder(folder: Path) -> None:
    """Each folder that this makes is for its owner only, whatever the umask."""
    if not folder.exists():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def replacing(path: Path, *, is_public: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place at the end. By default it is its owner's only."""
    (_make_open_folder if is_public else make_private_folder)(path.parent)
    draft = path.with_name(f".{path.name}.partial")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            yield stream
        if is_public:
            draft.chmod(0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
