"""Which formulas, columns and stored versions can score under one day's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, cast

from fairwatch.config.decoding import as_table
from fairwatch.config.schema import ColumnKind
from fairwatch.config.timeline import OBSERVING_KEYS, own_keys
from fairwatch.config.workspace import Workspace
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.periods import DAY
from fairwatch.models.kind import Fixed, Learner, ModelKind, PostProcessor, StoredVersion, Trained
from fairwatch.models.reading import columns_of, fitted_attributes, parts_of
from fairwatch.models.scorer import Scorer
from fairwatch.support.digest import digest


@dataclass(frozen=True, eq=False)
class Version:
    """A formula, a column, or one stored fit of a trained model."""

    workspace: Workspace
    name: str
    fitted: Fitted | None = None
    base: "Version | None" = None

    @property
    def settings(self) -> ModelKind:
        return cast(ModelKind, self.workspace.config.models[self.name])

    @property
    def number(self) -> int | None:
        return self.fitted.version if self.fitted else None

    @property
    def first_day(self) -> date:
        """Nobody is scored whom it, or its base, has learned from."""
        if not self.fitted:
            return date.min
        base = self.base and self.base.fitted
        return max(self.fitted.first_day, base.until + DAY if base else date.min)

    @property
    def threshold(self) -> float | None:
        return getattr(self.settings, "threshold", None)

    @cached_property
    def scores(self) -> str:
        """A digest of all that its scores depend on."""
        has_threshold = self.settings.gives_scores and not self.settings.rests_on
        return digest(own_keys(self.shaped_by, ["threshold"] if has_threshold else []))

    @property
    def suits_its_base(self) -> bool:
        """Thresholds that were fitted on one score mean nothing on another."""
        fitted_on = self.fitted and self.fitted.parameters.get("base_scores")
        return not (self.base and fitted_on) or fitted_on == self.base.scores

    def within(self, workspace: Workspace) -> "Version":
        return Version(workspace, self.name, self.fitted, self.base and self.base.within(workspace))

    @cached_property
    def scorer(self) -> Scorer:
        if isinstance(self.settings, Fixed):
            return self.settings.scorer(self.workspace, self.name)
        assert isinstance(self.settings, Trained) and self.fitted
        base = self.base.scorer if self.base else None
        return self.settings.load(
            StoredVersion(
                self.workspace, self.fitted, self.threshold, base, self.settings.selects_below
            )
        )

    @cached_property
    def shaped_by(self) -> dict[str, Any]:
        """All that its decisions depend on, besides the person. Names and titles are left out."""
        cut = {"threshold": self.threshold, "select": self.settings.selects_below}
        if self.fitted:
            return cut | {
                "fit": (self.name, self.fitted.version, self.base and self.base.shaped_by)
            }
        if formula := self.workspace.formulas.get(self.name):
            return cut | {"formula": formula.terms()}
        return own_keys(as_table(self.settings), [*OBSERVING_KEYS, "file"]) | cut


def usable_versions(workspace: Workspace, stored: Sequence[Fitted]) -> dict[str, list[Version]]:
    """By model, in the configuration's order, oldest first. A model with none is left out.

    Dated changes are not looked at: see `Workspace.as_on`. A stored version is set aside if its
    name now stands for another kind, because its results would appear under the wrong method. A
    post-processor stays on the base version that it was fitted on, and is set aside if that version
    or its group table is gone.
    """
    models = workspace.config.models
    usable = {
        name: [Version(workspace, name)] if isinstance(model, Fixed) else []
        for name, model in models.items()
    }
    for fitted in sorted(stored, key=lambda fitted: ("base" in fitted.settings, fitted.version)):
        configured = models.get(fitted.name)
        if not isinstance(configured, Trained) or configured.kind != fitted.kind:
            continue
        if isinstance(configured, Learner):
            usable[fitted.name].append(Version(workspace, fitted.name, fitted))
        elif (base := _base(workspace, fitted, usable)) and all(
            name in workspace.attributes for name in configured.attributes_of(fitted)
        ):
            usable[fitted.name].append(Version(workspace, fitted.name, fitted, base))
    return {name: versions for name, versions in usable.items() if versions}


def _base(workspace: Workspace, fitted: Fitted, usable: dict[str, list[Version]]) -> Version | None:
    name = fitted.settings["base"]
    model = workspace.config.models.get(name)
    if (
        model is None
        or isinstance(model, PostProcessor)
        or model.kind != fitted.settings["base_kind"]
    ):
        return None
    number = fitted.parameters["base_version"]
    return next((version for version in usable[name] if version.number == number), None)


def columns_read(workspace: Workspace, fitted: Fitted) -> dict[str, ColumnKind]:
    """By a stored version, which may be others than the configuration now names."""
    kind, attributes = workspace.config.models[fitted.name], fitted_attributes(workspace, fitted)
    if not isinstance(kind, Trained) or kind.kind != fitted.kind:
        return fitted.features
    kept = [name for name in kind.attributes_of(fitted) if name in workspace.attributes]
    return fitted.features | columns_of(parts_of(attributes, kept))
