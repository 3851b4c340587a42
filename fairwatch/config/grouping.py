"""Which group each person is in."""

from collections.abc import Mapping

import numpy as np

from fairwatch.config.workspace import CONFIG_FILE, MOST_GROUPS, Attribute
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Categories, People, crossed


def groups_of(attributes: Mapping[str, Attribute], people: People, name: str) -> Categories:
    attribute = attributes[name]
    if attribute.of:
        groups = crossed([groups_of(attributes, people, part) for part in attribute.of])
    elif attribute.bands:
        numbers = people.number(attribute.column)
        bands = np.searchsorted(attribute.bands, numbers, side="right")
        groups = Categories.of(
            [*attribute.band_labels, MISSING], np.where(np.isnan(numbers), -1, bands)
        )
    else:
        groups = people.category(attribute.column)
    if len(groups.labels) > MOST_GROUPS + 1:
        raise ConfigError(
            f"{CONFIG_FILE}: [groups.{attribute.name}] makes more than {MOST_GROUPS:,} groups, "
            "which is the limit. Merge values with [values], or use bands."
        )
    return groups
