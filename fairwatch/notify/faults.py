"""Bound the time of a call to another machine, and say safely why it failed."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_result,
    stop_after_attempt,
    stop_before_delay,
)

DEADLINE = 100.0
"""Seconds for a call with all its attempts. Socket timeouts alone let a dripping server go on."""
PAUSES = (0.5, 2.0)


class Fault(NamedTuple):
    cause: str
    passing: bool = False
    pause: float = 0
    """The seconds that the server asked for with `Retry-After`."""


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


def persist(attempt: Callable[[list[str]], Fault | None]) -> Fault | None:
    """Try until there is success, a lasting fault or the deadline. Returns the last fault.

    `attempt` is given the list that `overheard` fills.
    """
    ended: list[Fault | None] = []

    def once() -> Fault | None:
        with overheard() as said, _pauses_asked() as pauses:
            try:
                fault = attempt(said)
            except Exception as error:
                fault = fault_in(f"{type(error).__name__} {error}")
        return fault and fault._replace(pause=max(pauses, default=0))

    def pause(state: RetryCallState) -> float:
        assert state.outcome
        usual = PAUSES[min(state.attempt_number, len(PAUSES)) - 1]
        return max(usual, state.outcome.result().pause)

    patiently = Retrying(
        retry=retry_if_result(lambda fault: bool(fault and fault.passing)),
        wait=pause,
        stop=stop_after_attempt(len(PAUSES) + 1) | stop_before_delay(DEADLINE * 2 / 3),
        retry_error_callback=lambda last: last.outcome and last.outcome.result(),
    )
    thread = threading.Thread(target=lambda: ended.append(patiently(once)), daemon=True)
    thread.start()
    thread.join(DEADLINE)
    return ended[0] if ended else _SILENT


@contextmanager
def _pauses_asked() -> Iterator[list[float]]:
    """Fills with the `Retry-After` of each answer to this thread, which Apprise keeps back."""
    from requests.adapters import HTTPAdapter
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    pauses, thread, usual = list[float](), threading.get_ident(), HTTPAdapter.build_response

    def build_response(adapter: HTTPAdapter, request: Any, answer: Any) -> Any:
        if threading.get_ident() == thread:
            with suppress(InvalidHeader):
                pauses.append(Retry().get_retry_after(answer) or 0)
        return usual(adapter, request, answer)

    HTTPAdapter.build_response = build_response  # type: ignore[method-assign,assignment]
    try:
        yield pauses
    finally:
        HTTPAdapter.build_response = usual  # type: ignore[method-assign]


@contextmanager
def overheard() -> Iterator[list[str]]:
    """Keep the libraries' logs in this thread, which hold URLs and so tokens, from every handler.

    The list fills with what Apprise says of faults: it gives their causes nowhere else.
    """
    said, thread = list[str](), threading.get_ident()
    loggers = list(
        map(logging.getLogger, ["apprise", "urllib3.connection", "urllib3.connectionpool"])
    )
    apprise = loggers[0]
    level, effective = apprise.level, apprise.getEffectiveLevel()

    def intercept(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return record.name != apprise.name or record.levelno >= effective
        if record.levelno >= logging.WARNING or record.getMessage().startswith("Socket Exception"):
            said.append(record.getMessage())
        return False

    for logger in loggers:
        logger.addFilter(intercept)
    apprise.setLevel(logging.DEBUG)
    try:
        yield said
    finally:
        apprise.setLevel(level)
        for logger in loggers:
            logger.removeFilter(intercept)
