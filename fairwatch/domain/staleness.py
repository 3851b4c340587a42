"""Pending work is what is due, minus what is done. Every kind of work is told apart this way."""

from collections.abc import Mapping

from fairwatch.support.digest import digest


class Staleness:
    """The basis of each piece of one kind of work: a digest of all that it is made from."""

    def __init__(self, done: Mapping[str, str]) -> None:
        self.done = done
        self.due: dict[str, str] = {}

    def expect(self, key: str, *made_from: object) -> None:
        self.due[key] = digest(*made_from)

    def is_stale(self, key: str, *made_from: object) -> bool:
        """Whether the piece has to be made, or made again. From now on it is expected."""
        self.expect(key, *made_from)
        return self.due[key] != self.done.get(key)

    @property
    def obsolete(self) -> list[str]:
        """The pieces that were made, and that nobody has expected."""
        return [key for key in self.done if key not in self.due]
