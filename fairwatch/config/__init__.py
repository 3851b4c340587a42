"""fairwatch.toml and coefficient files to a `Workspace`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Union

from msgspec import defstruct

from fairwatch.config.decoding import decode_file
from fairwatch.config.formula import Formula
from fairwatch.config.schema import Config, Model
from fairwatch.config.workspace import CONFIG_FILE, LONG_TERM, Workspace
from fairwatch.domain.errors import ConfigError

__all__ = ["CONFIG_FILE", "SHIPPED_FORMULAS", "Workspace", "read_workspace", "shipped_formula"]

SHIPPED_FORMULAS = Path(__file__).with_name("coefficients")


def read_workspace(folder: Path | str, kinds: Iterable[type[Model]]) -> Workspace:
    """With each key checked by itself; `checks` has the other rules. Raises `ConfigError`."""
    root = Path(folder).resolve()
    if not (root / CONFIG_FILE).is_file():
        raise ConfigError(
            f"There is no {CONFIG_FILE} in {root}. Name a workspace with -w DIR, or make one "
            "with `fairwatch init DIR` or `fairwatch demo DIR`."
        )
    any_kind: Any = Union[*kinds]
    schema = defstruct(
        "Config", [("models", dict[str, any_kind], {})], bases=(Config,), kw_only=True
    )
    config: Any = decode_file(root / CONFIG_FILE, schema)
    files = {name: model.formula_file(root) for name, model in config.models.items()}
    if config.tiers and config.tiers.file:
        files[LONG_TERM] = root / config.tiers.file
    formulas = {name: decode_file(file, Formula) for name, file in files.items() if file}
    return Workspace(root, config, formulas)


def shipped_formula(kind: str) -> Formula:
    return decode_file(SHIPPED_FORMULAS / f"{kind}.toml", Formula)
