"""A workspace whose models are of the known kinds."""

from pathlib import Path

from fairwatch.config import Workspace, read_workspace
from fairwatch.config.checks import Faults, check
from fairwatch.domain.periods import DAY
from fairwatch.models.kind import ModelKind, Trained
from fairwatch.models.kinds import KINDS


def load_workspace(folder: Path | str, config_file: Path | None = None) -> Workspace:
    """Read and check a workspace's configuration, or another for it. Raises `ConfigError`."""
    workspace = read_workspace(folder, KINDS.values(), config_file)
    check(workspace, _model_faults(workspace))
    return workspace


def _model_faults(workspace: Workspace) -> Faults:
    for name, timeline in workspace.timelines.items():
        for number, phase in enumerate(timeline.phases):
            assert isinstance(phase.settings, ModelKind)
            place = f"models.{name}.changes from {phase.days[0]}" if number else f"models.{name}"
            yield from phase.settings.faults(workspace, f"[{place}]")
            source = workspace.config.models[phase.source]
            if phase.source != name and source.joins_late and isinstance(source, Trained):
                first = source.span(workspace).last + DAY
                if phase.days[0] < first:
                    yield (
                        f"[{place}]: {phase.source} learns from those days. "
                        f"It can decide from {first} on."
                    )
