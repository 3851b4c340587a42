"""The lines of a drafted model that say who is selected."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairwatch.config.schema import AMAS_THRESHOLD
from fairwatch.domain.labels import NO, YES, fold
from fairwatch.sources.draft import words
from fairwatch.sources.draft.sample import ColumnSample
from fairwatch.support import toml

FOLLOWS = 0.8
"""The part of the rarer decision that a threshold must account for, to be taken from the file."""


class _Cut(NamedTuple):
    threshold: float
    selects_below: bool
    agrees: float
    """The share of the decisions that it gives."""
    is_followed: bool


def as_model(decision: ColumnSample) -> Iterator[str]:
    """With `negative`, any other word is unscored."""
    positive, negative = _words(decision)
    yield f"positive = {toml.value(positive)}  # CHECK: the values that mean selected"
    yield f"negative = {toml.value(negative)}"


def of_score(score: ColumnSample, decision: ColumnSample | None) -> Iterator[str]:
    """A decision beside the score is what was issued, and shows where the threshold lies."""
    if not decision:
        yield _guessed_threshold(score)
        return
    positive, negative = _words(decision)
    cut, is_usual = _best_cut(score, decision, positive, negative), decision.is_yes_no
    if cut and cut.selects_below and is_usual and re.search(words.REFUSAL, decision.words):
        positive, negative = ([v for v in decision.known if fold(v) in each] for each in (NO, YES))
        cut, is_usual = _best_cut(score, decision, positive, negative), False
    if cut:
        agrees = f"it gives {np.floor(cut.agrees * 1000) / 10:g}% of the issued decisions"
        doubt = "" if cut.is_followed else ", so they may follow another rule"
        yield f"threshold = {cut.threshold}  # CHECK: {agrees}{doubt}"
        yield from ['select = "below"'] * cut.selects_below
    else:
        yield _guessed_threshold(score)
    table = {"column": decision.header, "positive": positive, "negative": negative}
    issued = toml.value(decision.header if is_usual else table)
    yield f"issued = {issued}  # CHECK: the decision that the system really gave"


def _guessed_threshold(score: ColumnSample) -> str:
    scores = score.numbers
    middle = float(f"{scores[len(scores) // 2]:.2g}")
    threshold = AMAS_THRESHOLD if scores[0] >= 0 and scores[-1] <= 1 else middle
    return f"threshold = {threshold}  # CHECK: selected means score > threshold"


def _words(decision: ColumnSample) -> tuple[list[str], list[str]]:
    """For selected, and for not."""
    known = decision.known or decision.common
    chosen = [v for v in known if fold(v) in YES or re.match(words.SELECTED, fold(v))]
    chosen = chosen or (["yes"] if decision.is_yes_no else [min(known)])
    return chosen, ["no"] if decision.is_yes_no else [v for v in known if v not in chosen]


def _best_cut(
    score: ColumnSample, decision: ColumnSample, positive: list[str], negative: list[str]
) -> _Cut | None:
    """The roundest threshold among those that give the most decisions."""
    if negative == ["no"]:
        positive, negative = [*positive, *YES], list(NO)
    meanings = {fold(word): 0 for word in negative} | {fold(word): 1 for word in positive}
    pairs = [
        (number, meanings[fold(cell)])
        for number, cell in zip(score.as_numbers, decision.cells, strict=True)
        if number is not None and cell and fold(cell) in meanings
    ]
    numbers, chosen = np.array(pairs).reshape(-1, 2).T
    values, position = np.unique(numbers, return_inverse=True)
    if len(values) < 2 or not 0 < chosen.sum() < len(chosen):
        return None
    # For a cut after each value: the errors, if those above it are selected.
    errors = (np.bincount(position, 2 * chosen - 1).cumsum() + (1 - chosen).sum())[:-1]
    selects_below = bool(len(chosen) - errors.max() < errors.min())
    errors = len(chosen) - errors if selects_below else errors
    low, high = values[errors.argmin() :][:2].tolist()
    between = (round(x, n) for n in range(-6, 15) for x in (low, (low + high) / 2, high))
    threshold = next(
        (x for x in between if low <= x <= high and x != (low if selects_below else high)),
        (low + high) / 2,
    )
    is_followed = errors.min() <= (1 - FOLLOWS) * min(chosen.sum(), (1 - chosen).sum())
    return _Cut(threshold, selects_below, 1 - errors.min() / len(chosen), bool(is_followed))
