"""What a kind of model provides. Its fields are the keys of its `[models.NAME]` table."""

from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, NamedTuple

from msgspec import UNSET

from fairwatch.config import Workspace
from fairwatch.config.checks import Faults, unknown
from fairwatch.config.schema import AMAS_THRESHOLD, ColumnKind, Model, Name, Select, Share, Word
from fairwatch.domain.fitted import Caution, Fitted
from fairwatch.domain.people import People, Scored
from fairwatch.domain.periods import DAY
from fairwatch.models.reading import AsFitted, Labels
from fairwatch.models.scorer import ParameterTable, Scorer

Parameters = dict[str, Any]
Fit = tuple[Parameters, list[Caution]]


@dataclass(frozen=True)
class TrainingData:
    workspace: Workspace
    people: People
    """In the order of their id hashes. If the kind needs outcomes, all have one."""
    seed: int
    base: Scored | None = None
    """For a post-processor, its base model's results. The base has scored all of `people`."""
    base_scorer: Scorer | None = None
    since: date = date.min
    """Earlier people are there only for their outcomes."""


class TrainingSpan(NamedTuple):
    first: date
    last: date
    ready: date
    """The first day on which it can be trained."""
    lenders_from: date
    """Outcomes are read from this day on."""


@dataclass(frozen=True)
class StoredVersion:
    """A version, with what it takes from today's configuration."""

    workspace: Workspace
    fitted: Fitted
    threshold: float | None = None
    base: Scorer | None = None
    selects_below: bool = False

    def as_fitted(self, categories: Labels | None = None, groups: Labels | None = None) -> AsFitted:
        return AsFitted(
            self.workspace, self.fitted, categories=categories or {}, groups=groups or {}
        )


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

    NEEDS_OUTCOMES: ClassVar[bool] = True

    def span(self, workspace: Workspace) -> TrainingSpan:
        """It waits until the span is over, and all its outcomes are due."""
        training, outcomes = workspace.config.training, workspace.config.outcomes
        assert training
        first, last = training.since or date.min, training.until
        due = outcomes.horizon.after(last) if outcomes else last
        return TrainingSpan(first, last, max(due, last + DAY), first)

    def shaped_by(self, workspace: Workspace) -> dict[str, Any]:
        """What its fit takes from the rest of the configuration."""
        return {}

    def features_of(self, workspace: Workspace, parameters: Parameters) -> dict[str, ColumnKind]:
        """The columns that a version with these parameters reads, besides its base's."""
        return {}

    @staticmethod
    def attributes_of(fitted: Fitted) -> list[str]:
        """The group tables without which a version cannot score."""
        return []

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

    def feature_kinds(self, workspace: Workspace) -> dict[str, ColumnKind]:
        return {
            name: workspace.features[name] for name in sorted(self.features or workspace.features)
        }

    def shaped_by(self, workspace: Workspace) -> dict[str, Any]:
        return {"features": self.feature_kinds(workspace)}

    def features_of(self, workspace: Workspace, parameters: Parameters) -> dict[str, ColumnKind]:
        return self.feature_kinds(workspace)

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        if not workspace.features:
            yield f"{place} has nothing to learn from. List its inputs under [features]."
        yield from unknown(f"{place}: the feature", self.features, workspace.features)


class ProtectingLearner(Learner, frozen=True, kw_only=True):
    protect: Name
    group: Word | None = None

    def shaped_by(self, workspace: Workspace) -> dict[str, Any]:
        return super().shaped_by(workspace) | {"attribute": workspace.attributes[self.protect]}

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        yield from unknown(f"{place}: the group table", [self.protect], workspace.config.groups)


class PostProcessor(Trained, frozen=True, kw_only=True):
    base: Name

    @property
    def rests_on(self) -> str:
        return self.base

    def base_faults(self, workspace: Workspace, place: str) -> Faults:
        bases = [name for name, model in workspace.config.models.items() if not model.rests_on]
        yield from unknown(f"{place}: the base model", [self.base], bases)


class ProtectingPostProcessor(PostProcessor, frozen=True, kw_only=True):
    protect: Name
    group: Word | None = None

    def shaped_by(self, workspace: Workspace) -> dict[str, Any]:
        return {"attribute": workspace.attributes[self.protect]}

    @staticmethod
    def attributes_of(fitted: Fitted) -> list[str]:
        return [fitted.settings["protect"]]

    def faults(self, workspace: Workspace, place: str) -> Faults:
        yield from super().faults(workspace, place)
        yield from unknown(f"{place}: the group table", [self.protect], workspace.config.groups)
        yield from self.base_faults(workspace, place)
