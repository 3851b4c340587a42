"""When Prefect's scheduler will start a run."""

import asyncio
from datetime import datetime

from prefect.server.schemas.schedules import CronSchedule

from fairwatch.domain.errors import ConfigError


def next_runs(cron: str, timezone: str, after: datetime, count: int) -> list[datetime]:
    """A time that a clock change skips comes an hour later; one that it repeats comes once."""
    try:
        schedule = CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        schedule = None
    if schedule is None or len(cron.split()) != 5:
        raise ConfigError(
            f'Prefect cannot follow schedule "{cron}" in {timezone}. Write five fields, as in '
            '"0 4 * * *".'
        )
    return list(asyncio.run(schedule.get_dates(count, after)))


def shown(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
