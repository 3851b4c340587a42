"""A step failed, or a model could not be trained."""

from collections.abc import Iterator
from datetime import date

from fairwatch.alerts.kind import AlertKind, Situation, condition
from fairwatch.domain.alert import Alert
from fairwatch.support.language import N_


def failed_step(reason: str, as_of: date) -> Alert:
    return condition("failed_run", "run", as_of, step=reason)


def find(situation: Situation) -> Iterator[Alert]:
    for model, reason in situation.untrained.items():
        yield condition("failed_run", model, situation.history.as_of, training=reason)


KINDS = [
    AlertKind(
        name="failed_run",
        find=find,
        headlines=[N_("The run failed. %(step)s"), "%(training)s"],
        meaning=N_("The figures may be out of date. The next run tries again."),
        is_condition=True,
    )
]
