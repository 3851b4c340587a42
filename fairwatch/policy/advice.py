"""What to tell someone whose edit would rewrite the past: what it changes, and both ways on."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from fairwatch.config.decoding import as_table
from fairwatch.config.schema import Limit
from fairwatch.config.timeline import own_keys
from fairwatch.config.workspace import CONFIG_FILE, Workspace
from fairwatch.domain.periods import DAY
from fairwatch.policy.differences import behind, differences, limit_table, shown
from fairwatch.policy.rewrites import Rewrite
from fairwatch.support import toml

_NAMED = 4


def explanation(
    old: Workspace, new: Workspace, rewrites: Sequence[Rewrite], day: date, reach: str
) -> str:
    """The first line stands by itself. `day` is the one to propose, and `reach` a sentence."""
    edits = list(dict.fromkeys(edit for rewrite in rewrites for edit in _edits(old, new, rewrite)))
    said = "; ".join(edits[:_NAMED]) + (" and more" if edits[_NAMED:] else "")
    proposals = dict.fromkeys(_proposal(old, new, rewrite, rewrites, day) for rewrite in rewrites)
    return "\n\n".join(
        [
            f"{CONFIG_FILE} would rewrite the past: {said}. {reach} Either date the change, with "
            "`changes`, `from` or `until`, or use `fairwatch restate`.",
            "If it holds from a date, undo the edit and paste this, with the true date:",
            *filter(None, proposals),
            "If the edited settings were true all along, and the record is wrong:",
            'fairwatch restate --reason "..."',
        ]
    )


def _edits(old: Workspace, new: Workspace, rewrite: Rewrite) -> Iterator[str]:
    if rewrite.limit:
        places = [("limits", rewrite.limit.metric)]
    elif rewrite.attribute:
        parts = old.attributes[rewrite.attribute].of
        places = [
            (top, name) for name in (rewrite.attribute, *parts) for top in ("groups", "values")
        ]
    else:
        sides = [side for side in (old, new) if rewrite.model in side.timelines]
        places = [("models", name) for side in sides for name in behind(side, [rewrite.model])]
    found = [edit for edit in differences(old, new) if edit.path[:2] in places]
    for edit in found:
        if edit.new is None:
            yield f"{edit.setting} was removed"
        elif edit.old is None:
            yield f"{edit.setting} was added"
        else:
            yield f"{edit.setting} was {shown(edit.old)} and is now {shown(edit.new)}"
    if not found:
        yield f"what applied to {rewrite.model} has changed"


def _proposal(
    old: Workspace, new: Workspace, rewrite: Rewrite, all: Sequence[Rewrite], day: date
) -> str:
    model = rewrite.model
    left, entered = (
        [r.model for r in all if r.kind == kind] for kind in ("left_use", "entered_use")
    )
    if left and entered and model in (left[0], entered[0]):
        remark = f"# {left[0]} stays live, and {entered[0]} does not become so."
        return f"{remark}\n{_change(left[0], day, {'use': entered[0]})}"
    if rewrite.kind == "left_use":
        return f"# Under [models.{toml.key(model)}]:\nuntil = {day - DAY}"
    if rewrite.kind == "entered_use":
        if model in old.timelines:
            return _change(model, day, {"live": True})
        return f"# Under [models.{toml.key(model)}], with live = true:\nfrom = {day}"
    if rewrite.limit:
        return _new_limits(old, new, rewrite.limit, day)
    if rewrite.attribute:
        return (
            f"# Keep [groups.{toml.key(rewrite.attribute)}], on which a breach rests. Add a table "
            "with another name,\n# and end a limit on the old one with `until`."
        )
    edited = [name for name in behind(old, [model]) if name in new.timelines]
    return "\n\n".join(filter(None, (_new_settings(old, new, name, day) for name in edited)))


def _new_settings(old: Workspace, new: Workspace, name: str, day: date) -> str:
    before, after = (side.timelines[name].on(day) for side in (old, new))
    was, now = (own_keys(as_table(phase.settings), ["live"]) for phase in (before, after))
    keys = {key: value for key, value in now.items() if value != was.get(key)}
    if "kind" in keys or None in keys.values():
        successor = f"{name}_{day:%Y%m%d}"
        table = {key: value for key, value in now.items() if value not in (None, ())}
        lines = toml.table(f"[models.{toml.key(successor)}]", table | {"from": day})
        return f"{lines}\n\n{_change(name, day, {'use': successor})}"
    if after.source != name or before.source != name:
        keys |= {"use": after.source} if keys or before.source != after.source else {}
    formulas = old.formulas.get(before.formula_key), new.formulas.get(after.formula_key)
    if "file" in now and "file" not in keys and formulas[0] != formulas[1]:
        file = Path(now["file"])
        keys["file"] = str(file.with_stem(f"{file.stem}-{day}"))
        remark = f"# Save the new coefficients as {keys['file']}, and put the old ones back."
        return f"{remark}\n{_change(name, day, keys)}"
    return _change(name, day, keys) if keys else ""


def _new_limits(old: Workspace, new: Workspace, limit: Limit, day: date) -> str:
    added = [other for other in new.config.limits if other not in old.config.limits]
    tables = [
        toml.table("[[limits]]", limit_table(other) | {"from": day, "reason": "..."})
        for other in added
        if other.metric == limit.metric or len(added) == 1
    ]
    ending = f"# Under the [[limits]] on {limit.metric}, as it was:\nuntil = {day - DAY}"
    return "\n\n".join([ending, *tables])


def _change(model: str, day: date, keys: Mapping[str, Any]) -> str:
    header = f"[[models.{toml.key(model)}.changes]]"
    return toml.table(header, {"from": day, **keys, "reason": "..."})
