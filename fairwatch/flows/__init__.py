"""The pipeline as Prefect flows, and the schedule.

Prefect reads its settings when it is imported. So this module, `settings`, `server`, `serving`
and `child` import it late, and the others are imported only within `settings.applied`.
"""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from fairwatch.config import Workspace
from fairwatch.flows import server, settings
from fairwatch.flows.settings import Api

if TYPE_CHECKING:
    from fairwatch.pipeline.jobs import AuditPlan
    from fairwatch.pipeline.summary import Summary

__all__ = ["run_audit", "run_nightly", "run_training"]


def run_nightly(workspace: Workspace, as_of: date | None) -> "Summary":
    """Run a night as a flow: on the server at hand, or else on a temporary one."""
    if api := _at_hand(workspace):
        return _run(workspace, api, "nightly", as_of=as_of)
    home = settings.home(workspace)
    with server.OwnServer(home, port=None) as own:
        own.start()
        with settings.applied(home, own.api):
            from fairwatch.flows import definitions  # Slow, so it overlaps the server's start.

            own.wait_until_ready()
            return definitions.call("nightly", workspace=str(workspace.root), as_of=as_of)


def run_training(workspace: Workspace, names: Sequence[str], as_of: date | None) -> "Summary":
    """A flow if a server is at hand. A temporary one is not worth its start for this."""
    from fairwatch.pipeline import jobs

    if api := _at_hand(workspace):
        return _run(workspace, api, "training", models=list(names), as_of=as_of)
    return jobs.train(workspace.root, names, as_of)


def run_audit(workspace: Workspace, plan: "AuditPlan", as_of: date | None) -> "Summary":
    """A flow if a server is at hand, as with `run_training`."""
    from fairwatch.pipeline import jobs

    if api := _at_hand(workspace):
        options = {"seed": plan.seed, "repeats": plan.repeats, "where": list(plan.where)}
        return _run(workspace, api, "audit", as_of=as_of, **options)
    return jobs.audit(workspace.root, plan, as_of)


def _at_hand(workspace: Workspace) -> Api | None:
    return settings.named_api() or server.announced(workspace)


def _run(workspace: Workspace, api: Api, flow: str, **parameters: Any) -> "Summary":
    with settings.applied(settings.home(workspace), api):
        from fairwatch.flows import connection, definitions

        connection.require(api)
        return definitions.call(flow, workspace=str(workspace.root), **parameters)
