"""`within-limits` models as a table that another system can apply."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from fairwatch.counts.names import Names
from fairwatch.domain.fitted import Fitted
from fairwatch.domain.labels import MISSING
from fairwatch.models.kinds.within_limits import newest_rules
from fairwatch.models.rules.division import OTHER, Axis, all_cells
from fairwatch.models.rules.scoring import rule_of
from fairwatch.pipeline.context import Context

_COLUMNS = {"model": "string", "version": "int32", "base": "string", "score_with": "string"}
_STEP = {"selected_if": "string", "threshold": "double", "chance": "double"}


def rules(context: Context) -> Iterator[pa.Table]:
    """Of each model's newest version. Every person matches the lines of exactly one cell."""
    newest, names = newest_rules(context.versions()).values(), context.names()
    rows = [row for fitted in newest for row in _rows(fitted, names)]
    conditions = {
        name: "double" if name.startswith(("from:", "below:")) else "string"
        for row in rows
        for name in row
        if name not in _COLUMNS | _STEP
    }
    yield pa.Table.from_pylist(rows, pa.schema(_COLUMNS | conditions | _STEP))


def _rows(fitted: Fitted, names: Names) -> Iterator[dict[str, Any]]:
    rule, is_below = rule_of(fitted.parameters), fitted.parameters["selects_below"]
    fixed = "; ".join(
        f"{name} = {names.value(name, str(value))}"
        for name, value in fitted.parameters["fixed"].items()
    )
    model = dict(
        zip(
            _COLUMNS,
            (fitted.name, fitted.version, fitted.settings["base"], fixed or None),
            strict=True,
        )
    )
    for places, steps in zip(all_cells(rule.axes), rule.steps, strict=False):
        cell = dict(model)
        for axis, place in zip(rule.axes, places, strict=True):
            cell |= _conditions(axis, place, names)
        for above, chance in steps or [(None, 0.0)]:
            if above is None:
                step = ("always" if chance else "never", None, chance)
                yield cell | dict(zip(_STEP, step, strict=True))
            else:
                side, threshold = ("below", 0 - above) if is_below else ("above", above)
                yield cell | dict(zip(_STEP, (side, threshold, chance), strict=True))


def _conditions(axis: Axis, place: int, names: Names) -> dict[str, Any]:
    is_last = place == axis.size - 1
    if not axis.edges:
        return {f"is:{axis.name}": OTHER if is_last else names.value(axis.name, axis.labels[place])}
    low, high = (None, None) if is_last else axis.ends(place)
    return {
        f"is:{axis.name}": MISSING if is_last else None,
        f"from:{axis.name}": low,
        f"below:{axis.name}": high,
    }
