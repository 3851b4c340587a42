"""Workspaces and people for the tests of models."""

from datetime import date
from hashlib import blake2b

import msgspec
import numpy as np

from fairwatch.config.columns import feeds_of
from fairwatch.domain.cells import UNKNOWN
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import MISSING, fold
from fairwatch.domain.people import Categories, People
from fairwatch.models.loading import load_workspace
from fairwatch.models.training import fit, training_order

HEAD = """
[registrations]
path = "inbox/*"
id = "id"
date = "day"
"""
UNTIL = date(2024, 12, 31)
TRAINING = """
[outcomes]
column = "outcome"
horizon = "7 months"
[features]
gender = "category"
school = "category"
hours = "number"
[groups.gender]
reference = "male"
[training]
until = 2024-12-31
"""
EVERY_KIND = """
[models]
eop = { kind = "equalized-odds", base = "lr", protect = "gender", group = "female" }
lr = { kind = "logistic", threshold = 0.5 }
rw = { kind = "reweighing", protect = "gender", group = "female", threshold = 0.5 }
lfr = { kind = "lfr", protect = "gender", group = "female", threshold = 0.5 }
flr = { kind = "fair-logistic", protect = "gender", group = "female", threshold = 0.5 }
roc = { kind = "reject-option", base = "lr", protect = "gender", group = "female" }
"""


def workspace_of(folder, text, top=""):
    (folder / "fairwatch.toml").write_text(top + HEAD + text, encoding="utf-8")
    return load_workspace(folder)


def people_of(workspace, columns, *, day="2025-01-01", outcome=UNKNOWN, ids=None):
    """People as storage would read them from `columns`, a dict of equally long lists."""
    size = len(next(iter(columns.values())))
    columns = {fold(name): list(values) for name, values in columns.items()}
    categories, numbers, groups = {}, {}, {}
    for field in feeds_of(workspace)[0].fields:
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


def stored(fitted):
    """A version as it comes back from the store."""
    return msgspec.json.decode(msgspec.json.encode(fitted), type=Fitted)


def train(workspace, people, versions=(), until=UNTIL):
    """`versions` and a new one of every trained model."""
    versions = list(versions)
    for name in training_order(workspace):
        versions.append(
            stored(fit(workspace, name, people, versions, until=until, trained_on=until))
        )
    return versions


def applicants(size, seed=0):
    """Columns and outcomes in which women do better, and `hours` stands in for gender."""
    rng = np.random.default_rng(seed)
    gender = rng.choice(["male", "female", "diverse"], size, p=[0.53, 0.42, 0.05])
    school = rng.choice(["basic", "trade", "college"], size)
    hours = rng.normal(30 + 4 * (gender == "female"), 6).round(1)
    log_odds = -1.2 + 0.7 * (gender == "female") + 1.2 * (school != "basic") + 0.12 * (hours - 32)
    columns = {"gender": gender.tolist(), "school": school.tolist(), "hours": hours.tolist()}
    return columns, (log_odds > rng.logistic(size=size)).astype(int)
