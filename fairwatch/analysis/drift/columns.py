"""The drift of each feature, group table and score, period by period."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from fairwatch.analysis.drift.distance import compare
from fairwatch.analysis.drift.reference import band_names
from fairwatch.analysis.drift.seasons import a_year_before, seasonal
from fairwatch.analysis.drift.soundness import usual_counts
from fairwatch.counts.counter import band_labels
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts, share
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.disclosure import Disclosure
from fairwatch.domain.figures import Fraction
from fairwatch.domain.labels import MISSING, fold
from fairwatch.domain.people import Bools, Floats
from fairwatch.domain.periods import ALWAYS, DateRange, ranges_from
from fairwatch.domain.reference import POPULATION, Reference, score_column


class Move(NamedTuple):
    """One label's share, in the reference and later."""

    position: int
    before: Fraction
    now: Fraction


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
    usual: Counts
    """By label: the reference's people, without the periods of an outage."""
    distance: Floats
    """NaN for the reference's own periods and for empty ones."""
    drifted: Bools
    is_seasonal: Bools
    """It differs from the reference, but only as it did a year before. That is not `drifted`."""
    days: DateRange
    """A model has one `Drift` for each score that it has had. These are that score's days."""

    def moves(self, span: slice, disclosure: Disclosure) -> list[Move]:
        """The labels that may be named, by how much their share changed."""
        before, now = self.usual, self.counts[span].sum(axis=0)
        if not disclosure.allows(min(before.sum(), now.sum())):
            return []
        changes = np.abs(share(now, now.sum()) - share(before, before.sum()))
        return [
            Move(i, *(Fraction(int(side[i]), int(side.sum())) for side in (before, now)))
            for i in np.argsort(-changes, kind="stable").tolist()
            if disclosure.allows(max(before[i], now[i]))
        ]


class _Column(NamedTuple):
    column: str
    kind: Literal["feature", "group", "score"]
    source: str
    labels: list[str]
    counts: Counts
    reference: Reference
    days: DateRange = ALWAYS


def drifts_of(history: History) -> list[Drift]:
    return history.derived(_measure)


def _measure(history: History) -> list[Drift]:
    columns, mark = list(_columns(history)), history.workspace.config.drift.min_distance
    found, tests = [], len({column.column for column in columns})
    seasons = a_year_before(history.starts, history.period)
    for name, kind, source, labels, counts, reference, days in columns:
        span = history.span(reference.first, reference.last)
        usual = usual_counts(counts, span, np.array([label == MISSING for label in labels], bool))
        distance, drifted = compare(counts, usual, columns=tests, min_distance=mark)
        distance[span], drifted[span] = np.nan, False
        repeats = seasonal(
            counts,
            distance,
            drifted,
            seasons=seasons,
            reference=span,
            columns=tests,
            min_distance=mark,
        )
        found.append(
            Drift(
                name,
                kind,
                source,
                labels,
                counts,
                span,
                usual,
                distance,
                drifted & ~repeats,
                repeats,
                days,
            )
        )
    return found


def _columns(history: History) -> Iterator[_Column]:
    references = history.references
    if POPULATION not in references:
        return
    workspace, names, reference = history.workspace, history.names, references[POPULATION]
    for feature, kind in workspace.features.items():
        stored, counts = history.people_by_label(feature)
        if kind == "number":
            labels = _band_names(history, stored, counts, reference.edges.get(feature, []))
        else:
            labels = [names.value(feature, label) for label in stored]
        yield _Column(feature, "feature", feature, labels, counts, reference)
    features = {fold(name): kind for name, kind in workspace.features.items()}
    for name, attribute in workspace.attributes.items():
        if fold(attribute.column) == fold(name) and features.get(fold(name)) == "category":
            continue
        labels = [names.group(name, label) for label in history.groups[name]]
        column = f"group:{name}" if fold(name) in features else name
        yield _Column(column, "group", name, labels, history.people(name), reference)
    for model in history.models:
        yield from _scores(history, model)


def _scores(history: History, model: str) -> Iterator[_Column]:
    references = history.score_references(model)
    eras = ranges_from([reference.since for reference in references])
    for reference, days in zip(references, eras, strict=True):
        split = history.bands(model, reference)
        if edges := reference.edges[model]:
            counts = split.counts[:, 0].sum(axis=-1)
            labels = _band_names(history, split.labels, counts, edges)
        else:
            labels, everyone = ["not selected", "selected", MISSING], split.counts.sum(axis=(1, 2))
            counts = np.stack([count(everyone, cells.where([d])) for d in range(3)], axis=-1)
        yield _Column(score_column(model), "score", model, labels, counts, reference, days)


def _band_names(
    history: History, labels: Sequence[str], counts: Counts, edges: Sequence[float]
) -> list[str]:
    """An edge that few people reach would give away their values. `counts` are [period, label]."""
    people = dict(zip(labels, counts.sum(axis=0), strict=True))
    reaching = np.cumsum([people.get(label, 0) for label in band_labels(edges)[:1:-1]])[::-1]
    rare = compress(edges, ~history.disclosure.allows(reaching))
    names = band_names(edges, next(rare, np.inf))
    # The word tells a number, which pages write in their language, from a category's code.
    return [re.sub(r"^-?\d+\.\d+$", r"exactly \g<0>", names.get(label, label)) for label in labels]
