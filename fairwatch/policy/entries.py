"""The ledger's entries for the step from one configuration to the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from fairwatch.config.workspace import Workspace
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.ledger import LedgerEntry
from fairwatch.domain.periods import ALWAYS
from fairwatch.policy.differences import behind, differences, shown
from fairwatch.policy.rewrites import Past, redecided

_SHAPING = (
    *("groups", "values", "columns", "conditional", "period", "timezone", "min_group_size"),
    *(
        "selection",
        "limits",
        "spells.exclude",
        "outcomes.horizon",
        "outcomes.column",
        "outcomes.positive",
    ),
    *("outcomes.negative", "outcomes.above", "outcomes.days_employed"),
)
"""The settings, besides the models, that change the figures or verdicts of any day."""


def ledger_entries(past: Past | None, new: Workspace, as_of: date) -> Iterator[LedgerEntry]:
    """Of a first configuration, only its dated changes."""
    reached = _days_reached(past, new) if past else {}
    for found in differences(past.workspace if past else None, new):
        days: Sequence[date] = ()
        if found.path[0] == "models":
            days = reached.get(found.path[1], ())
        elif past and any(f"{found.setting}.".startswith(f"{name}.") for name in _SHAPING):
            days = past.days_of(OBSERVED, [ALWAYS])
        days = [
            day for day in days if day >= (found.day or date.min) and found.path[-1] != "reason"
        ]
        effective = found.day or (days[0] if days else as_of)
        yield LedgerEntry(
            found.setting, shown(found.old), shown(found.new), effective, found.reason, bool(days)
        )


def _days_reached(past: Past, new: Workspace) -> dict[str, list[date]]:
    """By model: the counted days whose decisions in use change, and have to do with it."""
    reached, old = defaultdict[str, set[date]](set), past.workspace
    for model, days in redecided(past, new).items():
        for side in (side for side in (old, new) if model in side.timelines):
            for name in behind(side, [model]):
                reached[name] |= set(days)
    for model in old.timelines.keys() | new.timelines.keys():
        was, now = (
            set(past.days_of(OBSERVED, side.days_in_use(model) if model in side.timelines else []))
            for side in (old, new)
        )
        reached[model] |= was ^ now
        if model in old.timelines and model in new.issued_columns:
            reached[model] |= {d for d in now if old.issued_in(model, d) != new.issued_in(model, d)}
    return {name: sorted(days) for name, days in reached.items()}
