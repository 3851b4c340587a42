"""Counts that outlive their rows keep the labels that they were made with.

A spelling that is mapped later must reach them too, or one group would stand under two names.
"""

from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.config.workspace import Workspace, folded
from fairwatch.counts import splits
from fairwatch.domain import cells
from fairwatch.domain.labels import fold

_SEPARATOR = "\x1f"


def respelled(workspace: Workspace, table: pa.Table, before: date) -> pa.Table:
    """A table of counts, with today's labels on the days `before`."""
    is_old, original = pc.less(table["day"], before), table
    for owner, column in (("attribute", "group"), ("split", "label")):
        if column not in table.column_names:
            continue
        keys = pc.binary_join_element_wise(table[owner], table[column], _SEPARATOR)
        renamed = {}
        for key in pc.unique(keys.filter(is_old)).to_pylist():
            name, label = key.split(_SEPARATOR, 1)
            if (now := _today(workspace, _columns(workspace, owner, name), label)) != label:
                renamed[key] = now
        if renamed:
            new = pa.array(renamed.values()).take(pc.index_in(keys, pa.array(renamed)))
            labels = pc.if_else(pc.and_(is_old, new.is_valid()), new, table[column])
            table = table.set_column(table.column_names.index(column), column, labels)
    return table if table is original or "points" in table.column_names else _merged(table)


def labels_today(workspace: Workspace, name: str, labels: Sequence[str]) -> list[str]:
    """Of a column or a group table."""
    columns = _columns(workspace, "attribute", name)
    return [_today(workspace, columns, label) for label in labels]


def _columns(workspace: Workspace, owner: str, name: str) -> list[str]:
    """Those whose values make up the labels of an attribute or a split. "" is one without any."""
    config, attributes = workspace.config, workspace.attributes
    names: Sequence[str | None]
    if owner == "attribute":
        names = [config.caseworkers.office if name == splits.OFFICE else name]
    elif name == splits.STRATUM:
        names = config.conditional.on if config.conditional else ()
    elif name == splits.SUPPORT:
        names = [config.caseworkers.support]
    else:
        features = workspace.features.items()
        return [f for f, kind in features if (splits.column_split(f), kind) == (name, "category")]
    parts = [p for n in names if n for p in (attributes[n].of if n in attributes else ()) or [n]]
    return [
        part
        if part not in attributes
        else ""
        if attributes[part].bands
        else attributes[part].column
        for part in parts
    ]


def _today(workspace: Workspace, columns: Sequence[str], label: str) -> str:
    parts = label.split(" & ") if len(columns) > 1 else [label]
    if len(parts) != len(columns):
        return label
    return " & ".join(
        part
        if part in folded(tuple(workspace.spellings.get(fold(column), {}).values()))
        else workspace.label(column, part)
        for column, part in zip(columns, parts, strict=True)
    )


def _merged(table: pa.Table) -> pa.Table:
    sums = [name for name in table.column_names if name in (*cells.NAMES, "pairs", "concordant")]
    keys = [name for name in table.column_names if name not in sums]
    merged = table.group_by(keys).aggregate([(name, "sum") for name in sums])
    return merged.rename_columns({f"{name}_sum": name for name in sums})
