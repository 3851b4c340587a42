"""Workspaces and people for the tests of models."""

from hashlib import blake2b

import numpy as np

from fairwatch.cells import UNKNOWN
from fairwatch.config import load_workspace
from fairwatch.labels import MISSING, fold
from fairwatch.people import Categories, People

HEAD = """
[registrations]
path = "inbox/*"
id = "id"
date = "day"
"""


def workspace_of(folder, text, top=""):
    (folder / "fairwatch.toml").write_text(top + HEAD + text, encoding="utf-8")
    return load_workspace(folder)


def people_of(workspace, columns, *, day="2025-01-01", outcome=UNKNOWN, ids=None):
    """People as storage would read them from `columns`, a dict of equally long lists."""
    size = len(next(iter(columns.values())))
    columns = {fold(name): list(values) for name, values in columns.items()}
    categories, numbers, groups = {}, {}, {}
    for field in workspace.feeds()[0].fields:
        values = columns.get(field.name)
        if values is not None and field.kind == "number":
            numbers[field.name] = np.array(
                [np.nan if v in (None, "") else float(v) for v in values]
            )
        elif values is not None:
            labels = {value: workspace.label(field.name, value) for value in set(values)}
            categories[field.name] = Categories.of([labels[value] for value in values])
    for name, attribute in sorted(workspace.attributes.items(), key=lambda item: item[1].of):
        if attribute.of:
            parts = zip(*(words(groups[part]) for part in attribute.of), strict=True)
            groups[name] = Categories.of([" & ".join(part) for part in parts])
        elif attribute.bands:
            bands = [
                MISSING if np.isnan(n) else attribute.band_labels[np.digitize(n, attribute.bands)]
                for n in numbers[attribute.column]
            ]
            groups[name] = Categories.of(bands)
        else:
            groups[name] = categories[fold(attribute.column)]
    hashes = [
        int.from_bytes(blake2b(str(key).encode(), digest_size=8).digest())
        for key in (range(size) if ids is None else ids)
    ]
    return People(
        np.broadcast_to(np.array(day, "datetime64[D]"), size).copy(),
        np.broadcast_to(np.array(outcome, np.int8), size).copy(),
        categories,
        numbers,
        groups,
        np.array(hashes, np.uint64),
    )


def words(column):
    return [column.labels[code] for code in column.codes]
