"""The steps by name, as `--direct` takes them and as Prefect's tasks are made of them."""

import logging
import os
from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from fairwatch.domain.errors import FairwatchError, safe_description
from fairwatch.pipeline import (
    alert,
    audit,
    count,
    deliver,
    explain,
    guard,
    load,
    publish,
    retention,
    status,
    train,
)
from fairwatch.pipeline.context import Context
from fairwatch.storage.faults import readable_errors

Step = TypeVar("Step", bound=Callable[..., Any])

log = logging.getLogger(__name__)


class Wrap(Protocol):
    def __call__(self, name: str, step: Step) -> Step:
        """`name` may hold a keyword argument of the step, as in "load {feed}"."""


class Steps:
    def __init__(self, wrap: Wrap) -> None:
        self.check_clock = wrap("check the clock", guard.check_clock)
        self.check_policy = wrap("check the configuration", guard.check_policy)
        self.load = wrap("load {feed}", load.load_feed)
        self.train_missing = wrap("train models", train.train_missing)
        self.count = wrap("score and count", count.score_and_count)
        self.check_limits = wrap("check limits", alert.check_limits)
        self.explain = wrap("explain", explain.explain)
        self.publish = wrap("write pages", publish.write_pages)
        self.apply_retention = wrap("apply retention", retention.apply_retention)
        self.record_failure = wrap("record the failure", alert.record_failure)
        self.deliver = wrap("deliver alerts", deliver.deliver)
        self.finish = wrap("record the run", status.finish_run)
        self.train_again = wrap("train", train.train_again)
        self.audit = wrap("audit", audit.audit)


def guarded(name: str, step: Step, *, may_debug: bool = True) -> Step:
    """The same step, raising only a `FairwatchError` that is safe to log and to store."""

    @wraps(step)
    def safely(context: Context, *arguments: Any, **keywords: Any) -> Any:
        log.info("%s ...", name.format(**keywords).capitalize())
        try:
            with readable_errors(context.workspace):
                return step(context, *arguments, **keywords)
        except FairwatchError as error:
            safe = type(error)(str(error))
        except Exception as error:
            if may_debug and os.environ.get("FAIRWATCH_DEBUG"):
                raise
            safe = FairwatchError(safe_description(error))
        raise safe  # Outside the handlers, so that the original is not chained to it.

    return cast(Step, safely)


DIRECT = Steps(guarded)
