"""Rules as a table that another system can apply."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import pyarrow as pa

from fairwatch.counts.names import Names
from fairwatch.counts.respelling import labels_today
from fairwatch.domain.labels import MISSING, OTHER
from fairwatch.models.handover import lines_of
from fairwatch.models.linear import LinearLearner, weights_of
from fairwatch.models.rules.division import Axis
from fairwatch.models.versions import Version
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.handover import Handed, handed_over

_RULE = {"model": "string", "version": "int32", "base": "string", "score_with": "string"}
_LINE = {"selected_if": "string", "threshold": "double", "chance": "double"}
_DAYS = {"first": "date32", "last": "date32", "decides_for": "string"}
_WEIGHT = {"input": "string", "value": "string", "weight": "double"}
Row = dict[str, Any]


def rules(context: Context, model: str | None = None) -> Iterator[pa.Table]:
    """Every person matches the lines of exactly one cell of a rule."""
    handed, names = handed_over(context, model), context.names()
    rows = [row for each in handed for row in _lines(each, names)]
    conditions = {
        name: "double" if name.startswith(("from:", "below:")) else "string"
        for row in rows
        for name in row
        if name not in _RULE | _LINE | _DAYS
    }
    scores = {(v.name, v.number): v for v in (each.version.base or each.version for each in handed)}
    weights = [row for version in scores.values() for row in _weights(version, names)]
    schema = _RULE | conditions | _LINE | _DAYS | (_WEIGHT if weights else {})
    yield pa.Table.from_pylist(rows + weights, pa.schema(schema))


def _lines(handed: Handed, names: Names) -> Iterator[Row]:
    version, (first, last) = handed.version, handed.days
    fixed = version.fitted.parameters.get("fixed", {}) if version.fitted else {}
    rule = {
        "model": version.name,
        "version": version.number,
        "base": (version.base or version).name,
        "score_with": "; ".join(
            f"{name} = {_name(version, names, name, str(value))}" for name, value in fixed.items()
        )
        or None,
        "first": first if first > date.min else None,
        "last": last if last < date.max else None,
        "decides_for": handed.decides_for,
    }
    for places, *line in lines_of(version):
        cell = [item for place in places for item in _conditions(version, names, *place).items()]
        yield rule | dict(cell) | dict(zip(_LINE, line, strict=True))


def _conditions(version: Version, names: Names, axis: Axis, place: int) -> Row:
    is_last = place == axis.size - 1
    if not axis.edges:
        return {
            f"is:{axis.name}": OTHER
            if is_last
            else _name(version, names, axis.name, axis.labels[place])
        }
    low, high = (None, None) if is_last else axis.ends(place)
    return {
        f"is:{axis.name}": MISSING if is_last else None,
        f"from:{axis.name}": low,
        f"below:{axis.name}": high,
    }


def _weights(version: Version, names: Names) -> Iterator[Row]:
    """Of a score that fairwatch trained, which the deciding system does not have yet."""
    if version.fitted and isinstance(version.settings, LinearLearner):
        for input, value, weight in weights_of(version.fitted):
            spelled = _name(version, names, input, value) if value else None
            yield {"model": version.name, "version": version.number} | dict(
                zip(_WEIGHT, (input, spelled, weight), strict=True)
            )


def _name(version: Version, names: Names, column: str, label: str) -> str:
    """A stored label as it is spelled today."""
    return names.value(column, labels_today(version.workspace, column, [label])[0])
