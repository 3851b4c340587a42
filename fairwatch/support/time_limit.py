"""A bound on the time of some work, whatever it waits for."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 5


@contextmanager
def time_limit(seconds: float, error: Exception) -> Iterator[None]:
    """Raise `error` inside the work once the time is over, and again if it catches that.

    It takes the process's alarm, so it does nothing where the caller uses that, or in a thread.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    is_over = False

    def interrupt(*_: object) -> None:
        nonlocal is_over
        is_over = True
        raise error

    former = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_SECONDS)
    try:
        yield
    except Exception:
        if not is_over:  # Otherwise this is what some library made of the interruption.
            raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, former or signal.SIG_DFL)
    if is_over:
        raise error
