"""An alert's gap at each known step: by the rule, as issued, as finally decided, in support."""

from collections.abc import Iterator

from fairwatch.alerts.stretches import rates_in
from fairwatch.counts import steps
from fairwatch.counts.direction import is_gain
from fairwatch.counts.history import History
from fairwatch.counts.intervals import Counts
from fairwatch.counts.measure import count
from fairwatch.domain import cells
from fairwatch.domain.alert import Alert
from fairwatch.domain.facts import Step, StepName
from fairwatch.domain.labels import CASEWORKERS
from fairwatch.domain.metrics import METRICS
from fairwatch.domain.periods import DAY, DateRange
from fairwatch.limits.scope import Comparison


def step_of(history: History, model: str, days: DateRange | None) -> StepName:
    """The one that a model's own counts are of, on these days or on the latest."""
    if history.workspace.is_caseworkers(model):
        return "final"
    return "issued" if steps.basis_of(history, model, days) == "observed" else "rule"


def sole_step(history: History, model: str, days: DateRange) -> StepName | None:
    """The same, or None if only some of these days have issued decisions."""
    is_calculated = steps.calculated_days(history, model)[history.day_span(*days)]
    return (
        None if is_calculated.any() and not is_calculated.all() else step_of(history, model, days)
    )


def steps_of(
    history: History, alert: Alert, about: Comparison, days: DateRange
) -> tuple[DateRange | None, tuple[Step, ...]]:
    """Over these days or, if issued decisions began within them, over those since."""
    metric, model = METRICS[alert.metric], _before_the_caseworkers(history, alert.model, days)
    if alert.estimated or not metric.is_daily or not model:
        return None, ()
    span = history.day_span(*days)
    calculated = history.days[span][steps.calculated_days(history, model)[span]].tolist()
    if calculated and calculated[-1] < history.days[span][-1].item():
        days = calculated[-1] + DAY, days[1]
    found, pair = [], [about.group, history.counterpart(*about[:2], metric, about.group, days)]
    for name, counts in _counts(history, model, about.attribute, days):
        gap = history.measure_counts(metric, about.attribute, counts, days).at(about.group)
        if history.disclosure.shows(gap):
            rates = () if gap.is_bounded else rates_in(metric, counts[pair])
            found.append(Step(name, gap.figure(), rates))
    return (days, tuple(found)) if found[1:] else (None, ())


def _before_the_caseworkers(history: History, model: str, days: DateRange) -> str | None:
    """The model itself or, for the caseworkers, the one that they overruled on the last day."""
    workspace = history.workspace
    if not workspace.is_caseworkers(model):
        return model
    overseen = [name for name in workspace.overseen_models if name in history.models]
    return next(
        (name for name in overseen if name in workspace.live_on(days[1])),
        next(iter(overseen), None),
    )


def _counts(
    history: History, model: str, attribute: str, days: DateRange
) -> Iterator[tuple[StepName, Counts]]:
    workspace, own = history.workspace, step_of(history, model, days)
    if own == "issued" and model in workspace.issued_columns:
        yield "rule", history.counts_on(steps.by_rule(model), attribute, days)
    yield own, history.counts_on(model, attribute, days)
    if model not in workspace.overseen_models:
        return
    if workspace.judges_caseworkers:
        yield "final", history.counts_on(CASEWORKERS, attribute, days)
    if workspace.config.caseworkers.support:
        support = history.counts_on(steps.SUPPORTED, attribute, days)
        # If everybody seems to get support, the word for none is not known.
        if count(support, cells.CHOSEN).sum() < count(support, cells.SCORED).sum():
            is_like_selection = is_gain(workspace.selection or "benefit", True)
            yield "support", support if is_like_selection else cells.turned(support)
