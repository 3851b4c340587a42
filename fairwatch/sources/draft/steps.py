"""Which of a file's columns hold the steps from a score to the support that followed."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fairwatch.sources.draft import decisions, words
from fairwatch.sources.draft.groups import is_group
from fairwatch.sources.draft.sample import ColumnSample

Take = Callable[[str, Callable[[ColumnSample], object]], ColumnSample | None]
"""Gives a role to the first free column whose header matches, and whose cells fit."""


class StepColumns(NamedTuple):
    score: ColumnSample | None
    decision: ColumnSample | None
    final: ColumnSample | None
    support: ColumnSample | None


def take_steps(take: Take, *, has_model: bool) -> StepColumns:
    """A score that does not account for the decision beside it is just another feature."""
    final = take(words.FINAL, _is_final)
    decision = (
        take(words.SURELY_DECISION, lambda c: c.is_yes_no and c.counts)
        or take(words.SURELY_DECISION, lambda c: _is_few(c, 8) and not _is_score(c))
        or take(f"{words.SCORE}|{words.DECISION}", lambda c: c.is_yes_no and c.counts)
        or take(words.DECISION, lambda c: _is_few(c, 5) and not _is_score(c))
    )
    score = take(
        words.SCORE, lambda c: _is_score(c) and (not decision or decisions.explains(c, decision))
    )
    if score and not decision:
        decision = take("", lambda c: c.is_yes_no and not is_group(c) and c.follows_from(score))
    if not (score or decision or has_model):
        return StepColumns(None, final, None, None)
    return StepColumns(
        score, decision, final, take(words.SUPPORT, lambda c: c.is_yes_no or not c.numbers)
    )


def _is_few(column: ColumnSample, most: int) -> bool:
    return len(column.counts) <= most and bool(column.common)


def _is_score(column: ColumnSample) -> bool:
    is_named = re.search(words.SCORE, column.words) and not re.search("type|code", column.words)
    return bool(is_named and column.numbers and not column.is_yes_no)


def _is_final(column: ColumnSample) -> bool:
    is_decision = column.is_yes_no or re.search(f"{words.DECISION}|group", column.words)
    return bool(
        is_decision and 2 <= len(column.known) <= 3 and not re.search(words.ID, column.words)
    )
