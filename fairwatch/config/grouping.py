"""Which group each person is in."""

import numpy as np

from fairwatch.config.workspace import CONFIG_FILE, MOST_GROUPS, Attribute, Workspace
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import MISSING
from fairwatch.domain.people import Categories, People, crossed


def groups_of(workspace: Workspace, people: People, attribute: Attribute) -> Categories:
    if attribute.of:
        parts = (workspace.attributes[name] for name in attribute.of)
        groups = crossed([groups_of(workspace, people, part) for part in parts])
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
