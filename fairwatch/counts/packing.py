"""One block's counts by day, segment, group and cell, as a row of the table `segments`."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from fairwatch.counts.intervals import Counts
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError

MOST_COMBINATIONS = 20_000_000
"""Of days, segments and groups."""
_CODEC = pa.Codec("lz4")


def require_room(by: str, days: int, segments: int, groups: int) -> None:
    if days * segments * groups > MOST_COMBINATIONS:
        raise ConfigError(
            f'fairwatch.toml: {days:,} days by {segments:,} values of "{by}" by {groups:,} '
            f"groups is past the limit of {MOST_COMBINATIONS:,} combinations. Choose a coarser "
            "column for `by`."
        )


def packed(
    first: date, segments: Sequence[str], groups: Sequence[str], counts: Counts
) -> dict[str, Any]:
    """Labels that nobody has are left out, since a rare one may be an erased person's."""
    people = counts.sum(axis=0).sum(axis=-1)
    used = [np.flatnonzero(people.sum(axis=axis)).tolist() for axis in (1, 0)]
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)).newbyteorder("<"))
    narrow = narrow.take(used[0], axis=1).take(used[1], axis=2)
    return {
        "day": first,
        "segments": [segments[at] for at in used[0]],
        "groups": [groups[at] for at in used[1]],
        "days": len(counts),
        "width": narrow.itemsize,
        "packed": _CODEC.compress(narrow.tobytes(), asbytes=True),
    }


def unpacked(row: dict[str, Any]) -> Counts:
    shape = row["days"], len(row["segments"]), len(row["groups"]), len(cells.NAMES)
    content = _CODEC.decompress(row["packed"], int(np.prod(shape)) * row["width"])
    return np.frombuffer(content, f"<u{row['width']}").reshape(shape)
