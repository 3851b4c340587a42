"""The flows. Prefect stores their parameters and messages, so these hold paths and aggregates.

`fairwatch.pipeline.night` has the order of the steps, which `--direct` shares.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import httpx
from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.logging.handlers import APILogHandler
from prefect.states import Completed, Failed

from fairwatch.analysis.audit.trials import AuditPlan
from fairwatch.config import Workspace
from fairwatch.domain.errors import FairwatchError, safe_description
from fairwatch.flows import artifact, tasks
from fairwatch.models.loading import load_workspace
from fairwatch.pipeline.night import run_audit, run_night, run_training
from fairwatch.pipeline.summary import Summary
from fairwatch.support.digest import digest


class RunFailed(FairwatchError):
    """The flow came to its end, with problems."""

    summary: Summary


@flow(name="fairwatch-nightly", persist_result=False)
def nightly(workspace: str | Path, as_of: date | None = None) -> Summary:
    """Load what is new, score, measure, alert and report."""
    return _concluded(workspace, lambda opened: run_night(opened, as_of, tasks.TASKS))


@flow(name="fairwatch-training", persist_result=False)
def training(
    workspace: str | Path, models: list[str] | None = None, as_of: date | None = None
) -> Summary:
    """Fit new versions of these models, or of all."""
    return _concluded(
        workspace, lambda opened: run_training(opened, models or (), as_of, tasks.TASKS)
    )


@flow(name="fairwatch-audit", persist_result=False)
def audit(
    workspace: str | Path,
    seed: int = AuditPlan.seed,
    repeats: int = AuditPlan.repeats,
    where: list[str] | None = None,
    as_of: date | None = None,
) -> Summary:
    """Compare all models on a 70/30 split. Each item of `where` is COLUMN=VALUE."""
    plan = AuditPlan(seed, repeats, tuple(where or ()))
    return _concluded(workspace, lambda opened: run_audit(opened, plan, as_of, tasks.TASKS))


FLOWS: dict[str, Any] = {"nightly": nightly, "training": training, "audit": audit}


def _concluded(folder: str | Path, work: Callable[[Workspace], Summary]) -> Any:
    """The flow's final state, which Prefect turns into the summary or an error for the caller.

    A failure is returned, since Prefect would write a raised one to disk with its traceback.
    """
    log, to_prefect = logging.getLogger("fairwatch"), APILogHandler()
    log.addHandler(to_prefect)
    try:
        summary = work(load_workspace(folder))
    except Exception as error:
        kind = type(error) if isinstance(error, FairwatchError) else FairwatchError
        return Failed(message=safe_description(error), data=kind(safe_description(error)))
    finally:
        log.removeHandler(to_prefect)
    with suppress(httpx.HTTPError):  # The work is done, whether or not Prefect hears of it.
        key = f"summary-{digest(Path(folder).resolve())[:8]}"
        create_markdown_artifact(artifact.markdown(summary), key=key)
    if not summary.problems:
        return Completed(message=artifact.headline(summary), data=summary)
    failure = RunFailed(artifact.headline(summary))
    failure.summary = summary
    return Failed(message=str(failure), data=failure)
