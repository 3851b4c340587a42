"""What to tell someone whose edit would rewrite the past: what it changes, and both ways on."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from fairwatch.config.decoding import as_table
from fairwatch.config.schema import Limit
from fairwatch.config.timeline import Phase, own_keys
from fairwatch.config.workspace import CONFIG_FILE, Workspace
from fairwatch.domain.periods import DAY
from fairwatch.policy.differences import Difference, behind, differences, limit_table, shown
from fairwatch.policy.rewrites import Past, Rewrite
from fairwatch.support import toml

_NAMED = 4


def explanation(
    past: Past, new: Workspace, rewrites: Sequence[Rewrite], day: date, reach: str
) -> str:
    """The first line stands by itself. `day` is the one to propose, and `reach` a sentence."""
    old, edits, proposals = past.workspace, [], []
    for rewrite in rewrites:
        found = _edits(old, new, rewrite)
        edits += [_in_words(edit) for edit in found] or [
            f"what applied to {rewrite.model} has changed"
        ]
        if rewrite.days[-1] >= past.last_day and not any(map(_is_of_a_date, found)):
            proposals.append(_proposal(old, new, rewrite, rewrites, day))
    edits, proposals = list(dict.fromkeys(edits)), list(dict.fromkeys(filter(None, proposals)))
    said = "; ".join(edits[:_NAMED]) + (" and more" if edits[_NAMED:] else "")
    way_on = "If it holds from a date, undo the edit and paste this, with the true date:"
    if not proposals:
        way_on = (
            "If the record is right, undo the edit. Dates on record stay as they are, and so do "
            "models and limits that have ended. A new date must come after the last breach."
        )
    return "\n\n".join(
        [
            f"{CONFIG_FILE} would rewrite the past: {said}. {reach} Either date the change, with "
            "`changes`, `from` or `until`, or use `fairwatch restate`.",
            way_on,
            *proposals,
            "If the edited settings were true all along, and the record is wrong:",
            'fairwatch restate --reason "..."',
        ]
    )


def _is_of_a_date(edit: Difference) -> bool:
    is_of_a_change = (
        edit.path[0] == "models" and edit.day and not {"sha256", "inputs"} & {*edit.path[2:]}
    )
    return edit.path[-1] in ("from", "until") or bool(is_of_a_change)


def _in_words(edit: Difference) -> str:
    setting = edit.setting
    if edit.day and edit.path[-1] not in ("from", "until"):
        setting += f" from {edit.day}"
    if edit.new is None or edit.old is None:
        return f"{setting} was {'removed' if edit.new is None else 'added'}"
    return f"{setting} was {shown(edit.old)} and is now {shown(edit.new)}"


def _edits(old: Workspace, new: Workspace, rewrite: Rewrite) -> list[Difference]:
    places: list[tuple[str, ...]]
    if rewrite.kind == "selection":
        places = [("selection",)]
    elif rewrite.kind == "caseworkers":
        return [edit for edit in differences(old, new) if edit.path[0] == "caseworkers"]
    elif rewrite.limit:
        places = [("limits", rewrite.limit.metric)]
    elif rewrite.attribute:
        parts = old.attributes[rewrite.attribute].of
        places = [
            (top, name) for name in (rewrite.attribute, *parts) for top in ("groups", "values")
        ]
    else:
        sides = [side for side in (old, new) if rewrite.model in side.timelines]
        places = [("models", name) for side in sides for name in behind(side, [rewrite.model])]
    return [edit for edit in differences(old, new) if edit.path[:2] in places]


def _proposal(
    old: Workspace, new: Workspace, rewrite: Rewrite, all: Sequence[Rewrite], day: date
) -> str:
    model = rewrite.model
    left, entered = (
        [r.model for r in all if r.kind == kind] for kind in ("left_use", "entered_use")
    )
    if left and entered and model in (left[0], entered[0]):
        remark = f"# {left[0]} stays live, and {entered[0]} does not become so."
        change = _change(left[0], day, {"use": entered[0]})
        if entered[0] not in old.timelines:
            change = f"{_model(entered[0], new.timelines[entered[0]].on(day), day)}\n\n{change}"
        return f"{remark}\n{change}"
    if rewrite.kind == "selection":
        return (
            "# selection has no date. If being selected means something new, start a new workspace."
        )
    if rewrite.kind == "caseworkers":
        return (
            "# Keep [caseworkers], on which a breach rests. Map a new header under [columns],\n"
            "# and new words under [values]."
        )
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
    if "issued" in was and "issued" not in now:
        return f"# Keep issued under [models.{toml.key(name)}]. Later files may lack its column."
    if "kind" in keys or None in keys.values():
        successor = f"{name}_{day:%Y%m%d}"
        return f"{_model(successor, after, day)}\n\n{_change(name, day, {'use': successor})}"
    if after.source != name or before.source != name:
        keys |= {"use": after.source} if keys or before.source != after.source else {}
    if "sha256" in keys:
        return _new_file(name, before, keys | {"file": now["file"]}, now["features"], day)
    formulas = old.formulas.get(before.formula_key), new.formulas.get(after.formula_key)
    if "file" in now and "file" not in keys and formulas[0] != formulas[1]:
        file = Path(now["file"])
        keys["file"] = str(file.with_stem(f"{file.stem}-{day}"))
        remark = f"# Save the new coefficients as {keys['file']}, and put the old ones back."
        return f"{remark}\n{_change(name, day, keys)}"
    return _change(name, day, keys) if keys else ""


def _new_file(name: str, before: Phase, keys: Mapping[str, Any], features: Any, day: date) -> str:
    """An ONNX file need not be put back, since its checksum names the copy that was kept."""
    was, own = as_table(before.settings), own_keys(keys, ["sha256", "inputs", "features"])
    change = _change(name, day, own | ({"features": features} if features else {}))
    if was["file"] != keys["file"]:
        return change
    place = f"the table that last named {was['file']}"
    pin = f'sha256 = "{was["sha256"]}"'
    return f"# The new file can stay. Add this line to {place}:\n{pin}\n\n{change}"


def _new_limits(old: Workspace, new: Workspace, limit: Limit, day: date) -> str:
    added = [other for other in new.config.limits if other not in old.config.limits]
    tables = [
        toml.table("[[limits]]", limit_table(other) | {"from": day, "reason": "..."})
        for other in added
        if other.metric == limit.metric or len(added) == 1
    ]
    ending = f"# Under the [[limits]] on {limit.metric}, as it was:\nuntil = {day - DAY}"
    return "\n\n".join([ending, *tables])


def _model(name: str, phase: Phase, day: date) -> str:
    table = {k: v for k, v in own_keys(as_table(phase.settings), ["live"]).items() if v != ()}
    return toml.table(f"[models.{toml.key(name)}]", table | {"from": day})


def _change(model: str, day: date, keys: Mapping[str, Any]) -> str:
    header = f"[[models.{toml.key(model)}.changes]]"
    return toml.table(header, {"from": day, **keys, "reason": "..."})
