"""One named task for each step. They take the open workspace, and return aggregates."""

from typing import cast

from prefect import task
from prefect.cache_policies import NO_CACHE

from fairwatch.domain.errors import PassingError
from fairwatch.pipeline.steps import Step, Steps, guarded

RETRY_DELAYS = [2.0, 5.0]


def _as_task(name: str, step: Step) -> Step:
    """Prefect stores an error's text, so FAIRWATCH_DEBUG must not let one through here."""
    made = task(
        name=name.partition(" {")[0],  # The task "load" has runs such as "load outcomes".
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=lambda _task, _run, state: isinstance(state.data, PassingError),
    )(guarded(name, step, may_debug=False))
    return cast(Step, made)


TASKS = Steps(_as_task)
