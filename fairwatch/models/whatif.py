"""The same people with one column changed, and their groups following suit."""

import math
from dataclasses import replace

import numpy as np

from fairwatch.config import Workspace
from fairwatch.config.grouping import groups_of
from fairwatch.config.workspace import Attribute
from fairwatch.domain.labels import MISSING, fold
from fairwatch.domain.people import Categories, Floats, People, as_written


def with_column(
    workspace: Workspace, people: People, name: str, values: Categories | Floats
) -> People:
    """A column that is read both as numbers and as labels changes in both readings."""
    key = fold(name)
    categories, numbers = dict(people.categories), dict(people.numbers)
    if key in categories:
        categories[key] = values if isinstance(values, Categories) else _as_labels(values)
    if texts := categories.get(as_written(name)):
        written = {workspace.label(name, text): text for text in texts.labels}
        column = categories[key]
        categories[as_written(name)] = Categories.of(
            [written.get(label, label) for label in column.labels], column.codes
        )
    if key in numbers:
        numbers[key] = _as_numbers(values) if isinstance(values, Categories) else values
    changed = replace(people, categories=categories, numbers=numbers, groups=dict(people.groups))
    for attribute in map(workspace.attributes.__getitem__, people.groups):
        parts = [workspace.attributes[part] for part in attribute.of] or [attribute]
        if any(fold(part.column) == key for part in parts):
            changed.groups[attribute.name] = groups_of(
                workspace.attributes, changed, attribute.name
            )
    return changed


def as_reference(workspace: Workspace, people: People, attribute: Attribute) -> People:
    """Everyone in the reference group. A banded number moves to the band's nearest value."""
    if not attribute.bands:
        labels = Categories(np.zeros(len(people), np.int32), (attribute.reference,))
        return with_column(workspace, people, attribute.column, labels)
    band = attribute.band_labels.index(attribute.reference)
    low, high = [-math.inf, *attribute.bands, math.inf][band : band + 2]
    whole = all(float(edge).is_integer() for edge in attribute.bands)
    top = high - 1 if whole else math.nextafter(high, low)
    numbers = people.number(attribute.column)
    moved = np.where(numbers >= high, top, np.maximum(numbers, low))
    moved[np.isnan(numbers)] = low if math.isfinite(low) else top
    return with_column(workspace, people, attribute.column, moved)


def _as_labels(numbers: Floats) -> Categories:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Categories.of([MISSING if math.isnan(n) else f"{n:.12g}" for n in distinct], codes)


def _as_numbers(column: Categories) -> Floats:
    def number(label: str) -> float:
        try:
            return float(label)
        except ValueError:
            return math.nan

    return column.lookup([number(label) for label in column.labels])
