"""A letter to one person about the decision on their registration. It is never stored."""

from fairwatch.domain.cells import UNCOVERED, UNSCORED
from fairwatch.domain.errors import ConfigError
from fairwatch.domain.people import People
from fairwatch.domain.periods import DAY
from fairwatch.models.explanation import Explanation
from fairwatch.models.observed import read_decisions
from fairwatch.models.reasons import main_reasons
from fairwatch.pipeline.context import Context
from fairwatch.pipeline.models import registration
from fairwatch.reports.rendering import Pages

COMPARED_DAYS, COMPARED_PEOPLE, MOST_REASONS = 28, 500, 3


def letter(context: Context, id: str) -> bytes:
    workspace, models, person = context.workspace, context.models(), registration(context, id)
    day = person.day[0].item()
    in_use = workspace.live_on(day) or ([] if workspace.live_models else workspace.main_models)
    issued = [
        each
        for each in models.explain(person)
        if each.model in in_use and each.decision != UNCOVERED
    ]
    if not issued:
        raise ConfigError(f"No model was in use on {day}, so there is no decision to write about.")
    around = context.reader().read(day - COMPARED_DAYS * DAY, day, id_hash=True, outcomes=False)
    others = around[around.draw(0, "letter").argsort()[:COMPARED_PEOPLE]]
    first = context.reader().first_version(context.stored_id(id))
    former, decisions = {each.model: each for each in models.explain(first)}, []
    for each in issued:
        scorer = models.scorer_for(person, each.model)
        reasons = main_reasons(workspace, scorer, person, others) if scorer else []
        sign = 1 if each.decision else -1
        decisions.append(
            {
                "result": each,
                "supporting": [r for r in reasons if sign * r.weight > 0][:MOST_REASONS],
                "opposing": [r for r in reasons if sign * r.weight < 0][:MOST_REASONS],
                "former": _if_other(former[each.model], each),
                "digits": _digits(each),
                "line_depends_on": scorer.line_depends_on if scorer else (),
                "final": _final(context, person)
                if each.model in workspace.overseen_models
                else None,
            }
        )
    values = {"id": id, "day": day, "decisions": decisions, "names": context.names()}
    pages = Pages(workspace, workspace.now().date(), context.words(), is_alone=True)
    return pages.render("letter.html", values)


def _if_other(former: Explanation, now: Explanation) -> Explanation | None:
    return former if (former.decision, former.score) != (now.decision, now.score) else None


def _digits(result: Explanation) -> int:
    """Enough to tell the score from the threshold."""
    if result.score is None or result.threshold in (None, result.score):
        return 4
    return next(n for n in range(4, 18) if f"{result.score:.{n}g}" != f"{result.threshold:.{n}g}")


def _final(context: Context, person: People) -> int | None:
    """The caseworker's decision, if one is recorded."""
    if not (source := context.workspace.config.caseworkers.decided_in):
        return None
    (found,) = read_decisions(context.workspace, source, person).decision
    return int(found) if found < UNSCORED else None
