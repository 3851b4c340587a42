"""Among the rules that keep the limits, the one that a board could read and defend."""

from itertools import product

from fairwatch.config.schema import Limit
from fairwatch.domain.fitted import Caution
from fairwatch.models.rules.axes import feature_axes, is_protected
from fairwatch.models.rules.division import Axis, count_cells
from fairwatch.models.rules.search import Found, Search, Task, Thresholds

PRICE_OF_A_CELL, PRICE_OF_A_LOT, PRICE_OF_ANY_LOT = 0.0003, 0.05, 0.002
"""In accuracy: ten more cells must gain 0.3 points, and lots for a tenth of people 0.7."""
PRICE_OF_NO_MARGIN, PRICE_OF_AN_INNER_GAP = 0.02, 0.05
"""Both count for much, but not for all: a mere lottery keeps every limit with ease."""


def best_rule(
    task: Task, share: float, aim: float, *, is_blind: bool
) -> tuple[Thresholds, list[Caution]]:
    """It has no steps if no rule keeps the limits, narrowed to `aim` times their width."""
    searches = [Search(task, axes) for axes in _divisions(task, is_blind=is_blind)]
    solved = [(search, found) for search in searches if (found := search.solve(share, aim))]
    if not solved:
        conflict, with_share = searches[-1].conflict(share, aim)
        caution = Caution("conflict", share * with_share, metrics_of(conflict))
        return Thresholds([], [], share), [caution]
    search, found = max(solved, key=lambda pair: _worth(*pair))
    return search.rule(found.solution, share, aim), [] if found.keeps_inner else [
        Caution("inner_gap")
    ]


def metrics_of(limits: list[Limit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(limit.metric for limit in limits))


def _divisions(task: Task, *, is_blind: bool) -> list[list[Axis]]:
    """The columns that a rule could read, from the fewest to all.

    The most telling column is tried alone, then with the second, and so on. Thresholds of their own
    are tried for no segment, for the worst, and for all that are outside a limit.
    """
    workspace, columns = task.learns_from.workspace, task.groups
    if is_blind:
        columns = feature_axes(workspace, task.groups, task.recent)
    else:
        columns = sorted(columns, key=lambda axis: axis.name not in task.demands.attributes)
    divisions = []
    for number, most in product(range(min(len(columns), 1), len(columns) + 1), (0, 1, None)):
        places = (
            Axis(by, tuple(sorted(labels[:most])), is_group=by in workspace.attributes)
            for by, labels in task.demands.segments.items()
            if labels[:most] and by not in (axis.name for axis in columns[:number])
            if not (is_blind and is_protected(workspace, by))
        )
        divisions.append((*columns[:number], *places))
    return list(map(list, dict.fromkeys(divisions)))


def _worth(search: Search, found: Found) -> float:
    by_lot = search.by_lot(found.solution)
    price = PRICE_OF_A_CELL * count_cells(search.axes) + PRICE_OF_A_LOT * by_lot
    price += PRICE_OF_ANY_LOT if by_lot else 0
    price += PRICE_OF_NO_MARGIN * (1 - found.solution.margin)
    price += 0 if found.keeps_inner else PRICE_OF_AN_INNER_GAP
    return search.merit(found.solution.chances) - price
