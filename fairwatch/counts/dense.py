"""Stored rows of counts as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairwatch.counts.intervals import Counts
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError

MOST_CELLS = 200_000_000


def dense(table: pa.Table, values: Sequence[str] = cells.NAMES, **axes: Any) -> Counts:
    """An array with one axis for each keyword, and `values` last. Rows off the axes are dropped."""
    shape = [len(labels) for labels in axes.values()]
    if np.prod(shape) * len(values) > MOST_CELLS:
        sizes = " by ".join(f"{size:,} {axis}s" for size, axis in zip(shape, axes, strict=True))
        raise ConfigError(
            f"fairwatch.toml: {sizes} is past the limit of {MOST_CELLS // len(cells.ALL):,} "
            "combinations. Choose a longer period, or fewer groups or strata."
        )
    if not len(table):
        return np.zeros((*shape, len(values)), np.int64)
    positions = [
        pc.index_in(table[name], pa.array(labels, table[name].type)).fill_null(-1).to_numpy()
        for name, labels in axes.items()
    ]
    keep = np.min(positions, axis=0) >= 0
    numbers = np.stack([table[name].to_numpy() for name in values], axis=-1)
    array = np.zeros((*shape, len(values)), np.result_type(numbers.dtype, np.int64))
    np.add.at(array, tuple(position[keep] for position in positions), numbers[keep])
    return array
