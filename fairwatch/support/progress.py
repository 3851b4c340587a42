"""Long work says how far it is, on standard error, without flooding a log."""

import logging
import time

log = logging.getLogger(__name__)


class Progress:
    """Silent for short work; then a line every few seconds."""

    def __init__(self, seconds: float = 3) -> None:
        self._seconds = seconds
        self._next = time.monotonic() + seconds

    def report(self, message: str) -> None:
        if time.monotonic() >= self._next:
            log.info("  %s", message)
            self._next = time.monotonic() + self._seconds
