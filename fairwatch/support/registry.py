"""Tables that contributors add to: metrics, kinds of model and kinds of alert."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

T = TypeVar("T")


def by_name(name_of: Callable[[T], Any], entries: Iterable[T]) -> dict[str, T]:
    table: dict[str, T] = {}
    for entry in entries:
        if table.setdefault(name_of(entry), entry) is not entry:
            raise ValueError(f'Two entries are named "{name_of(entry)}".')
    return table


def kinds_in(package: str) -> Iterator[Any]:
    """What each module of the package lists in its `KINDS`."""
    for module in iter_modules(import_module(package).__path__):
        yield from import_module(f"{package}.{module.name}").KINDS
