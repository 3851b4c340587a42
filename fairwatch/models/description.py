"""What a model card says about the model itself."""

from dataclasses import dataclass, field

from fairwatch.config import Workspace
from fairwatch.config.schema import Column, Formulaic
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.periods import day_name
from fairwatch.models import column, formula
from fairwatch.models.methods import method
from fairwatch.models.scorer import ParameterTable


@dataclass(frozen=True)
class Description:
    kind: str
    method: str
    provenance: str
    inputs: list[str] = field(default_factory=list)
    tables: list[ParameterTable] = field(default_factory=list)
    """The coefficients, or what the kind has in their place."""


def describe(workspace: Workspace, name: str, fitted: Fitted | None = None) -> Description:
    """Of a stored version, even one that is set aside; otherwise of the configured model."""
    if fitted:
        return _of_version(fitted)
    model = workspace.config.models[name]
    if isinstance(model, Column):
        source = f'The column "{model.column}" of the registrations.'
        return Description(model.kind, column.METHOD, source, [model.column])
    if isinstance(model, Formulaic):
        own = workspace.formulas[name]
        source = f"{own.title}. {own.provenance}"
        return Description(
            model.kind, formula.METHOD, source, list(own.inputs), formula.tables(own)
        )
    return Description(model.kind, method(model.kind).METHOD, "It has not been trained yet.")


def _of_version(fitted: Fitted) -> Description:
    settings, parameters = fitted.settings, fitted.parameters
    source = (
        f"Version {fitted.version}, trained on {day_name(fitted.trained_on)} with the known "
        f"outcomes of {fitted.people:,} registrations from {day_name(fitted.since)} to "
        f"{day_name(fitted.until)} (data digest {fitted.data_digest})."
    )
    if "groups" in parameters:
        reference, protected = parameters["groups"]
        source += f' It balances {settings["protect"]} "{protected}" with "{reference}".'
    if "base" in settings:
        version = parameters["base_version"]
        source += f" Its base is {settings['base']}{f', version {version}' if version else ''}."
    own = method(fitted.kind)
    return Description(fitted.kind, own.METHOD, source, list(fitted.features), own.tables(fitted))
