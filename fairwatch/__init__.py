"""A nightly fairness monitor for systems that score people. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairwatch.domain.errors import ConfigError, FairwatchError
from fairwatch.support.version import __version__

if TYPE_CHECKING:
    from fairwatch.api import AlertSummary, Monitor, Status, Summary, measure

__all__ = [
    "AlertSummary",
    "ConfigError",
    "FairwatchError",
    "Monitor",
    "Status",
    "Summary",
    "__version__",
    "measure",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The API is imported when it is first used, so that `fairwatch --help` need not wait."""
        if name not in __all__:
            raise AttributeError(f"module 'fairwatch' has no attribute '{name}'")
        return getattr(import_module("fairwatch.api"), name)

    def __dir__() -> list[str]:
        return __all__
