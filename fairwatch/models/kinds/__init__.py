"""The kinds of model. Each module here lists its own in `KINDS`, and needs no other mention."""

from importlib import import_module
from pkgutil import iter_modules

from fairwatch.models.kind import ModelKind

KINDS: dict[str, type[ModelKind]] = {
    kind.__struct_config__.tag: kind
    for module in iter_modules(__path__)
    for kind in import_module(f"{__name__}.{module.name}").KINDS
}
