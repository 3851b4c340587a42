"""What a kind of model provides. Its fields are the keys of its `[models.NAME]` table."""

from dataclasses import dataclass
from typing import Any, ClassVar

from msgspec import UNSET

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults, unknown
from fairwatch.config.schema import AMAS_THRESHOLD, Model, Name, Select, Share, Word
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.people import People, Scored
from fairwatch.models.scorer import ParameterTable, Scorer

Parameters = dict[str, Any]
Fit = tuple[Parameters, list[Caution]]


@dataclass(frozen=True)
class TrainingData:
    workspace: Workspace
    people: People
    """With known outcomes of both classes, in the order of their id hashes."""
    seed: int
    base: Scored | None = None
    """For a post-processor, its base model's results. The base has scored all of `people`."""
    base_scorer: Scorer | None = None


@dataclass(frozen=True)
class StoredVersion:
    """A version, with what it takes from today's configuration."""

    fitted: Fitted
    threshold: float | None = None
    base: Scorer | None = None
    selects_below: bool = False


class ModelKind(Model, frozen=True):
    METHOD: ClassVar[str]
    """A sentence or two for the model card, marked with `N_`."""

    @property
    def gives_scores(self) -> bool:
        return True

    def faults(self, workspace: Workspace, place: str) -> Faults:
        """What is wrong with its table, which `place` names."""
        yield from ()


class Fixed(ModelKind, frozen=True):
    """A model that scores without training."""

    def scorer(self, workspace: Workspace, name: str) -> Scorer:
        raise NotImplementedError

    def tables(self, workspace: Workspace, name: str) -> list[ParameterTable]:
        """Its numbers, for the model card."""
        return []


class Trained(ModelKind, frozen=True):
    """A model that fairwatch fits."""

    def fit(self, data: TrainingData) -> Fit:
        """The parameters must be plain data, as JSON holds it."""
        raise NotImplementedError

    def load(self, stored: StoredVersion) -> Scorer:
        """Scoring must need no more than NumPy."""
        raise NotImplementedError

    @staticmethod
    def tables(fitted: Fitted) -> list[ParameterTable]:
        """The parameters, for the model card."""
        return []

    def faults(self, workspace: Workspace, place: str) -> Faults:
        if not (workspace.config.training and workspace.config.outcomes):
            yield f"{place} is trained, so it needs [training] with until, and [outcomes]."


class Learner(Trained, frozen=True, kw_only=True):
    threshold: Share = AMAS_THRESHOLD
    select: Select = UNSET
    features: tuple[Name, ...] = ()

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        if not workspace.features:
            yield f"{place} has nothing to learn from. List its inputs under [features]."
        yield from unknown(f"{place}: the feature", self.features, workspace.features)


class ProtectingLearner(Learner, frozen=True, kw_only=True):
    protect: Name
    group: Word | None = None

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        yield from unknown(f"{place}: the group table", [self.protect], workspace.config.groups)


class PostProcessor(Trained, frozen=True, kw_only=True):
    base: Name
    protect: Name
    group: Word | None = None

    @property
    def rests_on(self) -> str:
        return self.base

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        yield from unknown(f"{place}: the group table", [self.protect], workspace.config.groups)
        bases = [name for name, model in workspace.config.models.items() if not model.rests_on]
        yield from unknown(f"{place}: the base model", [self.base], bases)
