"""How one configuration differs from another, setting by setting."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from fairwatch.config.decoding import as_table
from fairwatch.config.schema import Limit
from fairwatch.config.timeline import Phase, own_keys
from fairwatch.config.workspace import LONG_TERM, Workspace
from fairwatch.domain.periods import DAY
from fairwatch.policy.snapshot import HIDDEN
from fairwatch.support import toml

Table = dict[str, Any]
_FORMER_DEFAULT = "aim", 1.0, None
"""Up to format 5, the record held this value where none was given."""


class Difference(NamedTuple):
    path: tuple[str, ...]
    old: Any
    new: Any
    day: date | None = None
    """From which it applies. None if it has no date."""
    reason: str = ""

    @property
    def setting(self) -> str:
        return ".".join(self.path)


def differences(old: Workspace | None, new: Workspace) -> Iterator[Difference]:
    if old:
        yield from _undated((), _settings(old), _settings(new))
    yield from _limits(old.config.limits if old else (), new.config.limits, dated_only=not old)
    before, after = _dated(old) if old else {}, _dated(new)
    for key, change in after.items():
        if not (former := before.get(key)):
            yield change
        elif former.new != change.new:
            yield change._replace(old=former.new, day=min(filter(None, (former.day, change.day))))
        elif former.reason != change.reason:
            yield change._replace(
                path=(*change.path[:2], "reason"), old=former.reason, new=change.reason
            )
    for key, former in before.items():
        if key not in after and former.path[1] in new.config.models:
            yield former._replace(old=former.new, new=former.old, reason="")


def behind(workspace: Workspace, models: Sequence[str]) -> list[str]:
    """These models, those that they use, and the bases of all."""
    used = [phase.source for name in models for phase in workspace.timelines[name].phases]
    bases = [workspace.config.models[name].rests_on for name in used]
    return [name for name in dict.fromkeys([*models, *used, *bases]) if name]


def shown(value: Any) -> str:
    if isinstance(value, str):
        return "(not shown)" if value.startswith(HIDDEN) else value
    return "" if value is None else toml.value(_without_secrets(value))


def limit_table(limit: Limit) -> Table:
    """As a user would write it."""
    usual = as_table(Limit(""))
    return {key: value for key, value in as_table(limit).items() if value != usual[key]}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_secrets(v) for k, v in value.items() if v not in (None, "", (), [], {})}
    return shown(value) if isinstance(value, str) else value


def _settings(workspace: Workspace) -> Table:
    """All but the limits and the dates."""
    settings = own_keys(as_table(workspace.config), ["limits"])
    settings["notify"] = {str(n): channel for n, channel in enumerate(settings["notify"], 1)}
    for name, timeline in workspace.timelines.items():
        settings["models"][name] = _phase_table(workspace, name, timeline.phases[0])
    if long_term := workspace.formulas.get(LONG_TERM):
        settings["tiers"]["formula"] = as_table(long_term)
    return settings


def _phase_table(workspace: Workspace, name: str, phase: Phase) -> Table:
    table = as_table(phase.settings) | {"use": None if phase.source == name else phase.source}
    formula = workspace.formulas.get(phase.formula_key)
    return table | ({"formula": as_table(formula)} if formula else {})


def _undated(path: tuple[str, ...], old: Any, new: Any) -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key != "formula" or key in old.keys() & new.keys():
                yield from _undated((*path, key), old.get(key), new.get(key))
    elif repr(old) != repr(new) and (path[-1], old, new) != _FORMER_DEFAULT:
        old, new = (own_keys(v, ["formula"]) if isinstance(v, dict) else v for v in (old, new))
        yield Difference(path, old, new)


def _dated(workspace: Workspace) -> dict[tuple[tuple[str, ...], date | None], Difference]:
    """Every dated change of every model, by setting and day."""
    found = []
    for name, timeline in workspace.timelines.items():
        path, (first, last), reason = ("models", name), timeline.days, timeline.phases[0].reason
        if first > date.min:
            found.append(Difference((*path, "from"), None, first, first, reason))
        for before, phase in pairwise(timeline.phases):
            tables = (_phase_table(workspace, name, each) for each in (before, phase))
            changed = list(_undated(path, *tables))
            if phase.confirmed_by:
                changed.append(Difference((*path, "confirmed_by"), None, phase.confirmed_by))
            elif phase.is_noted:
                changed.append(Difference((*path, "changed"), None, "outside fairwatch"))
            found += [d._replace(day=phase.days[0], reason=phase.reason) for d in changed]
        if last < date.max:
            found.append(Difference((*path, "until"), None, last, last + DAY, reason))
    ends = ("from", "until")  # A model has one of each, so another day is an edit of it.
    return {(c.path, None if c.path[-1] in ends else c.day): c for c in found}


def _limits(
    old: Sequence[Limit], new: Sequence[Limit], *, dated_only: bool
) -> Iterator[Difference]:
    """Limits have no names. An edited one is the likest of those on its metric that are gone."""
    gone, added = [lim for lim in old if lim not in new], [lim for lim in new if lim not in old]
    for former in gone:
        path, edits = ("limits", former.metric), {}
        for limit in (limit for limit in added if limit.metric == former.metric):
            edits[limit] = list(_undated(path, as_table(former), as_table(limit)))
        if not edits:
            yield Difference(path, limit_table(former), None, former.first)
            continue
        limit = min(edits, key=lambda limit: (limit.first != former.first, len(edits[limit])))
        added.remove(limit)
        for edit in edits[limit]:
            day = min(limit.days[0], former.days[0])
            if edit.path[-1] == "until":
                day = min(limit.days[1], former.days[1]) + DAY
            yield edit._replace(day=day if day > date.min else None, reason=limit.reason)
    for limit in added:
        path, table = ("limits", limit.metric), own_keys(limit_table(limit), ["metric", "reason"])
        if limit.first or not dated_only:
            yield Difference(path, None, table, limit.first, limit.reason)
        if limit.until and dated_only:
            yield Difference((*path, "until"), None, limit.until, limit.until + DAY, limit.reason)
