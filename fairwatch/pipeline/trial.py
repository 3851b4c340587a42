"""For `check`: what the models in use decide for the latest people."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from fairwatch.domain.cells import SELECTED, UNCOVERED, UNSCORED
from fairwatch.domain.people import Scored
from fairwatch.pipeline.context import Context
from fairwatch.storage import days

PEOPLE = 50_000
"""The latest days are tried, until they hold so many."""
_FEWEST_FOR_ONE_DECISION = 200
"""Among fewer, a sound model may well select nobody."""


def trial_decisions(context: Context) -> Iterator[tuple[str, str | None]]:
    """A line for each model that needs no training, and its fault, if it has one."""
    first, total = date.max, 0
    for day in reversed(days.through(context.store, context.as_of)):
        if total < PEOPLE:
            first, total = day.day, total + day.people
    if not total:
        return
    models = context.models()
    people = context.reader().read(first, context.as_of, id_hash=True, outcomes=False)
    names = [name for name in context.workspace.main_models if name in models.names]
    for name, scored in models.score(people, names).items():
        if not (size := int((scored.decision != UNCOVERED).sum())):
            continue
        decided, chosen = (
            int((scored.decision < UNSCORED).sum()),
            int((scored.decision == SELECTED).sum()),
        )
        line = (
            f"{name}: of the latest {size:,} people, it scores {decided:,} and selects {chosen:,}"
        )
        if decided < size / 2:
            yield line, f"{name} cannot score most people. {_commonest_reason(scored)}".strip()
        elif decided >= _FEWEST_FOR_ONE_DECISION and chosen in (0, decided):
            whom = "everybody" if chosen else "nobody"
            yield line, f"{name} selects {whom}, so no gap can show. Check threshold or positive."
        else:
            yield line, None


def _commonest_reason(scored: Scored) -> str:
    if not scored.reason:
        return ""
    ((code, _),) = Counter(scored.reason.codes[scored.decision == UNSCORED].tolist()).most_common(1)
    return f"The commonest reason: {scored.reason.labels[code]}."
