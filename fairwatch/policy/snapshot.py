"""A configuration as text that the store may keep, and as a workspace again."""

import json
from datetime import date
from pathlib import Path

from msgspec import structs

from fairwatch.config import schema_with
from fairwatch.config.decoding import as_table, decode_table
from fairwatch.config.formula import Formula
from fairwatch.config.workspace import Workspace
from fairwatch.domain.labels import OBSERVED
from fairwatch.domain.ledger import FormerSpellings, OnRecord
from fairwatch.models.kinds import KINDS
from fairwatch.support.digest import digest

HIDDEN = "hidden:"
"""Before a salted digest, which stands in for a value that may hold a secret."""
_SOURCES = ("registrations", "outcomes", "spells")


def settings_text(workspace: Workspace, salt: str) -> str:
    config = as_table(workspace.config)
    tables = config, config["heartbeat"], *config["notify"], *(config[name] for name in _SOURCES)
    for table in filter(None, tables):
        for key, value in table.items():
            is_remote = key in ("path", "report_url") and "://" in (value or "")
            if is_remote or (key in ("url", "query") and value):
                table[key] = HIDDEN + digest(salt, value)
    return json.dumps({"config": config, "formulas": as_table(workspace.formulas)}, default=str)


def recorded_workspace(text: str, root: Path) -> Workspace:
    """Its addresses and queries are hidden."""
    settings = json.loads(text)
    config = decode_table(settings["config"], schema_with(tuple(KINDS.values())))
    return Workspace(root, config, decode_table(settings["formulas"], dict[str, Formula]))


def with_addresses(recorded: Workspace, today: Workspace) -> Workspace:
    """The workspace on record, with today's sources and channels in place of its hidden ones."""
    keys = (*_SOURCES, "notify", "heartbeat", "report_url")
    config = structs.replace(recorded.config, **{key: getattr(today.config, key) for key in keys})
    return Workspace(today.root, config, recorded.formulas)


def with_edited_spellings(
    former: list[FormerSpellings], record: OnRecord | None, today: Workspace, as_of: date
) -> list[FormerSpellings]:
    """With the last run's spellings added, if today's differ and decisions rest on those.

    On the first day of their use, spellings are still being set up.
    """
    settled = record and record.settled_on(as_of)
    if not (record and settled and OBSERVED in record.latest.decided):
        return former
    used, last = (
        recorded_workspace(record.latest.settings, today.root).spellings,
        record.latest.decided[OBSERVED][1],
    )
    if used == today.spellings or any(each.last >= last for each in former):
        return former
    is_settled = recorded_workspace(settled.settings, today.root).spellings == used
    return [*former, FormerSpellings(last, used)] if is_settled else former
