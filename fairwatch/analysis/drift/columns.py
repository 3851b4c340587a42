"""Drift: a shift from the reference span that is both large enough to matter and beyond chance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from fairwatch.analysis.counts.counter import BAND, band_labels, column_split
from fairwatch.analysis.counts.history import History, Split
from fairwatch.analysis.counts.intervals import Counts, share
from fairwatch.analysis.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.labels import MISSING, OBSERVED, fold
from fairwatch.domain.people import Bools, Floats

FALSE_ALARMS = 0.01
"""The chance, in a period without any shift, that some column passes the test."""
BANDS = 10
POPULATION = ""
"""The key of the reference for features and groups. A model's has the key `score_column`."""


class Reference(Struct, frozen=True):
    """Whole periods, and the edges of the bands that each number is put in."""

    first: date
    last: date
    edges: dict[str, list[float]] = {}
    basis: str = ""


@dataclass(frozen=True)
class Drift:
    """One column, over the history's periods."""

    column: str
    kind: Literal["feature", "group", "score"]
    source: str
    """The feature, attribute or model."""
    labels: list[str]
    counts: Counts
    """[period, label]"""
    reference: slice
    distance: Floats
    """NaN for the reference's own periods and for empty ones."""
    drifted: Bools


class _Column(NamedTuple):
    column: str
    kind: Literal["feature", "group", "score"]
    source: str
    labels: list[str]
    counts: Counts
    reference: Reference


def score_column(model: str) -> str:
    return f"score:{model}"


def choose_edges(numbers: Floats) -> list[float]:
    """Deciles or, for few distinct values, one band for each and one on either side."""
    numbers = np.sort(numbers[~np.isnan(numbers)])
    values = np.unique(numbers)
    if len(values) > BANDS + 2:
        deciles = numbers[np.arange(1, BANDS) * len(numbers) // BANDS]
        # A value that fills several deciles, such as an income of 0, gets a band to itself.
        heavy = deciles[1:][np.diff(deciles) == 0]
        return np.unique([*deciles, *np.nextafter(heavy, np.inf)]).tolist()
    return [*values.tolist(), *np.nextafter(values[-1:], np.inf).tolist()]


def band_names(edges: Sequence[float]) -> dict[str, str]:
    """What each label of `counter.banded` stands for."""

    # An edge just above another one only closes the band of a single value.
    own = [edge for edge in edges if np.nextafter(edge, -np.inf) not in edges]
    digits = next(n for n in range(4, 18) if len({f"{edge:.{n}g}" for edge in own}) == len(own))

    def name(low: float | None, high: float | None) -> str:
        if low is None:
            return "any value" if high is None else f"under {high:.{digits}g}"
        start = (
            f"{low:.{digits}g}" if low in own else f"over {np.nextafter(low, -np.inf):.{digits}g}"
        )
        if high is None:
            return start + " and over" * (low in own)
        if high == low + 1 and low.is_integer():
            return start
        return f"{start} to under {high:.{digits}g}" if high in own else start

    names = [name(low, high) for low, high in pairwise([None, *edges, None])]
    return dict(zip(band_labels(edges), [MISSING, *names], strict=True))


def jensen_shannon(current: Counts, reference: Counts) -> Floats:
    """The distance, in natural logs, along the last axis. From 0 (alike) to 0.83 (disjoint)."""
    p, q = (share(side, side.sum(axis=-1, keepdims=True)) for side in (current, reference))
    divergence = (_information(p, (p + q) / 2) + _information(q, (p + q) / 2)) / 2
    return np.sqrt(np.maximum(divergence, 0))


def beyond_chance(current: Counts, reference: Counts, false_alarms: float) -> Bools:
    """A G-test of [period, label] against [label], with Williams' correction.

    Labels with fewer than five people expected on either side are tested as one.
    """
    table = np.stack(np.broadcast_arrays(current, reference)).astype(float)
    sizes = table.sum(axis=-1, keepdims=True)
    total = sizes.sum(axis=0)
    rare = table.sum(axis=0) * sizes.min(axis=0) < 5 * total
    table = np.concat([table * ~rare, (table * rare).sum(axis=-1, keepdims=True)], axis=-1)
    both = table.sum(axis=0)
    g = 2 * _information(table, share(both * sizes, total)).sum(axis=0)
    freedom = np.maximum((both > 0).sum(axis=-1) - 1, 1)
    spread = (np.nansum(share(total, both), axis=-1) - 1) * (share(total, sizes).sum(0)[..., 0] - 1)
    williams = 1 + share(spread, 6 * total[..., 0] * freedom)
    # Wilson and Hilferty's chi-square quantile spares every night the import of SciPy.
    z, variance = NormalDist().inv_cdf(1 - false_alarms), 2 / (9 * freedom)
    return g / williams > freedom * (1 - variance + z * np.sqrt(variance)) ** 3


def judge(
    counts: Counts, reference: Counts, *, columns: int, min_distance: float
) -> tuple[Floats, Bools]:
    """Distance and verdict for each period of one among `columns` columns."""
    distance = jensen_shannon(counts, reference)
    significant = beyond_chance(counts, reference, FALSE_ALARMS / columns)
    return distance, (distance >= min_distance) & significant


def measure_drift(history: History, references: Mapping[str, Reference]) -> list[Drift]:
    columns = list(_columns(history, references))
    found = []
    for column in columns:
        span = history.span(column.reference.first, column.reference.last)
        distance, drifted = judge(
            column.counts,
            column.counts[span].sum(axis=0),
            columns=len(columns),
            min_distance=history.workspace.config.drift.min_distance,
        )
        distance[span], drifted[span] = np.nan, False
        found.append(Drift(*column[:5], span, distance, drifted))
    return found


def _information(p: Floats, q: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(p == 0, 0 * q, p * np.log(p / q)).sum(axis=-1)


def _columns(history: History, references: Mapping[str, Reference]) -> Iterator[_Column]:
    if POPULATION not in references:
        return
    workspace, names, reference = history.workspace, history.names, references[POPULATION]
    for feature, kind in workspace.features.items():
        split = history.split(column_split(feature), OBSERVED)
        if kind == "number":
            labels, counts = _bands(split, reference.edges.get(feature, []))
        else:
            labels = [names.value(feature, label) for label in split.labels]
            counts = split.counts[:, 0].sum(axis=-1)
        yield _Column(feature, "feature", feature, labels, counts, reference)
    features = {fold(name): kind for name, kind in workspace.features.items()}
    for name, attribute in workspace.attributes.items():
        if fold(attribute.column) == fold(name) and features.get(fold(name)) == "category":
            continue
        labels = [names.group(name, label) for label in history.groups[name]]
        column = f"group:{name}" if fold(name) in features else name
        yield _Column(column, "group", name, labels, history.people(name), reference)
    for model in history.models:
        if own := references.get(score_column(model)):
            if edges := own.edges.get(model):
                labels, counts = _bands(history.split(BAND, model), edges)
            else:
                labels = ["not selected", "selected", MISSING]
                everyone = history.counts(model)[:, 0]
                counts = np.stack([count(everyone, cells.where([d])) for d in range(3)], axis=-1)
            yield _Column(score_column(model), "score", model, labels, counts, own)


def _bands(split: Split, edges: Sequence[float]) -> tuple[list[str], Counts]:
    names = band_names(edges)
    return [names.get(label, label) for label in split.labels], split.counts[:, 0].sum(axis=-1)
