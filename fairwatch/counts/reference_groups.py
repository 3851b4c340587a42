"""A reference that nobody has, among several groups that people have, is a typing error."""

from fairwatch.counts.history import WHOLE, History
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import MISSING


def require_reference_groups(history: History) -> None:
    for name, attribute in history.workspace.attributes.items():
        people = history.people(name, WHOLE)
        others = [group for group in history.groups[name][1:] if group != MISSING]
        if people[0] or len(others) < 2 or attribute.of or attribute.bands:
            continue
        largest = sorted(history.disclosure.largest(people, 12))
        found = [history.group_name(name, group) for group in largest]
        listed = f"found: {', '.join(found)}" if found else "`fairwatch check` lists its values"
        reference = history.workspace.config.groups[name].reference
        raise ConfigError(
            f'fairwatch.toml: reference "{reference}" is not in column "{attribute.column}" '
            f"({listed})."
        )
