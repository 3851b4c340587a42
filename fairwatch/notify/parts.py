"""A message in the room that a service has. Every headline and the link come first."""

from collections.abc import Iterator
from typing import NamedTuple

from fairwatch.domain.message import Message

_LEAST_ROOM = 300
"""Where a title would leave less, as in an SMS, there is none."""


class Piece(NamedTuple):
    title: str
    body: str


def parts_of(message: Message, room: int) -> list[Piece]:
    """The whole text if it fits. Otherwise the headlines, in as many parts as they need."""
    title = " ".join(message.subject.split())
    if len(title) + len(message.text) <= room:
        return [Piece(title, message.text)]
    title = title if room - len(title) >= _LEAST_ROOM else ""
    lines = message.headlines or [message.subject]
    room -= len(title) + len(message.footer) + 1
    return [Piece(title, f"{body}\n{message.footer}") for body in _packed(lines, max(room, 40))]


def _packed(lines: list[str], room: int) -> Iterator[str]:
    body = ""
    for line in lines:
        line = line if len(line) <= room else f"{line[: room - 1]}…"
        if body and len(body) + 1 + len(line) > room:
            yield body
            body = ""
        body = f"{body}\n{line}" if body else line
    yield body
