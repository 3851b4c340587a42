"""fairwatch.toml and coefficient files to a `Workspace`."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Union, cast

from msgspec import defstruct, structs

from fairwatch.config.decoding import decode_file
from fairwatch.config.formula import Formula
from fairwatch.config.schema import Config, Model
from fairwatch.config.timeline import Timeline
from fairwatch.config.workspace import CONFIG_FILE, LONG_TERM, Workspace
from fairwatch.domain.errors import ConfigError

__all__ = [
    "CONFIG_FILE",
    "SHIPPED_FORMULAS",
    "Workspace",
    "read_workspace",
    "schema_with",
    "shipped_formula",
]

SHIPPED_FORMULAS = Path(__file__).with_name("coefficients")


def read_workspace(
    folder: Path | str, kinds: Iterable[type[Model]], config_file: Path | None = None
) -> Workspace:
    """With each key checked by itself; `checks` has the other rules. Raises `ConfigError`."""
    root = Path(folder).resolve()
    if not (root / CONFIG_FILE).is_file():
        raise ConfigError(
            f"There is no {CONFIG_FILE} in {root}. Name a workspace with -w DIR, or make one "
            "with `fairwatch init DIR` or `fairwatch demo DIR`."
        )
    config = decode_file(config_file or root / CONFIG_FILE, schema_with(tuple(kinds)))
    models = {name: model.with_files_read(root) for name, model in config.models.items()}
    config = structs.replace(config, models=models)
    files = {
        phase.formula_key: phase.settings.formula_file(root)
        for name, model in config.models.items()
        for phase in Timeline.of(name, model).phases
    }
    if config.tiers and config.tiers.file:
        files[LONG_TERM] = root / config.tiers.file
    formulas = {name: decode_file(file, Formula) for name, file in files.items() if file}
    return Workspace(root, config, formulas)


@cache
def schema_with(kinds: tuple[type[Model], ...]) -> type[Config]:
    """`Config`, with models of these kinds."""
    any_kind: Any = Union[*kinds]
    models: Any = ("models", dict[str, any_kind], {})
    return cast(type[Config], defstruct("Config", [models], bases=(Config,), kw_only=True))


def shipped_formula(kind: str) -> Formula:
    return decode_file(SHIPPED_FORMULAS / f"{kind}.toml", Formula)
