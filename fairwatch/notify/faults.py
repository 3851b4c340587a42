"""Bound the time of a call to another machine, and say safely why it failed."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

DEADLINE = 30.0
"""Seconds for a call with all its attempts. Socket timeouts alone let a dripping server go on."""
PAUSES = (0.5, 2.0)

_said: ContextVar[list[str]] = ContextVar("said")


class Fault(NamedTuple):
    cause: str
    passing: bool = False


# Not tried again at once: the message may have arrived, and a hanging server seldom recovers.
_SILENT = Fault("the server did not answer in time")
_FAULTS = {
    r"timed out|Timeout": _SILENT,
    r"CERTIFICATE_VERIFY_FAILED": Fault("the server's certificate is not trusted"),
    r"\[SSL|SSLError|STARTTLS extension": Fault("the server does not offer encryption there"),
    r"Connection refused": Fault("the connection was refused", True),
    r"Errno -\d|NameResolution|nodename nor": Fault("the host name was not found", True),
    r"unreachable|No route to host": Fault("the host cannot be reached", True),
    r"Connection (reset|aborted|unexpectedly)": Fault("the connection broke off", True),
    r"AUTH extension|\(53[045], b": Fault("the server did not accept the login"),
}
_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")
_SMTP_STATUS = re.compile(r"\(([45]\d\d), b|was refused: ([45]\d\d)")


def http_fault(status: int) -> Fault:
    return Fault(f"the server answered with HTTP status {status}", status >= 500 or status == 429)


def fault_in(said: str) -> Fault:
    """Classify what a library said. Nothing of it is quoted but a status code."""
    if status := _HTTP_STATUS.search(said):
        return http_fault(int(status[1]))
    for pattern, fault in _FAULTS.items():
        if re.search(pattern, said):
            return fault
    if status := _SMTP_STATUS.search(said):
        code = status[1] or status[2]
        return Fault(f"the mail server answered with code {code}", code.startswith("4"))
    return Fault("the service did not accept it")


def persist(attempt: Callable[[], Fault | None]) -> Fault | None:
    """Try until there is success, a lasting fault or the deadline. Returns the last fault."""
    deadline, ended = time.monotonic() + DEADLINE, []

    def once() -> Fault | None:
        try:
            return attempt()
        except Exception as error:
            return fault_in(f"{type(error).__name__} {error}")

    def attempts() -> None:
        fault = once()
        for pause in PAUSES:
            if fault and fault.passing and time.monotonic() + 2 * pause < deadline:
                time.sleep(pause)
                fault = once()
        ended.append(fault)

    thread = threading.Thread(target=attempts, daemon=True)
    thread.start()
    thread.join(DEADLINE)
    return ended[0] if ended else _SILENT


def overhear() -> list[str]:
    """Keep the libraries' logs, which hold URLs and so tokens, from every handler.

    The list fills with what Apprise says of faults in this thread: it gives causes nowhere else.
    """
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    apprise = logging.getLogger("apprise")
    apprise.setLevel(logging.DEBUG)
    apprise.addFilter(_intercept)
    _said.set(said := list[str]())
    return said


def _intercept(record: logging.LogRecord) -> bool:
    text = record.getMessage()
    if record.levelno >= logging.WARNING or text.startswith("Socket Exception"):
        _said.get([]).append(text)
    return False
