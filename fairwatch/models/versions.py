"""Which formulas, columns and stored versions can score under today's configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from fairwatch.config import Workspace
from fairwatch.domain.fitted import Fitted
from fairwatch.models.kind import Fixed, Learner, PostProcessor, StoredVersion, Trained
from fairwatch.models.scorer import Scorer


@dataclass(frozen=True)
class Version:
    """A scorer for the people registered after `until`. Formulas and columns have no number."""

    scorer: Scorer
    number: int | None = None
    until: date = date.min


def usable_versions(workspace: Workspace, stored: Sequence[Fitted]) -> dict[str, list[Version]]:
    """By model, in the configuration's order, oldest first. A model with none is left out.

    A stored version is set aside if its name now stands for another kind, because its results would
    appear under the wrong method. A post-processor stays on the base version that it was fitted on,
    and is set aside if that version or its group table is gone.
    """
    models = workspace.config.models
    usable: dict[str, list[Version]] = {name: [] for name in models}
    for name, model in models.items():
        if isinstance(model, Fixed):
            usable[name].append(Version(model.scorer(workspace, name)))
    for fitted in sorted(stored, key=lambda fitted: ("base" in fitted.settings, fitted.version)):
        configured = models.get(fitted.name)
        if not isinstance(configured, Trained) or configured.kind != fitted.kind:
            continue
        if isinstance(configured, Learner):
            scorer = configured.load(StoredVersion(fitted, threshold=configured.threshold))
            usable[fitted.name].append(Version(scorer, fitted.version, fitted.until))
        elif base := _base(workspace, fitted, usable):
            scorer = configured.load(StoredVersion(fitted, base=base.scorer))
            until = max(fitted.until, base.until)
            usable[fitted.name].append(Version(scorer, fitted.version, until))
    return {name: versions for name, versions in usable.items() if versions}


def _base(workspace: Workspace, fitted: Fitted, usable: dict[str, list[Version]]) -> Version | None:
    name = fitted.settings["base"]
    model = workspace.config.models.get(name)
    if (
        model is None
        or isinstance(model, PostProcessor)
        or model.kind != fitted.settings["base_kind"]
        or fitted.settings["protect"] not in workspace.attributes
    ):
        return None
    number = fitted.parameters["base_version"]
    return next((version for version in usable[name] if version.number == number), None)
