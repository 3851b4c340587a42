"""A row of the table `segments` holds one block's counts by day, segment, group and cell."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.counts.grid import Grid, day_span
from fairwatch.counts.intervals import Counts
from fairwatch.counts.names import Names
from fairwatch.counts.respelling import labels_today
from fairwatch.domain import cells
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.labels import EVERYONE, in_order
from fairwatch.domain.people import Days
from fairwatch.domain.periods import DAY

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


class Packed:
    """The stored rows of one column, under today's labels."""

    def __init__(
        self,
        workspace: Workspace,
        by: str,
        rows: pa.Table,
        days: Days,
        groups: Mapping[str, Sequence[str]],
    ) -> None:
        self._groups = groups
        self._workspace, self._by, self._rows, self._days = workspace, by, rows.to_pylist(), days
        stored = list({label for row in self._rows for label in row["segments"]})
        self._today = dict(zip(stored, labels_today(workspace, by, stored), strict=True))
        self.labels = in_order(set(self._today.values()))

    def grid(self, names: Names, models: Sequence[str], attributes: Sequence[str]) -> Grid:
        def load(model: str, attribute: str) -> Counts:
            if attribute == EVERYONE and attributes:
                return grid.daily(model, attributes[0]).sum(axis=2, keepdims=True, dtype=np.int32)
            return self._daily(model, attribute)

        name = names.group if self._by in self._workspace.attributes else names.value
        spelled = {label: name(self._by, label) for label in self.labels}
        grid = Grid(self._by, spelled, models, [EVERYONE, *attributes], self._days, load)
        return grid

    def _daily(self, model: str, attribute: str) -> Counts:
        """[day, segment, group, cell], in the narrowest type that holds them."""
        groups = self._groups[attribute]
        rows = [row for row in self._rows if (row["model"], row["attribute"]) == (model, attribute)]
        shape = len(self._days), len(self.labels), len(groups)
        require_room(self._by, *shape)
        stored = list({label for row in rows for label in row["groups"]})
        today = labels_today(self._workspace, attribute, stored)
        group_at = {a: groups.index(b) for a, b in zip(stored, today, strict=True) if b in groups}
        place = {label: at for at, label in enumerate(self.labels)}
        segment_at = {old: place[now] for old, now in self._today.items()}
        # Two stored labels may since have been mapped to one.
        is_merged = len(set(group_at.values())) < len(group_at) or len(place) < len(segment_at)
        width = 4 if is_merged else max((row["width"] for row in rows), default=1)
        dense = np.zeros((*shape, len(cells.ALL)), f"u{width}")
        for row in rows:
            span = day_span(self._days, row["day"], row["day"] + DAY * (row["days"] - 1))
            known = [at for at, label in enumerate(row["groups"]) if label in group_at]
            offsets = (self._days[span] - np.datetime64(row["day"])).astype(int)
            counts = _unpacked(row).take(offsets, axis=0).take(known, axis=2)
            places: Any = np.ix_(
                np.array([segment_at[label] for label in row["segments"]], int),
                np.array([group_at[row["groups"][at]] for at in known], int),
            )
            if is_merged:
                np.add.at(dense[span].transpose(1, 2, 0, 3), places, counts.transpose(1, 2, 0, 3))
            else:
                dense[span][:, *places] = counts
        return dense


def _unpacked(row: dict[str, Any]) -> Counts:
    shape = row["days"], len(row["segments"]), len(row["groups"]), len(cells.NAMES)
    content = _CODEC.decompress(row["packed"], int(np.prod(shape)) * row["width"])
    return np.frombuffer(content, f"<u{row['width']}").reshape(shape)
