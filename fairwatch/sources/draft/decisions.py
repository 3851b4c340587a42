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

RARE = 0.2
RELATED, FOLLOWS = 0.5, 0.8
"""What a threshold must explain to be taken for the system's rule, and to be so without doubt."""


class _Cut(NamedTuple):
    threshold: float
    selects_below: bool
    agrees: float
    """The share of the decisions that it gives."""
    explains: float
    """The part of the rarer decision that it accounts for."""


def as_model(decision: ColumnSample) -> Iterator[str]:
    """With `negative`, any other word is unscored."""
    positive, negative = _words(decision)
    yield f"positive = {toml.value(positive)}  # CHECK: the values that mean selected"
    yield f"negative = {toml.value(negative)}  # CHECK: those that mean not selected"


def of_score(score: ColumnSample, decision: ColumnSample | None) -> Iterator[str]:
    """A decision beside the score is what was issued, and shows where the threshold lies."""
    if not decision:
        yield _guessed_threshold(score)
        return
    positive, negative, cut = _reading(score, decision)
    is_usual = decision.is_yes_no and negative == ["no"]
    if cut:
        agrees = f"it gives {np.floor(cut.agrees * 1000) / 10:g}% of the issued decisions"
        doubt = "" if cut.explains >= FOLLOWS else ", so they may follow another rule"
        yield f"threshold = {cut.threshold}  # CHECK: {agrees}{doubt}"
        yield from ['select = "below"'] * cut.selects_below
    else:
        yield _guessed_threshold(score)
    table = {"column": decision.header, "positive": positive, "negative": negative}
    issued = toml.value(decision.header if is_usual else table)
    yield f"issued = {issued}  # CHECK: the decision that the system really gave"


def explains(score: ColumnSample, decision: ColumnSample) -> bool:
    cut = _reading(score, decision)[2]
    return not cut or cut.explains >= RELATED


def share_selected(score: ColumnSample | None, decision: ColumnSample | None) -> float | None:
    if decision:
        positive, negative = _reading(score, decision)[:2] if score else _words(decision)
        meanings = _meanings(positive, negative)
        found = [meanings[fold(c)] for c in decision.counts.elements() if fold(c) in meanings]
        return float(np.mean(found)) if found else None
    return float(np.mean(np.array(score.numbers) > _usual_threshold(score))) if score else None


def limit_for(selected: float | None) -> list[str]:
    """A remark, and the keys. Near 0% and 100%, a gap of a few points is a large one."""
    if selected is None or RARE <= selected <= 1 - RARE or selected in (0, 1):
        remark = "Alert when a group's selection rate is over 10 points from its reference's."
        return [remark, 'metric = "spd"', "within = 0.10"]
    metric, what = ("di", "selected") if selected < RARE else ("di_unselected", "left out")
    remark = (
        f"Few are {what}. Alert when a group is {what} under 0.8 or over 1.25 times\n"
        "# as often as its reference."
    )
    return [remark, f'metric = "{metric}"', "min = 0.8", "max = 1.25"]


def _guessed_threshold(score: ColumnSample) -> str:
    return f"threshold = {_usual_threshold(score)}  # CHECK: selected means score > threshold"


def _usual_threshold(score: ColumnSample) -> float:
    scores = score.numbers
    middle = float(f"{scores[len(scores) // 2]:.2g}")
    return AMAS_THRESHOLD if scores[0] >= 0 and scores[-1] <= 1 else middle


def _reading(
    score: ColumnSample, decision: ColumnSample
) -> tuple[list[str], list[str], _Cut | None]:
    """Under a header such as "rejected", no means selected if it goes with the high scores."""
    positive, negative = _words(decision)
    cut = _best_cut(score, decision, positive, negative)
    if (
        cut
        and cut.selects_below
        and decision.is_yes_no
        and re.search(words.REFUSAL, decision.words)
    ):
        positive, negative = ([v for v in decision.known if fold(v) in each] for each in (NO, YES))
        cut = _best_cut(score, decision, positive, negative)
    return positive, negative, cut


def _meanings(positive: list[str], negative: list[str]) -> dict[str, int]:
    if negative == ["no"]:
        positive, negative = [*positive, *YES], list(NO)
    return {fold(word): 0 for word in negative} | {fold(word): 1 for word in positive}


def _words(decision: ColumnSample) -> tuple[list[str], list[str]]:
    """For selected, and for not."""
    known = decision.known or decision.common
    if not decision.is_yes_no:  # No support, say.
        known = known + [value for value in decision.common if fold(value) == "none"]
    chosen = [v for v in known if fold(v) in YES or re.match(words.SELECTED, fold(v))]
    others = [value for value in known if not re.match(f"{words.REFUSAL}|not ", fold(value))]
    chosen = chosen or (["yes"] if decision.is_yes_no else [min(others or known)])
    return chosen, ["no"] if decision.is_yes_no else [v for v in known if v not in chosen]


def _best_cut(
    score: ColumnSample, decision: ColumnSample, positive: list[str], negative: list[str]
) -> _Cut | None:
    """The roundest threshold among those that give the most decisions."""
    meanings = _meanings(positive, negative)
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
    explains = 1 - errors.min() / min(chosen.sum(), (1 - chosen).sum())
    return _Cut(threshold, selects_below, 1 - errors.min() / len(chosen), float(explains))
