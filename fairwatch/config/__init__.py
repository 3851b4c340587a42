"""fairwatch.toml and coefficient files to a checked `Workspace`."""

from pathlib import Path

from fairwatch.config.checks import check
from fairwatch.config.decoding import decode_file
from fairwatch.config.formula import Formula
from fairwatch.config.schema import Coefficients, Config, Formulaic
from fairwatch.config.workspace import CONFIG_FILE, LONG_TERM, Workspace
from fairwatch.domain.errors import ConfigError

__all__ = ["CONFIG_FILE", "Workspace", "load_workspace", "shipped_formula"]


def load_workspace(folder: Path | str) -> Workspace:
    """Read and check a workspace's configuration. Raises `ConfigError`."""
    root = Path(folder).resolve()
    if not (root / CONFIG_FILE).is_file():
        raise ConfigError(
            f"There is no {CONFIG_FILE} in {root}. Name a workspace with -w DIR, or make one "
            "with `fairwatch init DIR` or `fairwatch demo DIR`."
        )
    config = decode_file(root / CONFIG_FILE, Config)
    formulas = {
        name: decode_file(root / model.file, Formula)
        if isinstance(model, Coefficients)
        else shipped_formula(model.kind)
        for name, model in config.models.items()
        if isinstance(model, Formulaic)
    }
    if config.tiers and config.tiers.file:
        formulas[LONG_TERM] = decode_file(root / config.tiers.file, Formula)
    workspace = Workspace(root, config, formulas)
    check(workspace)
    return workspace


def shipped_formula(kind: str) -> Formula:
    return decode_file(Path(__file__).with_name("coefficients") / f"{kind}.toml", Formula)
