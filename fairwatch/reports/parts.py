"""What pages are made of. Every text here is plain, and is escaped when it is rendered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

Tone = Literal["", "breach", "watch", "ok", "muted"]


@dataclass(frozen=True)
class Cell:
    text: str
    sub: str = ""
    tone: Tone = ""
    href: str = ""
    picture: Markup | None = None


@dataclass(frozen=True)
class Grid:
    """A table of `Cell`s and plain texts. Each row's first is its header."""

    caption: str
    columns: Sequence[object]
    rows: Sequence[Sequence[object]]
    note: str = ""
    prose: bool = False
    """Its cells hold words, not figures."""


@dataclass(frozen=True)
class Figure:
    title: str
    sub: str
    picture: Markup
    legend: Sequence[tuple[str, str]] = ()
    """Pairs of a series' style and its name."""
    badge: Cell | None = None
