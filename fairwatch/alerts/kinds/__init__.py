"""The kinds of data and drift alert. Each module here lists its own in `KINDS`."""

from importlib import import_module
from pkgutil import iter_modules

from fairwatch.alerts.kind import AlertKind

KINDS: dict[str, AlertKind] = {
    kind.name: kind
    for module in iter_modules(__path__)
    for kind in import_module(f"{__name__}.{module.name}").KINDS
}
