"""The coefficient file: a logistic formula with its inputs and its provenance."""

from typing import Literal

from msgspec import structs

from fairwatch.config.schema import ColumnKind, Name, Section, Word, Words


class Band(Section, frozen=True):
    """Numbers from `min` up to, and not including, `below`."""

    coefficient: float
    min: float | None = None
    below: float | None = None


class Input(Section, frozen=True):
    """One input. A value that nothing here covers leaves the person unscored."""

    coefficients: dict[str, float] = {}
    otherwise: float | None = None
    """For any other category value, except a missing one."""
    bands: tuple[Band, ...] = ()
    per_unit: float | None = None
    only_for: dict[str, Word] = {}
    """The term counts only for people with these values of other inputs."""
    spellings: dict[str, Words] = {}
    changeable: bool = False

    @property
    def kind(self) -> ColumnKind:
        return "number" if self.bands or self.per_unit is not None else "category"


class Formula(Section, frozen=True):
    title: Name
    provenance: Name
    intercept: float
    inputs: dict[str, Input]
    log_base: Literal["e", 10] = "e"
    spellings: dict[str, dict[str, Words]] = {}
    """Other spellings in columns that go with the formula without being its inputs."""

    def terms(self) -> object:
        """All of it that shapes a score."""
        inputs = {
            name: structs.replace(spec, spellings={}, changeable=False)
            for name, spec in self.inputs.items()
        }
        return self.intercept, self.log_base, inputs
