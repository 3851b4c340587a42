"""What root makes in somebody else's workspace is handed to them, or their nights would fail."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISDIR

from fairwatch.config import Workspace

_ROOT = 0


@contextmanager
def for_its_owner(workspace: Workspace) -> Iterator[None]:
    """The owner is that of the store or, before there is one, of the folder."""
    owner = (workspace.store_path if workspace.store_path.exists() else workspace.root).stat()
    try:
        yield
    finally:
        if os.geteuid() == _ROOT != owner.st_uid:
            for path in workspace.own_paths:
                _hand_over(path, owner)


def _hand_over(path: Path, owner: os.stat_result) -> None:
    """No link is followed: the owner could point one at any file of the system."""
    _give(str(path), None, owner)
    if path.is_dir() and not path.is_symlink():
        for _folder, folders, files, descriptor in os.fwalk(path):
            for name in (*folders, *files):
                _give(name, descriptor, owner)


def _give(name: str, folder: int | None, owner: os.stat_result) -> None:
    with suppress(FileNotFoundError):
        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if found.st_uid == _ROOT and (S_ISDIR(found.st_mode) or found.st_nlink == 1):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
