"""Files that are private, and appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def make_private_folder(folder: Path) -> None:
    """Each folder that this makes is for its owner only, whatever the umask."""
    if not folder.exists():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, for its owner only, and take its place at the end."""
    make_private_folder(path.parent)
    draft = path.with_name(f".{path.name}.partial")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
