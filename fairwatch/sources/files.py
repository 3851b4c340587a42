"""Finding a feed's input files, here or behind an fsspec URL."""

import glob
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fairwatch.config.feeds import Feed
from fairwatch.domain.errors import PassingError, SourceError
from fairwatch.sources.input_file import InputFile, local_name, safe_cause

SILENT_SECONDS = 60
"""An SFTP server that says nothing for so long is given up."""
_NOT_DATA = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini|_success|_(common_)?metadata|_(started|committed)_\w+"
    r"|.*(~|\.(part|partial|filepart|crdownload|download|tmp|temp|swp|lock|crc))",
    re.IGNORECASE,
)
_SIDE_FOLDER = re.compile(r"/_(temporary|spark_metadata|delta_log)/")
_DATASET_FOLDER = re.compile(r".+=.*|.+\.(parquet|csv|json)", re.IGNORECASE)

Inside = Callable[[str], list[str] | None]
"""The paths in a folder, or None for a file."""


def find_files(root: Path, feed: Feed) -> list[InputFile]:
    """The files that the feed's `path` names, sorted by name.

    Raises `SourceError`, or `PassingError` if a remote server does not answer.
    """
    pattern = feed.source.path
    if not pattern:
        return []
    try:
        files = _remote_files(pattern, feed) if "://" in pattern else local_files(root, pattern)
        return sorted(files, key=lambda file: file.name)
    except SourceError:
        raise
    except Exception as error:
        kind = PassingError if isinstance(error, ConnectionError | TimeoutError) else SourceError
        raise kind(f"{feed.name}.path cannot be listed ({safe_cause(error)}).") from None


def would_find(root: Path, pattern: str, name: str) -> bool:
    """Whether a `path` names a file that may no longer be there."""
    from fsspec.utils import glob_translate

    if "://" in pattern:
        pattern = _public(pattern).rstrip("/")
    else:
        pattern = local_name(root / Path(pattern).expanduser(), root)
    shape = re.compile(glob_translate(pattern), re.IGNORECASE)
    return pattern in (name, name.rpartition("/")[0] or ".") or bool(shape.match(name))


def local_files(root: Path, pattern: str) -> Iterator[InputFile]:
    path = root / Path(pattern).expanduser()
    if path.is_file():
        paths = [path]
    elif path.is_dir():
        paths = list(path.iterdir())
    else:
        parts = Path(pattern).expanduser().parts
        # Folders that exist are taken literally, brackets and all.
        fixed = max(n for n in range(len(parts)) if not n or root.joinpath(*parts[:n]).is_dir())
        folder = root.joinpath(*parts[:fixed])
        os.scandir(folder).close()  # A glob takes a forbidden folder for an empty one.
        # Unlike Path.glob, this one stays out of hidden folders.
        names = glob.glob(_any_case("/".join(parts[fixed:])), root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in names]

    def inside(folder: str) -> list[str] | None:
        if not Path(folder).is_dir():
            return None
        if not (_DATASET_FOLDER.fullmatch(Path(folder).name) or os.access(folder, os.R_OK)):
            return []
        return [child.as_posix() for child in Path(folder).iterdir()]

    for found in map(Path, set(_data_files(map(Path.as_posix, paths), inside))):
        if found.is_file():
            with suppress(FileNotFoundError):
                yield InputFile.local(found, root)


def _data_files(paths: Iterable[str], inside: Inside) -> Iterator[str]:
    """A folder is entered only if it is a dataset or a partition, as Spark writes them."""
    for path in paths:
        name = path.rpartition("/")[2]
        if name == "_delta_log":
            raise SourceError(
                "the path holds a Delta table, whose folder keeps deleted rows too. Export it as "
                "plain Parquet, or query it."
            )
        if _NOT_DATA.fullmatch(name) or _SIDE_FOLDER.search(f"{path}/"):
            continue
        if (children := inside(path)) is None:
            yield path
        elif _DATASET_FOLDER.fullmatch(name) or f"{path}/_SUCCESS" in children:
            yield from _data_files(children, inside)


def _any_case(pattern: str) -> str:
    def either(found: re.Match[str]) -> str:
        text = found[0]
        return f"[{text}{text.swapcase()}]" if len(text) == len(text.swapcase()) == 1 else text

    return re.sub(r"\[[^]]+]|[^\W\d_]", either, pattern)


def _remote_files(url: str, feed: Feed) -> Iterator[InputFile]:
    filesystem, path = _connected(url, feed)

    def inside(folder: str) -> list[str] | None:
        if filesystem.info(folder)["type"] != "directory":
            return None
        children = (child.rstrip("/") for child in filesystem.ls(folder, detail=False))
        return [child for child in children if child != folder]

    if "*" in path or (glob.has_magic(path) and "://" not in path):
        fixed = re.sub(r"[^/]*[*?[].*", "", path)
        with suppress(FileNotFoundError):
            filesystem.ls(fixed)  # A glob takes a forbidden folder for an empty one.
        paths = filesystem.glob(fixed + _any_case(path[len(fixed) :]))
    elif filesystem.isfile(path):
        paths = [path]
    else:
        paths = []
        with suppress(FileNotFoundError):
            paths = filesystem.ls(path, detail=False)
    first, link, outer = url.partition("::")
    scheme, _, address = first.partition("://")
    server = address.partition("/")[0]
    for found in set(_data_files((each.rstrip("/") for each in paths), inside)):
        # Some file systems, such as S3, have the server in their paths; others do not.
        place = found.lstrip("/")
        if not (server and path.lstrip("/").startswith(server)):
            place = f"{server}/{place}"
        name = _public((found if "://" in found else f"{scheme}://{place}") + link + outer)
        yield InputFile.remote(name, found, filesystem, filesystem.info(found))


def _connected(url: str, feed: Feed) -> tuple[Any, str]:
    import fsspec

    options: dict[str, Any] = {"skip_instance_cache": True}
    if feed.source.password_env:
        options["password"] = feed.password()
    if is_sftp := url.startswith(("sftp://", "ssh://")):
        options["timeout"] = SILENT_SECONDS
    for server in map(urlsplit, re.findall(r"(?:^|::)((?:sftp|ssh)://[^/]*)", url)):
        from fairwatch.sources.host_keys import KnownHostsOnly  # It needs an extra.

        policy = KnownHostsOnly(server.hostname or "", server.port)
        options[server.scheme] = {"host_key_policy": policy, "transport_factory": policy.transport}
    filesystem, path = fsspec.core.url_to_fs(url, **options)
    if is_sftp:
        filesystem.ftp.get_channel().settimeout(SILENT_SECONDS)
        weakref.finalize(filesystem, filesystem.client.close)
    return filesystem, path


def _public(url: str) -> str:
    """The URL without its user, password and signed query."""
    return re.sub(r"\?[^/]*=.*", "", re.sub(r"://[^/]*@", "://", url))
