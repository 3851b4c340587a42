"""Holding a workspace's lock and store for as long as a command works on them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from fairwatch.config.workspace import Workspace
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.guard import pending_rewrites
from fairwatch.pipeline.policy import as_on_record
from fairwatch.pipeline.upgrade import take_over
from fairwatch.storage.opening import open_store

log = logging.getLogger(__name__)


@contextmanager
def working_on(workspace: Workspace, purpose: str, as_of: date | None) -> Iterator[Context]:
    """For work that loads what is new. It makes the store if there is none."""
    with open_store(workspace, purpose, create=True) as store:
        context = Context(workspace, store, as_of or workspace.now().date())
        take_over(context)
        try:
            yield context
        finally:
            context.drill_down.stop()


@contextmanager
def as_last_run(workspace: Workspace, purpose: str) -> Iterator[Context]:
    """For work on what the last run left. An edit that would rewrite that is left aside."""
    with open_store(workspace, purpose) as store:
        context = Context(workspace, store, workspace.now().date()).as_counted()
        take_over(context)
        if purpose not in ("restate", "preview") and pending_rewrites(context):
            log.warning(
                "fairwatch.toml would rewrite the past, so the configuration on record is used. "
                "`fairwatch check` shows the ways on."
            )
            context = as_on_record(context)
        yield context
