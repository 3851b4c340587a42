"""Rows become counts here, once. Everything after this step reads counts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fairwatch.config import Workspace
from fairwatch.counts.measure import tally
from fairwatch.counts.packing import packed, require_room
from fairwatch.counts.ranking import POINT, Ranking
from fairwatch.counts.splits import ODD
from fairwatch.domain import cells
from fairwatch.domain.labels import EVERYONE, MISSING
from fairwatch.domain.people import (
    Categories,
    Days,
    Floats,
    Ints,
    People,
    Scored,
    crossed,
    distinct,
    rank_among,
)
from fairwatch.domain.periods import DAY, Block, Period, first_day

_NOISE = 5e-6
Piece = dict[str, Any]


def strata_of(workspace: Workspace, people: People) -> Categories | None:
    conditional = workspace.config.conditional
    if not conditional:
        return None
    return crossed([people.group_or_category(name) for name in conditional.on])


def banded(numbers: Floats, edges: Sequence[float]) -> Categories:
    """Band i holds the numbers from `edges[i - 1]` up to `edges[i]`. Its label is i."""
    codes = rank_among(numbers, _lenient(edges)) + 1
    codes[np.isnan(numbers)] = 0
    return Categories(codes, band_labels(edges))


def noise(numbers: Floats) -> Floats:
    """How far each of these numbers may move and still be the same: a few millionths.

    It is less where they all lie close together.
    """
    extent = np.ptp(numbers) if len(numbers) else 0
    return np.minimum(_NOISE * np.maximum(np.abs(numbers), 1), extent / 100 or np.inf)


def _lenient(edges: Sequence[float]) -> list[float]:
    """A number within noise of an edge counts as on it.

    An edge that is the next number after another closes the band of that single value.
    """
    closes = np.isin(np.nextafter(edges, -np.inf), edges)
    plain = np.where(closes, np.nextafter(edges, -np.inf), edges)
    return (plain + np.where(closes, 1, -1) * noise(plain)).tolist()


def band_labels(edges: Sequence[float]) -> tuple[str, ...]:
    return (MISSING, *(f"{band:02}" for band in range(len(edges) + 1)))


class Partition:
    """People by all attributes at once. Counting these first, then adding up, saves passes."""

    def __init__(self, size: int, groups: Mapping[str, Categories]) -> None:
        self.groups = {EVERYONE: Categories(np.zeros(size, np.int8), (EVERYONE,)), **groups}
        self.codes: Ints = np.zeros(size, np.intp)
        self.size = 1
        self.of_part: dict[str, Ints] = {EVERYONE: np.zeros(1, np.intp)}
        for name, group in groups.items():
            width = len(group.labels)
            pairs, self.codes = distinct(self.codes * width + group.codes, self.size * width)
            self.of_part = {key: codes[pairs // width] for key, codes in self.of_part.items()}
            self.of_part[name], self.size = pairs % width, len(pairs)


@dataclass(frozen=True)
class _Axis:
    """Each person's day or period, as a position in `days`."""

    days: Days
    codes: Ints


class BlockCounter:
    """Collects one block's rows for the store's tables of counts."""

    def __init__(self, people: People, block: Block, period: Period) -> None:
        self._outcome = people.outcome
        self.partition = Partition(len(people), people.groups)
        self.everyone = Partition(len(people), {})
        dates = [block.first + DAY * i for i in range((block.last - block.first).days + 1)]
        starts, of_day = np.unique(
            _days([first_day(d, period) for d in dates]), return_inverse=True
        )
        day = (people.day - np.datetime64(block.first)).view(np.int64)
        self._daily, self._periodic = _Axis(_days(dates), day), _Axis(starts, of_day.take(day))
        self._pieces: dict[str, list[Piece]] = defaultdict(list)
        self._segments: list[Piece] = []

    def count(self, model: str, decision: Ints, outcome: Ints | None = None) -> None:
        """Here and in `segment`, something else may take the place of the people's outcomes."""
        for piece in self._tally(self._daily, self.partition, decision, None, outcome):
            self._pieces["counts"].append(piece | {"model": model})

    def count_odd(self, model: str, decision: Ints, odd: Categories) -> None:
        if odd.codes.any():
            partition = Partition(len(decision), {ODD: odd})
            *_everyone, piece = self._tally(self._daily, partition, decision, None)
            self._pieces["counts"].append(piece | {"model": model})

    def split(
        self, name: str, model: str, decision: Ints, by: Categories, partition: Partition
    ) -> None:
        for piece in self._tally(self._periodic, partition, decision, by):
            self._pieces["splits"].append(piece | {"split": name, "model": model})

    def segment(
        self,
        by: str,
        segments: Categories,
        attribute: str,
        decisions: Mapping[str, Ints],
        outcomes: Mapping[str, Ints] | None = None,
    ) -> None:
        """`decisions` and `outcomes` are by model."""
        days, groups = self._daily.days, self.partition.groups[attribute]
        shape = len(days), len(segments.labels), len(groups.labels)
        require_room(by, *shape)
        place = (self._daily.codes * shape[1] + segments.codes) * shape[2] + groups.codes
        for model, decision in decisions.items():
            outcome = (outcomes or {}).get(model, self._outcome)
            counts = tally(decision, outcome, (place, int(np.prod(shape))))
            row = packed(days[0].item(), segments.labels, groups.labels, counts.reshape(*shape, -1))
            if row["segments"]:
                self._segments.append(row | {"by": by, "model": model, "attribute": attribute})

    def rank(
        self, model: str, scored: Scored, also: Mapping[str, Categories], eras: Ints | None
    ) -> None:
        """What the AUC needs for each attribute; for those in `also`, only within periods.

        `eras` numbers the scores of a model that has had several. Only like ones are compared.
        """
        rows = np.flatnonzero((self._outcome <= cells.POSITIVE) & ~np.isnan(scored.score))
        if not len(rows):
            return
        ranking = Ranking(scored.rank_by.take(rows), self._outcome.take(rows))
        days, period = self._periodic.days, self._periodic.codes.take(rows)
        for attribute, groups in {**self.partition.groups, **also}.items():
            group, labels = groups.codes.take(rows), np.array(groups.labels, object)
            keys = {"model": model, "attribute": attribute}
            segments, size = period * len(labels) + group, len(days) * len(labels)
            if eras is None:
                pairs, right = ranking.pairs(segments, size)
            else:
                by_era = ranking.pairs(
                    eras.take(rows) * size + segments, (int(eras.max()) + 1) * size
                )
                pairs, right = (part.reshape(-1, size).sum(axis=0) for part in by_era)
            found = np.flatnonzero(pairs)
            self._pieces["rankings"].append(
                keys
                | {"day": days[found // len(labels)], "group": labels[found % len(labels)]}
                | {"pairs": pairs[found], "concordant": right[found]}
            )
            if attribute in also:
                continue
            sketch = ranking.sketch(group, len(labels))
            self._pieces["sketches"].append(
                keys
                | {"day": days[:1].repeat(len(sketch.group)), "group": labels[sketch.group]}
                | {"positive": sketch.positive, "sizes": sketch.sizes, "points": sketch.points}
            )

    def finished(self) -> dict[str, pa.Table]:
        tables = {name: _table(pieces) for name, pieces in self._pieces.items()}
        return tables | {"segments": pa.Table.from_pylist(self._segments)}

    def _tally(
        self,
        axis: _Axis,
        partition: Partition,
        decision: Ints,
        by: Categories | None,
        outcome: Ints | None = None,
    ) -> Iterator[Piece]:
        """Only combinations that hold somebody are kept, so work grows with the rows alone."""
        width = len(by.labels) if by else 1
        keys: Ints = axis.codes * partition.size + partition.codes
        if by:
            keys *= width
            keys += by.codes
        keys *= cells.SLOTS
        keys += cells.cell_of(decision, self._outcome if outcome is None else outcome)
        sizes = len(axis.days), partition.size, width, cells.SLOTS
        keys, people = _count_distinct(keys, int(np.prod(sizes)))
        covered, size = keys % cells.SLOTS < len(cells.ALL), len(cells.ALL)
        if not covered.any():
            return
        time, part, label, cell = np.unravel_index(keys[covered], sizes)
        for attribute, groups in partition.groups.items():
            shape = (len(axis.days), len(groups.labels), width)
            key = np.ravel_multi_index((time, partition.of_part[attribute][part], label), shape)
            rows, position = distinct(key, int(np.prod(shape)))
            counts = np.bincount(position * size + cell, people[covered], len(rows) * size)
            when, group, which = np.unravel_index(rows, shape)
            yield {
                "day": axis.days[when],
                "attribute": attribute,
                "group": np.array(groups.labels, object)[group],
                **({"label": np.array(by.labels, object)[which]} if by else {}),
                "cells": counts.reshape(-1, size).astype(np.int32),
            }


def _days(dates: Sequence[date]) -> Days:
    return np.array(dates, "datetime64[D]")


def _count_distinct(keys: Ints, size: int) -> tuple[Ints, Ints]:
    if size > 4 * len(keys):
        return np.unique(keys, return_counts=True)
    people = np.bincount(keys)
    present = np.flatnonzero(people)
    return present, people[present]


def _table(pieces: list[Piece]) -> pa.Table:
    piece_of_row = np.arange(len(pieces)).repeat([len(piece["day"]) for piece in pieces])
    columns = {}
    for name, first in pieces[0].items():
        values = [piece[name] for piece in pieces]
        is_constant = isinstance(first, str)
        columns[name] = pa.array(values).take(piece_of_row) if is_constant else np.concat(values)
    if "cells" in columns:
        columns |= dict(zip(cells.NAMES, columns.pop("cells").T, strict=True))
    if "sizes" in columns:
        ends = [0, *(columns.pop("sizes").cumsum() * POINT.itemsize).tolist()]
        points = columns["points"].tobytes()
        columns["points"] = pa.array([points[a:b] for a, b in pairwise(ends)], pa.large_binary())
    return pa.table(columns)
