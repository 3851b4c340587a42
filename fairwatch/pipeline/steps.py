"""How a step is carried out: directly, or as whatever a flow makes of it."""

import logging
import os
from collections.abc import Callable

from fairwatch.config import Workspace
from fairwatch.domain.errors import FairwatchError, safe_description
from fairwatch.storage.store import readable_errors

Perform = Callable[[str, Callable[[], None]], None]
"""Takes a step's name and its work. It must run the work in the calling thread, and may run it
again after a `PassingError`."""

log = logging.getLogger(__name__)


def directly(name: str, work: Callable[[], None]) -> None:
    log.info("%s ...", name.capitalize())
    work()


def guarded(workspace: Workspace, work: Callable[[], None]) -> Callable[[], None]:
    """The same work, raising only a `FairwatchError` that is safe to log and to store."""

    def safely() -> None:
        try:
            with readable_errors(workspace):
                return work()
        except FairwatchError as error:
            safe = type(error)(str(error))
        except Exception as error:
            if os.environ.get("FAIRWATCH_DEBUG"):
                raise
            safe = FairwatchError(safe_description(error))
        raise safe  # Outside the handlers, so that the original is not chained to it.

    return safely
