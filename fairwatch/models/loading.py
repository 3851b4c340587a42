"""A workspace whose models are of the known kinds."""

from pathlib import Path

from fairwatch.config import Workspace, read_workspace
from fairwatch.config.checks import check
from fairwatch.models.kind import ModelKind
from fairwatch.models.kinds import KINDS


def load_workspace(folder: Path | str) -> Workspace:
    """Read and check a workspace's configuration. Raises `ConfigError`."""
    workspace = read_workspace(folder, KINDS.values())
    model_faults = (
        fault
        for name, model in workspace.config.models.items()
        if isinstance(model, ModelKind)
        for fault in model.faults(workspace, f"[models.{name}]")
    )
    check(workspace, model_faults)
    return workspace
