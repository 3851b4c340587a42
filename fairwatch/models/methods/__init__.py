"""The trained kinds. Each has one module here, named after it, which is a `Method`."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from fairwatch.config import Workspace
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.people import People, Scored
from fairwatch.models.scorer import ParameterTable, Scorer

Parameters = dict[str, Any]


@dataclass(frozen=True)
class TrainingData:
    """What a method learns from."""

    workspace: Workspace
    people: People
    """With known outcomes of both classes, in the order of their id hashes."""
    seed: int
    base: Scored | None = None
    """For a post-processor, its base model's results. The base has scored all of `people`."""
    base_threshold: float | None = None


@dataclass(frozen=True)
class StoredVersion:
    """A version, with what it takes from today's configuration."""

    fitted: Fitted
    threshold: float | None = None
    base: Scorer | None = None


class Method(Protocol):
    METHOD: str
    """A sentence or two for the model card."""

    def fit(self, data: TrainingData, model: Any) -> tuple[Parameters, list[str]]:
        """Parameters and warnings, for the model's table in the configuration."""

    def load(self, stored: StoredVersion) -> Scorer:
        """Must need no more than NumPy."""

    def tables(self, fitted: Fitted) -> list[ParameterTable]:
        """The parameters, for the model card."""


def method(kind: str) -> Method:
    return cast(Method, import_module(f"{__name__}.{kind.replace('-', '_')}"))
